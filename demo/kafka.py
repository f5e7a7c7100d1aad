"""Runs the example DAG for a topic twice, in real Airflow on a real broker, and shows where each message went."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from typer import echo

from airflow_contracts.base.connecting import KafkaConnection
from airflow_contracts.connectors.kafka.cluster import Cluster
from demo import local_kafka, local_registry
from demo.inbox import Inbox
from demo.local_airflow import LocalAirflow

PROJECT = Path(__file__).resolve().parent.parent
TOPIC = "events.order.created.v1"
DAYS = ("2026-10-20", "2026-10-21")


def show_dead_letters(address: str) -> None:
    cluster = Cluster(KafkaConnection({"bootstrap.servers": address}), "the demo's broker", "demo")
    for name in (f"dlq.{TOPIC}.schema", f"dlq.{TOPIC}.business"):
        for letters in cluster.messages(name, list(cluster.extent(name).spans.values())):
            for headers in (dict(letter.headers()) for letter in letters):
                offset, rules = (headers[f"contracts.{key}"].decode() for key in ("offset", "rules"))
                echo(f"{name} has the message of offset {offset}, which broke {rules}.")


def run(home: Path, broker: local_kafka.Broker) -> None:
    shutil.rmtree(home, ignore_errors=True)
    echo("Starting a schema registry, and setting up Airflow...")
    with Inbox() as inbox, local_registry.serving(local_registry.Registry()) as url:
        airflow = LocalAirflow(
            home,
            PROJECT / "dags",
            AIRFLOW_CONN_SMTP_DEFAULT=inbox.connection,
            AIRFLOW_CONN_KAFKA=json.dumps({"conn_type": "kafka", "extra": {"bootstrap.servers": broker.address}}),
            AIRFLOW_CONN_REGISTRY=json.dumps({"conn_type": "http", "host": url}),
        )
        airflow.run("db", "migrate")
        echo(
            airflow.run("contracts", "registry", "push", "order_events", f"{TOPIC}-value", "--conn-id=registry").stdout
        )
        for day in DAYS:
            echo(f"Running order_events for {day}...")
            done = airflow.run("dags", "test", "order_events", f"{day}T09:00Z")
            (home / f"{day}.log").write_text(done.stdout + done.stderr)
        batch = f"order_events/gate/{DAYS[-1]}T09:00:00+00:00"
        echo(airflow.run("contracts", "quarantine", "show", "order_events", "--batch", batch).stdout)
        show_dead_letters(broker.address)
    with closing(sqlite3.connect(home / "warehouse.db")) as warehouse:
        rows, events = warehouse.execute("SELECT count(*), count(DISTINCT event_id) FROM order_events").fetchone()
    echo(f"The table order_events has {rows} rows, of {events} different events.")


if __name__ == "__main__":
    with local_kafka.serving() as running:
        run(Path(sys.argv[1]).absolute(), running)
