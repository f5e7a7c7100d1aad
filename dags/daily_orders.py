"""Orders reach the warehouse only if they keep `contracts/daily_orders.yaml`. Trigger it with each kind of batch."""

from pathlib import Path

from airflow.sdk import DAG, Param, get_current_context, task
from sample_orders import FOLDER, KINDS, write_orders

from airflow_contracts import ContractFreshnessSensor, ContractGateOperator, ContractLoadOperator, QuarantineOperator

SOURCE = f"{FOLDER}/landing/orders-{{{{ dag_run.run_after | ts_nodash }}}}.csv"


@task
def produce(path: str) -> None:
    context = get_current_context()
    run = context["dag_run"]
    write_orders(Path(path), context["params"]["kind"], run.data_interval_end or run.run_after)


with DAG("daily_orders", doc_md=__doc__, params={"kind": Param("partly_bad", enum=KINDS)}):
    # A real pipeline would wait: leave timeout and settle out, and set deferrable=True to free the worker.
    fresh = ContractFreshnessSensor(task_id="fresh", contract="daily_orders", source=SOURCE, timeout=0, settle=0)
    gate = ContractGateOperator(task_id="gate", contract="daily_orders", source=SOURCE)
    load = ContractLoadOperator(task_id="load", report=gate.output, conn_id="warehouse", table="orders")
    produce(SOURCE) >> fresh >> gate >> [load, QuarantineOperator(task_id="quarantine")]
