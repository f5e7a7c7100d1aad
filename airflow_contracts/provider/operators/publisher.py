"""What the gate, the replay and the release share: a report becomes XComs, asset events and task states."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context, SkipMixin
from airflow.sdk.bases.xcom import BaseXCom
from airflow.sdk.exceptions import AirflowFailException, DownstreamTasksSkipped

from airflow_contracts.base.tuning import tuned_interpreter
from airflow_contracts.base.wording import printable
from airflow_contracts.provider.base import TemplatedFiles
from airflow_contracts.provider.operators import assets, followers, shape

if TYPE_CHECKING:
    from airflow_contracts.base.report import Report
    from airflow_contracts.contract import Contract
    from airflow_contracts.store.handover import Taker


class PublishingOperator(TemplatedFiles, SkipMixin):
    ui_color = "#d6ecdb"
    inherits_from_skipmixin = True
    is_contract_gate = True
    contract: str | Path

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.do_xcom_push = self.multiple_outputs = True
        self.outlets = assets.outlets_or_default(self.outlets)

    def judge(self, contract: "Contract", context: Context) -> "Report":
        raise NotImplementedError

    def tell(self, contract: "Contract", report: "Report", context: Context) -> str:
        """Send any alerts, and return a sentence that says who was told."""
        raise NotImplementedError

    def execute(self, context: Context) -> dict[str, Any]:
        from airflow_contracts.provider import task
        from airflow_contracts.provider.notes import leave_note
        from airflow_contracts.store.runs import Finding

        with task.no_retry_on_usage_error(), tuned_interpreter():
            task.refuse_a_loop(context)
            contract = task.contract_of(self.contract, context)
            report = self._hand_on(self.judge(contract, context), context)
        self._log_report(report)
        if report.mode == "enforce" and (
            final_tasks := shape.tasks_that_hide_a_failure(self.dag.get_task(self.task_id))
        ):
            self.log.warning(
                "This run stays green even if the batch fails, because it ends with %s, which runs after failures. "
                "Mark that with .as_teardown(), or end the run with a QuarantineOperator too.",
                ", ".join(final_tasks),
            )
        result = {key: value for key, value in report.to_dict().items() if key != "rules"}
        self._emit_events(report, context)
        if told := self.tell(contract, report, context):
            self.log.warning("%s", told)
        leave_note(context, [Finding.of(result, told)])
        if report.verdict == "failed" and report.mode == "enforce":
            # Skipping and failing both end the task before it can return.
            for key, value in (*result.items(), ("return_value", result), ("told", told)):
                context["ti"].xcom_push(key, value)
            self._stop_publishers(report, told, context)
        return result

    def _log_report(self, report: "Report") -> None:
        where = f" in {report.environment}" if report.environment else ""
        heading = f"{report.verdict.upper()} {report.contract} {report.version}{where}, owned by {report.owner}"
        for line in (heading, report.summary, report.whereabouts, *(f"{name}: {path}" for name, path in report.places)):
            self.log.info("%s", printable(line))
        if report.position:
            self.log.info("Source's %s: %s", report.position_kind, printable(report.position))
        for notice in report.notices:
            self.log.warning("%s", printable(notice))
        for rule in report.failures:
            samples = f" ({'; '.join(map(str, rule.samples))})" if rule.samples else ""
            self.log.warning("%s", printable(f"{rule.id} {rule.severity}s: {rule.message}{samples}"))

    def _emit_events(self, report: "Report", context: Context) -> None:
        if report.published_rows and not followers.loaders_of(self.dag.get_task(self.task_id)):
            assets.emit(self.outlets, report.to_dict(), context)
        else:
            # Airflow emits an event for every outlet that a successful task still has.
            self.outlets = []

    def _hand_on(self, report: "Report", context: Context) -> "Report":
        from airflow_contracts.provider import connections, task
        from airflow_contracts.store.handover import hand_on

        return hand_on(task.store_of(context), report, self.taker(context), connections.connect)

    def taker(self, context: Context) -> "Taker":
        from airflow_contracts.provider import task

        return followers.taker_of(self.dag.get_task(self.task_id), task.origin_of(context), context)

    def _stop_publishers(self, report: "Report", told: str, context: Context) -> None:
        # A mapped task runs as an unmapped copy of itself, so the DAG is asked for the original.
        gate = self.dag.get_task(self.task_id)
        if reason := shape.why_skipping_is_unsafe(gate):
            self.log.info("The gate fails, rather than skip what follows it, because %s.", reason)
            raise AirflowFailException(printable(f"{report.contract} failed its contract. {report.summary} {told}"))
        if skipped := [task.task_id for task in shape.publishing_side(gate)]:
            # The scheduler reads this list to keep a cleared task skipped, and reads only the database.
            # SkipMixin.skip would send it through the XCom backend, which may leave a path in its place.
            ti = context["ti"]
            BaseXCom.set("skipmixin_key", {"skipped": skipped}, dag_id=ti.dag_id, task_id=ti.task_id, run_id=ti.run_id)
            raise DownstreamTasksSkipped(tasks=skipped)
