"""Where a contract changed, in the order of its checks. An old day may have been run again under a newer version."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.authoring.changes.diff import compare
from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location
from airflow_contracts.contract import Contract
from airflow_contracts.store.history import entries
from airflow_contracts.web.damage import intact_check
from airflow_contracts.web.outcome import Outcome, Unreadable
from airflow_contracts.web.site import Site, attempt_folder

_ALL_READ = 8
"""So few checks between two under one contract are all read, to find a version that was soon taken back."""


@dataclass(frozen=True)
class VersionChange:
    before: Contract
    first: Outcome
    """The first check under the new contract."""
    differences: Sequence[Change]
    position: int
    """The index of the batch on the page from which on all were checked since. Their number if there is none."""


def version_changes(
    site: Site, folder: Location, shown: Sequence[Outcome | Unreadable], *, to_date: bool
) -> list[VersionChange]:
    """The changes while these batches were checked, and with ``to_date`` since then too. The latest comes first."""
    seen = [entry for entry in entries(folder) if entry.is_check and site.viewer.sees_key(entry.dag)]
    checks = sorted([entry for entry in seen if entry.standing != "observed"] or seen, key=lambda entry: entry.attempt)
    known = {one.report.attempt: one for one in shown if isinstance(one, Outcome)}

    @cache
    def opened(number: int) -> Outcome | None:
        if checks[number].attempt in known:
            return known[checks[number].attempt]
        with suppress(StoreError):
            if stored := intact_check(attempt_folder(folder, checks[number])):
                return Outcome(stored, stored.contract(stored.check))
        return None

    def nearest(numbers: Sequence[int]) -> list[tuple[int, Outcome]]:
        """The first of them that is readable, if any."""
        return next(([(number, one)] for number in numbers if (one := opened(number))), [])

    def between(early: tuple[int, Outcome], late: tuple[int, Outcome]) -> Iterator[tuple[Contract, int, Outcome]]:
        """Bisects, since thousands of checks may lie between two batches of a page."""
        is_same = early[1].contract == late[1].contract
        if is_same and late[0] - early[0] > _ALL_READ:
            return
        half = (early[0] + late[0]) // 2
        if middle := nearest(range(half, early[0], -1)) or nearest(range(half + 1, late[0])):
            yield from between(early, middle[0])
            yield from between(middle[0], late)
        elif not is_same:
            yield early[1].contract, *late

    def is_new_to_its_dag(number: int, outcome: Outcome) -> bool:
        """Two DAGs that take turns with two versions change nothing."""
        earlier = nearest([other for other in reversed(range(number)) if checks[other].dag == checks[number].dag])
        return not earlier or earlier[0][1].contract != outcome.contract

    points = [(number, known[check.attempt]) for number, check in enumerate(checks) if check.attempt in known]
    if points:
        points = nearest(range(points[0][0] - 1, -1, -1)) + points
    if points and to_date:
        points += nearest(range(len(checks) - 1, points[-1][0], -1))
    found = [change for early, late in pairwise(points) for change in between(early, late)]
    return [
        VersionChange(before, first, compare(before, first.contract).changes, _position(shown, first))
        for before, number, first in reversed(found)
        if is_new_to_its_dag(number, first)
    ]


def _position(shown: Sequence[Outcome | Unreadable], first: Outcome) -> int:
    attempts = ((index, one.report.attempt) for index, one in enumerate(shown) if isinstance(one, Outcome))
    return max((index + 1 for index, attempt in attempts if attempt < first.report.attempt), default=0)
