"""Triggers runs in the live Airflow, and looks at what they did."""

import html
import json
import re
import shlex
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import quote

import httpx

from demo.inbox import Inbox, html_of
from demo.local_airflow import LocalAirflow, wait_for
from tests.kit import write

CONTRACT = """\
name: {name}
version: 1.0.0
owner: {name}
tolerance: 1
freshness: {{column: at, max_age: 24h}}
columns: {{n: {{type: integer, min: 0}}, at: {{type: timestamp}}}}
"""
LOGICAL_DATE = "2026-10-20T09:00:00Z"
DATA = {
    "passed": "n,at\n1,2026-10-20\n2,2026-10-20\n",
    "partial": "n,at\n1,2026-10-20\n-2,2026-10-20\n",
    "failed": "n,at\n1,2026-10-20\n-2,2026-10-20\n-3,2026-10-20\n",
    "stale": "n,at\n1,2026-10-01\n",
}


def commands_in(body):
    return [shlex.split(html.unescape(command))[1:] for command in re.findall(r"<pre[^>]*>(.*?)</pre>", body)]


@contextmanager
def signed_in(url):
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as api:
        api.headers["Authorization"] = f"Bearer {api.get('/auth/token').json()['access_token']}"
        yield api


@dataclass
class Live:
    airflow: LocalAirflow
    api: httpx.Client
    inbox: Inbox
    metrics: list[str]

    def start(self, dag_id, *batches, contract=CONTRACT, logical_date=None, routes="", run_id=None):
        """Each run has a contract, a team and files of its own. A batch is a key of DATA, or None for no file."""
        run = Run(self, dag_id, run_id or f"r{uuid.uuid4().hex[:12]}")
        write(run.folder / "contract.yaml", contract.format(name=run.id))
        write(run.folder / "teams.yaml", f"{run.id}: {{email: [{run.id}@example.com]{routes}}}")
        for index, batch in enumerate(batches):
            if batch:
                run.deliver(batch, index)
        conf = {"folder": str(run.folder), "batches": len(batches)}
        body = {"dag_run_id": run.id, "logical_date": logical_date, "run_after": LOGICAL_DATE, "conf": conf}
        self.api.post(f"/api/v2/dags/{dag_id}/dagRuns", json=body).raise_for_status()
        return run

    def trigger(self, dag_id, run_id, **conf):
        body = {"dag_run_id": run_id, "logical_date": None, "conf": conf}
        self.api.post(f"/api/v2/dags/{dag_id}/dagRuns", json=body).raise_for_status()
        return Run(self, dag_id, run_id)


@dataclass
class Run:
    live: Live
    dag_id: str
    id: str

    @property
    def folder(self):
        return self.live.airflow.home / "runs" / self.id

    def deliver(self, batch, index=0):
        write(self.folder / "partial.tmp", DATA[batch]).rename(self.folder / f"{index}.csv")

    def _get(self, path, **params):
        """The tables of tasks and XComs differ from one Airflow version to the next, and the API does not."""
        address = f"/api/v2/dags/{self.dag_id}/dagRuns/{quote(self.id, safe='')}/taskInstances{path}"
        return self.live.api.get(address, params=params).raise_for_status().json()

    @property
    def state(self):
        return self.live.airflow.query("SELECT state FROM dag_run WHERE run_id = ?", self.id)[0][0]

    @property
    def tasks(self):
        return {
            one["task_id"] if one["map_index"] < 0 else f"{one['task_id']}[{one['map_index']}]": one["state"]
            for one in self._get("")["task_instances"]
        }

    def tries(self, task_id):
        return self._get(f"/{task_id}")["try_number"]

    def xcom(self, task_id):
        entries = f"/{task_id}/xcomEntries"
        keys = [entry["key"] for entry in self._get(entries)["xcom_entries"]]
        return {key: self._get(f"{entries}/{key}", deserialize=True, stringify=False)["value"] for key in keys}

    def log(self, task_id):
        folder = self.live.airflow.home / "logs" / f"dag_id={self.dag_id}" / f"run_id={self.id}" / f"task_id={task_id}"
        return "".join(file.read_text() for file in folder.rglob("*.log"))

    @property
    def published(self):
        """What each publisher that really ran was given."""
        return {file.stem: json.loads(file.read_text()) for file in self.folder.glob("*.ran")}

    @property
    def mail(self):
        return [(mail["Subject"], html_of(mail)) for mail in self.live.inbox.mail if self.id in mail["To"]]

    @property
    def asset_events(self):
        sql = "SELECT name, e.extra FROM asset_event e JOIN asset ON asset.id = asset_id WHERE source_run_id = ?"
        return {name: json.loads(extra) for name, extra in self.live.airflow.query(sql, self.id)}

    def finished(self):
        wait_for(lambda: self.state in ("success", "failed"), f"{self.dag_id} {self.id} in {self.live.airflow.home}")
        return self

    def waits_for_mail(self):
        """A failure callback runs after its task's state is set."""
        wait_for(lambda: "Told " in self.log("gate"), "an alert")
        return self.mail

    def reaches(self, task_id, state):
        wait_for(lambda: self.tasks.get(task_id) == state, f"{task_id} to be {state}")
        return self

    def clear(self, *task_ids):
        body = {"dry_run": False, "only_failed": False, "dag_run_id": self.id, "task_ids": task_ids}
        cleared = self.live.api.post(f"/api/v2/dags/{self.dag_id}/clearTaskInstances", json=body).raise_for_status()
        assert cleared.json()["total_entries"] == len(task_ids)
        return self
