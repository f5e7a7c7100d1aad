"""Previews and carries out what people ask for on the Contracts pages, which start its runs. Leave it unpaused.

Its daily run only deletes the requests that have ended.
"""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import DAG, BaseOperator, Context

from airflow_contracts.base.tuning import tuned_interpreter
from airflow_contracts.provider.operators import assets

if TYPE_CHECKING:
    from airflow_contracts.base.report import Report
    from airflow_contracts.store.requests import Stage

DAG_ID = "contracts_repair"
TASK_ID = "act"


def run_id_of(request_id: str, stage: "Stage") -> str:
    """Airflow allows one run with an id, so no two tasks work on a request at once."""
    return f"{'preview' if stage == 'preview' else 'confirmed'}__{request_id}"


class RepairRequestOperator(BaseOperator):
    """Works on the stored request that its run's conf names."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.outlets = assets.outlets_or_default(self.outlets)

    def execute(self, context: Context) -> None:
        delivered = None
        if request_id := (context["dag_run"].conf or {}).get("request"):
            delivered = self._work_on(str(request_id), context)
        else:
            self._delete_ended_requests()
        if delivered:
            assets.emit(self.outlets, delivered.to_dict(), context)
        else:
            # Airflow emits an event for every outlet that a successful task still has.
            self.outlets = []

    def _work_on(self, request_id: str, context: Context) -> "Report | None":
        from airflow_contracts.provider.repair_task import work_on_request

        with tuned_interpreter():
            return work_on_request(request_id, context)

    def _delete_ended_requests(self) -> None:
        from airflow_contracts.provider.settings import store_location
        from airflow_contracts.store.layout import Store
        from airflow_contracts.store.requests import delete_ended_requests

        delete_ended_requests(Store(store_location(self.executor)), datetime.now(UTC))


def repair_dag(**dag_arguments: Any) -> DAG:
    """The DAG that lets people replay, repair, discard and release from the pages. One serves every team."""
    defaults: dict[str, Any] = {
        "doc_md": __doc__,
        "schedule": "@daily",
        "start_date": datetime(2025, 1, 1, tzinfo=UTC),
        "catchup": False,
        "is_paused_upon_creation": False,
    }
    retries = {"retries": 2, "retry_delay": timedelta(seconds=20)}
    dag_arguments["default_args"] = retries | dag_arguments.get("default_args", {})
    with DAG(DAG_ID, **defaults | dag_arguments) as dag:
        RepairRequestOperator(task_id=TASK_ID)
    return dag
