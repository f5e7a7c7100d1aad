"""One column of one chunk as it arrived."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import polars as pl
import pyarrow as pa

from airflow_contracts.contract.types.column import Column, Dialect
from airflow_contracts.contract.types.hints import text_hints
from airflow_contracts.contract.types.series import VALUE, computed
from airflow_contracts.contract.types.text import from_text


@dataclass(frozen=True)
class Typed:
    values: pl.Series
    """Null where the cell is null or not of the type."""
    mistyped: pl.Series
    """The positions of the cells that are not of the type."""
    hints: pl.Series
    """For each of those, the setting that would read it, or null."""

    @classmethod
    def absent(cls, column: Column, size: int) -> "Typed":
        return cls(column.nulls(size), no_positions(), pl.Series(dtype=pl.String))


class Cells(Protocol):
    def typed(self, column: Column) -> Typed: ...

    def opened(self, column: Column) -> tuple[Typed, Mapping[str, "Cells"]]:
        """For an array, its lengths and all its items, under the name "". For an object, its members by name."""

    def shown(self, positions: pl.Series) -> pl.Series:
        """The cells as text, for samples."""

    def undeclared(self) -> pa.Array:
        """The cells as they are published when the contract does not name their column."""


def no_positions() -> pl.Series:
    return pl.Series(dtype=pl.UInt32)


def mistyped_between(arrived: pl.Series, values: pl.Series) -> pl.Series:
    if arrived.null_count() == values.null_count():
        return no_positions()
    return (arrived.is_not_null() & values.is_null()).arg_true()


def typed_text(text: pl.Series, column: Column, dialect: Dialect, *, delimited: bool) -> Typed:
    values = from_text(text, column, dialect)
    mistyped = mistyped_between(text, values)
    unread = text.gather(mistyped)
    return Typed(
        values, mistyped, text_hints(unread, column, dialect, delimited=delimited) if len(mistyped) else unread
    )


def json_strings(text: pl.Series) -> pl.Series:
    """Each text as a JSON string."""
    return computed(text, pl.struct(v=VALUE).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}"))
