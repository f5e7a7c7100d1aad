"""Parses text as any type, and suggests the setting that would fix a value that fails."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from airflow_contracts.contract.types.column import NUMERIC, TEMPORAL, Column, Dialect, TypeName
from airflow_contracts.contract.types.numbers import decimals, integers, numbers
from airflow_contracts.contract.types.series import VALUE, computed, null_unless
from airflow_contracts.contract.types.times import times

_NUMERAL = "^[0-9.,'\u2019\\seE+\u2212-]+$"
_SAMPLE = 1000
_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(("false", "f", "no", "n", "0"), False)
_NULL_LIKE = ["na", "n/a", "#n/a", "null", "none", "nan", "nat", "nil", "inf", "-inf", "infinity", "-", "\\n"]
_DATE_LIKE = r"^(?:[0-9]{1,4}[-/. ][0-9A-Za-z]{1,9}[-/. ][0-9]{1,4}|[0-9]{8}|[A-Za-z]{3,9}\.?,? [0-9A-Za-z ,]+[0-9]{4})"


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
    return _READERS[column.type](text, column, dialect)


def text_hints(text: pl.Series, column: Column, dialect: Dialect, *, delimited: bool) -> pl.Series:
    """A hint for each text that failed to parse. A setting is suggested only if it was tried and works."""
    distinct = text.unique() if text.head(_SAMPLE).n_unique() < _SAMPLE / 2 else text
    # No setting helps a text that has no digits.
    numerals = null_unless(distinct, distinct.str.contains(_NUMERAL if column.type in NUMERIC else "[0-9]"))
    others = [(hint, other, dialect) for hint, other in other_columns(column)]
    others += [(hint, column, other) for hint, other in _other_dialects(column, dialect) if delimited]
    hints = [
        pl.when(from_text(numerals, as_column, as_dialect).is_not_null()).then(pl.lit(hint))
        for hint, as_column, as_dialect in others
    ]
    if column.type in TEMPORAL:
        unread = VALUE.str.contains(_DATE_LIKE) & ~VALUE.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}")
        advice = 'only the form 2026-10-20 is read unaided: set the column\'s format, such as "%d/%m/%Y"'
        hints.append(
            pl.when(unread).then(pl.lit(f'format is "{column.time_format}"' if column.time_format else advice))
        )
    if delimited:
        error = VALUE.str.contains(r"^#[A-Z/0]+[!?]$")
        hints.append(pl.when(error).then(pl.lit("it is a spreadsheet's error: mend the formula")))
        null_like = VALUE.str.to_lowercase().is_in(_NULL_LIKE)
        hints.append(pl.when(null_like).then(pl.lit("if it stands for no value, list it in csv.null_values")))
    if column.type in NUMERIC:
        decorated = VALUE.str.contains(r"[0-9]") & VALUE.str.contains(r"[^0-9.,eE+-]|[0-9]-$")
        hints.append(pl.when(decorated).then(pl.lit("write only the number, with any sign first: no unit or brackets")))
    if column.type in TEMPORAL:
        serial = VALUE.str.contains(r"^[0-9]{5}(?:\.[0-9]+)?$")
        hints.append(pl.when(serial).then(pl.lit("it may be a spreadsheet's day number: format those cells as dates")))
    found = computed(distinct, pl.coalesce(*hints, pl.when(VALUE.is_null()).then(VALUE)))
    return found if distinct is text else text.replace_strict(distinct, found, return_dtype=pl.String)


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


def _other_dialects(column: Column, dialect: Dialect) -> Iterator[tuple[str, Dialect]]:
    if column.type not in NUMERIC:
        return
    either = 'set csv.thousands: "." if the point groups thousands, or csv.decimal: "." if it does not'
    yield 'set csv.decimal: "."' if dialect.decimal or dialect.thousands else either, Dialect(decimal=".")
    yield 'set csv.thousands: "," if the comma groups thousands (csv.decimal if it does not)', Dialect(thousands=",")
    yield 'set csv.decimal: "," if the comma is the decimal mark', Dialect(decimal=",")
    yield 'set csv.thousands: "." if the point groups thousands', Dialect(thousands=".")
    for mark in " '":
        for decimal in ".,":
            yield f'set csv.thousands: "{mark}" and csv.decimal: "{decimal}"', Dialect(decimal=decimal, thousands=mark)
