"""Leaves what a task found in the store, for its tab in the UI."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime

from airflow.sdk import Context

from airflow_contracts.base.errors import GateError
from airflow_contracts.provider.task import origin_of, store_of
from airflow_contracts.store.runs import Finding, TaskNote, write_note

log = logging.getLogger(__name__)


def leave_note(context: Context, findings: Sequence[Finding]) -> None:
    """A failure to write the note is only logged, so that it never changes the task's result."""
    try:
        write_note(store_of(context), TaskNote(origin_of(context), datetime.now(UTC), list(findings)))
    except GateError as error:
        log.warning("This task's Contracts tab will be empty. %s", error)
