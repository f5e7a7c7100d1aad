"""Quarantined rows as a table, masked, with the offending cells marked."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from airflow_contracts.base.report import Report
from airflow_contracts.base.wording import printable, shortened, with_visible_ends
from airflow_contracts.contract import Contract
from airflow_contracts.engine.verdict.masked_rows import Shape, as_text, masked, masked_address
from airflow_contracts.engine.verdict.masking import MASK
from airflow_contracts.store.fates import Fate
from airflow_contracts.store.quarantine import QuarantinedRow

_NESTED_CHARACTERS = 400


@dataclass(frozen=True)
class Cell:
    text: str
    is_offending: bool
    is_value: bool
    """False for a stand-in, and for the words null and empty."""


@dataclass(frozen=True)
class Row:
    number: int
    file: str | None
    place: str | None
    fate: Fate | None
    reasons: Sequence[str]
    cells: Mapping[str, Cell] | None
    """None for a record that could not be split into cells."""
    has_undeclared: bool


@dataclass(frozen=True)
class RowTable:
    columns: Sequence[str]
    rows: Sequence[Row]

    @property
    def has_undeclared(self) -> bool:
        return any(row.has_undeclared for row in self.rows)


def row_table(
    entries: Sequence[QuarantinedRow],
    fates: Mapping[int, Fate],
    report: Report,
    contract: Contract,
    personal: frozenset[str],
) -> RowTable:
    """Columns with an offending cell come first, so that none is out of sight in a wide table."""
    top_level_names = {path.name: name for name, column in contract.columns.items() for path in column.walk()}
    columns_by_rule = {rule.id: {top_level_names[column.name] for column in rule.columns} for rule in contract.rules}
    shared_folder = _shared_folder(report.sources)
    rows = []
    all_offending = set()
    for entry in entries:
        offending = {name for rule in entry.broken for name in columns_by_rule.get(rule, ())}
        all_offending |= offending
        data = masked(entry, report, contract, personal)
        cells = None if data == MASK else {name: _cell(data.get(name), name in offending) for name in contract.columns}
        file = entry.file and masked_address(entry.file, contract, personal).removeprefix(shared_folder)
        rows.append(
            Row(
                number=entry.row,
                file=file and printable(file),
                place=entry.place_in_words,
                fate=fates.get(entry.row),
                reasons=[printable(reason["message"]) for reason in entry.reasons],
                cells=cells,
                has_undeclared=data != MASK and bool(data.keys() - contract.columns.keys()),
            )
        )
    wide = len(contract.columns) > 8
    return RowTable(sorted(contract.columns, key=lambda name: wide and name not in all_offending), rows)


def _shared_folder(addresses: Sequence[str]) -> str:
    """With its last slash."""
    shared = posixpath.commonprefix(list(addresses))
    return shared[: shared.rfind("/") + 1]


def _cell(value: object, is_offending: bool) -> Cell:
    if value is None or value == "":
        return Cell("null" if value is None else "empty", is_offending, is_value=False)
    text = shortened(as_text(value), _NESTED_CHARACTERS)
    return Cell(with_visible_ends(text) if is_offending else text, is_offending, not isinstance(value, Shape))
