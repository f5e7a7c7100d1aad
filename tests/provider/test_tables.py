"""Write, audit and publish through Airflow's connections."""

import json
import subprocess
import sys
import uuid

import pytest
import sqlalchemy as sa

from airflow_contracts.base.report import Origin
from airflow_contracts.store.deliveries import Destination, Partition
from demo.local_airflow import LocalAirflow
from tests.kit import PROJECT, program
from tests.servers import SPARK


def test_a_deferred_sensor_a_gate_and_a_load_on_postgresql(live, postgres):
    url = sa.make_url(postgres.url)
    name = f"r{uuid.uuid4().hex[:12]}"
    connection = {"host": url.host, "port": url.port, "login": url.username, "password": url.password}
    extra = '{"options": "-c search_path=sales"}'
    body = {"connection_id": name, "conn_type": "postgres", "schema": url.database, "extra": extra, **connection}
    live.api.post("/api/v2/connections", json=body).raise_for_status()
    postgres.run("CREATE SCHEMA sales", "CREATE TABLE sales.landing (run text, n bigint, at timestamptz)")
    run = live.start("from_a_table", run_id=name).reaches("fresh", "deferred")
    postgres.run(f"INSERT INTO sales.landing VALUES ('{name}', 1, '2026-10-20'), ('{name}', -1, NULL), ('', 2, NULL)")
    assert set(run.finished().tasks.values()) == {"success"}
    assert postgres.run('SELECT n FROM sales."Loaded"') == [(1,)]
    assert run.clear("gate", "load").finished().state == "success"
    assert postgres.run('SELECT n FROM sales."Loaded"') == [(1,)]
    assert url.password not in run.log("gate") + run.log("load") + str(run.xcom("gate"))


def test_a_sensor_and_a_gate_on_a_spark_connection(live):
    program("java", "install Java 17, such as Debian's package default-jre-headless")
    run = live.start("on_spark").finished()
    assert run.state == "success"
    assert run.published == {"load": [0, 1, 2]}
    assert len(run.mail) == 1


@pytest.mark.slow
def test_threads_share_a_spark_connection_and_its_errors_print_no_cell(tmp_path):
    program("java", "install Java 17, such as Debian's package default-jre-headless")
    code = """
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from airflow_contracts import GateError, Query
from airflow_contracts.gate.freshness import look
from airflow_contracts.provider.settings import airflow_runtime
from tests.kit import AS_OF, contract

def state(time):
    promise = contract("freshness: {column: at, max_age: 1d}\\ncolumns: {at: {type: timestamp}}")
    try:
        query = Query(f"SELECT timestamp({time}) AS at FROM range(1)", "s")
        return look(promise, query, AS_OF, airflow_runtime()).state
    except GateError:
        return "fault"

states = ThreadPoolExecutor(3).map(state, ["'2026-10-20'", "concat('bu', 'di', id)", "'2020-01-01'"])
# Not printed, since Py4J's threads log to the same stream as they close.
Path(os.environ["AIRFLOW_HOME"], "states").write_text(" ".join(states))
"""
    connection = json.dumps({"conn_type": "spark", "host": "local[1]", "extra": {"conf": SPARK}})
    environment = LocalAirflow(tmp_path, tmp_path, AIRFLOW_CONN_S=connection).environment
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=PROJECT, env=environment, capture_output=True, text=True, check=True
    )
    assert (tmp_path / "states").read_text() == "fresh fault stale"
    assert "budi" not in done.stdout + done.stderr


def test_a_gate_records_the_partition_that_its_loader_will_replace():
    from airflow.sdk import DAG

    from airflow_contracts import ContractGateOperator, ContractLoadOperator
    from airflow_contracts.provider.operators.followers import taker_of

    with DAG("d"):
        gate = ContractGateOperator(task_id="gate", contract="c", source="s")
        place = {"report": gate.output, "conn_id": "wh", "table": "t", "replace_where": "day IN :days"}
        for name, day in {"known": "{{ ds }}", "pulled": "{{ ti.xcom_pull('x') }}", "given": gate.output["x"]}.items():
            ContractLoadOperator(task_id=name, parameters={"days": [day]}, manage_schema=False, **place)
    routes = taker_of(gate, Origin("d", "gate", "run"), {"task": gate, "ds": "2026-10-20"}).routes
    known = Destination("wh", "t", partition=Partition("day IN :days", {"days": ["2026-10-20"]}), manage_schema=False)
    assert routes == {"d/known": known, "d/pulled": None, "d/given": None}
