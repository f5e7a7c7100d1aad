"""A report's rules as a page shows them: failures first, each with its promise and what judged it."""

import json
from dataclasses import dataclass

from airflow_contracts.base.report import Report, RuleResult
from airflow_contracts.base.wording import shortened
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.unenforced import Unenforced

_ARGUMENT_CHARACTERS = 200
_NOT_GX = {
    "reader": "The reader, not Great Expectations",
    "spark": "Spark, across its partitions",
    "database": "The database, in place",
    "history": "The batches before it",
}
_NOT_SHOWN = ("column_type", "column_types")


@dataclass(frozen=True)
class ShownRule:
    result: RuleResult
    promise: str
    expectation: str | None
    arguments: str
    remark: str | None
    is_enforced: bool = True


def shown_rules(report: Report, contract: Contract) -> list[ShownRule]:
    rules = {rule.id: rule for rule in contract.rules}
    others = sorted((r for r in report.rules if r.status != "failed"), key=lambda r: r.status == "passed")
    return [_shown(result, rules.get(result.id), report) for result in (*report.failures, *others)]


def _shown(result: RuleResult, rule: Rule | None, report: Report) -> ShownRule:
    promise = rule.sentence if rule else ""
    if isinstance(rule, Unenforced):
        return ShownRule(result, promise, None, "", "Nothing", is_enforced=False)
    if result.judged_by is None:
        return ShownRule(result, promise, None, "", "Not recorded" if report.format == 1 else "Nothing")
    if result.judged_by in _NOT_GX:
        return ShownRule(result, promise, None, "", _NOT_GX[result.judged_by])
    given = rule.expectation.kwargs if rule and rule.expectation else {}
    arguments = (
        f"{name}={shortened(json.dumps(value, ensure_ascii=False, default=str), _ARGUMENT_CHARACTERS)}"
        for name, value in given.items()
        if value not in (None, []) and name not in _NOT_SHOWN
    )
    return ShownRule(result, promise, result.judged_by, ", ".join(arguments), None)
