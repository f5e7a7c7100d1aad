"""Topics in real Airflow, through Airflow's own Kafka connection."""

import json
import time

from demo import kafka as demo
from demo.inbox import Inbox, html_of
from demo.local_airflow import LocalAirflow
from tests.kit import write

DAGS = """
from airflow.sdk import DAG
from airflow_contracts import ContractFreshnessSensor, ContractGateOperator, Topic
from airflow_contracts.provider.operators.watchdog import ContractWatchdogOperator

events = Topic({name!r}, "kafka")
with DAG("events"):
    watch = ContractWatchdogOperator(task_id="watch", topics={{"events": events}})
    lag = ContractFreshnessSensor(task_id="lag", contract="events", source=events, deferrable=True)
    watch >> lag >> ContractGateOperator(task_id="gate", contract="events", source=events)
"""
CONTRACT = """
name: events
version: 1.0.0
owner: checkout
tolerance: 50%
freshness: {max_lag: 5m}
columns: {n: {type: integer, min: 0}}
"""


def test_the_demo_puts_each_message_in_its_place(tmp_path, capsys, broker):
    demo.run(tmp_path / "demo", broker)
    printed = capsys.readouterr().out
    assert "has 198 rows, of 198 different events" in printed
    assert printed.count("which broke record") == printed.count("which broke total.range") == 2
    assert "offset 108" in printed
    assert "customer7@" not in printed + (tmp_path / "demo" / f"{demo.DAYS[0]}.log").read_text()


def test_the_owner_hears_of_lag_and_its_end_and_an_empty_batch_ends_no_incident(topic, tmp_path):
    write(tmp_path / "dags/events.py", DAGS.format(name=topic.name))
    write(tmp_path / "dags/contracts/events.yaml", CONTRACT)
    write(tmp_path / "dags/contracts/teams.yaml", "checkout: {email: [checkout@example.com]}")
    topic.send({"n": 1}, {"n": -1}, timestamp=int(time.time() - 3600) * 1000)
    with Inbox() as inbox:
        connection = json.dumps({"conn_type": "kafka", "extra": {"bootstrap.servers": topic.broker.address}})
        airflow = LocalAirflow(
            tmp_path, tmp_path / "dags", AIRFLOW_CONN_SMTP_DEFAULT=inbox.connection, AIRFLOW_CONN_KAFKA=connection
        )
        airflow.run("db", "migrate")
        for _ in range(2):
            airflow.run("dags", "test", "events")
    said = [mail["Subject"].rpartition(": ")[2].partition(",")[0] for mail in inbox.mail]
    assert said == ["stale data", "stale data", "partial batch", "recovered", "recovered"]
    for mail in inbox.mail[:2]:
        assert "The oldest unread message is 1 hour" in html_of(mail)
        assert "Nothing new has been published" not in html_of(mail)
