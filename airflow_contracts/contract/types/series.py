"""Series are kept nameless, because Polars reads a name such as ``^cost $`` as a pattern."""

from collections.abc import Callable
from contextlib import suppress

import polars as pl

VALUE = pl.col("")
_FEW = 1000


def computed(values: pl.Series, expression: pl.Expr) -> pl.Series:
    """Evaluate an expression over ``VALUE``."""
    return values.to_frame("").select(expression.alias("")).to_series()


def null_unless(values: pl.Series, where: pl.Series) -> pl.Series:
    """The values, with null wherever the condition is not true."""
    return computed(values, pl.when(where).then(VALUE))


def copied(values: pl.Series) -> pl.Series:
    """Through Arrow's plain strings, since a view of a string keeps its whole chunk in memory."""
    return pl.Series("", values.to_arrow())


def as_utf8(raw: pl.Series) -> pl.Series:
    """Null for bytes that are not."""
    with suppress(pl.exceptions.ComputeError):
        return raw.cast(pl.String)
    return pl.Series(raw.name, list(map(_text_of, raw)), pl.String)


def _text_of(value: bytes | None) -> str | None:
    with suppress(UnicodeError):
        return None if value is None else value.decode()
    return None


def has_digits(text: pl.Series) -> bool:
    """Most cells that fail to be numbers are words, such as N/A, on which no slower parser need be tried."""
    return text.str.contains("[0-9]").any()


def all_but(positions: pl.Series, size: int) -> pl.Series:
    """A mask that is false only at the positions."""
    return pl.repeat(True, size, eager=True).scatter(positions, False)


def with_fallback(values: pl.Series, text: pl.Series, parse_slowly: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Fills the nulls that a fast parser left, by parsing those texts again with a slower, complete one."""
    if values.null_count() == text.null_count():
        return values
    failed = (values.is_null() & text.is_not_null()).arg_true()
    rest = text.gather(failed)
    # Bad values tend to repeat, so each distinct one is parsed once.
    if len(rest) > _FEW and rest.head(_FEW).n_unique() < _FEW / 2:
        distinct = rest.unique()
        return values.scatter(
            failed,
            parse_slowly(distinct).gather(rest.replace_strict(distinct, pl.int_range(len(distinct), eager=True))),
        )
    return values.scatter(failed, parse_slowly(rest))
