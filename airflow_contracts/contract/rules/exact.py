"""Where built-in expectations are exact, and rescaling that makes them so. GX holds numeric arguments as floats."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from typing import Any

import polars as pl

from airflow_contracts.contract.types.series import null_unless

FLOAT_EXACT = 2**53


def fit_in_floats(literals: pl.Series) -> bool:
    """Whether GX compares a column with these exactly. Rounding a value cannot carry it across such a number."""
    if literals.dtype.is_integer():
        return bool(literals.is_between(1 - FLOAT_EXACT, FLOAT_EXACT - 1).all())
    return literals.dtype.is_float()


def is_exact_as_a_set(literals: pl.Series) -> bool:
    """Floats are not: whether pandas finds -0.0 in a set with 0.0 depends on how the column is stored."""
    return literals.dtype == pl.String or (literals.dtype.is_integer() and fit_in_floats(literals))


def ranked(columns: Sequence[pl.Series]) -> tuple[list[pl.Series], pl.Series]:
    """Replace values by their ranks, which keep order and equality. Also gives the value of each rank."""
    common = pl.concat([column.clear().to_frame("") for column in columns], how="vertical_relaxed").to_series().dtype
    together = pl.concat(column.cast(common, strict=False).alias("") for column in columns)
    if together.null_count() == sum(column.null_count() for column in columns):
        ranks = together.rank("dense").cast(pl.Float64) - 1
    else:
        ranks = _ranked_in_python(columns)
    starts = accumulate((len(column) for column in columns), initial=0)
    parts = [ranks.slice(start, len(column)) for start, column in zip(starts, columns, strict=False)]
    return parts, together.drop_nulls().unique().sort()


def _ranked_in_python(columns: Sequence[pl.Series]) -> pl.Series:
    """For decimals of different scales, which together can need more than 38 digits."""
    values = [value for column in columns for value in column]
    ranks = {value: rank for rank, value in enumerate(sorted(set(values) - {None}))}
    return pl.Series(map(ranks.get, values), dtype=pl.Float64)


def json_values(values: pl.Series) -> tuple[list[Any], str | None]:
    """The values as a suite's JSON holds them, and what that loses."""
    if values.dtype.is_decimal():
        return values.cast(pl.Float64).to_list(), "GX compares decimals as floats"
    if values.dtype.is_temporal():
        return [value.isoformat() for value in values], "GX needs the column as times in a zone, or as dates"
    if values.dtype.is_integer() and not fit_in_floats(values):
        return values.to_list(), "GX rounds integers beyond 2^53"
    return values.to_list(), None


def in_units(values: pl.Series, scale: int) -> pl.Series:
    own_scale = values.dtype.scale if isinstance(values.dtype, pl.Decimal) else 0
    stored = values.to_physical().cast(pl.Float64)
    return stored * 10.0 ** (scale - own_scale) if scale >= own_scale else stored / 10.0**own_scale


def sums_exactly(columns: Sequence[pl.Series], scale: int) -> bool:
    """Whether floats add these up without rounding, or they are floats anyway."""
    if any(column.dtype.is_float() for column in columns):
        return True
    return sum(in_units(column, scale).abs().sum() for column in columns) < FLOAT_EXACT


def exact_sum(columns: list[pl.Series], arguments: dict[str, Any]) -> tuple[list[pl.Series], dict[str, Any]]:
    """For the two expectations about sums: the same question, about the exact sum's distance from its target."""
    if "sum_total" not in arguments:
        total = sum(map(Fraction, columns[0].drop_nulls()))
        bounds = {name: float(Fraction(str(arguments[name])) - total) for name in arguments if name.endswith("_value")}
        return [pl.Series([0.0])], arguments | bounds
    target = Fraction(str(arguments["sum_total"]))
    misses = pl.Series([float(sum(Fraction(part or 0) for part in row) - target) for row in zip(*columns, strict=True)])
    return [null_unless(misses, c.is_not_null()) for c in columns], arguments | {"sum_total": 0}
