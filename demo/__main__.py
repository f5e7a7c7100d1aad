"""Runs the example DAG in real Airflow for four batches, and shows what became of each."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from demo.inbox import Inbox, html_of
from demo.local_airflow import LocalAirflow

PROJECT = Path(__file__).resolve().parent.parent
HOME = PROJECT / ".demo"
TASKS = ("fresh", "gate", "load", "quarantine")
# Each batch: its day, and the states in which it should leave the tasks.
BATCHES = {
    "clean": ("2026-10-20", ("success", "success", "success", "skipped")),
    "partly_bad": ("2026-10-21", ("success", "success", "success", "success")),
    "broken": ("2026-10-22", ("success", "success", "skipped", "failed")),
    "stale": ("2026-10-23", ("failed", "upstream_failed", "upstream_failed", "upstream_failed")),
}

console = Console(markup=False, highlight=False, width=120)


def run_batch(airflow: LocalAirflow, kind: str) -> tuple[str, ...]:
    day, expected = BATCHES[kind]
    console.print(f"Running daily_orders on the {kind} batch...")
    done = airflow.run(
        "dags", "test", "daily_orders", f"{day}T09:00Z", "--conf", json.dumps({"kind": kind}), check=False
    )
    log = HOME / f"{kind}.log"
    log.write_text(done.stdout + done.stderr)
    of_the_day = "SELECT task_id, t.state FROM task_instance t JOIN dag_run USING (run_id) WHERE logical_date LIKE ?"
    states = tuple(map(dict(airflow.query(of_the_day, f"{day}%")).get, TASKS))
    if states != expected:
        raise SystemExit(f"The tasks ended as {states}, not as {expected}. See {log}.")
    return states


def repair_a_row(airflow: LocalAirflow) -> str:
    """Export the partly bad batch's rows, mend the negative total, and replay them into the warehouse."""
    console.print("Repairing a row of the partly_bad batch, and running daily_orders_replay...")
    batch, rows = f"daily_orders/gate/{BATCHES['partly_bad'][0]}T09:00:00+00:00", HOME / "rows.csv"
    airflow.run("contracts", "quarantine", "export", "daily_orders", "--batch", batch, "--output", str(rows))
    rows.write_bytes(rows.read_bytes().replace(b"'-5000", b"5000"))
    airflow.run("dags", "test", "daily_orders_replay", "--conf", json.dumps({"batch": batch, "fixed": str(rows)}))
    return airflow.run("contracts", "quarantine", "show", "daily_orders", "--batch", batch).stdout


def show(title: str, headings: tuple[str, ...], rows: list[tuple[str, ...]]) -> None:
    table = Table(*headings, title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console.print(table)


def show_results(states: dict[str, tuple[str, ...]], inbox: Inbox, after_replay: str) -> None:
    store = HOME / "contracts-store"
    reports = {
        report["as_of"][:10]: report for report in map(json.loads, map(Path.read_text, store.rglob("report.json")))
    }
    verdicts = [(kind, reports.get(day, {}).get("verdict", "-"), *states[kind]) for kind, (day, _) in BATCHES.items()]
    console.print()
    show("Verdicts and task states", ("Batch", "Verdict", *TASKS), verdicts)

    records = [
        json.loads(line)
        for file in store.glob("*/batches/*/*/quarantine.jsonl")
        for line in file.read_text().splitlines()
    ]
    rows = [(str(r["row"]), r["data"]["order_id"], "; ".join(why["message"] for why in r["reasons"])) for r in records]
    show("Quarantined rows", ("Row", "order_id", "Reasons"), rows)

    console.print("After row 7 was repaired and replayed", style="bold")
    console.print(after_replay)

    for number, mail in enumerate(inbox.mail, 1):
        (HOME / f"mail-{number}.html").write_text(html_of(mail), encoding="utf-8")
    show(
        "Mail",
        ("To", "Subject", "Saved as"),
        [(m["To"], m["Subject"], f".demo/mail-{n}.html") for n, m in enumerate(inbox.mail, 1)],
    )

    with closing(sqlite3.connect(HOME / "warehouse.db")) as warehouse:
        (loaded,) = warehouse.execute("SELECT count(*) FROM orders").fetchone()
    console.print(f"{loaded} good rows are in the table orders of .demo/warehouse.db.")


def main() -> None:
    shutil.rmtree(HOME, ignore_errors=True)
    with Inbox() as inbox:
        airflow = LocalAirflow(HOME, PROJECT / "dags", AIRFLOW_CONN_SMTP_DEFAULT=inbox.connection)
        console.print("Setting up Airflow in .demo...")
        airflow.run("db", "migrate")
        states = {kind: run_batch(airflow, kind) for kind in BATCHES}
        after_replay = repair_a_row(airflow)
    show_results(states, inbox, after_replay)


main()
