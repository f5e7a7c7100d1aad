"""Retention: deletes rows that are old enough, and what killed attempts left. Reports stay, as history."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Literal

from airflow_contracts.base import connecting
from airflow_contracts.base.connecting import Connector
from airflow_contracts.base.errors import GateError, StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import FORMAT, Report
from airflow_contracts.contract import Contract
from airflow_contracts.store import history, layout
from airflow_contracts.store.batches import StoredBatch, checks_in, current_in
from airflow_contracts.store.damage import has_had_report
from airflow_contracts.store.entries import PURGED, RESTORED, SUPERSEDED, batches_in
from airflow_contracts.store.key_expiry import days_of_keys, has_expired
from airflow_contracts.store.key_holders import counting_on_undelivered
from airflow_contracts.store.layout import Store, children, started_at
from airflow_contracts.store.life import Life, update_mark
from airflow_contracts.store.migration import migrate
from airflow_contracts.store.relations import drop_relations
from airflow_contracts.store.timeline import Timeline, add_entries
from airflow_contracts.store.touched import LEFTOVER_AGE, Sweep, touch
from airflow_contracts.store.turns import settled_turn

_QUARANTINE = frozenset((layout.QUARANTINE, layout.QUARANTINE_INDEX))
_FOR_A_REPLAY = frozenset((layout.ACCEPTED, layout.RELATIONS, layout.SOURCES, layout.TYPED_ROWS, layout.SKIPPED_ROWS))
_WHILE_HELD = _QUARANTINE | {layout.HELD_SOURCE, layout.REPAIRS}
_RECORD = frozenset((layout.CHANGES, layout.DISCARDED, layout.SKIPPED))
_DATA = _FOR_A_REPLAY | _RECORD | _WHILE_HELD | {layout.HANDED}

Why = Literal["expired", "superseded", "unresolved", "leftover"]


@dataclass(frozen=True)
class Removal:
    place: Location
    why: Why
    ends: StoredBatch | None = None
    """The check that this removal purges. It is marked as purged first, so no reader finds it half deleted."""
    seen: Life | None = None
    """The batch as it was when this was planned. If it has changed since, nothing of it is deleted."""
    is_still_due: Callable[[], bool] | None = None
    """For keys, which go last, and only if the batches that needed them were purged as planned."""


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
    folders = batches_to_purge(store, contract, now, unresolved=unresolved, batch=batch, as_of=as_of)
    found: list[Removal] = []
    committed = set()
    superseded = set()
    for folder in folders:
        checks = list(checks_in(folder))
        current = current_in(folder)
        for stored in checks:
            found += _removals_for_check(
                Life.of(stored), now, retention, is_current=stored == current, unresolved=unresolved
            )
        committed |= {stored.folder.name for stored in checks}
        superseded |= {stored.folder.name for stored in checks if stored != current}
        if not unresolved:
            committed |= _unreadable_since(current, folder)
        leftovers = (place for place in children(folder) if place.name not in committed)
        found += [Removal(place, "leftover") for place in leftovers if _is_leftover(place.name, now)]
    if batch is not None:
        return found
    opened = {folder.name for folder in folders}
    for mark in children(root / layout.UNDELIVERED):
        attempt, _, name = mark.name.partition("~")
        if name in opened and (attempt not in committed or attempt in superseded) and _is_leftover(attempt, now):
            found.append(Removal(mark, "leftover"))
    being_purged = {removal.ends.folder for removal in found if removal.ends}
    for day in days_of_keys(root):
        is_due = partial(has_expired, day, contract, as_of or now)
        if is_due(being_purged):
            found.append(Removal(day, "expired", is_still_due=is_due))
    return found


def batches_to_purge(
    store: Store, contract: Contract, now: datetime, *, unresolved: bool, batch: str | None, as_of: datetime | None
) -> list[Location]:
    if batch is not None:
        return [store.batch_folder(contract.name, batch)]
    return _sweep(store, contract, now, unresolved, as_of).batch_folders()


def finish_purge(
    store: Store, contract: Contract, now: datetime, *, unresolved: bool = False, as_of: datetime | None = None
) -> None:
    """Once all of a contract's removals are done. The next purge then opens only what has changed or become due."""
    if layout.names_in(store.contract_folder(contract.name)):
        migrate(store, contract.name, whole=True)
        _sweep(store, contract, now, unresolved, as_of).finish()


def _sweep(store: Store, contract: Contract, now: datetime, unresolved: bool, as_of: datetime | None) -> Sweep:
    return Sweep(store.contract_folder(contract.name), now, (as_of or now) - contract.retention, unresolved)


def _unreadable_since(current: StoredBatch | None, folder: Location) -> set[str]:
    """Later checks that have lost their report. Deleting one would make the check before it current again."""
    later = (place for place in children(folder) if current is None or place.name > current.folder.name)
    return {place.name for place in later if started_at(place.name) and has_had_report(place)}


def remove(planned: list[Removal], now: datetime, connect: Connector = connecting.connect) -> list[Removal]:
    """Gives what was deleted. Planning takes a while, so each batch is looked at again first."""
    # An attempt that was killed after it took its turn is committed, and no leftover.
    for contract_folder in {_contract_folder_of(one) for one in planned if started_at(one.place.name)}:
        settled_turn(contract_folder)
    done = []
    undropped = []
    for removal in _still_due(planned, now):
        try:
            drop_relations(removal.place, connect)
        except GateError as error:
            undropped.append(error)  # its note stays for the next purge, and other batches need not wait
            continue
        with faults_as(StoreError, f"delete {removal.place}"):
            layout.delete(removal.place)
        done.append(removal)
    if undropped:
        raise undropped[0]
    return done


def _still_due(planned: list[Removal], now: datetime) -> Iterator[Removal]:
    """Each is marked or noted as gone just before it is given."""
    by_batch: dict[Location | None, list[Removal]] = {}
    for removal in planned:
        if not removal.is_still_due:
            by_batch.setdefault(removal.seen.batch.folder if removal.seen else None, []).append(removal)
    for group in by_batch.values():
        seen = group[0].seen
        if seen and not _is_unchanged(seen):
            continue
        if seen and any(removal.ends for removal in group) and not _mark_purged(seen.batch, now):
            continue
        for removal in group:
            if removal.seen is None and layout.read_report(removal.place):
                continue  # the attempt was only slow, and has committed since
            if removal.seen is None and started_at(removal.place.name):
                _note_deletion(removal.place)
            yield removal
    yield from (keys for keys in planned if keys.is_still_due and keys.is_still_due())


def _contract_folder_of(leftover: Removal) -> Location:
    return leftover.seen.batch.contract_folder if leftover.seen else leftover.place.parent.parent.parent


def _note_deletion(attempt: Location) -> None:
    """Before a check with no report is deleted. If it had lost its report, the one before it is current again."""
    folder = attempt.parent.parent.parent
    named = Timeline(folder).entries_of_attempt(attempt.name)
    notes = [listed.check.noting(SUPERSEDED) for listed in batches_in(named)]
    if has_had_report(attempt) and (current := current_in(attempt.parent)):
        update_mark(Life.of(current))
        notes.insert(0, history.check_entry(current.check).noting(RESTORED))
    add_entries(folder, notes)


def _is_unchanged(seen: Life) -> bool:
    now = Life.of(StoredBatch(seen.batch.folder, seen.batch.check))
    return len(now.batch.reports) == len(seen.batch.reports) and now.deliveries == seen.deliveries


def _mark_purged(batch: StoredBatch, now: datetime) -> bool:
    """Returns False if a replay committed first.

    The marker takes the file name of the next replay's report, so only one of the two can commit.
    """
    mark = json.dumps({"format": FORMAT, "purged_at": now.isoformat()}).encode()
    if batch.is_unresolved:
        # The usual purge has passed this batch by, and must finish the work if this one is interrupted.
        touch(batch.folder.parent, PURGED)
    if batch.check.mode == "enforce" and not batch.is_purged:
        layout.write_new(batch.next_step, mark)
        if not StoredBatch(batch.folder, batch.check).is_purged:
            return False
    layout.write_bytes(batch.folder / layout.PURGED, mark)
    if batch.check.mode == "enforce" and batch.check.verdict != "passed":
        add_entries(batch.contract_folder, [history.step_entry(batch, purged=True)])
    return True


def _removals_for_check(
    life: Life, now: datetime, retention: timedelta, *, is_current: bool, unresolved: bool
) -> Iterator[Removal]:
    batch = life.batch
    known = {report.attempt for report in batch.reports}
    for replay in children(batch.folder / layout.REPLAYS):
        if replay.name not in known and _is_leftover(replay.name.lstrip("."), now):
            yield Removal(replay, "leftover", seen=life)
    if not batch.is_purged and (now - life.last_change <= retention or (is_current and life.undelivered)):
        return
    has_waiting_rows = is_current and batch.is_unresolved
    keep_for_replay = has_waiting_rows and (not unresolved or bool(batch.is_held and counting_on_undelivered(batch)))
    why: Why = "expired" if is_current else "superseded"
    if has_waiting_rows and not keep_for_replay:
        why = "unresolved"
    for report in batch.reports:
        needed = _needed_for_replay(batch, report) if keep_for_replay else set()
        for place in children(batch.data_folder(report)):
            if place.name in _DATA - needed:
                yield Removal(place, why, None if keep_for_replay else batch, life)


def _needed_for_replay(batch: StoredBatch, report: Report) -> set[str]:
    needed = set(_FOR_A_REPLAY | _RECORD)
    if report is batch.current:
        needed |= _QUARANTINE
    if batch.is_held:
        needed |= _WHILE_HELD
    return needed


def _is_leftover(name: str, now: datetime) -> bool:
    """Whether the name is an attempt id, and that attempt is too old to be still running."""
    started = started_at(name)
    return started is not None and now - started > LEFTOVER_AGE
