"""Starts Airflow on loopback with example history, and keeps it running until Ctrl-C."""

import json
import secrets
import shlex
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

from rich.console import Console

from demo.history import PROJECT, write_history
from demo.inbox import Inbox
from demo.local_airflow import LocalAirflow, wait_for

HOME = PROJECT / ".demo-ui"
RUNS = ("clean", "stale", "broken", "partly_bad")

console = Console(markup=False, highlight=False, soft_wrap=True)


def example_airflow(home: Path, **settings: str) -> LocalAirflow:
    return LocalAirflow(home, PROJECT / "dags", AIRFLOW__CONTRACTS__FOLDER=str(home / "contracts"), **settings)


def run_examples(airflow: LocalAirflow) -> None:
    wait_for(lambda: airflow.query("SELECT 1 FROM serialized_dag WHERE dag_id = 'daily_orders'"), "the example DAG")
    unfinished = "SELECT 1 FROM dag_run WHERE dag_id = 'daily_orders' AND state IN ('queued', 'running')"
    for kind in RUNS:
        console.print(f"Running daily_orders on a {kind} batch...")
        airflow.run("dags", "trigger", "daily_orders", "--run-id", kind, "--conf", json.dumps({"kind": kind}))
        wait_for(lambda: not airflow.query(unfinished), f"the {kind} run")


def main() -> None:
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit())  # so that Airflow's processes are stopped too
    shutil.rmtree(HOME, ignore_errors=True)
    console.print("Checking four weeks of example batches...")
    write_history(HOME)
    password = secrets.token_urlsafe(9)
    (HOME / "simple_auth_manager_passwords.json.generated").write_text(json.dumps({"admin": password}))
    with suppress(KeyboardInterrupt), Inbox() as inbox:
        airflow = example_airflow(HOME, AIRFLOW_CONN_SMTP_DEFAULT=inbox.connection)
        console.print("Starting Airflow in .demo-ui...")
        airflow.run("db", "migrate")
        with airflow.serving() as url:
            run_examples(airflow)
            console.print(f"\nOpen {url}/plugin/contracts and log in as admin, with the password {password}")
            console.print("To paste a page's commands, first run this in another terminal:")
            console.print(f"  . {shlex.quote(str(airflow.write_activation()))}")
            console.print("Press Ctrl-C to stop.")
            signal.pause()


if __name__ == "__main__":
    main()
