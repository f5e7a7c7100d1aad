"""A contract's runs side by side: the charts' shapes, each rule's record, and where the contract changed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.authoring.changes.diff import compare
from airflow_contracts.base.report import Report, RuleResult
from airflow_contracts.contract import Contract


@dataclass(frozen=True)
class Run:
    report: Report
    contract: Contract

    @property
    def bad_share(self) -> float | None:
        rows = self.report.rows
        return rows.quarantined / rows.total if rows and rows.total else None

    @property
    def tolerated_share(self) -> float | None:
        tolerance = self.contract.tolerance
        rows = self.report.rows
        if tolerance.percent:
            return float(tolerance.amount) / 100
        return min(1, float(tolerance.amount) / rows.total) if rows and rows.total else None


@dataclass(frozen=True)
class RuleRecord:
    id: str
    results: Sequence[RuleResult | None]
    """For each run. None where its contract had no such rule."""
    failing_since: Report | None
    """The report that began its current run of failures. None unless it failed the last time it ran."""


def rule_records(runs: Sequence[Run]) -> list[RuleRecord]:
    """A record for each rule that failed in any of the runs. Those that still fail come first."""
    by_id = [{rule.id: rule for rule in run.report.rules} for run in runs]
    records = []
    for rule_id in dict.fromkeys(rule.id for run in reversed(runs) for rule in run.report.failures):
        results = [rules.get(rule_id) for rules in by_id]
        ran = [(run, r) for run, r in zip(runs, results, strict=True) if r is None or r.status != "not_run"]
        streak = list(takewhile(lambda pair: pair[1] is not None and pair[1].status == "failed", reversed(ran)))
        records.append(RuleRecord(rule_id, results, streak[-1][0].report if streak else None))
    return sorted(records, key=lambda record: record.failing_since is None)


def contract_changes(runs: Sequence[Run]) -> list[tuple[Run, Run, Sequence[Change]]]:
    """The runs before and after each change, the latest first."""
    enforced = [run for run in runs if run.report.mode == "enforce"] or runs
    changed = [(old, new) for old, new in pairwise(enforced) if old.contract != new.contract]
    return [(old, new, compare(old.contract, new.contract).changes) for old, new in reversed(changed)]


def axis_top(values: Sequence[float | None], least: float) -> float:
    """A round number that no value is above."""
    highest = max([least, *(value for value in values if value)])
    power = 10 ** math.floor(math.log10(highest))
    return float(next(step * power for step in (1, 2, 3, 4, 6, 8, 10) if step * power >= highest))
