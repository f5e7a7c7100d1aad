"""Airflow as a managed service runs it: DAGs from Git, the store and XComs on S3, and connections in its database."""

import json
import subprocess
from dataclasses import dataclass

import httpx
import pytest

from demo.inbox import Inbox, html_of
from demo.local_airflow import LocalAirflow, wait_for
from tests.kit import Database, program, write
from tests.provider.live import CONTRACT, DATA, Live, Run, commands_in, signed_in
from tests.servers import s3_server

DAG = """
from airflow.sdk import DAG, task
from airflow_contracts import ContractGateOperator, ContractLoadOperator, QuarantineOperator

with DAG("orders"):
    gate = ContractGateOperator(task_id="gate", contract="in_git", source="{{ dag_run.conf.source }}")
    load = ContractLoadOperator(task_id="load", report=gate.output, conn_id="wh", table="orders")
    gate >> [load, task(lambda: None, task_id="announce")(), QuarantineOperator(task_id="quarantine")]
"""
ORDERS = CONTRACT.format(name="orders")


@dataclass
class Managed:
    airflow: LocalAirflow
    laptop: LocalAirflow
    """The same Airflow's command line, on a machine that has none of the workers' files."""
    warehouse: Database
    inbox: Inbox
    api: httpx.Client | None = None

    def push(self, contract):
        repository = write(self.airflow.home / "repository/contracts/in_git.yaml", contract).parent.parent
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        for words in (["init", "-b", "main"], ["add", "."], [*who, "commit", "-m", "Change"]):
            subprocess.run([program("git", "install it"), "-C", repository, *words], check=True, capture_output=True)

    def trigger(self, name, date):
        conf = json.dumps({"source": str(write(self.airflow.home / f"{name}.csv", DATA[name]))})
        self.laptop.run("dags", "trigger", "orders", "--run-id", name, "--logical-date", date, "--conf", conf)
        return Run(Live(self.airflow, self.api, self.inbox, []), "orders", name).finished()

    def numbers(self):
        return [n for (n,) in self.warehouse.run("SELECT n FROM orders ORDER BY n")]


@pytest.fixture(scope="module")
def managed(tmp_path_factory, postgres_server):
    home = tmp_path_factory.mktemp("managed")
    write(home / "repository/orders.py", DAG)
    write(home / "repository/contracts/teams.yaml", "orders: {email: orders@example.com}")
    bundle = {"repo_url": str(home / "repository"), "tracking_ref": "main"}
    settings = {
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps(
            [{"name": "git", "classpath": "airflow.providers.git.bundles.git.GitDagBundle", "kwargs": bundle}]
        ),
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH": str(home / "worker"),
        "AIRFLOW__CONTRACTS__STORE": "s3://data/managed",
        "AIRFLOW__CONTRACTS__STORE_CONN_ID": "lake",
        "AIRFLOW__CORE__XCOM_BACKEND": "airflow.providers.common.io.xcom.backend.XComObjectStorageBackend",
        "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_PATH": "s3://lake@data/xcom",
        "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_THRESHOLD": "0",
        "AIRFLOW__CORE__PARALLELISM": "2",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "true",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    airflow = LocalAirflow(home, home / "no dags", **settings)
    laptop = LocalAirflow(
        home, home / "no dags", **settings | {"AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH": str(home / "laptop")}
    )
    Database(f"{postgres_server}/postgres").run("CREATE DATABASE managed")
    warehouse = Database(f"{postgres_server}/managed")
    with Inbox() as inbox, s3_server() as s3:
        own = Managed(airflow, laptop, warehouse, inbox)
        own.push(ORDERS)
        airflow.run("db", "migrate")
        airflow.run("connections", "add", "lake", "--conn-json", json.dumps(s3))
        airflow.run("connections", "add", "wh", "--conn-uri", warehouse.url.replace("postgresql+psycopg", "postgres"))
        airflow.run("connections", "add", "smtp_default", "--conn-uri", inbox.connection)
        with airflow.serving() as url, signed_in(url) as own.api:
            wait_for(lambda: airflow.query("SELECT 1 FROM serialized_dag"), f"the DAG; see the logs in {home}")
            yield own


def test_a_batch_goes_from_an_alert_to_the_table_by_commands_alone(managed):
    run = managed.trigger("failed", "2026-10-20T09:00:00+00:00")
    assert run.tasks == {"gate": "success", "load": "skipped", "announce": "skipped", "quarantine": "failed"}
    managed.laptop.run("tasks", "clear", "orders", "--task-regex", "announce", "--yes")
    assert run.finished().tasks["announce"] == "skipped"

    (mail,) = managed.inbox.mail
    show, _, mute = commands_in(html_of(mail))
    assert str(managed.airflow.home) not in str([show, mute])
    assert "n is below 0" in managed.laptop.run(*show).stdout
    assert "Every rule is muted" in managed.laptop.run(*mute).stdout

    of_batch = show[3:]
    managed.laptop.run("contracts", "release", *of_batch, "--by=on-call", "--reason=known")
    assert managed.numbers() == [1]
    managed.push(ORDERS.replace("min: 0", "min: -2"))
    managed.laptop.run("contracts", "replay", *of_batch)
    assert managed.numbers() == [-2, 1]


def test_a_past_date_that_is_triggered_by_hand_is_judged_as_of_that_date_and_loaded(managed):
    run = managed.trigger("passed", "2026-10-20T10:00:00+00:00")
    assert run.state == "success"
    assert managed.warehouse.run("SELECT n FROM orders WHERE _contract_batch LIKE '%T10:00%' ORDER BY n") == [
        (1,),
        (2,),
    ]
