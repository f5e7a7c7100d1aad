"""Tries a change on a real batch."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from heapq import merge
from itertools import groupby
from tempfile import TemporaryDirectory

from airflow_contracts.base.report import Report
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.secrets import without_secrets
from airflow_contracts.base.specs import File
from airflow_contracts.base.wording import counted, listed
from airflow_contracts.contract import Contract
from airflow_contracts.gate.check import check
from airflow_contracts.gate.tolerances import was_over_tolerance
from airflow_contracts.store.quarantine import quarantined_row


@dataclass(frozen=True)
class Trial:
    source: str
    rows: int
    newly_rejected: int
    rules: list[str]
    """The blocking rules that fail more than they did, or that changed and fail the batch."""
    shows_something: bool
    """Whether the trial is meaningful: the old version accepts a row, and every changed blocking rule ran."""

    @property
    def is_met(self) -> bool:
        return self.shows_something and not self.newly_rejected and not self.rules

    def __str__(self) -> str:
        remark = f" Broken: {listed(self.rules)}." if self.rules else ""
        if not self.rows:
            return f"{self.source}: no row could be judged under both versions.{remark}"
        if not (self.shows_something or remark):
            remark = " That shows little: it has no good row, or a changed rule did not run on it."
        return f"{self.source}: {self.newly_rejected:,} of {counted(self.rows, 'row')} would be newly rejected.{remark}"


def try_change(
    old: Contract, new: Contract, changed: set[str], source: File, as_of: datetime | str | None, runtime: Runtime
) -> Trial:
    with TemporaryDirectory() as store:
        before, after = (
            check(contract, source, store=store, as_of=as_of, mode="observe", runtime=runtime)
            for contract in (old, new)
        )
        # Both files are in source order, so no set of rows need be held.
        both = merge(((row, "old") for row in _rejected(before)), ((row, "new") for row in _rejected(after)))
        newly_rejected = sum(
            [side for _, side in sides] == ["new"] for _, sides in groupby(both, key=lambda pair: pair[0])
        )
    counts = {rule.id: rule.count for rule in before.failures if rule.blocks}
    rules = [
        rule.id
        for rule in after.failures
        if rule.blocks and (newly_rejected or not rule.samples)
        if rule.count > counts.get(rule.id, 0) or (rule.id in changed and not rule.samples)
    ]
    if "tolerance" in changed and was_over_tolerance(after, new):
        rules.append("tolerance")
    if before.rows and not after.rows:
        newly_rejected = before.rows.total - before.rows.quarantined
    total = before.rows.total if before.rows else 0
    bad = before.rows.quarantined if before.rows else 0
    changed_rule_did_not_run = any(
        rule.id in changed and (rule.status, rule.severity) == ("not_run", "block") for rule in after.rules
    )
    return Trial(
        without_secrets(str(source.path)),
        total,
        newly_rejected,
        rules,
        shows_something=total > bad and not changed_rule_did_not_run,
    )


def _rejected(report: Report) -> Iterator[int]:
    if report.quarantine:
        with open(report.quarantine, "rb") as lines:
            yield from (quarantined_row(line).row for line in lines)
