"""What the repair DAG's task does.

Every team's requests share its log, and an error may quote a condition. So what it finds goes to the request's page,
and the log has no more than where a fault arose.
"""

import logging
import traceback
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException

from airflow_contracts.base.errors import GateError, UsageError
from airflow_contracts.base.report import Report
from airflow_contracts.base.wording import counted
from airflow_contracts.cli.context import Setup
from airflow_contracts.contract import Contract
from airflow_contracts.gate.load.delivery import deliver
from airflow_contracts.gate.requests import RequestedStep
from airflow_contracts.interop.contract_files import load_contract
from airflow_contracts.provider import connections, settings, task
from airflow_contracts.provider.alerting import TaskAlerts
from airflow_contracts.provider.cli import folders_in_bundles
from airflow_contracts.provider.operators.repair import run_id_of
from airflow_contracts.store.batches import known_batch
from airflow_contracts.store.handover import Taker, hand_on
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life
from airflow_contracts.store.requests import Result, Stage, StoredRequest, find_request

log = logging.getLogger(__name__)

_STAGES: tuple[Stage, ...] = ("preview", "outcome")
_SEE_PAGE = "The page of the person who asked for it says why."


def work_on_request(request_id: str, context: Context) -> Report | None:
    """Gives the report of the rows that this try has delivered, if any."""
    with task.no_retry_on_usage_error():
        store = task.store_of(context)
    run = context["dag_run"]
    stored = find_request(store, request_id, datetime.now(UTC))
    stage = next((stage for stage in _STAGES if stored and run.run_id == run_id_of(stored.id, stage)), None)
    if stored is None or stage is None or not stored.request.needs_task:
        raise AirflowFailException("This run belongs to no request, or to one that has ended. Use the batch's page.")
    if stage == "outcome" and not stored.confirmation():
        raise AirflowFailException("This request has not been confirmed. Use the batch's page.")
    earlier = stored.result(stage)
    if earlier and not earlier.error:
        log.info("This has been done already.")
        return None
    work = _Work(store, stored, context)
    result = work.result_of(stage)
    stored.write_result(stage, result)
    if result.may_be_retried:
        raise GateError(f"The request met a fault. {_SEE_PAGE}")
    if result.error:
        raise AirflowFailException(f"The request was refused. {_SEE_PAGE}")
    return work.delivered


@dataclass
class _Work:
    store: Store
    stored: StoredRequest
    context: Context
    lines: list[str] = field(default_factory=list)
    """What has been done so far, which stays true if a later part fails."""
    delivered: Report | None = None

    def result_of(self, stage: Stage) -> Result:
        try:
            runtime = settings.airflow_runtime(task.origin_of(self.context))
            step = RequestedStep(self.store, self.stored, self._contract(), runtime)
            if stage == "preview":
                return step.preview()
            self._carry_out(step)
        except GateError as error:
            return self._result(str(error), may_be_retried=not isinstance(error, UsageError))
        except Exception as error:  # noqa: BLE001 - a library's message may quote a cell or a condition
            log.error("%s at:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            return self._result(f"The task failed with {type(error).__name__}. See its log.", may_be_retried=True)
        return self._result()

    def _result(self, error: str | None = None, *, may_be_retried: bool = False) -> Result:
        return Result(datetime.now(UTC), tuple(self.lines), error, may_be_retried)

    def _carry_out(self, step: RequestedStep) -> None:
        report = step.carry_out()
        self.lines += step.describe(report)
        if told := str(TaskAlerts(self.context, (), self.context["task"].executor).resolved(step.contract, report)):
            self.lines.append(told)
        if not report.published_rows:
            return
        self.lines += deliver(self.store, report.contract, report.batch, step.runtime)
        batch = known_batch(self.store, report.contract, report.batch)
        if batch.check.origin and not Life.of(batch).deliveries.has_own_outlets:
            # A gate with nothing after it delivers by its asset event, and this task can emit only the default one.
            hand_on(self.store, report, Taker(task.origin_of(self.context)), connections.connect)
        if undelivered := Life.of(batch).undelivered:
            self.lines.append(
                f"Not delivered: {counted(undelivered, 'row')}. Give this batch to a DAG with a ReplayOperator before "
                "the task that takes its rows."
            )
        else:
            self.delivered = report

    def _contract(self) -> Contract:
        """Today's, wherever a command would find it. Only a replay judges by it, so the others can do without."""
        request = self.stored.request
        try:
            return load_contract(self._contract_file(), settings.chosen_environment())
        except UsageError:
            if request.kind == "replay":
                raise
        return known_batch(self.store, request.contract, request.batch).contract()

    def _contract_file(self) -> Path:
        bundle = getattr(self.context["ti"], "bundle_instance", None)
        folders = settings.contract_folders(Path(bundle.path) if bundle else None)
        setup = Setup(folders, further_folders=folders_in_bundles)
        return setup.file_of(self.stored.request.contract, by_file=False)
