"""A DAG for each shape that a gate or a sensor may stand in."""

import json
from datetime import timedelta
from pathlib import Path

from airflow.sdk import DAG, Asset, get_current_context, task, task_group

from airflow_contracts import (
    ContractFreshnessSensor,
    ContractGateOperator,
    ContractLoadOperator,
    ContractPurgeOperator,
    File,
    QuarantineOperator,
    Query,
    ReleaseOperator,
    ReplayOperator,
    watchdog_dag,
)

CONTRACT = "{{ dag_run.conf.folder }}/contract.yaml"
SOURCE = "{{ dag_run.conf.folder }}/0.csv"
# So that a failure which should not be retried would show.
RETRIES = {"retries": 1, "retry_delay": timedelta(0)}


def shape(name):
    return DAG(name, default_args=RETRIES, max_active_runs=64)


def gate(task_id="gate", **options):
    return ContractGateOperator(task_id=task_id, **{"contract": CONTRACT, "source": SOURCE, **options})


def quarantine():
    return QuarantineOperator(task_id="quarantine")


def publisher(name, accepted=None, **options):
    @task(task_id=name, **options)
    def publish(path):
        import pyarrow.parquet as pq

        context = get_current_context()
        index = context["ti"].map_index
        record = Path(context["dag_run"].conf["folder"], f"{name}{index if index >= 0 else ''}.ran")
        record.write_text(json.dumps(path and pq.ParquetDataset(path).read()["n"].to_pylist()))

    return publish(accepted)


@task
def sources(dag_run=None):
    return [f"{dag_run.conf['folder']}/{index}.csv" for index in range(dag_run.conf["batches"])]


with shape("plain"):
    checked = gate()
    checked >> [publisher("load", checked.output["accepted"]), quarantine()]

with shape("sensed"):
    fresh = ContractFreshnessSensor(task_id="fresh", contract=CONTRACT, source=SOURCE, timeout=0, settle=0)
    fresh >> gate() >> quarantine()

with shape("from_a_table"):
    rows = Query("SELECT * FROM landing WHERE run = :run", "{{ run_id }}", {"run": "{{ run_id }}"})
    fresh = ContractFreshnessSensor(task_id="fresh", contract=CONTRACT, source=rows, deferrable=True, poke_interval=1)
    checked = gate(source=rows)
    loaded = ContractLoadOperator(task_id="load", report=checked.output, conn_id="{{ run_id }}", table="Loaded")
    fresh >> checked >> [loaded, quarantine()]

with shape("on_spark"):
    rows = Query("SELECT id - 1 AS n, TIMESTAMP '2026-10-20' AS at FROM range(4)", "spark_local")
    checked = gate(source=rows)
    ContractFreshnessSensor(task_id="fresh", contract=CONTRACT, source=rows, timeout=0) >> checked
    checked >> [publisher("load", checked.output["accepted"]), quarantine()]

with shape("further_down"):
    checked = gate(outlets=[Asset("orders")], source=File(SOURCE, format="csv"))
    checked >> [load := publisher("load", trigger_rule="none_failed"), quarantine()]
    load >> publisher("report") >> publisher("tidy", trigger_rule="all_done")

with shape("none_failed_further_down"):
    gate() >> [load := publisher("load"), quarantine()]
    load >> publisher("report", trigger_rule="none_failed")

with shape("no_quarantine"):
    checked = gate()
    checked >> [publisher("load"), publisher("anyway", checked.output["accepted"], trigger_rule="all_done")]

with shape("publisher_after_quarantine"):
    checked = gate()
    checked >> quarantine() >> publisher("load", checked.output["accepted"])

with shape("mapped_gate"):
    ContractGateOperator.partial(task_id="gate", contract=CONTRACT).expand(source=sources()) >> [
        publisher("load"),
        quarantine(),
    ]

with shape("mapped_group"):

    @task_group(prefix_group_id=False)
    def each(source):
        checked = gate(source=source)
        checked >> [publisher("load", checked.output["accepted"]), quarantine()]

    each.expand(source=sources())

with shape("shared_quarantine"):
    first = gate("first")
    second = gate("second", source="{{ dag_run.conf.folder }}/1.csv")
    shared = quarantine()
    first >> [publisher("load_first"), shared]
    second >> [publisher("load_second"), shared]

with shape("only_through_quarantine"):
    gate() >> quarantine() >> publisher("load")

with shape("teardown"):
    create = publisher("create")
    create >> gate() >> [load := publisher("load"), quarantine()]
    load >> publisher("drop").as_teardown(setups=create)

with shape("ends_with_all_done"):
    gate() >> [publisher("load"), quarantine()] >> publisher("tidy", trigger_rule="all_done")

with shape("path_from_a_task"):
    gate(source=File(task(lambda dag_run=None: f"{dag_run.conf['folder']}/0.csv", task_id="path")()))

with shape("rows_from_a_task"):

    @task
    def fetch(dag_run=None):
        import pandas as pd

        frame = pd.read_csv(f"{dag_run.conf['folder']}/0.csv").assign(secret="budi {{ 7 * 7 }}")
        return frame if dag_run.conf["batches"] == 1 else frame.to_dict("records")

    checked = gate(source=fetch(), mode="{{ dag_run.conf.get('mode', 'enforce') }}")
    publisher("load", checked.output["accepted"])

with shape("callbacks"):

    def note(name):
        def write(context):
            Path(context["dag_run"].conf["folder"], f"{name}.ran").write_text(json.dumps(str(context.get("alert"))[:7]))

        return write

    gate(on_failure_callback=note("callback"), notifiers=[note("notifier")])

with shape("soft_fault"):
    source = File(SOURCE, format="unknown")
    ContractFreshnessSensor(task_id="fresh", contract=CONTRACT, source=source, timeout=0, soft_fail=True)

watchdog = watchdog_dag(schedule=None)
named = watchdog_dag("named_watchdog", schedule=None, contracts=["typo", "in_the_bundle"], notifiers=print)

with shape("replay"):
    replayed = ReplayOperator(task_id="replay", contract=CONTRACT, batch="{{ dag_run.conf.batch }}")
    replayed >> [publisher("load", replayed.output["accepted"]), quarantine()]

with shape("release"):
    released = ReleaseOperator(
        task_id="release", contract=CONTRACT, batch="{{ dag_run.conf.batch }}", by="a", reason="b"
    )
    publisher("load", released.output["accepted"])

with shape("purge"):
    ContractPurgeOperator(task_id="purge", contracts=[str(Path(__file__).parent.parent / "short.yaml")])

with shape("observe"):
    gate(mode="observe", outlets=[Asset("observed")]) >> [publisher("load"), quarantine()]

with shape("by_name"):
    gate(contract="in_the_bundle", batch="{{ run_id }}-x", as_of="2026-10-20T12:00+07:00")

for name, options in {
    "poke": {"poke_interval": 2},
    # Airflow can take a task that comes back sooner for one that was killed.
    "reschedule": {"mode": "reschedule", "poke_interval": 15},
    "deferred": {"deferrable": True, "poke_interval": 2},
}.items():
    for suffix, timeout in (("waits", 600), ("times_out", 3)):
        with shape(f"{name}_{suffix}"):
            sensor = ContractFreshnessSensor(
                task_id="fresh",
                contract=CONTRACT,
                source=File(SOURCE),
                settle=1,
                timeout=timeout,
                **options,
            )
            sensor >> publisher("load")

with shape("soft_fail"):
    ContractFreshnessSensor(
        task_id="fresh", contract=CONTRACT, source=SOURCE, timeout=0, soft_fail=True, deferrable=True
    )
