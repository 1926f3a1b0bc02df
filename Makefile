# Every target does its own set-up. `make help` lists them.
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := help

PYTHON ?= $(or $(shell command -v python3.11),python3)
BIN := $(CURDIR)/.venv/bin
UV_VERSION := 0.14.0
# requirements.txt pins everything; each target installs only the part that it needs.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.txt
PYTEST := $(BIN)/pytest

.PHONY: help install demo run test test-slow test-browser bench lint lock

help:
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 16

install: .venv/.cabcast ## Build .venv with the cabcast command in it

demo: install ## Run the whole pipeline on simulated trips
	$(BIN)/cabcast demo

run: install ## Ingest DATA=folder, validate, train, forecast and write the report
	@test -n "$$DATA" || { echo "Name the folder of your files: make run DATA=folder" >&2; exit 2; }
	$(BIN)/cabcast run "$$DATA"

# The workers fill the cores, so BLAS threads would only compete with them.
test: .venv/.group-test ## Run the tests that need no service
	OPENBLAS_NUM_THREADS=1 $(PYTEST) --numprocesses auto

test-slow: .venv/.group-test ## Run the accuracy, crash and packaging tests
	$(PYTEST) --numprocesses auto --dist loadfile -m slow

test-browser: .venv/.group-test .venv/.group-browser .venv/axe.min.js chromium firefox-esr ## Open the HTML pages in Chromium and Firefox
	$(PYTEST) --numprocesses 2 -m 'browser and not airflow'

bench: hadoop .venv/.group-bench .venv/.extra-airflow .venv/.group-test .venv/.group-browser ## Time cabcast beside its peers [TOPICS=ingest], into docs/speed.md
	$(WITH_HADOOP) $(BIN)/python -m benchmarks $(TOPICS)

lint: .venv/.group-lint .venv/.extra-airflow ## Check style and types
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lock: $(BIN)/uv ## Pin the dependencies in requirements.txt again
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --no-header --no-annotate \
		--group test --group browser --group lint --group bench --group postgres \
		--output-file requirements.txt

.PHONY: chromium firefox-esr
chromium firefox-esr:
	@command -v $@ >/dev/null || make/install-packages $@

.venv/axe.min.js: make/install-axe | $(BIN)/uv
	make/install-axe $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==$(UV_VERSION)

.venv/.cabcast: pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) --compile-bytecode --editable .
	$(BIN)/python -m compileall -q include
	@touch $@

.venv/.group-%: .venv/.cabcast
	$(INSTALL) --group $*
	@touch $@

.venv/.extra-%: .venv/.cabcast
	$(INSTALL) --compile-bytecode --requirements pyproject.toml --extra $* $(EXTRA_OPTIONS)
	@touch $@

# The HDFS provider asks for Kerberos, which needs a compiler and which only a cluster uses.
.venv/.extra-airflow: EXTRA_OPTIONS := --excludes <(echo requests-kerberos)

include $(wildcard make/*.mk)
