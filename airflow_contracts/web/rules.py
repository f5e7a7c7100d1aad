"""A report's rules as a page shows them: failures first, each with its promise and what GX was asked."""

import json
from dataclasses import dataclass

from airflow_contracts.base.report import Report, RuleResult
from airflow_contracts.base.wording import shortened
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import Rule, ValueRule
from airflow_contracts.contract.rules.freshness import Freshness, Lateness
from airflow_contracts.contract.rules.structure import ExtraColumns, Present, Readable, Record, Type

_ARGUMENT_CHARACTERS = 200


@dataclass(frozen=True)
class ShownRule:
    result: RuleResult
    promise: str
    expectation: str | None
    remark: str | None


def shown_rules(report: Report, contract: Contract) -> list[ShownRule]:
    rules = {rule.id: rule for rule in contract.rules}
    others = sorted((r for r in report.rules if r.status != "failed"), key=lambda r: r.status == "passed")
    return [_shown(result, rules.get(result.id)) for result in (*report.failures, *others)]


def _shown(result: RuleResult, rule: Rule | None) -> ShownRule:
    return ShownRule(result, rule.sentence, *_asked(rule)) if rule else ShownRule(result, "", None, None)


def _asked(rule: Rule) -> tuple[str | None, str | None]:
    if isinstance(rule, Readable | Record | Type | Present | ExtraColumns):
        return None, "Decided while reading, before Great Expectations"
    if isinstance(rule, Freshness | Lateness):
        return None, "Decided from the newest time, without Great Expectations"
    expectation, remark = rule.gx_export().expectation, None
    if expectation is None and isinstance(rule, ValueRule):
        expectation = rule.question({column.name: column.nulls(1) for column in rule.columns}).expectation
        remark = "On a column that is derived from the row"
    if expectation is None:
        return None, rule.gx_export().caveat
    arguments = (
        f"{name}={shortened(json.dumps(value, ensure_ascii=False, default=str), _ARGUMENT_CHARACTERS)}"
        for name, value in expectation.kwargs.items()
        if value is not None
    )
    return f"{expectation.type}({', '.join(arguments)})", remark
