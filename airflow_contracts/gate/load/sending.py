"""The one place where a step's rows enter a table or a staging table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import polars as pl
import sqlalchemy as sa

from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.report import Report
from airflow_contracts.connectors.sql.staging import Staging, staging_for
from airflow_contracts.connectors.sql.target import BATCH, LOAD, Target
from airflow_contracts.contract.types.column import Column
from airflow_contracts.gate.load.marks import batch_mark, load_mark
from airflow_contracts.gate.load.rows import AcceptedRows
from airflow_contracts.store.batches import StoredBatch


@dataclass(frozen=True)
class StepRows:
    """The rows that a step published, of the batch that is being loaded or of another."""

    target: Target
    batch: StoredBatch
    step: Report

    @cached_property
    def accepted(self) -> AcceptedRows:
        return AcceptedRows.of(self.batch, self.step)

    @property
    def marks(self) -> dict[str, str]:
        return {BATCH: batch_mark(self.batch), LOAD: load_mark(self.batch, self.step)} if self.target.has_marks else {}

    @property
    def names(self) -> list[str]:
        """The columns that are filled. The table may have lost one since an earlier step was loaded."""
        lost = self.target.lacks(self.accepted.columns)
        return [*(name for name in self.accepted.columns if name not in lost), *self.marks]

    def insert(self) -> int:
        self._send(self.target.table)
        return self.step.published_rows

    @contextmanager
    def staged(self, unless: Sequence[sa.TextClause] = ()) -> Iterator[Staging]:
        """Without the rows that meet one of these conditions on the target."""
        with staging_for(self.target, self.names) as staging:
            if unless:
                with staging_for(self.target, self.names, is_whole=True) as everything:
                    self._send(everything.table)
                    staging.copy_from(everything, unless)
            else:
                self._send(staging.table)
            self.target.writing.analyze(staging.table)
            yield staging

    def _send(self, table: sa.TableClause) -> None:
        """Add all of the step's rows, in the columns ``names``."""
        names = self.names
        into = sa.table(table.name, *(sa.column(self.target.spelling(name)) for name in names), schema=table.schema)
        marks = [self._fitted(Column(name, "string"), pl.Series([mark])) for name, mark in self.marks.items()]
        count = 0
        for chunk in self.accepted.chunks():
            size = len(chunk[0])
            columns = zip(self.accepted.columns.values(), chunk, strict=True)
            sent = [self._fitted(column, values) for column, values in columns if column.name in names]
            self.target.writing.send(into, [*sent, *(mark.new_from_index(0, size) for mark in marks)])
            count += size
        if count != self.step.published_rows:
            raise StoreError(
                f"{self.accepted.folder} has {count:,} rows, and its report says {self.step.published_rows:,}. "
                "Restore it."
            )

    def _fitted(self, column: Column, values: pl.Series) -> pl.Series:
        writing = self.target.writing
        capacity = self.target.capacity(column.name)
        if change := writing.misfit(column, values, capacity):
            raise UsageError(
                f'{self.target.name} would {change} a value of "{column.name}", which is {column.noun}: its column '
                f"is {capacity.declared}. Nothing was loaded. Change that column's type."
            )
        return writing.as_sent(column, values, capacity)
