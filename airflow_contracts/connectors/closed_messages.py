"""``extra_columns: block`` for messages. Each stands alone, so one with an undeclared member holds no other."""

from dataclasses import replace
from typing import Any

import polars as pl

from airflow_contracts.connectors.records import Records
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.aliases import cells_of
from airflow_contracts.contract.types.cells import no_positions
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.nested import read_field

_FLAW = "it has a member that the contract does not declare"


def with_extra_members_malformed(records: Records, contract: Contract) -> Records:
    """A member that is null counts as absent."""
    cells: dict[str, Any] = dict(records.cells)  # a message is JSON
    declared = {name: one for name, one in cells.items() if folded(name) in contract.names_by_source_key}
    found = [no_positions(), *(_filled(one) for name, one in cells.items() if name not in declared)]
    by_key = {folded(name): one for name, one in declared.items()}
    for column in (column for column in contract.columns.values() if column.parts):
        for field in read_field(column, cells_of(column, by_key, records.size), records.size).walk():
            rows = field.level.rows
            found += [_filled(one) if rows is None else rows.gather(_filled(one)) for one in field.others.values()]
    return replace(records, cells=declared).with_malformed(pl.concat(found).unique(), _FLAW)


def _filled(cells: Any) -> pl.Series:
    positions: pl.Series = cells.text.is_not_null().arg_true()
    return positions
