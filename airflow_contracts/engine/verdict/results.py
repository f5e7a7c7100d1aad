"""From a rule's outcome to its result in the report."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from airflow_contracts.base.report import RuleResult
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.state import Outcome
from airflow_contracts.contract.rules.unenforced import Unenforced


def kept(rule: Rule, judged_by: str | None) -> Outcome:
    return Outcome("passed", f"Kept: {rule.sentence}", judged_by)


def batch_result(rule: Rule, outcome: Outcome, *, warns: bool) -> RuleResult:
    column = rule.columns[0].name if len(rule.columns) == 1 else None
    count = int(outcome.status == "failed")
    severity: Literal["block", "warn"] = "warn" if warns else "block"
    result = RuleResult(rule.id, column, rule.kind, severity, outcome.status, count, outcome.message)
    return replace(result, judged_by=outcome.judged_by, tells_owner=rule.tells_owner, measures=outcome.measures)


def with_those_not_run(contract: Contract, known: Mapping[str, RuleResult]) -> tuple[RuleResult, ...]:
    """A result for every rule, where a check stopped early."""
    stopped = Outcome("not_run", "The check stopped before this rule")
    unenforced = {rule.id: rule.outcome for rule in contract.rules_of(Unenforced)}
    return tuple(
        known.get(rule.id) or batch_result(rule, unenforced.get(rule.id, stopped), warns=contract.only_warns(rule))
        for rule in contract.rules
    )
