PYTHON ?= python3
BIN := .venv/bin
EXTRAS := slack pagerduty webhook openlineage spark xlsx delta iceberg duckdb kafka
AT_THE_FLOOR := tests/contract tests/cli/test_cli.py tests/store/test_store.py tests/authoring/test_init.py \
	$(filter-out %/test_spark.py %/test_in_place_agrees.py,$(wildcard tests/engine/test_*.py)) \
	$(addprefix tests/gate/test_,cases.py deduplicate.py freshness.py groups.py repair.py) \
	$(addprefix tests/connectors/test_,frames.py many_files.py nested.py parquet.py xlsx.py avro.py folders.py) \
	tests/connectors/test_databases.py tests/connectors/test_row_text.py \
	$(addprefix tests/connectors/lakehouse/test_,reading.py where.py folders.py freshness.py) \
	tests/alerts/test_messages.py tests/interop/test_dbt_import.py tests/gate/test_replay.py \
	tests/connectors/test_conformance.py tests/gate/test_loading.py \
	$(addprefix tests/connectors/kafka/test_,batches.py messages.py dead_letters.py) \
	tests/provider/test_followers.py tests/provider/test_run_time.py \
	tests/provider/test_alerts.py::test_the_commands_in_an_alert_work_and_the_next_good_run_recovers \
	tests/provider/test_telemetry.py::test_gate_and_sensor_send_metrics \
	tests/provider/test_telemetry.py::test_gate_and_sensor_give_openlineage_their_assertions

.PHONY: demo demo-kafka ui quick test test-oldest lint schema bench

demo: .venv/.demo  ## Run the example DAG in real Airflow, on four batches
	$(BIN)/python -m demo

demo-kafka: .venv/.demo .venv/kafka/.installed  ## Gate a topic of a real broker; it needs Java 17 and Maven
	$(BIN)/python -m pip install --quiet --editable '.[kafka]'
	$(BIN)/python -m demo.kafka .demo-kafka

ui: .venv/.demo  ## Start Airflow on loopback, with some weeks of example history
	$(BIN)/python -m demo.ui

quick: .venv/.dev  ## Run the fast tests that need no server
	$(BIN)/pytest -n 2 --dist worksteal --maxfail 5 -m 'not server and not slow'

test: .venv/.dev .venv/dbt/.installed $(if $(shell command -v mvn),.venv/kafka/.installed)  ## Run every test
	$(BIN)/pytest -n 2 --dist loadgroup --maxfail 5

test-oldest: .venv/oldest/.installed  ## Run the core's tests and some live DAGs, with every dependency at its floor
	.venv/oldest/bin/pytest -n 2 --dist loadgroup --maxfail 5 $(AT_THE_FLOOR)

lint: .venv/.dev  ## Check style, types, layers, dependencies and the Compose file
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry .
	$(BIN)/check-jsonschema --builtin-schema vendor.compose-spec docker-compose.yml
	$(BIN)/airflow-contracts lint contracts

bench: .bench/own/.installed .bench/peers/.installed .venv/.dev .venv/kafka/.installed  ## Time the gate against the floor and its peers; ONLY= picks parts
	.bench/own/bin/python -m benchmarks $(ONLY)

schema: .venv/.dev  ## Write the contract's JSON Schema again
	$(BIN)/python -m airflow_contracts.contract.schema > airflow_contracts/contract/contract.schema.json

# Without PySpark, which GX would import.
.bench/own/.installed: pyproject.toml
	$(PYTHON) -m venv .bench/own
	.bench/own/bin/python -m pip install --quiet --editable '.[demo,xlsx,kafka]' httpx 'psycopg[binary]' python-calamine XlsxWriter
	@touch $@

.bench/peers/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .bench/peers
	.bench/peers/bin/python -m pip install --quiet --requirement $<
	@touch $@

.venv/oldest/.installed: pyproject.toml .venv/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/oldest
	$(BIN)/uv pip compile --quiet --python $(BIN)/python --resolution lowest-direct $(EXTRAS:%=--extra %) pyproject.toml \
		--output-file .venv/oldest/floors.txt >/dev/null
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv/oldest --requirement .venv/oldest/floors.txt --editable . \
		aiosmtpd apache-airflow-providers-sqlite fastavro httpx hypothesis jsonschema 'psycopg[binary]' psycopg2-binary pymysql pytest pytest-xdist statsd
	@touch $@

# dbt has an environment of its own, since its pins are not Airflow's. Later versions fetch a binary from GitHub.
.venv/dbt/.installed: | .venv/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/dbt
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv/dbt 'dbt-core>=1.10.8,<1.12' dbt-duckdb
	@touch $@

.venv/kafka/.installed: demo/kafka.pom.xml
	mvn --quiet --batch-mode --file $< org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
		-DoutputDirectory=$(CURDIR)/.venv/kafka
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --editable '.[demo]'
	@touch $@

# pip takes minutes over this many packages. Under PYTHONDONTWRITEBYTECODE, each process would compile our source again.
.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]'
	$(BIN)/python -m compileall -q airflow_contracts demo
	@touch $@
