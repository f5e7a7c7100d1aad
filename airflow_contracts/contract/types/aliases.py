"""Finds a column's cells, under its name or an alias."""

from collections.abc import Mapping

import polars as pl

from airflow_contracts.contract.types.cells import Cells
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.json import JsonCells


class TwoValuesError(Exception):
    """A record gives one column different values under two of its names."""


def cells_of(column: Column, by_key: Mapping[str, Cells], size: int) -> Cells | None:
    """Records of JSON may each use another name."""
    found = [by_key[key] for key in column.source_keys if key in by_key]
    if len(found) < 2:
        return next(iter(found), None)
    everywhere = pl.int_range(size, eager=True)
    merged, *others = [cells for cells in found if cells.shown(everywhere).null_count() < size] or found[:1]
    for other in others:
        if not (isinstance(merged, JsonCells) and isinstance(other, JsonCells)) or (merged.text != other.text).any():
            raise TwoValuesError(f'a record has two values for "{column.name}", under different names. Send only one')
        merged = merged.or_else(other)
    return merged
