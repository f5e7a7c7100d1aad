"""Finds a contract's batches by time and verdict without reading every report.

Each check leaves an empty file whose name says what its report will say. The report is still the commit, so code that
relies on a name first confirms it in the report.
"""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Report
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.layout import BATCHES, HISTORY, Store, folder_name, names_in, read_report, write_bytes

NO_DAG = "none"
PURGED = "purged"
_SEPARATOR = "~"


class HistoryEntry(NamedTuple):
    """The fields of one history file's name. All stay text, since a listing has thousands and few are used."""

    as_of: str
    attempt: str
    step: str
    """The check is 0, and its replays are counted from 1. PURGED sorts after them all."""
    standing: str
    """For a check, its verdict or "observed". For a later step, "held", "published" or "discarded"."""
    waiting: str
    """How many rows were waiting after this step."""
    newest: str
    """The newest time in the rows published up to this step. Empty if there are none."""
    dag: str
    batch: str

    def file(self, contract_folder: Location) -> Location:
        return contract_folder / HISTORY / _SEPARATOR.join(self)

    @property
    def is_check(self) -> bool:
        return self.step == _step(0)

    @property
    def rank(self) -> tuple[bool, str]:
        """A sort key: among a batch's checks, the highest is the current one."""
        return self.standing != "observed", self.attempt


class ListedBatch(NamedTuple):
    """A batch as the history's file names describe it: its current check, and its latest step."""

    check: HistoryEntry
    last: HistoryEntry

    @property
    def is_held(self) -> bool:
        return self.last.standing in ("failed", "held") and self.last.step != PURGED


def dag_key(dag_id: str | None) -> str:
    """A short hash of a DAG's id, which may itself be too long for a file name."""
    return NO_DAG if dag_id is None else hashlib.sha256(dag_id.encode()).hexdigest()[:20]


def note_check(store: Store, report: Report) -> Location:
    standing = "observed" if report.mode == "observe" else report.verdict
    entry = _entry(report, _step(0), standing, _waiting(report) if report.mode == "enforce" else 0, [report])
    file = entry.file(store.contract_folder(report.contract))
    write_bytes(file, b"")
    return file


def note_step(batch: StoredBatch, *, purged: bool = False) -> None:
    """Add a history entry for a batch's latest step, or for its purge."""
    step = PURGED if purged else _step(len(batch.reports) - 1)
    waiting = 0 if purged else _waiting(batch.current)
    standing = "held" if batch.is_held else "published" if batch.published else "discarded"
    entry = _entry(batch.check, step, standing, waiting, batch.published)
    write_bytes(entry.file(batch.contract_folder), b"")


def entries(contract_folder: Location) -> list[HistoryEntry]:
    """The history, latest ``as_of`` first. Within one attempt, the latest step comes first."""
    names = (name.split(_SEPARATOR) for name in reversed(names_in(contract_folder / HISTORY)))
    return [HistoryEntry._make(parts) for parts in names if len(parts) == len(HistoryEntry._fields)]


def checks_between(contract_folder: Location, start: datetime, end: datetime) -> list[HistoryEntry]:
    """Every check as of a second from ``start`` to ``end``, even one that is superseded, observed or not committed."""
    first = _time(start.astimezone(UTC).isoformat())
    last = _time(end.astimezone(UTC).isoformat())
    return [entry for entry in entries(contract_folder) if entry.is_check and first <= entry.as_of <= last]


def listed_batches(contract_folder: Location) -> list[ListedBatch]:
    """List batches from file names alone.

    No report is read, so an attempt that was killed just before its commit is listed until it is retried.
    """
    found = entries(contract_folder)
    last = {entry.attempt: entry for entry in reversed(found)}
    checks = [entry for entry in found if entry.is_check]
    current = {entry.batch: entry for entry in sorted(checks, key=lambda entry: entry.rank)}
    return [ListedBatch(entry, last[entry.attempt]) for entry in checks if current[entry.batch] is entry]


def current_batches(contract_folder: Location, *standings: str) -> Iterator[StoredBatch]:
    """The batches whose current check has one of the standings: a verdict, or "observed"."""
    checks = [entry for entry in entries(contract_folder) if entry.is_check]
    by_batch: dict[str, list[HistoryEntry]] = {}
    for entry in checks:
        by_batch.setdefault(entry.batch, []).append(entry)
    for entry in checks:
        if entry.standing in standings:
            folder = contract_folder / BATCHES / entry.batch
            superseded = any(read_report(folder / e.attempt) for e in by_batch[entry.batch] if e.rank > entry.rank)
            if not superseded and (report := read_report(folder / entry.attempt)):
                yield StoredBatch(folder / entry.attempt, report)


def unresolved_batches(contract_folder: Location) -> Iterator[StoredBatch]:
    return (batch for batch in current_batches(contract_folder, "partial", "failed") if batch.is_unresolved)


def published_reports(store: Store, contract: str) -> Iterator[Report]:
    for batch in current_batches(store.contract_folder(contract), "passed", "partial", "failed"):
        yield from batch.published


def earlier_reports(store: Store, contract: str, batch: str, as_of: datetime) -> Iterator[Report]:
    """The checks of the other published batches as of earlier times, the latest first."""
    for stored in current_batches(store.contract_folder(contract), "passed", "partial", "failed"):
        check = stored.check
        if check.batch != batch and datetime.fromisoformat(check.as_of) < as_of and stored.published:
            yield check


def _step(number: int) -> str:
    return f"{number:06}"


def _waiting(report: Report) -> int:
    return report.rows.quarantined + report.rows.held if report.rows else 0


def _entry(check: Report, step: str, standing: str, waiting: int, reports: Sequence[Report]) -> HistoryEntry:
    published = (report for report in reports if report.published_rows)
    newest = max((_time(report.newest or report.as_of) for report in published), default="")
    dag = dag_key(check.origin.dag_id if check.origin else None)
    return HistoryEntry(
        _time(check.as_of), check.attempt, step, standing, str(waiting), newest, dag, folder_name(check.batch)
    )


def _time(iso: str) -> str:
    return iso[:19].replace("-", "").replace(":", "")
