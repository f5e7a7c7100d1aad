"""The undeclared members of messages. Each message stands alone, so what it has holds no other back."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from airflow_contracts.connectors.records import MAX_COLUMNS, Records
from airflow_contracts.connectors.undeclared import UndeclaredNames
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.aliases import cells_of
from airflow_contracts.contract.types.cells import no_positions
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.nested import Field, read_field

_FLAW = "it has a member that the contract does not declare"
_TOO_MANY = f"with its members, the batch would have over {MAX_COLUMNS:,} that the contract does not declare"


def with_extra_members_malformed(records: Records, contract: Contract) -> Records:
    """For ``extra_columns: block``. A member that is null counts as absent."""
    cells: dict[str, Any] = dict(records.cells)  # a message is JSON
    declared = {name: one for name, one in cells.items() if folded(name) in contract.names_by_source_key}
    found = [no_positions(), *(_filled(one) for name, one in cells.items() if name not in declared)]
    by_key = {folded(name): one for name, one in declared.items()}
    for column in (column for column in contract.columns.values() if column.parts):
        for field in read_field(column, cells_of(column, by_key, records.size), records.size).walk():
            found += [_rows_of(field, one) for one in field.others.values()]
    return replace(records, cells=declared).with_malformed(pl.concat(found).unique(), _FLAW)


def with_surplus_members_malformed(
    records: Records, undeclared: Mapping[str, Any], names: UndeclaredNames, objects: Mapping[UndeclaredNames, Field]
) -> Records | None:
    """None if the batch has room for all of their names."""
    surplus = names.surplus_of(undeclared)
    found = [_filled(one) for one in surplus.values()]
    for members, field in objects.items():
        found += [_rows_of(field, one) for one in members.surplus_of(field.others).values()]
    if not found:
        return None
    cells = {name: one for name, one in records.cells.items() if name not in surplus}
    return replace(records, cells=cells).with_malformed(pl.concat(found).unique(), _TOO_MANY)


def _rows_of(field: Field, member: Any) -> pl.Series:
    rows = field.level.rows
    return _filled(member) if rows is None else rows.gather(_filled(member))


def _filled(cells: Any) -> pl.Series:
    positions: pl.Series = cells.text.is_not_null().arg_true()
    return positions
