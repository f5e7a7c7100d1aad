"""Series are kept nameless, because Polars reads a name such as ``^cost $`` as a pattern."""

from collections.abc import Callable

import polars as pl

VALUE = pl.col("")
_FEW = 1000


def computed(values: pl.Series, expression: pl.Expr) -> pl.Series:
    """Evaluate an expression over ``VALUE``."""
    return values.to_frame("").select(expression.alias("")).to_series()


def null_unless(values: pl.Series, where: pl.Series) -> pl.Series:
    """The values, with null wherever the condition is not true."""
    return computed(values, pl.when(where).then(VALUE))


def all_but(positions: pl.Series, size: int) -> pl.Series:
    """A mask that is false only at the positions."""
    return pl.repeat(True, size, eager=True).scatter(positions, False)


def completed(values: pl.Series, text: pl.Series, thorough: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Fill in, by a slower reading of the text, what a quick one left null."""
    if values.null_count() == text.null_count():
        return values
    left = (values.is_null() & text.is_not_null()).arg_true()
    rest = text.gather(left)
    # Bad values tend to repeat, and taking one apart is slow.
    if len(rest) > _FEW and rest.head(_FEW).n_unique() < _FEW / 2:
        distinct = rest.unique()
        return values.scatter(
            left, thorough(distinct).gather(rest.replace_strict(distinct, pl.int_range(len(distinct), eager=True)))
        )
    return values.scatter(left, thorough(rest))
