"""A quarantined record or a stored report as it may be shown: without personal or undeclared values."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Protocol

from airflow_contracts.base.hive import with_masked_folders
from airflow_contracts.base.report import Action, Report
from airflow_contracts.base.wording import counted, printable, shortened, stand_in
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.aggregates import BatchExpectation
from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.freshness import Freshness, Lateness
from airflow_contracts.contract.types.column import Column, folded
from airflow_contracts.contract.types.json import Parsed, written
from airflow_contracts.engine.verdict.masking import MASK, SAMPLE_CHARACTERS, looks_nested, shape
from airflow_contracts.engine.verdict.slips import Slips, slips_in


class Shape(str):
    """A value's pattern, such as Aaaa-99, which is shown in place of the value."""


class SlippedShape(Shape):
    """That of a cell whose record has a sign of the slip."""


class RecordMask:
    """Decides what is shown of one record's cells, in a report's samples and in the rows of its quarantine."""

    def __init__(
        self, data: Parsed, broken: Collection[str], contract: Contract, personal: frozenset[str] = frozenset()
    ) -> None:
        self._broken = broken
        self._personal = personal | contract.personal
        self._slips = slips_in(data, broken, contract, self._personal) if self._personal else Slips(set(), set())

    @property
    def paths(self) -> set[str]:
        """Of the cells that show only their shape."""
        return self._slips.likely | self._slips.possible

    def keep_masked(self, paths: Collection[str]) -> None:
        self._slips.likely.update(set(paths) - self._slips.possible)

    def is_personal(self, column: Column) -> bool:
        return folded(column.name) in self._personal

    def shown(self, text: str, column: Column) -> str | None:
        """The text, its Shape, or None if nothing of it may be shown."""
        may_be_nested = self._personal or column.untyped or f"{column.name}.type" in self._broken
        # An array or an object may hold personal or undeclared members.
        if self.is_personal(column) or column.parts or (may_be_nested and looks_nested(text)):
            return None
        if text.strip() and column.name in self.paths:
            kind = SlippedShape if column.name in self._slips.likely else Shape
            return kind(shortened(shape(text[: SAMPLE_CHARACTERS + 1]), SAMPLE_CHARACTERS))
        return shortened(text, SAMPLE_CHARACTERS)


def masked_report(report: Report, contract: Contract, personal: frozenset[str]) -> Report:
    """Mask the columns that became personal after the report was written."""
    newly_personal = personal - contract.personal
    if not newly_personal:
        return report
    affected_rules = {
        rule.id for rule in contract.rules if any(folded(column.name) in newly_personal for column in rule.columns)
    }
    if affected_rules:
        # A value of that column may have slipped into another, and be quoted as a segment, a category or an extreme.
        affected_rules |= {rule.id for rule in contract.rules if _quotes_cells(rule)}
        affected_rules |= {rule.id for rule in report.rules if any(measure.label for measure in rule.measures)}
    rules = []
    summary = report.summary
    for rule in report.rules:
        # Only a rule about the whole batch says what it saw in its message.
        may_quote_values = (
            rule.id in affected_rules and not rule.samples and not rule.id.endswith((".present", ".type"))
        )
        message = (
            f"What {rule.id} found is not shown, since a column is now personal" if may_quote_values else rule.message
        )
        summary = summary.replace(rule.message, message)
        samples = tuple(replace(sample, value=None) for sample in rule.samples)
        measures = () if rule.id in affected_rules else rule.measures
        rules.append(replace(rule, message=message, samples=samples, measures=measures))
    return replace(
        report,
        rules=tuple(rules),
        summary=summary,
        sources=tuple(masked_address(source, contract, personal) for source in report.sources),
        action=report.action and _masked_action(report.action, newly_personal),
    )


def _quotes_cells(rule: Rule) -> bool:
    if isinstance(rule, Freshness | Lateness):
        return len(rule.columns) > 1
    return isinstance(rule, BatchExpectation) and bool(rule.reads) and rule.quotes_cells


def _masked_action(action: Action, newly_personal: frozenset[str]) -> Action:
    def shown(sql: str) -> str:
        return MASK if any(path in sql.casefold() for path in newly_personal) else sql

    return replace(action, where=action.where and shown(action.where), set=tuple(map(shown, action.set)))


class StoredRecord(Protocol):
    @property
    def data(self) -> Parsed: ...
    @property
    def broken(self) -> Sequence[str]: ...
    @property
    def masked(self) -> Sequence[str]: ...


def mask_of(record: StoredRecord, report: Report, contract: Contract, personal: frozenset[str]) -> RecordMask:
    # A row's reasons leave out the rules that only warn, so it may have broken any of those that a row broke.
    warned = (rule.id for rule in report.rules if rule.count and rule.id in contract.warn)
    mask = RecordMask(record.data, {*record.broken, *warned}, contract, personal)
    mask.keep_masked(record.masked)
    return mask


def masked(record: StoredRecord, report: Report, contract: Contract, personal: frozenset[str]) -> Any:
    """``personal`` has the folded paths that other versions of the contract mark as pii."""
    mask = mask_of(record, report, contract, personal)

    def shown(value: Parsed, column: Column) -> Any:
        if value is None or mask.is_personal(column):
            return value if value is None else MASK
        if isinstance(value, tuple):
            return members(value, column.parts) if column.type == "object" else MASK
        if isinstance(value, list):
            return [shown(item, column.parts[0]) for item in value] if column.type == "array" else MASK
        text = mask.shown(value if isinstance(value, str) else written(value), column)
        return MASK if text is None else text

    def members(pairs: tuple[tuple[str, Parsed], ...], columns: Sequence[Column]) -> dict[str, Any]:
        by_key = {key: column for column in columns for key in column.source_keys}
        found = {by_key[folded(k)].key: shown(value, by_key[folded(k)]) for k, value in pairs if folded(k) in by_key}
        if others := [key for key, _ in pairs if folded(key) not in by_key]:
            found[f"({counted(len(others), 'undeclared column')})"] = MASK
        return found

    return members(record.data, list(contract.columns.values())) if isinstance(record.data, tuple) else MASK


def as_text(shown: Any) -> str:
    """A part of a masked record on one line, with each stand-in marked and invisible characters escaped."""
    if isinstance(shown, str):
        return stand_in(shown) if isinstance(shown, Shape) else printable(shown)
    return printable(json.dumps(_marked(shown), ensure_ascii=False))


def _marked(shown: Any) -> Any:
    if isinstance(shown, dict):
        return {key: _marked(member) for key, member in shown.items()}
    if isinstance(shown, list):
        return list(map(_marked, shown))
    return stand_in(shown) if isinstance(shown, Shape) else shown


def masked_address(address: str, contract: Contract, personal: frozenset[str]) -> str:
    """A file's address, without the personal values that its folders' names may hold."""
    paths = personal | contract.personal
    aliases = (
        key for column in contract.columns.values() if folded(column.name) in paths for key in column.source_keys
    )
    return with_masked_folders(address, {*paths, *aliases})
