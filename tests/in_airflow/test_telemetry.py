"""Metrics and OpenLineage facets, as Airflow really sends them."""

import json

from demo.local_airflow import LocalAirflow, wait_for
from tests.in_airflow.live import CONTRACT, DATA, LOGICAL_DATE
from tests.kit import PROJECT, write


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
        "sensor.fresh:1|c",
        "source_age_seconds:32400.0|g",
    ]


def test_gate_and_sensor_give_openlineage_their_assertions(tmp_path):
    events = tmp_path / "events.jsonl"
    transport = json.dumps({"type": "file", "log_file_path": str(events), "append": True})
    airflow = LocalAirflow(tmp_path, PROJECT / "tests/in_airflow/dags", AIRFLOW__OPENLINEAGE__TRANSPORT=transport)
    write(tmp_path / "contract.yaml", CONTRACT.format(name="lineage"))
    source = write(tmp_path / "0.csv", DATA["failed"])
    airflow.run("db", "migrate")
    airflow.run("dags", "test", "sensed", LOGICAL_DATE, "--conf", json.dumps({"folder": str(tmp_path)}), check=False)
    ended = [event for event in map(json.loads, events.read_text().splitlines()) if event["eventType"] != "START"]
    inputs = {event["job"]["name"]: event["inputs"] for event in ended}

    def assertions(job):
        (dataset,) = inputs[job]
        assert (dataset["namespace"], dataset["name"]) == ("file", str(source))
        return {found["name"]: found for found in dataset["inputFacets"]["dataQualityAssertions"]["assertions"]}

    assert {name: found["success"] for name, found in assertions("sensed.fresh").items()} == {"freshness": True}
    assert [found for found in assertions("sensed.gate").values() if not found["success"]] == [
        {
            "assertion": "range",
            "name": "n.range",
            "column": "n",
            "success": False,
            "status": "fail",
            "severity": "error",
            "params": {"failures": 2},
        }
    ]
    assert inputs["sensed.gate"][0]["inputFacets"]["dataQualityMetrics"]["rowCount"] == 3
