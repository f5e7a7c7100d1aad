"""Gates with our loader after them. Each run has a table of its own, named after its folder."""

import json
import sqlite3
from pathlib import Path

from airflow.sdk import DAG, Asset, task, task_group

from airflow_contracts import (
    BulkReplayOperator,
    ContractGateOperator,
    ContractLoadOperator,
    DiscardOperator,
    QuarantineOperator,
    ReplayOperator,
)

CONTRACT = "{{ dag_run.conf.folder }}/contract.yaml"
SOURCE = "{{ dag_run.conf.folder }}/0.csv"
TABLE = {"conn_id": "in_the_database", "table": "{{ dag_run.conf.folder.split('/')[-1] }}"}


@task
def inbox(dag_run=None):
    return sorted(map(str, Path(dag_run.conf["folder"]).glob("*.csv")))


@task
def count_rows(triggering_asset_events=None):
    """Leaves what the table had when this consumer ran."""
    for event in triggering_asset_events[Asset("contracts/consumed")]:
        folder = Path(__file__).parent.parent / "runs" / event.extra["batch"].rpartition("/")[2]
        rows = sqlite3.connect(folder.parent.parent / "loaded.db").execute(f"SELECT n FROM {folder.name}")
        (folder / "consumer.ran").write_text(json.dumps([n for (n,) in rows]))


with DAG("inbox"):
    gates = ContractGateOperator.partial(task_id="gate", contract=CONTRACT).expand(source=inbox())
    ContractLoadOperator.partial(task_id="load", **TABLE).expand(report=gates.output)

with DAG("loaded", max_active_runs=64):
    gate = ContractGateOperator(task_id="gate", contract=CONTRACT, source=SOURCE)
    gate >> [
        ContractLoadOperator(task_id="load", report=gate.output, **TABLE),
        QuarantineOperator(task_id="quarantine"),
    ]

with DAG("repair", max_active_runs=64):
    replay = ReplayOperator(task_id="replay", contract=CONTRACT, batch="{{ dag_run.conf.batch }}")
    loader = ContractLoadOperator(task_id="load", report=replay.output, **TABLE)
    replay >> [loader, QuarantineOperator(task_id="quarantine")]

with DAG("in_bulk"):
    BulkReplayOperator(task_id="repair", contract=CONTRACT, where="n = -2", set="n = abs(n) * 10") >> DiscardOperator(
        task_id="discard", contract=CONTRACT, rule="n.range", reason="a test row"
    )

with DAG("two_tables"):
    gate = ContractGateOperator(task_id="gate", contract=CONTRACT, source=SOURCE, outlets=[Asset("both_tables")])
    first = ContractLoadOperator(task_id="first", report=gate.output, conn_id="in_the_database", table="first")
    first >> ContractLoadOperator(task_id="second", report=gate.output, **TABLE)

with DAG("over_tables"):
    gate = ContractGateOperator(task_id="gate", contract=CONTRACT, source=SOURCE)
    tables = task(lambda run_id=None: [f"{run_id}_copy", run_id], task_id="tables")()
    ContractLoadOperator.partial(task_id="load", report=gate.output, conn_id="in_the_database").expand(table=tables)


@task_group
def pages():
    gate = ContractGateOperator(task_id="gate", contract=CONTRACT, source=SOURCE.replace("0", "{{ loop.index - 1 }}"))
    ContractLoadOperator(task_id="load", report=gate.output, **TABLE)


if hasattr(pages, "loop"):  # from Airflow 3.4
    with DAG("looped"):
        pages.loop(max_iterations=2)

with DAG("consumer", schedule=[Asset("contracts/consumed")]):
    count_rows()
