AIRFLOW_SERVICES := $(BIN)/python make/airflow_services.py

# Names this common count only on make's command line, not in the environment.
ifeq ($(origin PORT),command line)
export CABCAST_AIRFLOW_PORT := $(PORT)
endif
ifeq ($(origin DATA),command line)
up backfill: export CABCAST_OFFLINE_FOLDER := $(DATA)
endif

.PHONY: up down backfill test-airflow whole-system

up: .venv/.extra-airflow ## Start Airflow on loopback [PORT=8080] [DATA=folder, to use no network]
	@$(AIRFLOW_SERVICES) up

down: .venv/.extra-airflow ## Stop Airflow
	@$(AIRFLOW_SERVICES) down

backfill: .venv/.extra-airflow ## Load FROM=2017-01 TO=2019-12 [SERVICE=yellow] [FORMAT=csv], then retrain
	@test -n "$${FROM:-}" || { echo "Name the months: make backfill FROM=2017-01 TO=2019-12" >&2; exit 2; }
	@$(AIRFLOW_SERVICES) wake
	@$(AIRFLOW_SERVICES) run python -m cabcast.operations.backfill --from "$$FROM" \
		--to "$${TO:-$$FROM}" $${SERVICE:+--service "$$SERVICE"} $${FORMAT:+--format "$$FORMAT"}

test-airflow: hadoop chromium .services/postgres/usr .venv/.extra-airflow .venv/.group-test .venv/.group-browser ## Run the DAGs on a real Airflow, HDFS and YARN
	$(WITH_HADOOP) $(PYTEST) -m airflow

# Unpacked, not installed, so that no server of the system's starts.
.services/postgres/usr:
	make/install-packages libpq5 libicu72 libxml2 tzdata
	make/install-packages --unpack $(@D) postgresql-15

whole-system: hadoop .venv/.extra-airflow .venv/.group-test ## Take 2017 to 2019 [FROM= TO=], simulated, through Airflow, HDFS and YARN
	$(WITH_HADOOP) $(BIN)/python -m benchmarks.whole_system "$${FROM:-2017-01}" "$${TO:-2019-12}"
