HADOOP := $(CURDIR)/.services/hadoop
# Runs a command beside a throw-away cluster, which shares no port or data with `make hadoop-up`.
WITH_HADOOP := hadoop/with-cluster

.PHONY: kerberos-headers hadoop hadoop-up hadoop-down test-hadoop test-cluster

# With a HADOOP_HOME of the user's own, only Pydoop is built.
ifeq ($(filter-out $(HADOOP),$(HADOOP_HOME)),)
hadoop-up: hadoop ## Start a one-node Hadoop on loopback, with Pydoop
	@hadoop/cluster up
else
hadoop-up: .venv/.pydoop .venv/.extra-kerberos
	@echo "cabcast uses the cluster of $(HADOOP_HOME), so none was started."
.venv/.pydoop: PYDOOP_HADOOP := $(HADOOP_HOME)
OWN_HADOOP := yes
endif

hadoop-down: ## Stop it; HDFS keeps its data
	@hadoop/cluster down

test-hadoop: hadoop .venv/.group-test ## Run the jobs and the store on real HDFS and YARN
	$(WITH_HADOOP) $(PYTEST) -m hadoop tests/hadoop

test-cluster: hadoop .venv/.extra-airflow .venv/.group-test .venv/.group-browser ## Run them on four nodes with Kerberos, TLS and failover (as root)
	@make/install-packages hostname mount openssl
	tests/cluster/network run $(PYTEST) -m cluster tests/cluster

hadoop: $(HADOOP)/loopback.so .venv/.pydoop .venv/.extra-kerberos
	@ln -sf $(HADOOP)/bin/hadoop $(BIN)/hadoop

$(HADOOP)/loopback.so: $(addprefix hadoop/,install pom.xml loopback.c java.options bin/hadoop) \
		$(wildcard hadoop/*.java)
	hadoop/install

.venv/.extra-kerberos: | kerberos-headers

kerberos-headers:
	@command -v krb5-config >/dev/null && command -v gcc >/dev/null || \
		make/install-packages gcc libc6-dev libkrb5-dev

.venv/.pydoop: hadoop/install-pydoop | .venv/.cabcast $(if $(OWN_HADOOP),,$(HADOOP)/loopback.so)
	HADOOP_HOME=$(or $(PYDOOP_HADOOP),$(HADOOP)) hadoop/install-pydoop $(BIN)/python
	@touch $@
