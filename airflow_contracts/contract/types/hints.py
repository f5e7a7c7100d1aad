"""Suggests the setting that would read a value that failed its type."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl
import pyarrow as pa

from airflow_contracts.contract.types.column import NUMERIC, PLAIN, TEMPORAL, Column, Dialect
from airflow_contracts.contract.types.epochs import counts_as_text, likely_format
from airflow_contracts.contract.types.series import VALUE, computed, has_digits, null_unless
from airflow_contracts.contract.types.symbols import DECORATED, LIKE_A_SYMBOL, WELL_KNOWN
from airflow_contracts.contract.types.text import from_text, other_columns
from airflow_contracts.contract.types.time_formats import EPOCH_UNITS

_NUMERAL = "^[0-9.,'\u2019\\seE+\u2212-]+$"
_SAMPLE = 1000
_NULL_LIKE = ["na", "n/a", "#n/a", "null", "none", "nan", "nat", "nil", "inf", "-inf", "infinity", "-", "\\n"]
_DATE_LIKE = r"^(?:[0-9]{1,4}[-/. ][0-9A-Za-z]{1,9}[-/. ][0-9]{1,4}|[0-9]{8}|[A-Za-z]{3,9}\.?,? [0-9A-Za-z ,]+[0-9]{4})"
_NO_MARKS = "its marks are in doubt, and the csv settings are only for delimited text and workbooks: write it as 1234.5"
_MARKS = r"[0-9][.,'\u2019\s][0-9]"
_STAND_IN = "x"


def text_hints(text: pl.Series, column: Column, dialect: Dialect, *, delimited: bool) -> pl.Series:
    """A hint for each text that failed to parse. A setting is suggested only if it was tried and works."""
    distinct = text.unique() if text.head(_SAMPLE).n_unique() < _SAMPLE / 2 else text
    is_bare = column.type in NUMERIC and not column.symbol
    # No setting helps a text that has no digits.
    numerals = null_unless(distinct, distinct.str.contains(_NUMERAL if is_bare else "[0-9]"))
    settings = [(hint, other, dialect) for hint, other in other_columns(column)]
    marks = [(hint if delimited else _NO_MARKS, column, other) for hint, other in _other_dialects(column, dialect)]
    # Marks come first for money, where a higher scale would make 150 of €150.000.
    others = marks + settings if column.symbol else settings + (marks if delimited else [])
    hints: list[pl.Expr] = [
        pl.when(from_text(numerals, as_column, as_dialect).is_not_null()).then(pl.lit(hint))
        for hint, as_column, as_dialect in others
        if numerals.null_count() < len(numerals)
    ]
    if has_digits(distinct):
        hints.append(pl.lit(notation_hints(distinct, column, dialect, delimited=delimited)))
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
        advice = "write only the number, with any sign first: no unit or brackets"
        if column.symbol:
            advice = f'write one number, with at most one sign and one "{column.symbol}"'
        hints.append(pl.when(decorated).then(pl.lit(advice)))
    if column.type in TEMPORAL:
        serial = VALUE.str.contains(r"^[0-9]{5}(?:\.[0-9]+)?$")
        hints.append(pl.when(serial).then(pl.lit("it may be a spreadsheet's day number: format those cells as dates")))
    found = computed(distinct, pl.coalesce(*hints, pl.when(VALUE.is_null()).then(VALUE)))
    return found if distinct is text else text.replace_strict(distinct, found, return_dtype=pl.String)


def notation_hints(text: pl.Series, column: Column, dialect: Dialect = PLAIN, *, delimited: bool = False) -> pl.Series:
    """For each text, the symbol or the epoch format that would read it, or null."""
    hints: list[pl.Expr] = []
    if column.type in TEMPORAL:
        hints += _epoch_hints(text, column, dialect)
    elif column.type in NUMERIC and not column.symbol:
        hints += _symbol_hints(text, column, dialect, delimited=delimited)
    return computed(text, pl.coalesce(*hints, pl.when(VALUE.is_null()).then(VALUE)))


def arrow_hints(array: pa.Array, column: Column) -> pl.Series:
    """As ``notation_hints``, for a source that carries its own types."""
    is_text = array.type in (pa.string(), pa.large_string())
    return notation_hints(pl.Series("", array) if is_text else counts_as_text(array), column)


def _epoch_hints(text: pl.Series, column: Column, dialect: Dialect) -> Iterator[pl.Expr]:
    likely = likely_format(text)
    for name in EPOCH_UNITS:
        counts = null_unless(text, likely == name)
        if counts.null_count() == len(counts):
            continue
        for kind in dict.fromkeys((column.type, TEMPORAL[-1])):
            settings = f"format: {name}" if kind == column.type else f"type: {kind} and format: {name}"
            read = from_text(counts, replace(column, type=kind, time_format=name), dialect)
            yield pl.when(read.is_not_null()).then(pl.lit(f"if it is a count since 1970, set {settings}"))


def _symbol_hints(text: pl.Series, column: Column, dialect: Dialect, *, delimited: bool) -> Iterator[pl.Expr]:
    decorated = null_unless(text, text.str.contains(DECORATED))
    if decorated.null_count() == len(decorated):
        return
    symbols = decorated.str.extract(LIKE_A_SYMBOL, 0)
    # Any other word may be part of a name, and a personal cell shows nothing of itself.
    may_be_shown = symbols.is_in(WELL_KNOWN) & (column.pii is None)
    advice = (
        pl.when(may_be_shown)
        .then('set symbol: "' + pl.lit(symbols) + '"')
        .when(symbols.is_not_null())
        .then(pl.lit("if a currency or unit stands beside the number, set it as the column's symbol"))
        .when(decorated.str.contains(r"^\(|[-\u2212]$"))
        .then(pl.lit("brackets or a trailing minus mean negative once the column has a symbol: set one"))
    )
    # With one stand-in for every symbol, a single try covers them all.
    alike = decorated.str.replace(LIKE_A_SYMBOL, _STAND_IN)
    with_symbol = replace(column, symbol=_STAND_IN)
    marks = [(f", and {hint}", other) for hint, other in _other_dialects(column, dialect) if delimited]
    for more, as_dialect in [("", dialect), *marks]:
        works = from_text(alike, with_symbol, as_dialect).is_not_null()
        if works.any():
            yield pl.when(works).then(advice + more)
        alike = null_unless(alike, ~works & alike.str.contains(_MARKS))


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
