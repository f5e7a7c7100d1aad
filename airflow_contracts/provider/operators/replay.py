"""Operators that bring rows back out of quarantine. They stand where a gate stands, and feed the same tasks."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context

from airflow_contracts.base.specs import File
from airflow_contracts.provider.operators.publisher import PublishingOperator

if TYPE_CHECKING:
    from airflow_contracts.base.report import Report
    from airflow_contracts.contract import Contract


class _OnStoredBatch(PublishingOperator):
    def __init__(self, *, contract: str | Path, batch: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.contract = contract
        self.batch = batch

    def arguments(self, context: Context) -> tuple[str, dict[str, Any]]:
        """The step's id, and the shared arguments.

        The id is the task instance's, so a retry, or clearing the task, gives the same rows again.
        """
        from airflow_contracts.provider import settings, task

        origin = task.origin_of(context)
        store = settings.store_location(self.executor)
        return origin.instance, {"store": store, "batch": str(self.batch), "runtime": settings.airflow_runtime(origin)}

    def tell(self, contract: "Contract", report: "Report", context: Context) -> str:
        """A person runs this task, so it opens no incident. It does close the incident of the held batch."""
        from airflow_contracts.provider.alerting import TaskAlerts

        return str(TaskAlerts(context, (), self.executor).resolved(contract, report))


class ReplayOperator(_OnStoredBatch):
    """Judges a batch's quarantined rows again, or a held batch whole.

    ``output["accepted"]`` has what it released, and what was released before and no task has taken.

    :param contract: A contract's name, or the path of its file. (templated)
    :param batch: The batch's id, as in the alert or in ``quarantine list``. (templated)
    :param fixed: A copy or an export of the quarantine, with its data repaired. (templated)
    :param rule: Only the rows that broke this rule. (templated)
    :param where: Only the rows that meet this condition. (templated)
    :param set: Assignments to make in those rows first, such as ``country = 'GB'``. (templated)
    :param by: Who decided. By default, whoever triggered the run. (templated)
    """

    template_fields: Sequence[str] = ("contract", "batch", "fixed", "rule", "where", "set", "by")

    def __init__(
        self,
        *,
        contract: str | Path,
        batch: str,
        fixed: str | Path | File | None = None,
        rule: str | None = None,
        where: str | None = None,
        set: str | Sequence[str] = (),  # noqa: A002 - as in SQL
        by: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(contract=contract, batch=batch, **kwargs)
        self.fixed = fixed
        self.rule = rule
        self.where = where
        self.set = set
        self.by = by

    def judge(self, contract: "Contract", context: Context) -> "Report":
        from airflow_contracts.gate.replay import replay
        from airflow_contracts.provider import task

        step_id, arguments = self.arguments(context)
        arguments |= {"rule": self.rule, "where": self.where, "set": self.set, "by": self.by or task.user_of(context)}
        return replay(contract, fixed=self.fixed, replay_id=step_id, **arguments)


class ReleaseOperator(_OnStoredBatch):
    """Publishes a held batch's good rows on a person's word, which is recorded in the report.

    :param contract: A contract's name, or the path of its file. (templated)
    :param batch: The batch's id. (templated)
    :param by: Who decided. (templated)
    :param reason: Why. (templated)
    """

    template_fields: Sequence[str] = ("contract", "batch", "by", "reason")

    def __init__(self, *, contract: str | Path, batch: str, by: str, reason: str, **kwargs: Any) -> None:
        super().__init__(contract=contract, batch=batch, **kwargs)
        self.by = by
        self.reason = reason

    def judge(self, contract: "Contract", context: Context) -> "Report":
        from airflow_contracts.gate.replay import NotHeldError, release
        from airflow_contracts.store.handover import untaken
        from airflow_contracts.store.life import Life

        step_id, arguments = self.arguments(context)
        try:
            return release(contract, by=self.by, reason=self.reason, release_id=step_id, **arguments)
        except NotHeldError as error:
            # It was released elsewhere, and its rows may still need a task.
            life = Life.of(error.batch)
            if untaken(life, self.taker(context)) or life.undelivered or life.taken_by(step_id):
                return error.batch.current
            raise
