"""Parses text as any type."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from airflow_contracts.contract.types.column import TEMPORAL, Column, Dialect, TypeName
from airflow_contracts.contract.types.epochs import epochs
from airflow_contracts.contract.types.numbers import decimals, integers, numbers
from airflow_contracts.contract.types.series import null_unless
from airflow_contracts.contract.types.symbols import without_symbol
from airflow_contracts.contract.types.time_formats import EPOCH_UNITS
from airflow_contracts.contract.types.times import times

_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(("false", "f", "no", "n", "0"), False)


def _booleans(text: pl.Series, _column: Column, _dialect: Dialect) -> pl.Series:
    distinct = text.unique()
    meanings = distinct.str.to_lowercase().replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)
    true, false = (text.is_in(distinct.filter(meanings == truth).implode()) for truth in (True, False))
    return null_unless(true, true | false)


_READERS: dict[TypeName, Callable[[pl.Series, Column, Dialect], pl.Series]] = {
    "string": lambda text, _column, _dialect: text,
    "integer": integers,
    "number": numbers,
    "decimal": decimals,
    "boolean": _booleans,
    "date": times,
    "timestamp": times,
}


def from_text(text: pl.Series, column: Column, dialect: Dialect) -> pl.Series:
    """The typed values, with null for text that is not of the type."""
    if text.null_count() == len(text):
        return column.nulls(len(text))
    if column.time_format in EPOCH_UNITS:
        return epochs(text, column, dialect)
    if column.symbol:
        text = without_symbol(text, column.symbol, column, dialect)
    return _READERS[column.type](text, column, dialect)


def reads_text(column: Column) -> bool:
    """Whether the column takes text from a source that could have given it a number or a flag."""
    return column.type in ("string", "decimal", *TEMPORAL) or column.symbol is not None


def other_columns(column: Column) -> Iterator[tuple[str, Column]]:
    """The column with one setting changed, and the advice to change it."""
    if column.type == "timestamp":
        yield (
            f"daylight saving in {column.timezone} repeats or skips that time: set ambiguous: earliest or latest",
            replace(column, ambiguous="earliest"),
        )
        yield "it is finer than a microsecond: set unit: ns, or truncate: true", replace(column, unit="ns")
        yield "it is finer than the column's unit: set truncate: true", replace(column, truncate=True)
    elif column.type == "date":
        yield "it has a time of day: use type: timestamp", replace(column, type="timestamp", timezone="UTC")
    elif column.type == "decimal":
        yield "it has too many digits: raise precision", replace(column, precision=38)
        yield "it would be rounded: raise scale", replace(column, precision=38, scale=min(38, column.scale + 18))
