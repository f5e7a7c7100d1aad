"""Metrics and OpenLineage facets, as Airflow really sends them."""

import json
from inspect import signature

import pytest
import sqlalchemy as sa
from openlineage.client.facet_v2 import data_quality_assertions_dataset

from demo.local_airflow import LocalAirflow, wait_for
from tests.kit import HEAD, PROJECT, write
from tests.provider.live import CONTRACT, DATA, LOGICAL_DATE


def test_gate_and_sensor_send_metrics(live):
    run = live.start("sensed", "partial").finished()
    prefix = f"airflow.contracts.{run.id}."
    wait_for(lambda: sum(line.startswith(prefix) for line in live.metrics) >= 7, "the metrics")
    assert sorted(line.removeprefix(prefix) for line in live.metrics if line.startswith(prefix)) == [
        "batch_age_seconds:32400.0|g",
        "batches.partial:1|c",
        "rows.accepted:1|c",
        "rows.held:0|c",
        "rows.quarantined:1|c",
        "rows.skipped:0|c",
        "sensor.fresh:1|c",
        "source_age_seconds:32400.0|g",
    ]


def with_lineage(home, dags, **settings):
    transport = json.dumps({"type": "file", "log_file_path": str(home / "events.jsonl"), "append": True})
    airflow = LocalAirflow(home, dags, AIRFLOW__OPENLINEAGE__TRANSPORT=transport, **settings)
    airflow.run("db", "migrate")
    return airflow


def ends_in(home):
    events = map(json.loads, (home / "events.jsonl").read_text().splitlines())
    return {event["job"]["name"]: event for event in events if event["eventType"] != "START"}


@pytest.mark.slow
def test_gate_and_sensor_give_openlineage_their_assertions(tmp_path):
    airflow = with_lineage(tmp_path, PROJECT / "tests/provider/dags")
    write(tmp_path / "contract.yaml", CONTRACT.format(name="lineage"))
    source = write(tmp_path / "0.csv", DATA["failed"])
    airflow.run("dags", "test", "sensed", LOGICAL_DATE, "--conf", json.dumps({"folder": str(tmp_path)}), check=False)
    inputs = {job: event["inputs"] for job, event in ends_in(tmp_path).items()}

    def assertions(job):
        (dataset,) = inputs[job]
        assert dataset["namespace"] == "file"
        assert dataset["name"] == str(source)
        return dataset["inputFacets"]["dataQualityAssertions"]["assertions"]

    assert [(found["assertion"], found["success"]) for found in assertions("sensed.fresh")] == [("freshness", True)]
    expected = {
        "assertion": "range",
        "name": "n.range",
        "column": "n",
        "success": False,
        "status": "fail",
        "severity": "error",
        "params": {"failures": 2},
    }
    known_to_the_client = signature(data_quality_assertions_dataset.Assertion).parameters
    assert [found for found in assertions("sensed.gate") if not found["success"]] == [
        {key: value for key, value in expected.items() if key in known_to_the_client}
    ]
    assert inputs["sensed.gate"][0]["inputFacets"]["dataQualityMetrics"]["rowCount"] == 3


def test_tables_are_named_as_airflows_own_sql_operator_names_them(tmp_path, postgres):
    postgres.run(
        "CREATE SCHEMA sales", "CREATE TABLE sales.orders AS SELECT 1 AS n", "CREATE TABLE plain AS SELECT 1 AS n"
    )
    write(tmp_path / "dags/contracts/c.yaml", HEAD + "columns: {n: {type: integer}}")
    dag = """
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG
from airflow_contracts import *

with DAG("d"):
    SQLExecuteQueryOperator(task_id="theirs", conn_id="wh", sql="INSERT INTO plain SELECT * FROM sales.orders")
    gate = ContractGateOperator(task_id="table", contract="c", source=Table("sales.orders", "wh"))
    some = Query("SELECT n FROM sales.orders WHERE n > :n", "wh", {"n": 0})
    ContractGateOperator(task_id="query", contract="c", source=some)
    ContractGateOperator(task_id="rows", contract="c", source=[{"n": 1, "secret": "budi"}])
    ContractLoadOperator(task_id="load", report=gate.output, conn_id="wh", table="plain")
"""
    write(tmp_path / "dags/d.py", dag)
    airflow = with_lineage(
        tmp_path, tmp_path / "dags", AIRFLOW_CONN_WH=postgres.url.replace("postgresql+psycopg", "postgres")
    )
    airflow.run("dags", "test", "d")
    ended = ends_in(tmp_path)

    def named(job, side):
        return [(dataset["namespace"], dataset["name"]) for dataset in ended[f"d.{job}"][side]]

    url = sa.make_url(postgres.url)
    assert named("theirs", "inputs") == [(f"postgres://127.0.0.1:{url.port}", f"{url.database}.sales.orders")]
    assert named("table", "inputs") == named("query", "inputs") == named("theirs", "inputs")
    assert named("load", "outputs") == named("theirs", "outputs")
    assert "budi" not in (tmp_path / "events.jsonl").read_text()
