"""Compares two versions of a contract, and decides whether the change is allowed."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

import semver

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.authoring.changes.columns import column_changes
from airflow_contracts.authoring.changes.consumers import consumer_changes
from airflow_contracts.authoring.changes.environments import environment_changes
from airflow_contracts.authoring.changes.rules import rule_changes
from airflow_contracts.authoring.changes.settings import setting_changes
from airflow_contracts.authoring.changes.tolerances import tolerance_changes
from airflow_contracts.contract import Contract
from airflow_contracts.contract.needs.model import NeedsFile
from airflow_contracts.contract.needs.usage import Usage, usage_of
from airflow_contracts.contract.rules.shift import UNCLASSIFIED, Bump, Shift

if TYPE_CHECKING:
    from airflow_contracts.authoring.changes.trial import Trial

Direction = Literal["backward", "forward", "full", "none"]
DELETED = Change("name", "The contract is deleted.", UNCLASSIFIED)


@dataclass(frozen=True)
class Diff:
    name: str
    old: Contract | None
    new: Contract | None
    changes: Sequence[Change]
    trials: Sequence["Trial"] = ()
    usages: Sequence[Usage] = ()
    """Before the change, and after it."""

    def with_needs(self, old: Sequence[NeedsFile], new: Sequence[NeedsFile]) -> "Diff":
        if self.old is None:
            return self
        return replace(self, usages=[usage_of(self.old, old), usage_of(self.new or self.old, new)])

    def used_by(self, change: Change) -> list[str]:
        """The teams that use the columns concerned. Nobody yet uses one that is added."""
        existing = {column.name for column in self.old.paths} if self.old else set()
        paths = existing.intersection(change.columns)
        return list(dict.fromkeys(team for usage in self.usages for team in usage.users_of(paths)))

    @property
    def bump(self) -> Bump:
        return max((change.shift.bump for change in self.changes), default=Bump.NONE)

    @property
    def backward(self) -> bool:
        return not any(change.shift.tighter for change in self.changes)

    @property
    def forward(self) -> bool:
        return not any(change.shift.looser for change in self.changes)

    @property
    def consumers(self) -> list[str]:
        """Those affected: a team that has said what it needs is not, by a change to other columns."""
        teams: list[str] = []
        for usage in self.usages:
            for change in self.changes:
                teams += usage.users_of(change.columns) if change.columns else usage.teams
        return list(dict.fromkeys(teams))

    def problems(self, require: Direction, now: datetime) -> list[str]:
        """The reasons to refuse the change, each with its fix."""
        if self.old is None:
            return []
        if self.new is None:
            retired = self.old.deprecated and self.old.deprecated.has_passed(self.old.day_of(now))
            return [] if retired else ["Deleting it breaks its consumers. Mark it deprecated, and wait for its sunset."]
        old, new = (semver.Version.parse(contract.version) for contract in (self.old, self.new))
        if new < old:
            return [f"The version went down, from {old} to {new}. Raise it."]
        found = []
        raised = _version_bump(old, new)
        if raised < self.bump:
            found.append(f"These changes need a {self.bump} version. Set it to {getattr(old, f'bump_{self.bump}')()}.")
        if Bump.MAJOR not in (raised, self.bump):
            found += self._compatibility_problems(require, old.bump_major())
        return found

    def _compatibility_problems(self, require: Direction, major: semver.Version) -> list[str]:
        found = []
        met = bool(self.trials) and all(trial.is_met for trial in self.trials)
        shown_to_break = any(trial.newly_rejected or trial.rules for trial in self.trials)
        if require in ("backward", "full") and (shown_to_break or not (self.backward or met)):
            fix = "Mend the data" if shown_to_break else "Show that real batches meet it with --against"
            found.append(f"It may reject data that is accepted today. {fix}, or set the version to {major}.")
        if require in ("forward", "full") and not self.forward:
            found.append(f"It accepts data that the old version rejects. Set the version to {major}.")
        return found

    def to_dict(self, require: Direction, now: datetime) -> dict[str, Any]:
        return {
            "contract": self.name,
            "old_version": self.old and self.old.version,
            "new_version": self.new and self.new.version,
            "bump": str(self.bump),
            "backward": self.backward,
            "forward": self.forward,
            "consumers": self.consumers,
            "changes": [
                {
                    "subject": change.subject,
                    "message": change.sentence,
                    "bump": str(change.shift.bump),
                    "backward": not change.shift.tighter,
                    "forward": not change.shift.looser,
                    "used_by": self.used_by(change),
                }
                for change in self.changes
            ],
            "against": list(map(asdict, self.trials)),
            "problems": self.problems(require, now),
        }


def compare(old: Contract, new: Contract) -> Diff:
    changes = [
        *column_changes(old, new),
        *consumer_changes(old, new),
        *rule_changes(old, new),
        *setting_changes(old, new),
        *tolerance_changes(old, new),
        *environment_changes(old, new, lambda before, after: compare(before, after).changes),
    ]
    return Diff(new.name, old, new, sorted(changes, key=lambda change: -change.shift.bump))


def compare_sets(old: Sequence[Contract], new: Sequence[Contract]) -> list[Diff]:
    """Contracts are paired by name, so moving a file changes nothing."""
    before, after = ({contract.name: contract for contract in side} for side in (old, new))
    diffs = [compare(before[name], after[name]) for name in before.keys() & after.keys()]
    added = Change("name", "The contract is new.", Shift(Bump.NONE))
    diffs += [Diff(name, before[name], None, [DELETED]) for name in before.keys() - after.keys()]
    diffs += [Diff(name, None, after[name], [added]) for name in after.keys() - before.keys()]
    return sorted(diffs, key=lambda diff: (-diff.bump, diff.name))


def _version_bump(old: semver.Version, new: semver.Version) -> Bump:
    steps = zip((Bump.MAJOR, Bump.MINOR, Bump.PATCH), old.to_tuple(), new.to_tuple(), strict=False)
    return next((bump for bump, before, after in steps if before != after), Bump.PATCH if new > old else Bump.NONE)
