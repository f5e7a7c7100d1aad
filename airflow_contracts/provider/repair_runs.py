"""Starts and follows the runs of the repair DAG, from within the API server."""

from contextlib import suppress

from airflow.api.common.trigger_dag import trigger_dag
from airflow.exceptions import DagRunAlreadyExists
from airflow.models.dag import DagModel
from airflow.models.dagrun import DagRun
from airflow.utils.session import create_session
from airflow.utils.types import DagRunTriggeredByType
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.report import Origin
from airflow_contracts.provider.operators.repair import DAG_ID, TASK_ID, run_id_of
from airflow_contracts.store.requests import Stage, StoredRequest
from airflow_contracts.web.runner import RunState

_NOT_DEPLOYED = (
    f"The DAG {DAG_ID}, which does this work, is not deployed. Put a file in the DAGs folder with these lines:\n"
    "from airflow_contracts import repair_dag\n"
    "repair_dag()"
)


class RepairRuns:
    def obstacle(self) -> str | None:
        with create_session() as session:
            dag = session.get(DagModel, DAG_ID)
            if dag is None or dag.is_stale:
                return _NOT_DEPLOYED
            if dag.has_import_errors:
                return f"The file of the DAG {DAG_ID}, which does this work, does not import. Mend it."
            if dag.is_paused:
                return f"The DAG {DAG_ID}, which does this work, is paused. Unpause it."
        return None

    def start(self, stored: StoredRequest, stage: Stage) -> None:
        if stage == "preview" and (obstacle := self.obstacle()):
            raise UsageError(obstacle)
        # A second click finds the first one's run, or collides with it.
        with suppress(DagRunAlreadyExists, IntegrityError):
            trigger_dag(
                DAG_ID,
                run_id=run_id_of(stored.id, stage),
                conf={"request": stored.id},
                triggered_by=DagRunTriggeredByType.UI,
                triggering_user_name=stored.request.by,
            )

    def state(self, stored: StoredRequest, stage: Stage) -> RunState | None:
        run_id = run_id_of(stored.id, stage)
        with create_session() as session:
            state = session.scalar(select(DagRun.state).where(DagRun.dag_id == DAG_ID, DagRun.run_id == run_id))
        return RunState(Origin(DAG_ID, TASK_ID, run_id), str(state)) if state else None
