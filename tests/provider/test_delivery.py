"""From the gate to the table, through clears, commands and repair DAGs."""

import json
import uuid

import pytest

from demo.local_airflow import wait_for
from tests.kit import Database, write
from tests.provider.live import CONTRACT


@pytest.fixture(scope="module")
def warehouse(live):
    file = live.airflow.home / "loaded.db"
    body = {"connection_id": "in_the_database", "conn_type": "sqlite", "host": str(file)}
    live.api.post("/api/v2/connections", json=body).raise_for_status()
    return Database(f"sqlite:///{file}")


def numbers(warehouse, run):
    return [n for (n,) in warehouse.run(f"SELECT n FROM {run.id} ORDER BY n")]


def command(run, name, *options):
    of_batch = (str(run.folder / "contract.yaml"), "--batch", run.xcom("gate")["batch"])
    done = run.live.airflow.run("contracts", name, *of_batch, *options)
    return json.loads(done.stdout) if "--json" in options else done.stdout


def allow(run, lowest):
    write(run.folder / "contract.yaml", CONTRACT.format(name=run.id).replace("min: 0", f"min: {lowest}"))


def repair(run, dag_id):
    conf = {"folder": str(run.folder), "batch": run.xcom("gate")["batch"]}
    return run.live.trigger(dag_id, f"{run.id}-{uuid.uuid4().hex[:6]}", **conf).finished()


def test_a_gate_in_a_loop_is_refused_before_one_iteration_replaces_another(live, warehouse):
    run = live.start("looped", "passed", "partial").finished()
    assert run.tasks["pages.gate"] == "failed"
    assert "is in a task group's loop" in run.log("pages.gate")
    assert warehouse.run(f"SELECT name FROM sqlite_master WHERE name = '{run.id}'") == []


def test_clearing_a_run_over_an_inbox_keeps_the_files_that_have_left_it(live, warehouse):
    from airflow_contracts.provider.cli import HAS_DAGS_CLEAR

    run = live.start("inbox", "passed", "partial").finished()
    assert numbers(warehouse, run) == [1, 1, 2]
    (run.folder / "0.csv").rename(run.folder / "archived")
    write(run.folder / "2.csv", "n,at\n7,2026-10-20\n")
    live.airflow.run("dags" if HAS_DAGS_CLEAR else "contracts", "clear", "inbox", "--run-id", run.id, "--yes")
    assert run.finished().state == "success"
    assert numbers(warehouse, run) == [1, 1, 2, 7]
    assert "Removed 1 row of an earlier check" in run.log("load")


def test_the_commands_deliver_where_the_gate_would_have_and_the_repair_dag_doubles_nothing(live, warehouse):
    run = live.start("loaded", "failed").finished()
    assert f"Loaded 1 row into in_the_database/{run.id}." in command(run, "release", "--by=on-call", "--reason=known")
    assert numbers(warehouse, run) == [1]

    allow(run, -2)
    assert "Not delivered: 1 row. To load them, run: airflow contracts load" in command(run, "replay", "--no-load")
    assert numbers(warehouse, run) == [1]
    later = repair(run, "repair")
    assert later.state == "success"
    assert numbers(warehouse, run) == [-2, 1]
    assert list(later.asset_events) == [f"contracts/{run.id}"]
    status = command(run, "status", "--json")
    assert status["published"] == 2
    assert status["waiting"] == 1
    assert status["undelivered"] == 0


def test_a_teams_own_task_gets_once_what_the_commands_released(live):
    run = live.start("plain", "failed").finished()
    assert "No task has taken them" in command(run, "release", "--by=on-call", "--reason=known")
    assert repair(run, "release").state == "success"
    assert run.published == {"load": [1]}

    allow(run, -2)
    command(run, "replay")
    allow(run, -3)
    repair(run, "replay")
    assert run.published == {"load": [-2, -3]}
    repair(run, "replay")
    assert run.published == {"load": []}


def test_a_replay_after_a_check_that_was_not_loaded_brings_all_of_its_rows(live, warehouse):
    run = live.start("loaded", "passed").finished()
    run.deliver("partial")
    run.clear("gate").finished()
    assert numbers(warehouse, run) == [1, 2]
    allow(run, -2)
    assert repair(run, "repair").state == "success"
    assert numbers(warehouse, run) == [-2, 1]


def test_a_consumer_runs_only_after_the_load_has_committed(live, warehouse):
    name = f"r{uuid.uuid4().hex[:12]}"
    warehouse.run(f"CREATE TABLE {name} (n integer CHECK (n > 5))")
    run = live.start("loaded", "passed", contract=CONTRACT.replace("name: {name}", "name: consumed"), run_id=name)
    assert run.finished().tasks["load"] == "failed"
    assert run.asset_events == {}
    assert command(run, "status", "--json")["undelivered"] == 2

    warehouse.run(f"DROP TABLE {name}")
    run.clear("load").finished()
    assert run.asset_events["contracts/consumed"]["rows"]["accepted"] == 2
    assert wait_for(lambda: run.published, "the consumer") == {"consumer": [1, 2]}


def test_the_gates_own_outlet_is_emitted_by_the_last_of_its_loaders(live, warehouse):
    run = live.start("two_tables", "passed").finished()
    assert numbers(warehouse, run) == [1, 2]
    assert live.airflow.query("SELECT source_task_id FROM asset_event WHERE source_run_id = ?", run.id) == [("second",)]
    assert list(run.asset_events) == ["both_tables"]


def test_a_loader_that_is_expanded_over_tables_has_delivered_once_each_has_the_rows(live, warehouse):
    name = f"r{uuid.uuid4().hex[:12]}"
    warehouse.run(f"CREATE TABLE {name}_copy (n integer CHECK (n > 5))")
    run = live.start("over_tables", "passed", run_id=name).finished()
    assert numbers(warehouse, run) == [1, 2]
    assert run.asset_events == {}
    warehouse.run(f"DROP TABLE {name}_copy")
    assert f"Loaded 2 rows into in_the_database/{name}_copy" in command(run, "load")


def test_operators_repair_and_discard_in_bulk_once_under_the_name_of_whoever_triggered_them(live, warehouse):
    run = live.start("loaded", "failed", contract=CONTRACT.replace("tolerance: 1", "tolerance: 2")).finished()
    bulk = repair(run, "in_bulk")
    assert bulk.state == "success"
    assert bulk.clear("repair", "discard").finished().state == "success"
    assert numbers(warehouse, run) == [1, 20]
    status = command(run, "status", "--json")
    assert [status[key] for key in ("published", "waiting", "discarded", "undelivered")] == [2, 0, 1, 0]
    assert [step["by"] for step in status["steps"]] == [None, "Anonymous", "Anonymous"]
