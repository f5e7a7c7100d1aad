"""Gathers a fixed-size sample of a batch's good rows, and the size of each segment.

Rows are chosen by their numbers, so the sample is the same for every executor and every size of chunk.
"""

from collections import Counter
from dataclasses import replace
from datetime import datetime
from typing import Self

import numpy as np
import polars as pl

from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.state import ChunkRows
from airflow_contracts.contract.rules.unusual import Anomalies
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.series import all_but
from airflow_contracts.engine.anomalies.age import old_rows_of
from airflow_contracts.engine.anomalies.summary import (
    MAX_CHARACTERS,
    Summary,
    as_texts,
    is_counted,
    is_sized,
    summary_of,
)

RANKS = 1 << 24
MULTIPLIER = 10_368_889
"""A row's rank is its number times this, modulo RANKS. Their ratio is golden, so no pattern in the rows biases it."""
MAX_SEGMENTS = 500
COUNTED_SEGMENTS = 100_000
_CELLS = 500_000
_RANK = "rank"


def sample_size(columns: int) -> int:
    """Of all a batch's rows, before the bad ones are left out."""
    return min(5000, max(500, _CELLS // columns))


class Sample:
    def __init__(self, contract: Contract, as_of: datetime) -> None:
        self.columns = [path for path in contract.paths if not path.in_array]
        self.per = next((rule.per for rule in contract.rules_of(Anomalies)), None)
        self.old = old_rows_of(contract, as_of)
        self.total = 0
        """The batch's number of rows, from an executor that knows it beforehand."""
        self.segments: Counter[str] = Counter()
        self._summaries: tuple[int, dict[str, Summary]] | None = None
        self._size = sample_size(len(self.columns))
        self._seen = 0
        self._parts: list[pl.DataFrame] = []

    @property
    def rank_limit(self) -> int:
        """The rows whose ranks are below it are in the sample."""
        return RANKS * self._size // max(self._size, self._seen, self.total)

    def see(self, rows: ChunkRows, bad: pl.Series) -> None:
        self._take_rows(rows, bad)
        if self.per:
            self._count_segments(rows.values(self.per).filter(all_but(bad, rows.size)))

    def _take_rows(self, rows: ChunkRows, bad: pl.Series) -> None:
        self._seen += rows.size
        numbers = rows.numbers(pl.int_range(rows.size, dtype=pl.UInt32, eager=True)).to_numpy()
        ranks = (numbers.astype(np.uint32) * np.uint32(MULTIPLIER)) & np.uint32(RANKS - 1)
        is_chosen = ranks < self.rank_limit
        is_chosen[bad.to_numpy()] = False
        positions = np.flatnonzero(is_chosen)
        if not len(positions):
            return
        # By number, since Polars takes some names for patterns.
        measured = {str(at): self._measured(rows.values(column), column) for at, column in enumerate(self.columns)}
        self._parts.append(_copied(pl.DataFrame({_RANK: ranks, **measured})[positions]))
        if sum(map(len, self._parts)) > 2 * self._size:
            self._parts = [_copied(self._within_limit())]

    def _measured(self, values: pl.Series, column: Column) -> pl.Series:
        """Of a column whose values are not measured, only which are null, or old, leaves the chunk."""
        if is_counted(column) or is_sized(column):
            return values
        if self.old and self.old.column.name == column.name:
            return values < self.old.before
        return values.is_not_null() | pl.Series([None], dtype=pl.Boolean)

    def _count_segments(self, values: pl.Series) -> None:
        counts = values.drop_nulls().alias("value").value_counts(name="rows").top_k(COUNTED_SEGMENTS, by="rows")
        for text, count in zip(as_texts(counts["value"]), counts["rows"], strict=True):
            self.segments[text] += count
        if len(self.segments) > 2 * COUNTED_SEGMENTS:
            self.segments = Counter(dict(self.segments.most_common(COUNTED_SEGMENTS)))

    def merge(self, later: Self) -> None:
        self._parts += later._parts
        self.segments += later.segments

    def take_summaries(self, size: int, summaries: dict[str, Summary]) -> None:
        """From an executor that keeps the rows to itself."""
        self._summaries = size, summaries

    def summaries(self) -> tuple[int, dict[str, Summary]]:
        """The number of rows, and a summary of each column. With no row there is none."""
        if self._summaries:
            return self._summaries
        rows = self._within_limit() if self._parts else pl.DataFrame()
        if rows.is_empty():
            return 0, {}
        return len(rows), {column.name: self._summary(rows[str(at)], column) for at, column in enumerate(self.columns)}

    def _summary(self, measured: pl.Series, column: Column) -> Summary:
        summary = summary_of(measured, column)
        return (
            replace(summary, old=int(measured.sum())) if self.old and self.old.column.name == column.name else summary
        )

    def _within_limit(self) -> pl.DataFrame:
        rows = pl.concat(self._parts)
        return rows.filter(rows[_RANK] < self.rank_limit)


def _copied(rows: pl.DataFrame) -> pl.DataFrame:
    """Through Arrow's plain strings, since a view of a string keeps its whole chunk in memory."""
    return pl.DataFrame(rows.with_columns(pl.col(pl.String).str.head(MAX_CHARACTERS)).to_arrow())
