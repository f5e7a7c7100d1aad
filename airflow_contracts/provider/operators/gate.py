"""The gate: only a batch that keeps its contract reaches the tasks after it."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from airflow.sdk import Context

from airflow_contracts.base.specs import Source
from airflow_contracts.provider.base import ContractTask, Notifier
from airflow_contracts.provider.operators.publisher import PublishingOperator

if TYPE_CHECKING:
    from airflow_contracts.base.report import Report
    from airflow_contracts.contract import Contract


class ContractGateOperator(ContractTask, PublishingOperator):
    """Checks a batch against its contract. Good rows go on, bad rows go to quarantine, and the owner is told.

    Its XCom is the report without its rules, whole and key by key: ``gate.output["accepted"]`` is the good rows' path.

    :param contract: A contract's name, or the path of its file. (templated)
    :param source: A path, URL, glob or ``File``, or a list of these; a ``Table``, a ``Query`` or a ``Topic``; or
        rows from another task. (templated)
    :param batch: The batch's id. By default, of the DAG, the task, its source if mapped, and the date. (templated)
    :param as_of: The time that freshness is judged by. By default, the end of the run's data interval. (templated)
    :param notifiers: Airflow notifiers that get the owner's alerts too, as ``{{ alert }}``.
    :param mode: ``observe`` records the report and the bad rows, and neither publishes, fails nor alerts. (templated)
    """

    template_fields: Sequence[str] = ("contract", "source", "batch", "as_of", "mode")

    def __init__(
        self,
        *,
        contract: str | Path,
        source: Source,
        batch: str | None = None,
        as_of: datetime | str | None = None,
        notifiers: Notifier | Sequence[Notifier] = (),
        mode: Literal["enforce", "observe"] | str = "enforce",
        **kwargs: Any,
    ) -> None:
        if isinstance(mode, str) and "{" not in mode and mode not in ("enforce", "observe"):
            raise ValueError(f'mode is {mode!r}. Choose "enforce" or "observe".')
        super().__init__(contract=contract, source=source, as_of=as_of, notifiers=notifiers, **kwargs)
        self.batch = batch
        self.mode: Any = mode
        self._report: Report | None = None

    def judge(self, contract: "Contract", context: Context) -> "Report":
        from airflow_contracts.gate.check import check
        from airflow_contracts.provider import settings, task, telemetry

        store = settings.store_location(self.executor)
        batch = task.default_batch(contract, self.source, self.mode, context) if self.batch is None else str(self.batch)
        self._report = check(
            contract,
            self.source,
            store=store,
            batch=batch,
            as_of=task.time_of(self.as_of, contract.timezone, context),
            mode=self.mode,
            runtime=settings.airflow_runtime(task.origin_of(context)),
        )
        telemetry.measure_batch(contract, self._report)
        return self._report

    def tell(self, contract: "Contract", report: "Report", context: Context) -> str:
        self.reached_a_verdict = True
        return str(self.alerts(context).batch(contract, report))

    def get_openlineage_facets_on_complete(self, _task_instance: Any) -> Any:
        from airflow_contracts.provider import lineage

        return lineage.of_batch(self.source, self._report) if self._report else None
