"""Applies each contract's `retention` to the store every night. Rows that still wait in quarantine are kept."""

from datetime import UTC, datetime

from airflow.sdk import DAG

from airflow_contracts import ContractPurgeOperator

# It starts paused, so that nothing is deleted until someone decides so.
with DAG(
    "contracts_retention",
    doc_md=__doc__,
    schedule="@daily",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    is_paused_upon_creation=True,
):
    ContractPurgeOperator(task_id="purge")
