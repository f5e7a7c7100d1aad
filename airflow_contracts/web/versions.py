"""Where a contract changed, in the order of its checks. An old day may have been run again under a newer version."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, pairwise

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.authoring.changes.diff import compare
from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location
from airflow_contracts.contract import Contract
from airflow_contracts.store.batches import intact_check
from airflow_contracts.store.history import entries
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


@dataclass(frozen=True)
class _Check:
    number: int
    outcome: Outcome


class _Checks:
    """A contract's checks in the order that they ran, superseded ones too. Each is read only when it is needed."""

    def __init__(self, site: Site, folder: Location, shown: Iterable[Outcome | Unreadable]) -> None:
        seen = [entry for entry in entries(folder) if entry.is_check and site.viewer.sees_key(entry.dag)]
        enforced = [entry for entry in seen if entry.standing != "observed"] or seen
        self._folder = folder
        self._entries = sorted(enforced, key=lambda entry: entry.attempt)
        self._read = {one.report.attempt: one for one in shown if isinstance(one, Outcome)}

    def around_those_shown(self, *, to_date: bool) -> list[_Check]:
        numbered = enumerate(self._entries)
        shown = [_Check(number, self._read[one.attempt]) for number, one in numbered if one.attempt in self._read]
        if not shown:
            return []
        before = self._first_readable(reversed(range(shown[0].number)))
        latest = self._first_readable(range(len(self._entries) - 1, shown[-1].number, -1)) if to_date else None
        return list(filter(None, [before, *shown, latest]))

    def changes(self, early: _Check, late: _Check) -> Iterator[tuple[Contract, Outcome]]:
        """Bisects, since thousands of checks may lie between two batches of a page."""
        is_same = early.outcome.contract == late.outcome.contract
        if is_same and late.number - early.number > _ALL_READ:
            return
        half = (early.number + late.number) // 2
        if middle := self._first_readable(chain(range(half, early.number, -1), range(half + 1, late.number))):
            yield from self.changes(early, middle)
            yield from self.changes(middle, late)
        elif not is_same and self._is_new_to_its_dag(late):
            yield early.outcome.contract, late.outcome

    def _is_new_to_its_dag(self, check: _Check) -> bool:
        """Two DAGs that take turns with two versions change nothing."""
        dag = self._entries[check.number].dag
        earlier = self._first_readable(n for n in reversed(range(check.number)) if self._entries[n].dag == dag)
        return earlier is None or earlier.outcome.contract != check.outcome.contract

    def _first_readable(self, numbers: Iterable[int]) -> _Check | None:
        for number in numbers:
            entry = self._entries[number]
            with suppress(StoreError):
                if entry.attempt not in self._read and (stored := intact_check(attempt_folder(self._folder, entry))):
                    self._read[entry.attempt] = Outcome(stored, stored.contract(stored.check))
            if entry.attempt in self._read:
                return _Check(number, self._read[entry.attempt])
        return None


def version_changes(
    site: Site, folder: Location, shown: Sequence[Outcome | Unreadable], *, to_date: bool
) -> list[VersionChange]:
    """The changes while these batches were checked, and with ``to_date`` since then too. The latest comes first."""
    checks = _Checks(site, folder, shown)
    found = [
        change for pair in pairwise(checks.around_those_shown(to_date=to_date)) for change in checks.changes(*pair)
    ]
    return [
        VersionChange(before, first, compare(before, first.contract).changes, _position(shown, first))
        for before, first in reversed(found)
    ]


def _position(shown: Sequence[Outcome | Unreadable], first: Outcome) -> int:
    attempts = ((index, one.report.attempt) for index, one in enumerate(shown) if isinstance(one, Outcome))
    return max((index + 1 for index, attempt in attempts if attempt < first.report.attempt), default=0)
