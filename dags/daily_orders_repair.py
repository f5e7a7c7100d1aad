"""Two ways out of quarantine for `daily_orders`. Trigger either with the batch's id from an alert."""

from airflow.sdk import DAG, Param

from airflow_contracts import (
    ContractLoadOperator,
    QuarantineOperator,
    ReleaseApprovalOperator,
    ReleaseOperator,
    ReplayOperator,
)

BATCH = Param("", type="string", description="The batch's id")
FIXED = Param(None, type=["null", "string"], description="A file from `quarantine export`, with its data repaired")
ANSWER = "ti.xcom_pull('approve')"
ORDERS = {"conn_id": "warehouse", "table": "orders"}

with DAG("daily_orders_replay", doc_md=__doc__, params={"batch": BATCH, "fixed": FIXED}):
    replay = ReplayOperator(
        task_id="replay", contract="daily_orders", batch="{{ params.batch }}", fixed="{{ params.fixed or '' }}"
    )
    replay >> [
        ContractLoadOperator(task_id="load", report=replay.output, **ORDERS),
        QuarantineOperator(task_id="quarantine"),
    ]

with DAG("daily_orders_release", doc_md=__doc__, params={"batch": BATCH}):
    approve = ReleaseApprovalOperator(task_id="approve", contract="daily_orders", batch="{{ params.batch }}")
    release = ReleaseOperator(
        task_id="release",
        contract="daily_orders",
        batch="{{ params.batch }}",
        by=f"{{{{ {ANSWER}.responded_by_user.name }}}}",
        reason=f"{{{{ {ANSWER}.params_input.reason }}}}",
    )
    approve >> release >> ContractLoadOperator(task_id="load", report=release.output, **ORDERS)
