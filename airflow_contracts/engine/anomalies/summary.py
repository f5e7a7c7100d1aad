"""What an executor works out about one column of the sample. It is not stored, since it may have rare values."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from airflow_contracts.contract.rules.unusual import CATEGORICAL
from airflow_contracts.contract.types.column import NUMERIC, Column

FEWEST_VALUES = 5
"""A figure about fewer rows than this could be about one person."""
MAX_DISTINCT = 30
MAX_CHARACTERS = 80


@dataclass(frozen=True)
class Summary:
    nulls: int
    distinct: int = 0
    counts: Mapping[str, int] = field(default_factory=dict)
    """The rows of each value. Where there are more than MAX_DISTINCT, only of those that FEWEST_VALUES rows have."""
    zeros: int = 0
    negatives: int = 0
    mean_logarithm: float = 0
    """Of the numbers other than zero, without their signs."""
    mean_squared_logarithm: float = 0
    old: int | None = None


def is_counted(column: Column) -> bool:
    return column.type in CATEGORICAL and not (column.pii or column.untyped)


def is_sized(column: Column) -> bool:
    return column.type in NUMERIC and not column.pii


def as_texts(values: pl.Series) -> pl.Series:
    return values.cast(pl.String).str.head(MAX_CHARACTERS)


def summary_of(values: pl.Series, column: Column) -> Summary:
    summary = Summary(values.null_count())
    filled = values.drop_nulls().alias("value")
    if is_counted(column):
        counts = filled.value_counts()
        kept = counts if len(counts) <= MAX_DISTINCT else counts.filter(pl.col("count") >= FEWEST_VALUES)
        by_text = dict(zip(as_texts(kept["value"]), kept["count"], strict=True))
        summary = replace(summary, distinct=len(counts), counts=by_text)
    if not is_sized(column):
        return summary
    numbers = filled.cast(pl.Float64).to_numpy()
    logarithms = np.log(np.abs(numbers[numbers != 0]))
    return replace(
        summary,
        zeros=len(numbers) - len(logarithms),
        negatives=int((numbers < 0).sum()),
        mean_logarithm=float(logarithms.sum()) / max(1, len(logarithms)),
        mean_squared_logarithm=float(np.square(logarithms).sum()) / max(1, len(logarithms)),
    )
