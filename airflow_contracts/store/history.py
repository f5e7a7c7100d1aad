"""Finds a contract's batches by time and state without reading every report.

Each check leaves an empty file whose name says what its report will say. The report is still the commit, so code that
relies on a name first confirms it in the report. A kill may leave a name too many, but never hides a batch.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import Report
from airflow_contracts.store.batches import StoredBatch, current_in, undelivered_mark
from airflow_contracts.store.damage import whole_report
from airflow_contracts.store.entries import (
    CHECK,
    PUBLISHING,
    PURGED,
    SUPERSEDED,
    HistoryEntry,
    ListedBatch,
    batches_in,
    dag_key,
    stamp,
)
from airflow_contracts.store.layout import BATCHES, Store, children, delete, flush, folder_name, started_at
from airflow_contracts.store.timeline import Timeline, add_entries, attempt_folder, superseded, tally_days, write_entry


def check_entry(report: Report) -> HistoryEntry:
    standing = "observed" if report.mode == "observe" else report.verdict
    return _entry(report, CHECK, standing, _waiting(report) if report.mode == "enforce" else 0, [report])


def step_entry(batch: StoredBatch, *, purged: bool = False) -> HistoryEntry:
    """Of a batch's latest step, or of its purge."""
    step = PURGED if purged else f"{len(batch.reports) - 1:06}"
    waiting = 0 if purged else _waiting(batch.current)
    standing = "held" if batch.is_held else "published" if batch.published else "discarded"
    return _entry(batch.check, step, standing, waiting, batch.published)._replace(at=stamp(batch.current.checked_at))


def note_check(store: Store, report: Report) -> Location:
    """Before its commit."""
    return add_entries(store.contract_folder(report.contract), [check_entry(report)])[0]


def note_publishing(store: Store, batch: StoredBatch) -> None:
    """Before the commit of a later step that publishes."""
    flush(store, *add_entries(batch.contract_folder, [check_entry(batch.check)._replace(step=PUBLISHING)]))


def note_abandoned(batch: StoredBatch) -> None:
    """For a check that has its entry, and will never commit."""
    add_entries(batch.contract_folder, [check_entry(batch.check).noting(SUPERSEDED)])
    with faults_as(StoreError, f"delete {batch.undelivered_mark}"):
        delete(batch.undelivered_mark)


def note_superseded(batch_folder: Location) -> None:
    """After a check's commit. Of two at once, the second to commit sees both, whichever of them is current."""
    attempts = [attempt for attempt in children(batch_folder) if started_at(attempt.name)]
    if len(attempts) == 1:
        return
    folder = batch_folder.parent.parent
    timeline = Timeline(folder)
    days = {day for attempt in attempts for day in _days_of(timeline, attempt)}
    named = [entry for day in days for entry in timeline.entries_on(day) if entry.batch == batch_folder.name]
    with faults_as(StoreError, f"tidy {folder}"):
        for check in superseded(folder, (listed.check for listed in batches_in(named))):
            delete(undelivered_mark(attempt_folder(folder, check)))
            write_entry(folder, check.noting(SUPERSEDED))
    tally_days(folder, days)


def _days_of(timeline: Timeline, attempt: Location) -> set[str]:
    if report := whole_report(attempt):
        return {check_entry(report).day}
    return {entry.day for entry in timeline.entries_of_attempt(attempt.name)}


def checks_between(contract_folder: Location, start: datetime, end: datetime) -> list[HistoryEntry]:
    """Every check as of a second from ``start`` to ``end``, even one that is superseded, observed or not committed."""
    return [entry for entry in Timeline(contract_folder).entries_between(stamp(start), stamp(end)) if entry.is_check]


def confirmed(contract_folder: Location, listed: Iterable[ListedBatch]) -> Iterator[StoredBatch]:
    """Those whose check is committed, and is its batch's current one."""
    for batch in listed:
        stored = current_in(contract_folder / BATCHES / batch.check.batch)
        if stored and stored.folder.name == batch.check.attempt:
            yield stored


def published_reports(store: Store, contract: str) -> Iterator[Report]:
    folder = store.contract_folder(contract)
    for batch in confirmed(folder, Timeline(folder).batches("published")):
        yield from batch.published


def earlier_reports(store: Store, contract: str, batch: str, as_of: datetime) -> Iterator[Report]:
    """The checks of the other published batches as of earlier times, the latest first."""
    folder = store.contract_folder(contract)
    # A run's mapped batches share one time, and need not be opened to be ruled out.
    last = stamp(as_of - timedelta.resolution)
    for stored in confirmed(folder, Timeline(folder).batches("published", last=last)):
        check = stored.check
        if check.batch != batch and datetime.fromisoformat(check.as_of) < as_of and stored.published:
            yield check


def _waiting(report: Report) -> int:
    return report.rows.quarantined + report.rows.held if report.rows else 0


def _entry(check: Report, step: str, standing: str, waiting: int, reports: Sequence[Report]) -> HistoryEntry:
    published = (report for report in reports if report.published_rows)
    # A replay of some rows does not judge freshness, and must not make its batch look newer than it is.
    times = (report.newest or reports[0].newest or report.as_of for report in published)
    newest = max(map(stamp, times), default="")
    dag = dag_key(check.origin.dag_id if check.origin else None)
    return HistoryEntry(
        stamp(check.as_of), check.attempt, step, standing, str(waiting), newest, dag, folder_name(check.batch)
    )
