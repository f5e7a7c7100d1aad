"""A quarantined record or a stored report as it may be shown: without personal or undeclared values."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from airflow_contracts.base.report import Report
from airflow_contracts.base.wording import counted, shortened
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import Column, folded
from airflow_contracts.contract.types.json import Parsed, written
from airflow_contracts.engine.verdict.masking import MASK, SAMPLE_CHARACTERS, looks_nested, looks_personal, shape


class Shape(str):
    """A value's pattern, such as Aaaa-99, which is shown in place of the value."""


def masked_report(report: Report, contract: Contract, personal: frozenset[str]) -> Report:
    """Mask the columns that became personal after the report was written."""
    newly_personal = personal - contract.personal
    if not newly_personal:
        return report
    affected_rules = {
        rule.id for rule in contract.rules if any(folded(column.name) in newly_personal for column in rule.columns)
    }
    rules = []
    summary = report.summary
    for rule in report.rules:
        # Only a rule about the whole batch says what it saw in its message.
        may_quote_values = (
            rule.id in affected_rules and not rule.samples and not rule.id.endswith((".present", ".type"))
        )
        message = (
            f"What {rule.id} found is not shown, since its column is now personal" if may_quote_values else rule.message
        )
        summary = summary.replace(rule.message, message)
        rules.append(replace(rule, message=message, samples=tuple(replace(s, value=None) for s in rule.samples)))
    return replace(report, rules=tuple(rules), summary=summary)


def masked(data: Parsed, broken: Sequence[str], report: Report, contract: Contract, personal: frozenset[str]) -> Any:
    """``personal`` has the folded paths that other versions of the contract mark as pii."""
    personal |= contract.personal
    # A row's reasons leave out the rules that only warn, so it may have broken any of those that failed.
    broken = [*broken, *(rule.id for rule in report.failures if not rule.blocks and rule.samples)]
    about_pii = {rule.id for rule in contract.rules if any(folded(column.name) in personal for column in rule.columns)}
    # Such a failure can mean that cells have shifted, so that a personal value is in another column.
    may_be_misaligned = bool(personal) and any(rule.endswith(".type") or rule in about_pii for rule in broken)

    def shown(value: Parsed, column: Column) -> Any:
        if value is None or folded(column.name) in personal:
            return value if value is None else MASK
        if isinstance(value, tuple):
            return members(value, column.parts) if column.type == "object" else MASK
        if isinstance(value, list):
            return [shown(item, column.parts[0]) for item in value] if column.type == "array" else MASK
        text = shortened(value if isinstance(value, str) else written(value), SAMPLE_CHARACTERS)
        if column.parts or looks_nested(text):
            return MASK
        may_be_personal = may_be_misaligned or (personal and column.type == "string" and looks_personal(text))
        return Shape(shape(text)) if may_be_personal else text

    def members(pairs: tuple[tuple[str, Parsed], ...], columns: Sequence[Column]) -> dict[str, Any]:
        by_key = {key: column for column in columns for key in column.source_keys}
        found = {by_key[folded(k)].key: shown(value, by_key[folded(k)]) for k, value in pairs if folded(k) in by_key}
        if others := [key for key, _ in pairs if folded(key) not in by_key]:
            found[f"({counted(len(others), 'undeclared column')})"] = MASK
        return found

    return members(data, list(contract.columns.values())) if isinstance(data, tuple) else MASK
