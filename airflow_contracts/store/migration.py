"""Moves a history of format 1 into the timeline. Readers see both, so it may stop anywhere, or run twice at once."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.store import layout
from airflow_contracts.store.batches import current_in, intact_check
from airflow_contracts.store.damage import DamageError, noticing_damage
from airflow_contracts.store.entries import SEPARATOR, SUPERSEDED, HistoryEntry, stamp
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life, update_mark
from airflow_contracts.store.mapped import note_indexed_batch
from airflow_contracts.store.timeline import attempt_folder, flat_entries, supersessions, tally_days, write_entry
from airflow_contracts.store.touched import touch, touch_all

BATCHES_AT_ONCE = 200
_REQUESTS_AT_ONCE = 16


def migrate(store: Store, contract: str, *, whole: bool = False) -> None:
    """The latest batches first. Unless ``whole``, only as many as a gate can spare the time for."""
    folder = store.contract_folder(contract)
    by_batch: dict[str, list[HistoryEntry]] = {}
    for entry in reversed(flat_entries(folder)):
        by_batch.setdefault(entry.batch, []).append(entry)
    batches = list(by_batch.values())
    if not whole:
        del batches[BATCHES_AT_ONCE:]
    for start in range(0, len(batches), BATCHES_AT_ONCE):
        some = batches[start : start + BATCHES_AT_ONCE]
        entries = list(chain.from_iterable(some))
        with ThreadPoolExecutor(1 if folder.is_local else _REQUESTS_AT_ONCE) as pool:
            written = list(chain.from_iterable(pool.map(partial(_copy, store, folder), some)))
            tally_days(folder, {entry.day for entry in entries})
            # What a killed attempt left has no entry, and may be too young for this purge.
            layout.flush(store, *written, touch_all(folder))
            with faults_as(StoreError, f"tidy {folder / layout.HISTORY}"):
                list(pool.map(partial(_delete_flat, folder), entries))


def _copy(store: Store, folder: Location, entries: list[HistoryEntry]) -> list[Location]:
    """Writes one batch's entries, with what format 1 left to be found in the reports."""
    times: dict[tuple[str, str], str] = {}
    marks = []
    notes = supersessions(folder, entries)
    for check in (entry for entry in entries if entry.is_check):
        attempt = attempt_folder(folder, check)
        # Damage must not stop the move for ever. Any other fault does stop it, until the next try.
        with suppress(DamageError), noticing_damage(attempt):
            if stored := intact_check(attempt):
                times |= {(check.attempt, f"{n:06}"): stamp(one.checked_at) for n, one in enumerate(stored.reports)}
                note_indexed_batch(store, stored.check)
                life = Life.of(stored)
                marks.append(touch(attempt.parent, check.attempt, life.last_change))
                if len(stored.reports) > 1 and stored == current_in(attempt.parent):
                    update_mark(life)
            elif not layout.names_in(attempt):  # it failed before its commit, and left only its name
                notes.append(check._replace(step=SUPERSEDED))
    dated = (e._replace(at=times.get((e.attempt, e.step), "")) if e.is_later_step else e for e in entries)
    return marks + [write_entry(folder, entry) for entry in (*notes, *dated)]


def _delete_flat(folder: Location, entry: HistoryEntry) -> None:
    layout.delete(folder / layout.HISTORY / entry.name.removesuffix(SEPARATOR))
