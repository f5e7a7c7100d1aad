"""Decides whether contracts may be deployed: which needs they meet, and which of the others a change has broken."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.authoring.changes.diff import DELETED, compare
from airflow_contracts.authoring.changes.rules import definition
from airflow_contracts.authoring.folder import Folder
from airflow_contracts.authoring.needs.judge import Judge, relied_on
from airflow_contracts.authoring.needs.promises import conditions_in
from airflow_contracts.base.errors import ContractError
from airflow_contracts.contract import Contract
from airflow_contracts.contract.needs.files import names
from airflow_contracts.contract.needs.model import ColumnExists, ContractExists, Need, NeedsFile
from airflow_contracts.contract.needs.usage import usage_of
from airflow_contracts.contract.rules.check import Check
from airflow_contracts.contract.rules.shift import REWORDED, Bump
from airflow_contracts.contract.rules.structure import Type

Status = Literal["broken", "pending", "withdrawn", "met"]

_WITHDRAWN_TOO_LATE = "This change also edits or removes the need. Let {team} do that first, in a change of its own."
_NO_PAST = "The contract does not load at the ref, so the need cannot be shown to be pending. Try an earlier ref."
_NO_WAIT = " That day has passed, so the next change may remove it."
_USES_EVERYTHING = (
    "{team} has no needs that can be read at the ref, so it uses every column. "
    "Mark what is to go as deprecated and wait for its sunset, or let {team} first say what it needs."
)


@dataclass(frozen=True)
class Finding:
    need: Need
    status: Status
    reason: str | None = None
    changes: tuple[str, ...] = ()
    advice: str | None = None

    def to_dict(self) -> dict[str, Any]:
        need = self.need
        return {
            "contract": need.contract,
            "consumer": need.team,
            "need": need.sentence,
            "place": need.place,
            "status": self.status,
            "reason": self.reason,
            "changes": list(self.changes),
            "advice": self.advice,
        }


@dataclass(frozen=True)
class Notice:
    """Something that consumers should see, although it breaks no need."""

    contract: str
    teams: Sequence[str]
    message: str


class Deployment:
    def __init__(self, new: Folder, old: Folder | None, now: datetime, environment: str | None = None) -> None:
        """With no ``old``, nothing is pending. With an ``environment``, only that one is judged."""
        self._new = new
        self._old = old or Folder()
        self._has_past = old is not None
        self._now = now
        for contract in new.loaded:
            contract.in_environment(environment)  # refuses a mistyped name
        environments = [environment] if environment else relied_on([*new.loaded, *self._old.loaded])
        self._judge = Judge(new.contracts, environments)
        self._judge_at_ref = Judge(self._old.contracts, environments)

    def require_readable_needs(self) -> list[NeedsFile]:
        """Returns the broken files that cannot matter: those that are as at the ref, and name nothing that changed."""
        broken = [file for file in self._new.needs if file.problems]
        as_before = {file.text for file in self._old.needs}
        changed = [name for name, changes in self._changes.items() if changes]
        changed += [contract.name for contract in self._old.broken]
        for file in broken:
            if file.text not in as_before or any(names(file.text, name) for name in changed):
                raise ContractError(*(problem for file in broken for problem in file.problems))
        return broken

    def findings(self) -> list[Finding]:
        found = [self._of_today(need) for need in _single_needs(self._new)]
        statuses = {_identity(finding.need): finding.status for finding in found}
        # What was needed at the ref binds too, or a producer could break a need and delete it in one change.
        for need in _single_needs(self._old):
            status = statuses.get(_identity(need))
            if status != "broken" and (unmet := self._newly_unmet_in(need)):
                found.append(self._broken(need, unmet, _WITHDRAWN_TOO_LATE.format(team=need.team)))
            elif status is None:
                found.append(Finding(need, "withdrawn"))
        for contract in self._old.contracts.values():
            for need in self._unspoken_needs(contract):
                if unmet := self._judge.unmet_in(need):
                    found.append(self._broken(need, unmet, _USES_EVERYTHING.format(team=need.team)))  # noqa: PERF401
        return found

    def notices(self) -> list[Notice]:
        found = []
        for name, changes in self._changes.items():
            usage = usage_of(self._old.contracts[name], self._old.needs)
            for change in changes:
                if change.dropped_team:
                    found.append(Notice(name, [change.dropped_team], change.sentence))
                elif change.subject == "tolerance" and change.shift.looser and usage.teams:
                    found.append(Notice(name, usage.teams, change.sentence))
                elif change.sunset and (teams := usage.users_of(change.columns) if change.columns else usage.teams):
                    is_over = change.sunset < self._old.contracts[name].day_of(self._now)
                    found.append(Notice(name, teams, change.sentence + (_NO_WAIT if is_over else "")))
        return found

    @cached_property
    def _changes(self) -> dict[str, Sequence[Change]]:
        new = self._new.contracts
        return {
            name: compare(old, new[name]).changes if name in new else [DELETED]
            for name, old in self._old.contracts.items()
        }

    def _of_today(self, need: Need) -> Finding:
        unmet = self._judge.unmet_in(need)
        if not unmet:
            return Finding(need, "met")
        if newly_unmet := self._newly_unmet_in(need):
            return self._broken(need, newly_unmet, _NO_PAST if self._did_not_load(need) else None)
        return Finding(need, "pending", self._judge.reason(need, unmet[0]))

    def _did_not_load(self, need: Need) -> bool:
        if need.contract in self._old.contracts:
            return False
        # A file that is not even YAML may have had any name.
        file = self._new.contracts[need.contract].file if need.contract in self._new.contracts else ""
        return any(need.contract == one.name or file.split("#")[0] == str(one.file) for one in self._old.broken)

    def _newly_unmet_in(self, need: Need) -> list[str | None]:
        has_past = self._has_past and not self._did_not_load(need)
        unmet_before = self._judge_at_ref.unmet_in(need) if has_past else []
        return [environment for environment in self._judge.unmet_in(need) if environment not in unmet_before]

    def _broken(self, need: Need, unmet_in: Sequence[str | None], advice: str | None = None) -> Finding:
        causes = tuple(change.sentence for change in _causes(need, self._changes.get(need.contract, ())))
        return Finding(need, "broken", self._judge.reason(need, unmet_in[0]), causes, advice)

    def _unspoken_needs(self, contract: Contract) -> Iterator[Need]:
        """A team that has not said what it needs uses each column as it is typed, until that column's sunset."""
        today = contract.day_of(self._now)
        if contract.deprecated and contract.deprecated.has_passed(today):
            return
        past_sunset = {name for name, notice in contract.deprecated_columns.items() if notice.has_passed(today)}
        retired = {part.name for column in contract.paths if column.name in past_sunset for part in column.walk()}
        for team, used in usage_of(contract, self._old.needs).columns.items():
            if used is None:
                exists = Need(team, contract.name, ContractExists(), contract.file)
                yield exists
                for column in contract.paths:
                    if column.name not in retired:
                        yield replace(exists, wanted=ColumnExists(column))
                        if not column.untyped:
                            yield replace(exists, wanted=Type(column))


def _single_needs(folder: Folder) -> Iterator[Need]:
    """Each part of a check's AND is a need of its own, so that one which is pending does not hide another."""
    for need in (need for file in folder.needs for need in file.needs):
        wanted = need.wanted
        if isinstance(wanted, Check) and len(parts := conditions_in(wanted)) > 1:
            yield from (replace(need, wanted=replace(wanted, sql=part.sql, reads=part.columns)) for part in parts)
        else:
            yield need


def _identity(need: Need) -> tuple[str, ...]:
    return (need.team, need.contract, need.sentence, repr(definition(need.wanted)))


def _causes(need: Need, changes: Sequence[Change]) -> Sequence[Change]:
    """The changes to the needed rule itself, or else to its columns, or else all that could matter."""
    real = [change for change in changes if change.shift != REWORDED]
    paths = {column.name for column in need.wanted.columns}
    own = [change for change in real if change.subject == need.wanted.id]
    weakening = [change for change in real if change.shift.looser or change.shift.bump == Bump.MAJOR]
    on_columns = [change for change in weakening if not paths.isdisjoint(change.columns)]
    of_columns = [change for change in on_columns if change.subject in change.columns]
    return own or of_columns or on_columns or real
