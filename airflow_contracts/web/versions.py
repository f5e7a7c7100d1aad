"""Where a contract changed, in the order of its checks and replays. An old day may be run under a newer version."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby, pairwise

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.authoring.changes.diff import compare
from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Report
from airflow_contracts.contract import Contract
from airflow_contracts.store.batches import intact_check
from airflow_contracts.store.entries import HistoryEntry
from airflow_contracts.store.timeline import Timeline, attempt_folder
from airflow_contracts.web.outcome import Outcome, Unreadable
from airflow_contracts.web.site import Site
from airflow_contracts.web.standing import counting

_ALL_READ = 8
"""So few checks between two under one contract are all read, to find a version that was soon taken back."""
_REPLAYS = "replays"
"""They count as a DAG of their own, since a replay under another version does not change a gate's."""
_NEVER = "99"
"""Sorts after every attempt."""
_REMEMBERED_BATCHES = 50_000


@dataclass(frozen=True)
class Use:
    """A check or a replay, and the contract that it judged by."""

    report: Report
    contract: Contract


@dataclass(frozen=True)
class VersionChange:
    before: Contract
    first: Use
    """The first under the new contract."""
    differences: Sequence[Change]
    position: int
    """The index of the batch on the page from which on all were checked since. Their number if there is none."""


@dataclass(frozen=True)
class _ListedUse:
    attempt: str
    dag: str
    entry: HistoryEntry
    """Of its batch."""


class _Uses:
    """The uses around those shown, in the order that they ran, superseded ones too. Each is read only when needed."""

    def __init__(self, site: Site, timeline: Timeline, shown: Iterable[Outcome | Unreadable], *, to_date: bool) -> None:
        self._folder = timeline.folder
        self._to_date = to_date
        self._read = {one.report.attempt: Use(one.report, one.contract) for one in shown if isinstance(one, Outcome)}
        first = min(self._read, default=_NEVER)
        last = _NEVER if to_date else max(self._read, default="")
        standings = ("observed",) if counting(timeline) == "observed" else ("passed", "partial", "failed")
        checks = (entry for entry in _entries_around(timeline, first, last) if entry.standing in standings)
        listed = [_ListedUse(entry.attempt, entry.dag, entry) for entry in checks if entry.is_check]
        self._listed = sorted([*listed, *_replays(site, timeline, first)], key=lambda use: use.attempt)

    def around_those_shown(self) -> list[int]:
        shown = [number for number, use in enumerate(self._listed) if use.attempt in self._read]
        if not shown:
            return []
        end = len(self._listed) if self._to_date else shown[-1]
        before = self._first_readable(reversed(range(shown[0])))
        replays = [self._first_readable([n]) for n in range(shown[0], end) if self._listed[n].dag == _REPLAYS]
        latest = self._first_readable(range(end - 1, shown[-1], -1))
        return sorted({number for number in (before, *shown, *replays, latest) if number is not None})

    def changes(self, early: int, late: int) -> Iterator[tuple[Contract, Use]]:
        """Bisects, since thousands of checks may lie between two batches of a page."""
        is_same = self._use(early).contract == self._use(late).contract
        if is_same and late - early > _ALL_READ:
            return
        half = (early + late) // 2
        middle = self._first_readable(chain(range(half, early, -1), range(half + 1, late)))
        if middle is not None:
            yield from self.changes(early, middle)
            yield from self.changes(middle, late)
        elif not is_same and self._is_new_to_its_dag(late):
            yield self._use(early).contract, self._use(late)

    def _is_new_to_its_dag(self, number: int) -> bool:
        """Two DAGs that take turns with two versions change nothing."""
        dag = self._listed[number].dag
        earlier = self._first_readable(n for n in reversed(range(number)) if self._listed[n].dag == dag)
        return earlier is None or self._use(earlier).contract != self._use(number).contract

    def _use(self, number: int) -> Use:
        return self._read[self._listed[number].attempt]

    def _first_readable(self, numbers: Iterable[int]) -> int | None:
        for number in numbers:
            use = self._listed[number]
            with suppress(StoreError):
                if use.attempt not in self._read and (stored := intact_check(attempt_folder(self._folder, use.entry))):
                    for report in (report for report in stored.reports if report.attempt == use.attempt):
                        self._read[use.attempt] = Use(report, stored.contract(report))
            if use.attempt in self._read:
                return number
        return None


def _entries_around(timeline: Timeline, first: str, last: str) -> list[HistoryEntry]:
    """Of the days that have an attempt from ``first`` to ``last``, and of each DAG's day before those."""
    tallies = sorted(timeline.tallies, key=lambda tally: tally.last_attempt)
    before = {(tally.dag, bool(tally.enforced)): tally for tally in tallies if tally.last_attempt < first}
    within = (tally for tally in tallies if first <= tally.last_attempt and tally.first_attempt <= last)
    return timeline.entries_of([*before.values(), *within])


def _replays(site: Site, timeline: Timeline, first: str) -> list[_ListedUse]:
    """Of the batches that have had a step since the attempt ``first``."""
    folder = timeline.folder
    since = first[: len("YYYYMMDDTHHMMSS")]
    steps = timeline.entries_of(tally for tally in timeline.tallies if tally.last_step >= since)
    last_steps = {entry.attempt: entry for entry in steps if entry.is_later_step and entry.latest_at >= since}

    def read(entry: HistoryEntry) -> list[_ListedUse]:
        with suppress(StoreError):
            attempts = _steps_under_another_contract(attempt_folder(folder, entry), entry.step)
            return [_ListedUse(attempt, _REPLAYS, entry) for attempt in attempts]
        return []

    return list(chain.from_iterable(site.each(read, last_steps.values())))


@lru_cache(maxsize=_REMEMBERED_BATCHES)
def _steps_under_another_contract(check: Location, _last_step: str) -> tuple[str, ...]:
    """Than the step before them, which only a replay can be. Cached until the batch takes a further step."""
    stored = intact_check(check)
    uses = [Use(report, stored.contract(report)) for report in stored.reports] if stored else []
    return tuple(late.report.attempt for early, late in pairwise(uses) if early.contract != late.contract)


def version_changes(
    site: Site, timeline: Timeline, shown: Sequence[Outcome | Unreadable], *, to_date: bool
) -> list[VersionChange]:
    """The changes while these batches were checked, and with ``to_date`` since then too. The latest comes first."""
    uses = _Uses(site, timeline, shown, to_date=to_date)
    found = (change for pair in pairwise(uses.around_those_shown()) for change in uses.changes(*pair))
    # A gate may take up a version some batches after a replay, or another gate, first used it.
    firsts = [next(same) for _, same in groupby(found, key=lambda change: change[1].contract)]
    return [
        VersionChange(before, first, compare(before, first.contract).changes, _position(shown, first))
        for before, first in reversed(firsts)
    ]


def _position(shown: Sequence[Outcome | Unreadable], first: Use) -> int:
    attempts = ((index, one.report.attempt) for index, one in enumerate(shown) if isinstance(one, Outcome))
    return max((index + 1 for index, attempt in attempts if attempt < first.report.attempt), default=0)
