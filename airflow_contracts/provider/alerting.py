"""Turns what a task found into an event, and has it dispatched."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from airflow.sdk import Context

from airflow_contracts.alerts.dispatch import Result, close_fallback_incident, dispatch, drain
from airflow_contracts.alerts.events import Event, Kind, Subject, kind_of
from airflow_contracts.base.errors import GateError
from airflow_contracts.base.report import Report
from airflow_contracts.contract import Contract
from airflow_contracts.interop.contract_files import load_contract
from airflow_contracts.provider import task
from airflow_contracts.provider.base import Notifier
from airflow_contracts.provider.cli import HAS_DAGS_CLEAR
from airflow_contracts.provider.delivery import Channels
from airflow_contracts.provider.links import task_page
from airflow_contracts.provider.notes import leave_note
from airflow_contracts.provider.settings import store_location
from airflow_contracts.store.batches import find_batch
from airflow_contracts.store.layout import Store
from airflow_contracts.store.runs import Finding

log = logging.getLogger(__name__)

_DEFAULT_BASE_URL = "http://localhost:8080"
"""What Airflow itself uses in task links when [api] base_url is not set."""


class TaskAlerts:
    def __init__(self, context: Context, notifiers: Sequence[Notifier], executor: str | None) -> None:
        self._context = context
        self._channels = Channels(notifiers, context)
        self._executor = executor

    def batch(self, contract: Contract, report: Report) -> Result:
        as_of = datetime.fromisoformat(report.as_of)
        return self.send(
            self.event(Subject.of(contract), kind_of(report), as_of, report=report, sources=report.sources)
        )

    def resolved(self, contract: Contract, report: Report) -> Result:
        """Update the incident of the task that checked a batch, after a replay or a release of that batch."""
        with suppress(GateError):
            stored = find_batch(Store(store_location(self._executor)), contract.name, report.batch)
            # While rows still wait, only the first step that publishes is worth an alert: data flows again.
            if (
                stored
                and stored.check.origin
                and report.is_published
                and (not report.quarantine or len(stored.published) == 1)
            ):
                kind: Kind = "partial" if report.quarantine else "good"
                event = self.event(Subject.of(contract), kind, datetime.fromisoformat(report.as_of), report=report)
                return self.send(replace(event, origin=stored.check.origin))
        return Result()

    def fault(self, contract: str | Path, as_of: datetime | str | None, error: object) -> Result:
        path = task.likely_path(contract, self._context)
        subject = Subject.of_broken(path)
        zone = "UTC"
        time = task.time_of(None, "UTC", self._context)
        with suppress(GateError):
            loaded = load_contract(path)
            subject = Subject.of(loaded)
            zone = loaded.timezone
        with suppress(GateError):
            time = task.time_of(as_of, zone, self._context)
        return self.send_and_note(self.event(subject, "fault", time, finding=_safe_text(error)), "fault")

    def send_and_note(self, event: Event, state: str) -> Result:
        """Send the alert, and record the finding for the task's tab. For findings that have no report."""
        result = self.send(event)
        subject = event.subject
        finding = Finding(subject.name, subject.owner, state, f"{event.finding}.", str(result), runbook=subject.runbook)
        leave_note(self._context, [finding])
        return result

    def event(self, subject: Subject, kind: Kind, as_of: datetime, **details: Any) -> Event:
        origin = task.origin_of(self._context)
        link = task.link_to(self._context)
        backfill = self._context["dag_run"].run_type == "backfill"
        page = task_page(origin, _DEFAULT_BASE_URL)
        return Event(
            subject=subject,
            origin=origin,
            kind=kind,
            as_of=as_of,
            link=link,
            page=page,
            backfill=backfill,
            clearing_group="dags" if HAS_DAGS_CLEAR else "contracts",
            **details,
        )

    def send(self, event: Event) -> Result:
        store = None
        with suppress(GateError):
            store = Store(store_location(self._executor))
        try:
            if store and (earlier := close_fallback_incident(store, event)):
                self._dispatch(earlier, store)
            return self._dispatch(event, store)
        except Exception as error:  # whatever went wrong here, the verdict stands
            log.exception("Alerting failed.")
            return Result(notes=[f"Alerting failed with {type(error).__name__}."], unheard=bool(event.level))

    def drain(self, event: Event, store: Store) -> Result:
        try:
            return drain(event, store, self._channels.send, datetime.now(UTC))
        except GateError as error:
            return Result(notes=[f"Undelivered alerts could not be looked for. {error}"])

    def _dispatch(self, event: Event, store: Store | None) -> Result:
        return dispatch(event, store, self._channels.send, datetime.now(UTC), list(self._channels.notifiers))


def _safe_text(error: object) -> str:
    """Only our own errors are known to hold no cell and no secret."""
    if not isinstance(error, BaseException):
        return "The task was stopped from outside, perhaps for lack of memory. See its log"
    for cause in (error, error.__context__, error.__context__ and error.__context__.__context__):
        if isinstance(cause, GateError):
            return " ".join(str(cause).splitlines()).removesuffix(".")
    return f"The task failed with {type(error).__name__}. See its log"
