"""Stand-ins that keep GX exact. It holds numeric arguments as floats, and has taken texts for dates."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import polars as pl

FLOAT_EXACT = 2**53


def ranked(columns: Sequence[pl.Series]) -> tuple[list[pl.Series], pl.Series]:
    """Replace values by their ranks, which keep order and equality. Also gives the value of each rank."""
    together = pl.concat([column.to_frame("") for column in columns], how="vertical_relaxed").to_series()
    ranks = together.rank("dense").cast(pl.Float64) - 1
    starts = accumulate((len(column) for column in columns), initial=0)
    parts = [ranks.slice(start, len(column)) for start, column in zip(starts, columns, strict=False)]
    return parts, together.drop_nulls().unique().sort()


def stock_values(values: pl.Series) -> tuple[list[Any], str | None]:
    """The values as a suite's JSON holds them, and what that loses."""
    if values.dtype.is_decimal():
        return values.cast(pl.Float64).to_list(), "GX compares decimals as floats"
    if values.dtype.is_temporal():
        return [value.isoformat() for value in values], "GX needs the column as times in a zone, or as dates"
    if values.dtype.is_integer() and any(abs(value) >= FLOAT_EXACT for value in values):
        return values.to_list(), "GX rounds integers beyond 2^53"
    return values.to_list(), None
