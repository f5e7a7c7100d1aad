"""The one place where a step's rows enter a table or a staging table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

import polars as pl
import sqlalchemy as sa

from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.report import Report
from airflow_contracts.connectors.sql.in_place.promotion import promote
from airflow_contracts.connectors.sql.staging import Staging, staging_for
from airflow_contracts.connectors.sql.target import BATCH, LOAD, Target
from airflow_contracts.contract.rules.in_database import NotInSqlError
from airflow_contracts.contract.types.column import Column
from airflow_contracts.gate.load.in_place import Reach
from airflow_contracts.gate.load.marks import batch_mark, load_mark
from airflow_contracts.gate.load.rows import AcceptedRows
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.relations import required_relations


@dataclass(frozen=True)
class StepRows:
    """The rows that a step published, of the batch that is being loaded or of another."""

    target: Target
    batch: StoredBatch
    step: Report
    reach: Reach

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
        columns = {name: column for name, column in self.accepted.columns.items() if name in names}
        count = self._transfer(into, columns, marks)
        if count != self.step.published_rows:
            raise StoreError(
                f"{self.step.accepted_table or self.accepted.folder} has {count:,} rows, and its report says "
                f"{self.step.published_rows:,}. Restore it."
            )

    def _transfer(self, into: sa.TableClause, columns: Mapping[str, Column], marks: list[pl.Series]) -> int:
        if not self.step.accepted_table:
            return self._send_chunks(into, self.accepted.chunks(columns), columns, marks)
        relations = required_relations(self.batch.data_folder(self.step))
        if relations.is_on(self.reach.conn_id):
            with suppress(NotInSqlError):
                accepted = sa.table(str(relations.accepted), schema=relations.schema)
                return promote(self.target, into, accepted, columns, marks)
        contract = self.batch.contract(self.step)
        with self.reach.chunks_of(relations, self.target.writing.connection, contract, list(columns)) as chunks:
            return self._send_chunks(into, chunks, columns, marks)

    def _send_chunks(
        self,
        into: sa.TableClause,
        chunks: Iterable[list[pl.Series]],
        columns: Mapping[str, Column],
        marks: list[pl.Series],
    ) -> int:
        count = 0
        for chunk in chunks:
            size = len(chunk[0])
            sent = map(self._fitted, columns.values(), chunk)
            self.target.writing.send(into, [*sent, *(mark.new_from_index(0, size) for mark in marks)])
            count += size
        return count

    def _fitted(self, column: Column, values: pl.Series) -> pl.Series:
        writing = self.target.writing
        capacity = self.target.capacity(column.name)
        if change := writing.misfit(column, values, capacity):
            raise UsageError(
                f'{self.target.name} would {change} a value of "{column.name}", which is {column.noun}: its column '
                f"is {capacity.declared}. Nothing was loaded. Change that column's type."
            )
        return writing.as_sent(column, values, capacity)
