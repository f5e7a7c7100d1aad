"""Real checks, a real store, and Airflow's real hooks sending to servers on loopback."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from airflow_contracts import check, load_contract
from airflow_contracts.alerts.dispatch import dispatch, drain
from airflow_contracts.alerts.events import Event, Subject, kind_of
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.store.layout import Store
from demo.inbox import Inbox
from tests.kit import write
from tests.servers import http_server

CONTRACT = """\
name: orders
version: 1.0.0
owner: checkout
consumers: [finance]
runbook: https://wiki.example.com/orders?a=1&b=2
tolerance: 1
columns:
  n: {type: integer, min: 0}
  status: {type: string, allowed: [new]}
  note: {type: string, max_length: 1}
warn: [note.length]
"""
TEAMS = """\
checkout: {email: [checkout@example.com], slack: slack_checkout, pagerduty: pd_checkout, webhook: hook_checkout}
finance: {email: finance@example.com, pagerduty: pd_finance}
"""
GOOD = "n,status,note\n1,new,\n"
BATCHES = {
    "passed": GOOD,
    "warned": GOOD + "2,new,long\n",
    "partial": GOOD + "-7777,new,\n",
    "other partial": GOOD + "2,odd,\n",
    "failed": GOOD + "-7777,new,\n-2,new,\n",
    "wider": "n,status,note,more\n1,new,,\n",
    "narrower": "n,status\n1,new\n",
}


@dataclass
class Pipeline:
    folder: Path
    inbox: Inbox
    http: object
    now: datetime
    root: object = None

    @property
    def store(self):
        return Store(self.root or locate(self.folder / "store"))

    @property
    def contract(self):
        return load_contract(self.folder / "orders.yaml")

    def event(self, batch, as_of=None, task="gate", index=-1):
        as_of = as_of or self.now
        origin = Origin("daily", task, f"run {as_of}", index)
        name = f"{task}-{index}-{as_of:%Y%m%d%H%M}"
        source = write(self.folder / f"{name}.csv", BATCHES.get(batch, batch))
        report = check(
            self.contract, source, store=self.store.root, batch=name, as_of=as_of, runtime=Runtime(origin=origin)
        )
        link = "http://127.0.0.1/dags/daily"
        return Event(
            subject=Subject.of(self.contract),
            origin=origin,
            kind=kind_of(report),
            as_of=as_of,
            report=report,
            link=link,
        )

    def send(self, event, notifiers=()):
        from airflow_contracts.provider.delivery import Channels

        channels = Channels(notifiers, {"dag": None})
        return dispatch(event, self.store, channels.send, self.now, list(channels.notifiers))

    def watch(self):
        """Deliver what is owed, as the watchdog does."""
        from airflow_contracts.provider.delivery import Channels

        own = Event(
            subject=Subject.of(self.contract), origin=Origin("watchdog", "watch", "run"), kind="good", as_of=self.now
        )
        return drain(own, self.store, Channels((), {}).send, self.now)

    def run(self, *batches, hours=1, **options):
        """Run the task on each batch, some hours apart."""
        for batch in batches:
            self.now += timedelta(hours=hours)
            result = self.send(self.event(batch, **options))
        return result

    def mail(self, team="checkout"):
        return [mail for mail in self.inbox.mail if team in mail["To"]]

    def told(self, team="checkout"):
        """What each mail said had happened."""
        return [mail["Subject"].partition(": ")[2].partition(", contact")[0] for mail in self.mail(team)]

    def posted(self, path):
        return self.http.received.get(path, [])

    @property
    def pages(self):
        return [event["event_action"] for event in self.posted("/v2/enqueue")]


@pytest.fixture
def pipeline(tmp_path, monkeypatch):
    monkeypatch.setattr("airflow_contracts.provider.retries.FIRST_PAUSE_SECONDS", 0)
    write(tmp_path / "orders.yaml", CONTRACT)
    write(tmp_path / "teams.yaml", TEAMS)
    with Inbox() as inbox, http_server() as http:
        monkeypatch.setattr("airflow_contracts.provider.delivery._PAGERDUTY", http.url)
        connections = {
            "slack_checkout": {"conn_type": "slackwebhook", "password": f"{http.url}/slack"},
            "pd_checkout": {"conn_type": "pagerduty_events", "host": http.url, "password": "checkout-key"},
            "pd_finance": {"conn_type": "pagerduty_events", "host": http.url, "password": "finance-key"},
            "hook_checkout": {"conn_type": "http", "host": f"{http.url}/hook"},
        }
        for name, connection in connections.items():
            monkeypatch.setenv(f"AIRFLOW_CONN_{name.upper()}", json.dumps(connection))
        monkeypatch.setenv("AIRFLOW_CONN_SMTP_DEFAULT", inbox.connection)
        yield Pipeline(tmp_path, inbox, http, datetime.now(UTC))
