"""Series are kept nameless, because Polars reads a name such as ``^cost $`` as a pattern."""

from collections.abc import Callable

import polars as pl

VALUE = pl.col("")


def computed(values: pl.Series, expression: pl.Expr) -> pl.Series:
    """Evaluate an expression over ``VALUE``."""
    return values.to_frame("").select(expression.alias("")).to_series()


def only(values: pl.Series, where: pl.Series) -> pl.Series:
    """The values, with null wherever the condition is not true."""
    return computed(values, pl.when(where).then(VALUE))


def completed(values: pl.Series, text: pl.Series, thorough: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Fill in, by a slower reading of the text, what a quick one left null."""
    if values.null_count() == text.null_count():
        return values
    left = (values.is_null() & text.is_not_null()).arg_true()
    return values.scatter(left, thorough(text.gather(left)))
