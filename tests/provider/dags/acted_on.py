"""A gate whose batches are acted on from the pages."""

from airflow.sdk import DAG

from airflow_contracts import ContractGateOperator, ContractLoadOperator, QuarantineOperator

with DAG("acted_on"):
    gate = ContractGateOperator(
        task_id="gate", contract="{{ dag_run.conf.folder }}/contract.yaml", source="{{ dag_run.conf.folder }}/0.csv"
    )
    load = ContractLoadOperator(task_id="load", report=gate.output, conn_id="warehouse", table="{{ run_id }}")
    gate >> [load, QuarantineOperator(task_id="quarantine")]
