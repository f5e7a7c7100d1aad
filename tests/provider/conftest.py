"""These tests share one live Airflow: API server, scheduler, DAG processor and triggerer."""

import json
import shutil
from pathlib import Path

import pytest

from demo.inbox import Inbox, free_port
from demo.local_airflow import LocalAirflow, wait_for
from tests.kit import PROJECT, write
from tests.provider.browser import page, site  # noqa: F401 - fixtures
from tests.provider.live import Live, signed_in
from tests.servers import SPARK, statsd_server

HERE = Path(__file__).parent
EXAMPLES = ("daily_orders_repair", "contracts_repair", "contracts_retention", "orders_in_warehouse", "sample_orders")


@pytest.fixture(scope="package")
def live(tmp_path_factory):
    home = tmp_path_factory.mktemp("airflow")
    shutil.copytree(HERE / "dags", home / "dags")
    for example in EXAMPLES:
        shutil.copy(PROJECT / f"dags/{example}.py", home / "dags")
    shutil.copy(PROJECT / "contracts/daily_orders.yaml", home / "dags/contracts")
    write(home / "plugins/preloading.py", (HERE / "preloading.py").read_text())
    closed_port = f"http://127.0.0.1:{free_port()}"
    with Inbox() as inbox, statsd_server() as statsd:
        airflow = LocalAirflow(
            home,
            home / "dags",
            AIRFLOW_CONN_SMTP_DEFAULT=inbox.connection,
            AIRFLOW_CONN_NOBODY_LISTENS=json.dumps({"conn_type": "http", "host": f"{closed_port}/hooks/T0KEN"}),
            AIRFLOW_CONN_SPARK_LOCAL=json.dumps({"conn_type": "spark", "host": "local[1]", "extra": {"conf": SPARK}}),
            AIRFLOW__CORE__PARALLELISM="3",
            AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS="true",
            AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL="3600",
            AIRFLOW__METRICS__STATSD_ON="true",
            AIRFLOW__METRICS__STATSD_HOST="127.0.0.1",
            AIRFLOW__METRICS__STATSD_PORT=str(statsd.server_address[1]),
            AIRFLOW__METRICS__METRICS_ALLOW_LIST="^contracts",
            AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME="0.3",
        )
        airflow.run("db", "migrate")
        with airflow.serving() as url, signed_in(url) as api:
            parsed = (
                "SELECT fileloc FROM dag JOIN serialized_dag USING (dag_id) UNION SELECT filename FROM import_error"
            )
            wait_for(lambda: len(airflow.query(parsed)) == len(list((home / "dags").glob("*.py"))) - 1, "the DAGs")
            assert airflow.query("SELECT stacktrace FROM import_error") == []
            yield Live(airflow, api, inbox, statsd.received)
