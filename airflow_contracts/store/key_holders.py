"""The steps whose rows count as published, and so hold their keys, and the batches that skipped copies of them."""

from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TypeVar

from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Report
from airflow_contracts.store import layout
from airflow_contracts.store.batches import StoredBatch, enforced_checks
from airflow_contracts.store.history import checks_between
from airflow_contracts.store.life import Life, is_untracked

T = TypeVar("T")
R = TypeVar("R")

_READERS = 8
"""For object storage, where a small file's time is its round trip."""


@dataclass(frozen=True, order=True)
class Holder:
    as_of: datetime
    attempt: str
    batch: str
    has_published: bool = field(compare=False)
    copies_of: tuple[str, ...] = field(compare=False)
    folder: Location | None = field(compare=False)
    """Of its rows, unless they are purged."""
    environment: str | None = field(compare=False)


def holders_of(check: StoredBatch) -> list[Holder]:
    as_of = datetime.fromisoformat(check.check.as_of)
    environment = check.check.environment

    def holder(step: Report) -> Holder:
        folder = None if check.is_purged else check.data_folder(step)
        return Holder(as_of, step.attempt, step.batch, bool(step.published_rows), step.copies_of, folder, environment)

    return list(map(holder, check.published))


def holders_in(batch_folder: Location) -> list[Holder]:
    """A check that is held or discarded replaces no row, so what an earlier one has delivered keeps its keys."""
    checks = enforced_checks(batch_folder)
    current = next(checks, None)
    if current is None or current.published:
        return holders_of(current) if current else []
    deliveries = Life.of(current).deliveries
    delivered = {attempt for load in deliveries.loads if not load.is_copy for attempt in load.reports}
    delivered |= {attempt for one in deliveries.handovers if one.reached_own_task for attempt in one.reports}
    for earlier in checks:
        delivered |= {step.attempt for step in earlier.published if is_untracked(step)}
        if holders := [holder for holder in holders_of(earlier) if holder.attempt in delivered]:
            return holders
    return []


def replaced_holders(batch_folder: Location, own: StoredBatch | None) -> list[Holder]:
    """Of the latest check that published, other than ``own``."""
    earlier = (check for check in enforced_checks(batch_folder) if check != own)
    return next(filter(None, map(holders_of, earlier)), [])


def holders_around(batch_folder: Location, as_of: datetime, span: timedelta, also: Collection[str]) -> list[Holder]:
    """Of the other batches within the span, and of those whose ids are in ``also``. The earliest first."""
    entries = checks_between(batch_folder.parent.parent, as_of - span, as_of + span)
    names = {entry.batch for entry in entries} | set(map(layout.folder_name, also))
    holders = _of_other_batches(batch_folder, names)
    return sorted(holder for holder in holders if abs(holder.as_of - as_of) <= span or holder.batch in also)


def note_copies(batch_folder: Location, report: Report) -> list[Location]:
    """Before the commit, so that a new check of those batches finds this one, whatever their times."""
    others = (batch_folder.parent / layout.folder_name(other) for other in report.copies_of)
    marks = [other / layout.COPIED_BY / batch_folder.name for other in others]
    list(each(batch_folder, lambda mark: layout.write_bytes(mark, b""), marks))
    return marks


def holders_with_copies(batch_folder: Location, batch: str) -> list[Holder]:
    """Those that skipped rows because this batch had published them."""
    marked = _of_other_batches(batch_folder, layout.names_in(batch_folder / layout.COPIED_BY))
    return sorted(holder for holder in marked if batch in holder.copies_of)


def counting_on_undelivered(held: StoredBatch) -> list[str]:
    """The batches that skipped copies of rows which this one's earlier check published, and never delivered."""
    folder = held.folder.parent
    with_copies = holders_with_copies(folder, held.check.batch)
    delivered = holders_in(folder) if with_copies else []
    if delivered and set(replaced_holders(folder, held)) <= set(delivered):
        return []
    if delivered:  # in part, and a step that began after the batch was held could count only on that part
        held_at = datetime.fromisoformat(held.check.checked_at)
        with_copies = [one for one in with_copies if (layout.started_at(one.attempt) or held_at) <= held_at]
    return sorted({holder.batch for holder in with_copies})


def each(place: Location, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    with ThreadPoolExecutor(1 if place.is_local else _READERS) as pool:
        yield from pool.map(work, items)


def _of_other_batches(batch_folder: Location, names: Iterable[str]) -> Iterator[Holder]:
    folders = [batch_folder.parent / name for name in names if name != batch_folder.name]
    return (holder for holders in each(batch_folder, holders_in, folders) for holder in holders)
