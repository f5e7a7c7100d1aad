"""Works out figures for each group of a batch, wherever its rows lie, and finds the rows of the groups that fail."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from airflow_contracts.base.scratch import scratch_file
from airflow_contracts.contract.rules.group.partitions import HOLDING, Partitions
from airflow_contracts.contract.rules.state import READER, Broken, ChunkRows, Context, RuleState, Skipped
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.series import all_but


class Figure(NamedTuple):
    """A value for each row, and an aggregate that gives the same whether or not it first runs on each chunk."""

    values: pl.Series
    combine: Callable[[pl.Expr], pl.Expr]


class GroupState(RuleState):
    """Each chunk leaves one line for each of its groups, with the rows that are to break the rule if it fails."""

    def __init__(self, by: tuple[Column, ...], context: Context) -> None:
        self.by = {f"by{number}": column for number, column in enumerate(by)}
        self._lines = Partitions(context.entered(scratch_file(HOLDING)), list(self.by))
        self._aggregates: list[pl.Expr] = []
        self._size = 0

    @abstractmethod
    def figures(self, rows: ChunkRows, is_bad: pl.Series) -> Mapping[str, Figure]: ...

    @abstractmethod
    def fails(self, groups: pl.DataFrame) -> pl.Series:
        """Given a column for each figure."""

    def is_judged(self, is_bad: pl.Series) -> pl.Series | bool:
        return True

    def preview_split(self, rows: ChunkRows, bad: pl.Series, skipped: Skipped) -> None:
        is_bad = ~all_but(bad, rows.size)
        figures = self.figures(rows, is_bad)
        keys = {name: rows.values(column) for name, column in self.by.items()}
        frame = pl.DataFrame(keys | {name: figure.values for name, figure in figures.items()})
        is_judged = not rows.is_settled and self.is_judged(is_bad)
        frame = frame.with_columns(rows=pl.when(is_judged).then(pl.int_range(pl.len(), dtype=pl.UInt32) + rows.start))
        # A second copy of a row must not count twice. One that another batch published is still a member.
        members = frame.filter(all_but(skipped.of_this_batch, rows.size)).drop_nulls(list(keys))
        self._aggregates = [figure.combine(pl.col(name)) for name, figure in figures.items()]
        self._lines.put(members.group_by(*keys).agg(pl.col("rows").drop_nulls(), *self._aggregates))
        if not rows.is_settled:
            self._size = rows.start + rows.size

    def see(self, rows: ChunkRows) -> Broken:
        positions = np.flatnonzero(self._is_broken[rows.start : rows.start + rows.size])
        return Broken(pl.Series("", positions, pl.UInt32), READER)

    @cached_property
    def _is_broken(self) -> np.ndarray:
        is_broken = np.zeros(self._size, np.bool_)
        for lines in self._lines:
            groups = lines.group_by(*self.by).agg(self._aggregates)
            failed = lines.join(groups.filter(self.fails(groups)), list(self.by), "semi")
            is_broken[failed["rows"].explode().drop_nulls().to_numpy()] = True
        return is_broken
