"""Operators that repair or discard rows in many batches. They hand nothing on, so they stand alone in a DAG."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator, Context

from airflow_contracts.base.tuning import tuned_interpreter
from airflow_contracts.base.wording import printable

if TYPE_CHECKING:
    from airflow_contracts.base.report import Report
    from airflow_contracts.contract import Contract


class _OnChosenRows(BaseOperator):
    def __init__(
        self,
        *,
        contract: str | Path,
        rule: str | None = None,
        where: str | None = None,
        by: str | None = None,
        dry_run: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.contract = contract
        self.rule = rule
        self.where = where
        self.by = by
        self.only_log = dry_run  # BaseOperator has a method called dry_run

    def act(self, contract: "Contract", context: Context, arguments: dict[str, Any]) -> list["Report"]:
        raise NotImplementedError

    def execute(self, context: Context) -> list[dict[str, Any]]:
        from airflow_contracts.gate.bulk import totals
        from airflow_contracts.provider import settings, task

        with task.no_retry_on_usage_error(), tuned_interpreter():
            task.refuse_a_loop(context)
            arguments = {
                "store": settings.store_location(self.executor),
                "rule": self.rule,
                "where": self.where,
                "by": self.by or task.user_of(context),
                "dry_run": self.only_log,
                "runtime": settings.airflow_runtime(task.origin_of(context)),
            }
            reports = self.act(task.contract_of(self.contract, context), context, arguments)
        self.log.info("%s", totals(reports))
        return [{key: report.to_dict()[key] for key in ("batch", "verdict", "summary", "rows")} for report in reports]

    def log_report(self, report: "Report") -> None:
        self.log.info("%s", printable(" ".join((f"{report.batch}:", report.summary, *report.notices))))


class BulkReplayOperator(_OnChosenRows):
    """Repairs and replays rows in every batch that has some waiting, and loads them where each batch's gate does.

    :param contract: A contract's name, or the path of its file. (templated)
    :param rule: Only the rows that broke this rule. (templated)
    :param where: Only the rows that meet this condition. (templated)
    :param set: Assignments to make in those rows first, such as ``country = 'GB'``. (templated)
    :param by: Who decided. By default, whoever triggered the run. (templated)
    :param dry_run: Only log what would happen.
    """

    template_fields: Sequence[str] = ("contract", "rule", "where", "set", "by")

    def __init__(self, *, set: str | Sequence[str] = (), **kwargs: Any) -> None:  # noqa: A002 - as in SQL
        super().__init__(**kwargs)
        self.set = set

    def act(self, contract: "Contract", context: Context, arguments: dict[str, Any]) -> list["Report"]:
        from airflow_contracts.gate.bulk import replay_all
        from airflow_contracts.gate.load.delivery import deliver
        from airflow_contracts.provider import task
        from airflow_contracts.provider.alerting import TaskAlerts
        from airflow_contracts.store.unfinished import Unfinished

        store = task.store_of(context)
        step_id = task.origin_of(context).instance
        try:
            return replay_all(contract, set=self.set, replay_id=step_id, then=self.log_report, **arguments)
        finally:
            # Found in the store, so that a retry also loads what an earlier try released.
            for life in list(Unfinished(store.contract_folder(contract.name)).lives()):
                for step in (step for step in life.steps if step.action and step.action.id == step_id):
                    for line in deliver(store, contract.name, step.batch, arguments["runtime"]):
                        self.log.info("%s", line)
                    TaskAlerts(context, (), self.executor).resolved(contract, step)


class DiscardOperator(_OnChosenRows):
    """Closes quarantined rows that will never be good. It takes the arguments of BulkReplayOperator, except ``set``.

    :param reason: Why, for the record. (templated)
    :param batch: Only this batch, which is discarded whole if it is held. By default, all that are not. (templated)
    """

    template_fields: Sequence[str] = ("contract", "batch", "rule", "where", "by", "reason")

    def __init__(self, *, reason: str, batch: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.reason = reason
        self.batch = batch

    def act(self, contract: "Contract", context: Context, arguments: dict[str, Any]) -> list["Report"]:
        from airflow_contracts.gate.bulk import discard_all
        from airflow_contracts.gate.discard import discard
        from airflow_contracts.provider import task

        arguments |= {"reason": self.reason, "discard_id": task.origin_of(context).instance}
        if self.batch is None:
            return discard_all(contract, then=self.log_report, **arguments)
        report = discard(contract, batch=str(self.batch), **arguments)
        self.log_report(report)
        return [report]
