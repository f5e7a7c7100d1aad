"""Quarantined rows as a table, masked, with the offending cells marked."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from airflow_contracts.base.report import Report
from airflow_contracts.base.wording import shortened
from airflow_contracts.contract import Contract
from airflow_contracts.engine.verdict.masked_rows import Shape, masked
from airflow_contracts.engine.verdict.masking import MASK
from airflow_contracts.store.quarantine import QuarantinedRow

_NESTED_CHARACTERS = 400


@dataclass(frozen=True)
class Row:
    number: int
    file: str | None
    reasons: Sequence[str]
    cells: Mapping[str, str | None] | None
    """None for a record that could not be split into cells."""
    offending: frozenset[str]
    shapes: frozenset[str]
    has_undeclared: bool


@dataclass(frozen=True)
class RowTable:
    columns: Sequence[str]
    rows: Sequence[Row]

    @property
    def has_undeclared(self) -> bool:
        return any(row.has_undeclared for row in self.rows)


def row_table(
    entries: Iterable[QuarantinedRow], report: Report, contract: Contract, personal: frozenset[str]
) -> RowTable:
    """Columns with an offending cell come first, so that none is out of sight in a wide table."""
    top_level_names = {path.name: name for name, column in contract.columns.items() for path in column.walk()}
    columns_by_rule = {rule.id: {top_level_names[column.name] for column in rule.columns} for rule in contract.rules}
    rows = []
    for entry in entries:
        broken = [reason["rule"] for reason in entry.reasons]
        data = masked(entry.data, broken, report, contract, personal)
        rows.append(
            Row(
                number=entry.row,
                file=entry.file,
                reasons=[reason["message"] for reason in entry.reasons],
                cells=None if data == MASK else {name: _as_text(data.get(name)) for name in contract.columns},
                offending=frozenset(name for rule in broken for name in columns_by_rule.get(rule, ())),
                shapes=frozenset(
                    name for name in contract.columns if data != MASK and isinstance(data.get(name), Shape)
                ),
                has_undeclared=data != MASK and bool(data.keys() - contract.columns.keys()),
            )
        )
    offending = {name for row in rows for name in row.offending}
    wide = len(contract.columns) > 8
    return RowTable(sorted(contract.columns, key=lambda name: wide and name not in offending), rows)


def _as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return shortened(json.dumps(value, ensure_ascii=False), _NESTED_CHARACTERS)
