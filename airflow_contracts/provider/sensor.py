"""Waits for data that is as fresh as its contract promises, and tells the owner when it does not come."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from airflow.sdk import BaseSensorOperator, Context, ObjectStoragePath, conf
from airflow.sdk.exceptions import AirflowSensorTimeout, AirflowSkipException

from airflow_contracts.base.errors import SourceError
from airflow_contracts.base.specs import File, Source, Spec, parts_of
from airflow_contracts.base.wording import printable
from airflow_contracts.provider.base import ContractTask, Notifier

if TYPE_CHECKING:
    from airflow_contracts.base.report import RuleResult
    from airflow_contracts.contract.rules.newest import Reading


class ContractFreshnessSensor(ContractTask, BaseSensorOperator):
    """Waits until the source's newest time is within the contract's ``max_age``.

    A source that does not exist yet is stale. On timeout the owner is told, and the task fails without a retry.

    :param contract: A contract's name, or the path of its file. (templated)
    :param source: A path, URL, glob or ``File``, or a list of these; a ``Table`` or a ``Query``; or a ``Topic``,
        whose lag is judged too. (templated)
    :param as_of: The time that freshness is judged by. By default, the end of the run's data interval. (templated)
    :param notifiers: Airflow notifiers that get the owner's alerts too, as ``{{ alert }}``.
    :param timeout: How long to wait, by default one hour. With 0 it looks once.
    :param settle: For how many seconds the files must have been still, where no ``File(ready=...)`` says so.
    :param deferrable: Whether to wait in the triggerer. By default, ``[operators] default_deferrable``.
    """

    template_fields: Sequence[str] = ("contract", "source", "as_of")
    ui_color = "#d9e8f5"

    def __init__(
        self,
        *,
        contract: str | Path,
        source: Source,
        as_of: datetime | str | None = None,
        notifiers: Notifier | Sequence[Notifier] = (),
        timeout: timedelta | float = 3600,
        settle: float = 10,
        deferrable: bool = conf.getboolean("operators", "default_deferrable", fallback=False),
        **kwargs: Any,
    ) -> None:
        super().__init__(contract=contract, source=source, as_of=as_of, notifiers=notifiers, timeout=timeout, **kwargs)
        self.settle = settle
        self.deferrable = deferrable
        self._reading: Reading | None = None
        self._rule_result: RuleResult | None = None

    def poke(self, context: Context) -> bool:
        from airflow_contracts.gate.freshness import look
        from airflow_contracts.provider import settings, task

        self._reading = None
        with task.no_retry_on_usage_error():
            contract = task.contract_of(self.contract, context)
            as_of = task.time_of(self.as_of, contract.timezone, context)
            self._reading = look(
                contract,
                self.source,
                as_of,
                settings.airflow_runtime(),
                self.settle,
                settings.store_of_topic(self.source, self.executor),
            )
        self.log.info("%s. %s.", self._reading.state.title(), printable(self._reading.message))
        return self._reading.ends_the_wait

    def execute(self, context: Context) -> None:
        from airflow_contracts.provider import task

        task.require_supported_store(context)
        deadline = datetime.now(UTC) + timedelta(seconds=self.timeout)
        with self._alert_if_skipped(context):
            try:
                if not self.deferrable or not self.timeout:
                    super().execute(context)
                elif not self.poke(context):
                    self._wait_in_triggerer(deadline, context)
            except (AirflowSensorTimeout, AirflowSkipException):
                if self._reading is None:
                    raise
            if self._reading:
                self._conclude(self._reading, context)

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context) -> Any:
        with self._alert_if_skipped(context):
            return super().resume_execution(next_method, next_kwargs, context)

    def execute_complete(self, context: Context, event: dict[str, Any]) -> None:
        from airflow_contracts.contract.rules.newest import Reading

        if event["state"] == "fault":
            raise SourceError(event["message"])
        self.log.info("%s. %s.", event["state"].title(), printable(event["message"]))
        self._conclude(Reading(**event), context)

    def get_openlineage_facets_on_complete(self, _task_instance: Any) -> Any:
        from airflow_contracts.provider import lineage

        return lineage.of_rules(self.source, [self._rule_result]) if self._rule_result else None

    @contextmanager
    def _alert_if_skipped(self, context: Context) -> Iterator[None]:
        """soft_fail turns a fault into a skip, for which Airflow calls no failure callback."""
        try:
            yield
        except AirflowSkipException as skip:
            self.report_fault(skip.__context__ or skip, context)
            raise

    def _wait_in_triggerer(self, deadline: datetime, context: Context) -> NoReturn:
        from airflow_contracts.provider import task
        from airflow_contracts.provider.trigger import FreshnessTrigger

        contract = task.contract_of(self.contract, context)
        trigger = FreshnessTrigger(
            contract_text=contract.text,
            source=[(type(part).__name__, vars(_with_plain_path(part))) for part in parts_of(self.source)],
            as_of=task.time_of(self.as_of, contract.timezone, context).isoformat(),
            deadline=deadline.isoformat(),
            poke_interval=self.poke_interval,
            settle=self.settle,
        )
        self.defer(trigger=trigger, method_name="execute_complete")

    def _conclude(self, reading: "Reading", context: Context) -> None:
        from airflow_contracts.alerts.events import Subject
        from airflow_contracts.contract.rules.freshness import Freshness
        from airflow_contracts.contract.rules.lag import Lag
        from airflow_contracts.contract.rules.state import Outcome
        from airflow_contracts.engine.verdict.results import batch_result
        from airflow_contracts.provider import task, telemetry

        contract = task.contract_of(self.contract, context)
        alerts = self.alerts(context)
        self.reached_a_verdict = True
        only_warns = Freshness.id in contract.warn and not reading.ends_the_wait
        state = "late" if only_warns else reading.state
        event = alerts.event(
            Subject.of(contract),
            "good" if state == "fresh" else state,
            task.time_of(self.as_of, contract.timezone, context),
            finding=reading.message,
            is_only_lag=reading.is_only_lag,
            sources=tuple(part.address for part in parts_of(self.source)),
        )
        told = str(alerts.send_and_note(event, reading.state))
        telemetry.measure_source(contract, reading)
        if promise := Lag(contract.max_lag) if reading.is_only_lag and contract.max_lag else contract.freshness:
            outcome = Outcome("passed" if reading.fresh else "failed", reading.message)
            self._rule_result = batch_result(promise, outcome, warns=contract.only_warns(promise))
        if not reading.ends_the_wait:
            error_class = AirflowSkipException if self.soft_fail or self.never_fail else AirflowSensorTimeout
            raise error_class(printable(f"{contract.name} is stale. {reading.message}. {told}"))
        if told:
            self.log.info("%s", told)


def _with_plain_path(file: Spec) -> Spec:
    if not isinstance(file, File):
        return file
    conn_id = file.path.conn_id if isinstance(file.path, ObjectStoragePath) else None
    return replace(file, path=str(file.path), conn_id=file.conn_id or conn_id)
