"""Which batches changed on which day, so that a purge opens only those that have become due since the last one."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import FORMAT
from airflow_contracts.store.entries import stamp
from airflow_contracts.store.layout import BATCHES, HISTORY, children, names_in, read_json, write_bytes

TOUCHED = "touched"
LEFTOVER_AGE = timedelta(days=1)
"""An attempt with no report may still be running until then."""
_ALL = "all"


def touch(batch_folder: Location, why: str, when: datetime | None = None) -> Location:
    """Before the change. ``why`` is an attempt's id, or a word."""
    mark = batch_folder.parent.parent / TOUCHED / _day(when or datetime.now(UTC)) / f"{why}~{batch_folder.name}"
    write_bytes(mark, b"")
    return mark


def touch_all(contract_folder: Location) -> Location:
    """Where it is not known which batches have changed."""
    mark = contract_folder / TOUCHED / _day(datetime.now(UTC)) / _ALL
    write_bytes(mark, b"")
    return mark


@dataclass(frozen=True)
class Sweep:
    """One purge of a contract. Batches that last changed before ``cutoff`` are due."""

    contract_folder: Location
    now: datetime
    cutoff: datetime
    unresolved: bool

    def batch_folders(self) -> list[Location]:
        """All of them, if no such purge has finished before, or format 1 has left changes unmarked."""
        batches = self.contract_folder / BATCHES
        try:
            last = read_json(self._record) or {}
            changed_since = str(last["changed_since"])
            due_since = str(last["due_since"])
        except (KeyError, TypeError):
            return children(batches)
        days = children(self.contract_folder / TOUCHED)
        chosen = (day for day in days if day.name >= changed_since or due_since <= day.name <= _day(self.cutoff))
        marks = {mark for day in chosen for mark in names_in(day)}
        if _ALL in marks or names_in(self.contract_folder / HISTORY):
            return children(batches)
        names = {mark.partition("~")[2] for mark in marks}
        return [batches / name for name in sorted(names) if name]

    def finish(self) -> None:
        """An attempt may commit a day after its mark, so the next purge starts that much earlier."""
        starts = {"changed_since": _day(self.now - LEFTOVER_AGE), "due_since": _day(self.cutoff - LEFTOVER_AGE)}
        write_bytes(self._record, json.dumps({"format": FORMAT, **starts}).encode())

    @property
    def _record(self) -> Location:
        """A purge that keeps waiting rows does not do the work of one that deletes them."""
        return self.contract_folder / ("last-purge-unresolved.json" if self.unresolved else "last-purge.json")


def _day(time: datetime) -> str:
    return stamp(time)[:8]
