"""The gate: only a batch that keeps its contract reaches the tasks after it."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from airflow.sdk import Asset, AssetAlias, Context, SkipMixin
from airflow.sdk.exceptions import AirflowFailException

from airflow_contracts.operators import shape
from airflow_contracts.provider.base import ContractTask, Notifier
from airflow_contracts.source import Source
from airflow_contracts.wording import printable

if TYPE_CHECKING:
    from airflow_contracts.report import Report

PUBLISHED = "contracts"
"""The alias through which a gate with no outlets emits ``Asset("contracts/<contract>")``."""


class ContractGateOperator(ContractTask, SkipMixin):
    """Checks a batch against its contract. Good rows go on, bad rows go to quarantine, and the owner is told.

    Its XCom is the report without its rules, whole and key by key: ``gate.output["accepted"]`` is the good rows' path.

    :param contract: A contract's name, or the path of its file. (templated)
    :param source: A path, URL, glob or ``File``, or a list of these. (templated)
    :param batch: The batch's id. By default it is made from the DAG, task, map index and logical date. (templated)
    :param as_of: The time that freshness is judged by. By default, the end of the run's data interval. (templated)
    :param notifiers: Airflow notifiers that get the owner's alerts too, as ``{{ alert }}``.
    :param mode: ``observe`` records the report and the bad rows, but publishes nothing, and no verdict fails or alerts.
    """

    template_fields: Sequence[str] = ("contract", "source", "batch", "as_of")
    ui_color = "#d6ecdb"
    inherits_from_skipmixin = True
    is_contract_gate = True

    def __init__(
        self,
        *,
        contract: str | Path,
        source: Source,
        batch: str | None = None,
        as_of: datetime | str | None = None,
        notifiers: Notifier | Sequence[Notifier] = (),
        mode: Literal["enforce", "observe"] = "enforce",
        **kwargs: Any,
    ) -> None:
        if mode not in ("enforce", "observe"):
            raise ValueError(f'mode is {mode!r}. Choose "enforce" or "observe".')
        super().__init__(contract=contract, source=source, as_of=as_of, notifiers=notifiers, **kwargs)
        self.batch = batch
        self.mode = mode
        self.do_xcom_push = self.multiple_outputs = True
        self.outlets = self.outlets or [AssetAlias(PUBLISHED)]

    def execute(self, context: Context) -> dict[str, Any]:
        from airflow_contracts.gate import check
        from airflow_contracts.provider import connections, settings, task

        with task.no_retry_on_misuse():
            contract = task.contract_of(self.contract, context)
            report = check(
                contract,
                self.source,
                store=settings.store_location(self.executor),
                batch=task.default_batch(context) if self.batch is None else str(self.batch),
                as_of=task.time_of(self.as_of, contract.timezone, context),
                mode=self.mode,
                origin=task.origin_of(context),
                locate=connections.locate,
            )
        self._log_report(report)
        if self.mode == "enforce" and (last := shape.tasks_that_hide_a_failure(self.dag.get_task(self.task_id))):
            self.log.warning(
                "This run stays green even if the batch fails, because it ends with %s, which runs after failures. "
                "Mark that with .as_teardown(), or end the run with a QuarantineOperator too.",
                ", ".join(last),
            )
        result = {key: value for key, value in report.to_dict().items() if key != "rules"}
        self._emit_events(report, context)
        self.reached_a_verdict = True
        if told := str(self.alerts(context).batch(contract, report)):
            self.log.warning("%s", told)
        if report.verdict == "failed" and self.mode == "enforce":
            # Skipping and failing both end the task before it can return.
            for key, value in (*result.items(), ("return_value", result), ("told", told)):
                context["ti"].xcom_push(key, value)
            self._stop_publishers(report, told, context)
        return result

    def _log_report(self, report: "Report") -> None:
        about = f"{report.verdict.upper()} {report.contract} {report.version}, owned by {report.owner}"
        for line in (about, report.summary, report.whereabouts, *(f"{name}: {path}" for name, path in report.places)):
            self.log.info("%s", printable(line))
        for rule in report.failures:
            samples = f" ({'; '.join(map(str, rule.samples))})" if rule.samples else ""
            self.log.warning("%s", printable(f"{rule.id} {rule.severity}s: {rule.message}{samples}"))

    def _emit_events(self, report: "Report", context: Context) -> None:
        if not (report.accepted and report.rows and report.rows.accepted):
            # Airflow emits an event for every outlet that a successful task still has.
            self.outlets = []
            return
        names = ("contract", "version", "batch", "verdict", "rows", "accepted")
        extra = {name: value for name, value in report.to_dict().items() if name in names}
        for outlet in self.outlets:
            if isinstance(outlet, AssetAlias):
                context["outlet_events"][outlet].add(Asset(f"{PUBLISHED}/{report.contract}"), extra=extra)
            elif isinstance(outlet, Asset):
                context["outlet_events"][outlet].extra = extra

    def _stop_publishers(self, report: "Report", told: str, context: Context) -> None:
        # A mapped task runs as an unmapped copy of itself, so the DAG is asked for the original.
        gate = self.dag.get_task(self.task_id)
        if reason := shape.why_skipping_is_unsafe(gate):
            self.log.info("The gate fails, rather than skip what follows it, because %s.", reason)
            raise AirflowFailException(printable(f"{report.contract} failed its contract. {report.summary} {told}"))
        self.skip(context["ti"], shape.publishing_side(gate))
