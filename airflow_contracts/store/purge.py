"""Retention: deletes rows that are old enough, and what killed attempts left. Reports stay, as history."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from airflow_contracts.contract import Contract
from airflow_contracts.errors import StoreError
from airflow_contracts.locations import Location, faults_as
from airflow_contracts.report import FORMAT
from airflow_contracts.store import history, layout
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.layout import Store, children, read_report, started_at

LEFTOVER_AGE = timedelta(days=1)
"""An attempt with no report may still be running until then."""
_QUARANTINE = frozenset((layout.QUARANTINE, layout.QUARANTINE_INDEX))
_DATA = (layout.ACCEPTED, *_QUARANTINE, layout.HELD_SOURCE, layout.SOURCES, layout.REPAIRS)

Why = Literal["expired", "superseded", "unresolved", "leftover"]


@dataclass(frozen=True)
class Removal:
    place: Location
    why: Why
    ends: StoredBatch | None = None
    """The check whose rows go with it. That is marked first, so that no reader finds it half deleted."""


def removals(
    store: Store,
    contract: Contract,
    now: datetime,
    *,
    unresolved: bool = False,
    batch: str | None = None,
    as_of: datetime | None = None,
) -> list[Removal]:
    """What a purge would delete. Rows that still wait, and what their replay needs, go only with ``unresolved``.

    ``as_of`` moves only retention. Whether an attempt may still be running is a matter of the real time.
    """
    retention = contract.retention - ((as_of or now) - now)
    root = store.contract_folder(contract.name)
    folders = children(root / layout.BATCHES) if batch is None else [store.batch_folder(contract.name, batch)]
    found: list[Removal] = []
    committed = set()
    for folder in folders:
        is_current = True
        for attempt in reversed(children(folder)):
            if report := read_report(attempt):
                stored = StoredBatch(attempt, report)
                found += _of_batch(stored, now, retention, is_current=is_current, unresolved=unresolved)
                committed.add(attempt.name)
                is_current = False
            elif _is_leftover(attempt.name, now):
                found.append(Removal(attempt, "leftover"))
    entries = history.entries(root) if batch is None else ()
    return found + [
        Removal(e.file(root), "leftover")
        for e in entries
        if e.attempt not in committed and _is_leftover(e.attempt, now)
    ]


def remove(planned: list[Removal], now: datetime) -> None:
    mark = json.dumps({"format": FORMAT, "purged_at": now.isoformat()}).encode()
    for batch in {removal.ends.folder: removal.ends for removal in planned if removal.ends}.values():
        layout.write_bytes(batch.folder / layout.PURGED, mark)
        if batch.check.mode == "enforce" and batch.check.verdict != "passed":
            history.note_step(batch, purged=True)
    for removal in planned:
        with faults_as(StoreError, f"delete {removal.place}"):
            layout.delete(removal.place)


def _of_batch(
    batch: StoredBatch, now: datetime, retention: timedelta, *, is_current: bool, unresolved: bool
) -> Iterator[Removal]:
    known = {report.attempt for report in batch.reports}
    for replay in children(batch.folder / layout.REPLAYS):
        if replay.name not in known and _is_leftover(replay.name.lstrip("."), now):
            yield Removal(replay, "leftover")
    if now - datetime.fromisoformat(batch.current.checked_at) <= retention and not batch.is_purged:
        return
    waits = is_current and batch.is_unresolved
    why: Why = "unresolved" if waits and unresolved else "expired" if is_current else "superseded"
    for report in batch.reports:
        needed = {layout.ACCEPTED, layout.SOURCES} if waits and not unresolved else set()
        if needed:
            needed |= _QUARANTINE if report is batch.current else set()
            needed |= {layout.HELD_SOURCE, *_QUARANTINE, layout.REPAIRS} if batch.is_held else set()
        for place in children(batch.data_folder(report)):
            if place.name in _DATA and place.name not in needed:
                yield Removal(place, why, None if needed else batch)


def _is_leftover(name: str, now: datetime) -> bool:
    """Only what is named as our attempts are."""
    started = started_at(name)
    return started is not None and now - started > LEFTOVER_AGE
