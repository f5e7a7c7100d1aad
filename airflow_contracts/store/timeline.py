"""Keeps a contract's history in a folder for each day, with a tally beside it, and reads only the days asked for."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from operator import attrgetter

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.store.damage import whole_report
from airflow_contracts.store.entries import (
    SUPERSEDED,
    Count,
    HistoryEntry,
    ListedBatch,
    Tally,
    batches_in,
    parse_entries,
    tallies_of,
)
from airflow_contracts.store.layout import BATCHES, HISTORY, delete, names_in, write_bytes

TIMELINE = "timeline"
_FORMAT_1_FIELDS = 8
_END = "9"
"""Sorts after every time."""


def attempt_folder(contract_folder: Location, entry: HistoryEntry) -> Location:
    return contract_folder / BATCHES / entry.batch / entry.attempt


def write_entry(contract_folder: Location, entry: HistoryEntry) -> Location:
    """It counts once its day has been tallied."""
    file = contract_folder / TIMELINE / entry.day / entry.name
    write_bytes(file, b"")
    return file


def tally_days(contract_folder: Location, days: Iterable[str]) -> None:
    """Needs no lock: of several tasks, the last to list a day sees all their entries, and its tally wins."""
    folder = contract_folder / TIMELINE
    for day in days:
        for tally in tallies_of(parse_entries(names_in(folder / day))):
            write_bytes(folder / tally.name, b"")
    stored = list(filter(None, map(Tally.parse, names_in(folder))))
    with faults_as(StoreError, f"tidy {folder}"):
        for replaced in set(stored) - set(_fullest(stored)):
            delete(folder / replaced.name)


def add_entries(contract_folder: Location, entries: Collection[HistoryEntry]) -> list[Location]:
    files = [write_entry(contract_folder, entry) for entry in entries]
    if files:
        tally_days(contract_folder, {entry.day for entry in entries})
    return files


def flat_entries(contract_folder: Location) -> list[HistoryEntry]:
    """Those of format 1, which kept them all in one folder."""
    return parse_entries(names_in(contract_folder / HISTORY), _FORMAT_1_FIELDS)


def supersessions(contract_folder: Location, flat: Iterable[HistoryEntry]) -> list[HistoryEntry]:
    """The entries that would say which checks are superseded. Format 1 wrote none."""
    by_batch: dict[str, list[HistoryEntry]] = {}
    for entry in flat:
        if entry.is_check:
            by_batch.setdefault(entry.batch, []).append(entry)
    found = []
    for checks in by_batch.values():
        found += [check._replace(step=SUPERSEDED) for check in superseded(contract_folder, checks)]
    return found


def superseded(contract_folder: Location, checks: Iterable[HistoryEntry]) -> list[HistoryEntry]:
    """Of one batch's checks, those below the highest that has a whole report."""
    below = sorted(checks, key=attrgetter("rank"))
    while below:
        highest = below.pop()
        if below and whole_report(attempt_folder(contract_folder, highest)):
            break
    return below


def _fullest(tallies: Iterable[Tally]) -> list[Tally]:
    return list({(tally.day, tally.dag): tally for tally in sorted(tallies)}.values())


class Timeline:
    """One look at a history, limited to the DAGs whose keys ``sees`` allows. It lists a day at most once.

    No report is read, so an attempt that was killed just before its commit is listed until it is retried.
    """

    def __init__(self, contract_folder: Location, sees: Callable[[str], bool] = lambda _key: True) -> None:
        self.folder = contract_folder
        self._sees = sees
        # Listed first, since a migration writes an entry's new name before it deletes the old one.
        self.flat = flat_entries(contract_folder)
        self._names = names_in(contract_folder / TIMELINE)
        self._stored_days = set(filter(str.isdigit, self._names))
        self._listed: dict[str, list[HistoryEntry]] = {}

    @cached_property
    def _unstored(self) -> dict[str, list[HistoryEntry]]:
        """By day, the entries that no stored tally counts."""
        by_day: dict[str, list[HistoryEntry]] = {}
        for entry in (*self.flat, *supersessions(self.folder, self.flat)):
            by_day.setdefault(entry.day, []).append(entry)
        return by_day

    @cached_property
    def tallies(self) -> list[Tally]:
        stored = _fullest(filter(None, map(Tally.parse, self._names)))
        untallied = (self._stored_days - {tally.day for tally in stored}) | self._unstored.keys()
        fresh = [tally for day in untallied for tally in tallies_of(self.entries_on(day))]
        return fresh + [tally for tally in stored if tally.day not in untallied and self._sees(tally.dag)]

    def leave_out(self, batch: ListedBatch) -> None:
        """For a check that turns out to have no report."""
        self._unstored.setdefault(batch.check.day, []).append(batch.check.noting(SUPERSEDED))
        self.__dict__.pop("tallies", None)

    def entries_on(self, day: str) -> list[HistoryEntry]:
        if day not in self._listed:
            names = names_in(self.folder / TIMELINE / day) if day in self._stored_days else []
            self._listed[day] = parse_entries(names)
        entries = dict.fromkeys((*self._listed[day], *self._unstored.get(day, ())))
        return [entry for entry in entries if self._sees(entry.dag)]

    def entries_of(self, tallies: Iterable[Tally]) -> list[HistoryEntry]:
        """All that their days have, superseded ones too, the earliest first."""
        return sorted(entry for day in {tally.day for tally in tallies} for entry in self.entries_on(day))

    def entries_between(self, first: str, last: str) -> list[HistoryEntry]:
        """The latest first. It relies on no tally."""
        days = (day for day in self._stored_days | self._unstored.keys() if first[:8] <= day <= last[:8])
        found = (entry for day in days for entry in self.entries_on(day) if first <= entry.as_of <= last)
        return sorted(found, reverse=True)

    def entries_of_attempt(self, attempt: str) -> list[HistoryEntry]:
        """For an attempt with no report to say what it was as of."""
        tallies = (tally for tally in self.tallies if tally.first_attempt <= attempt <= tally.last_attempt)
        return [entry for entry in self.entries_of(tallies) if entry.attempt == attempt]

    def total(self, count: Count) -> int:
        return sum(getattr(tally, count) for tally in self.tallies)

    def batches(
        self, count: Count, first: str = "", last: str = _END, *, earliest_first: bool = False
    ) -> Iterator[ListedBatch]:
        """Those that add to a count, and are as of ``first`` to ``last``. By default, the latest first."""
        days = {tally.day for tally in self.tallies if getattr(tally, count) and first[:8] <= tally.day <= last[:8]}
        for day in sorted(days, reverse=not earliest_first):
            found = self._batches_on(day, count)
            if earliest_first:
                found.reverse()
            yield from (batch for batch in found if first <= batch.check.as_of <= last)

    def ranked(self, count: Count, key: Callable[[str, str], str], last: str = _END) -> Iterator[ListedBatch]:
        """Like ``batches``, but the highest ``key(as_of, attempt)`` first. The key must not fall as either rises."""
        tallies = (tally for tally in self.tallies if getattr(tally, count) and tally.day <= last[:8])
        bounds = sorted((key(f"{tally.day}T{_END}", tally.last_attempt), tally.day) for tally in tallies)
        highest = {day: bound for bound, day in bounds}
        pending: list[tuple[str, ListedBatch]] = []
        for day in sorted(highest, key=highest.__getitem__, reverse=True):
            while pending and pending[-1][0] > highest[day]:
                yield pending.pop()[1]
            found = (batch for batch in self._batches_on(day, count) if batch.check.as_of <= last)
            pending += ((key(batch.check.as_of, batch.check.attempt), batch) for batch in found)
            pending.sort()
        yield from (batch for _, batch in reversed(pending))

    def last_checked(self, count: Count) -> Iterator[ListedBatch]:
        """By when they were checked, whatever they were as of."""
        return self.ranked(count, lambda _as_of, attempt: attempt)

    def _batches_on(self, day: str, count: Count) -> list[ListedBatch]:
        return [batch for batch in batches_in(self.entries_on(day)) if getattr(batch, count)]
