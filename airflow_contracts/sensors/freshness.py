"""Waits for data that is as fresh as its contract promises, and tells the owner when it does not come."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NoReturn

from airflow.sdk import BaseSensorOperator, Context, ObjectStoragePath, conf
from airflow.sdk.exceptions import AirflowSensorTimeout, AirflowSkipException

from airflow_contracts.errors import SourceError
from airflow_contracts.provider.templating import TemplatedSource
from airflow_contracts.source import File, Source, as_files
from airflow_contracts.wording import printable


class ContractFreshnessSensor(TemplatedSource, BaseSensorOperator):
    """Waits until the source's newest time is within the contract's ``max_age``.

    A source that does not exist yet is stale. On timeout the owner is told, and the task fails without a retry.

    :param contract: A contract's name, or the path of its file. (templated)
    :param source: A path, URL, glob or ``File``, or a list of these. (templated)
    :param as_of: The time that freshness is judged by. By default, the end of the run's data interval. (templated)
    :param timeout: How long to wait, by default one hour. With 0 it looks once.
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
        timeout: timedelta | float = 3600,
        deferrable: bool = conf.getboolean("operators", "default_deferrable", fallback=False),
        **kwargs: Any,
    ) -> None:
        super().__init__(timeout=timeout, **kwargs)
        self.contract = contract
        self.source = source
        self.as_of = as_of
        self.deferrable = deferrable
        self._stale_because: str | None = None

    def poke(self, context: Context) -> bool:
        from airflow_contracts.freshness import look
        from airflow_contracts.provider import connections, task

        self._stale_because = None
        with task.no_retry_on_misuse():
            contract = task.contract_of(self.contract, context)
            seen = look(contract, self.source, task.time_of(self.as_of, contract, context), connections.locate)
        self.log.info("%s. %s.", "Fresh" if seen.fresh else "Stale", printable(seen.message))
        self._stale_because = None if seen.fresh else seen.message
        return seen.fresh

    def execute(self, context: Context) -> None:
        if self.deferrable and self.timeout > 0:
            deadline = datetime.now(UTC) + timedelta(seconds=self.timeout)
            if not self.poke(context):
                self._wait_in_triggerer(deadline, context)
            return
        try:
            super().execute(context)
        except (AirflowSensorTimeout, AirflowSkipException):
            if self._stale_because is None:
                raise
            self._give_up(self._stale_because, context)

    def execute_complete(self, context: Context, event: dict[str, Any]) -> None:
        if event.get("fault"):
            raise SourceError(event["message"])
        if not event["fresh"]:
            self._give_up(event["message"], context)
        self.log.info("Fresh. %s.", printable(event["message"]))

    def _wait_in_triggerer(self, deadline: datetime, context: Context) -> NoReturn:
        from airflow_contracts.provider import task
        from airflow_contracts.provider.trigger import FreshnessTrigger

        contract = task.contract_of(self.contract, context)
        trigger = FreshnessTrigger(
            contract_text=contract.text,
            files=[vars(_with_plain_path(file)) for file in as_files(self.source)],
            as_of=task.time_of(self.as_of, contract, context).isoformat(),
            deadline=deadline.isoformat(),
            poke_interval=self.poke_interval,
        )
        self.defer(trigger=trigger, method_name="execute_complete")

    def _give_up(self, finding: str, context: Context) -> NoReturn:
        from airflow_contracts.alerts.message import about_staleness
        from airflow_contracts.locations import without_secrets
        from airflow_contracts.provider import delivery, task

        contract = task.contract_of(self.contract, context)
        source = without_secrets(", ".join(str(file.path) for file in as_files(self.source)))
        told = delivery.tell_owner(contract, about_staleness(contract, finding, source, task.link_to(context)))
        ending = AirflowSkipException if self.soft_fail or self.never_fail else AirflowSensorTimeout
        raise ending(printable(f"{contract.name} is stale. {finding}. {told}")) from None


def _with_plain_path(file: File) -> File:
    conn_id = file.path.conn_id if isinstance(file.path, ObjectStoragePath) else None
    return replace(file, path=str(file.path), conn_id=file.conn_id or conn_id)
