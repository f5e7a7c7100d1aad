"""Replay, release and purge as tasks, with the example DAGs where there are some."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from demo.local_airflow import wait_for
from tests.kit import write


def test_a_replay_feeds_the_gates_tasks_gives_a_retry_the_same_rows_and_ends_the_incident(live):
    held = live.start("plain", "failed").finished()
    file = held.folder / "contract.yaml"
    write(file, file.read_text().replace("min: 0", "min: -9"))
    conf = {"folder": str(held.folder), "batch": held.xcom("gate")["batch"]}
    run = live.trigger("replay", f"{held.id}-replay", **conf).finished()
    assert run.tasks == {"replay": "success", "load": "success", "quarantine": "skipped"}
    assert held.published == {"load": [1, -2, -3]}
    assert held.mail[-1][0].startswith(f"{held.id}: recovered")

    (held.folder / "load.ran").unlink()
    run.clear("replay", "load", "quarantine").finished()
    assert held.published == {"load": [1, -2, -3]}
    live.trigger("replay", f"{held.id}-later", **conf).finished()
    assert held.published == {"load": []}


def test_a_person_releases_a_held_batch_through_the_example_dag(live):
    contract = live.airflow.home / "dags/contracts/daily_orders.yaml"
    source = write(
        live.airflow.home / "example/old.csv", "order_id,email,total,status,created_at\nORD-1,,5,new,2020-01-01\n"
    )
    store = live.airflow.home / "contracts-store"
    assert (
        live.airflow.run(
            "contracts", "check", str(contract), str(source), f"--store={store}", "--batch=old", check=False
        ).returncode
        == 1
    )

    run = live.trigger("daily_orders_release", "release", batch="old")
    question = "/api/v2/dags/daily_orders_release/dagRuns/release/taskInstances/approve/-1/hitlDetails"
    wait_for(lambda: live.api.get(question).is_success and run.tasks["approve"] != "running", "the question")
    # Airflow fails a task that is answered before the scheduler has heard that it paused.
    heard = re.compile(r"Received executor event .*dag_id='daily_orders_release', task_id='approve', run_id='release'")
    wait_for(lambda: heard.search((live.airflow.home / "scheduler.log").read_text()), "the scheduler")
    answer = {"chosen_options": ["Approve"], "params_input": {"reason": "Late is fine {{ 7*7 }}"}}
    live.api.patch(question, json=answer).raise_for_status()

    assert run.finished().state == "success"
    action = run.xcom("release")["action"]
    assert action["by"] == "Anonymous"
    assert action["reason"] == "Late is fine {{ 7*7 }}"
    with closing(sqlite3.connect(live.airflow.home / "warehouse.db")) as warehouse:
        assert warehouse.execute("SELECT order_id FROM orders").fetchall() == [("ORD-1",)]


def test_the_purge_task_applies_retention(live):
    contract = write(
        live.airflow.home / "short.yaml",
        "{name: short, version: 1, owner: a, retention: 0.001s, columns: {n: {type: integer}}}",
    )
    store = f"--store={live.airflow.home}/contracts-store"
    report = json.loads(
        live.airflow.run(
            "contracts", "check", str(contract), str(write(contract.with_suffix(".csv"), "n\n1")), store, "--json"
        ).stdout
    )
    assert live.trigger("purge", "purge").finished().state == "success"
    assert not Path(report["accepted"]).exists()
