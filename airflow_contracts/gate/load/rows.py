"""A report's accepted rows, read back from the store in chunks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import polars as pl

from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Report
from airflow_contracts.connectors.sql.in_place.accepted import sendable
from airflow_contracts.contract.types.column import Column
from airflow_contracts.store import layout
from airflow_contracts.store.accepted import parts_in, read_part
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.relations import relations_in


@dataclass(frozen=True)
class AcceptedRows:
    folder: Location
    columns: Mapping[str, Column]
    absent: frozenset[str] = frozenset()
    """The columns that the batch's source lacked, in some or all of its files."""

    @classmethod
    def of(cls, batch: StoredBatch, step: Report) -> Self:
        """Without the columns that the whole batch lacked, so that the table's own defaults apply to them."""
        contract = batch.contract(step)
        folder = batch.data_folder(step) / layout.ACCEPTED
        # A replay sees only a few rows, so take the absent columns from the step that judged the whole batch.
        first = batch.published[0]
        absent_at_first = contract.columns.keys() & set(first.absent_columns)
        absent = absent_at_first | (set(step.absent_columns) - batch.contract(first).columns.keys())
        left_out = absent - _columns_with_values(folder, absent)
        if step.attempt != first.attempt:
            left_out -= _columns_with_values(batch.data_folder(first) / layout.ACCEPTED, left_out & absent_at_first)
        columns = {name: column for name, column in contract.columns.items() if name not in left_out}
        return cls(folder, columns or contract.columns, frozenset(absent))

    def chunks(self, columns: Mapping[str, Column]) -> Iterator[list[pl.Series]]:
        for part in parts_in(self.folder):
            for rows in read_part(part):
                yield [sendable(rows.column(name), column) for name, column in columns.items()]


def _columns_with_values(folder: Location, names: set[str]) -> set[str]:
    if not names:
        return set()
    if relations := relations_in(folder.parent):
        return names - set(relations.empty)
    chunks = (rows for part in parts_in(folder) for rows in read_part(part))
    return {name for rows in chunks for name in names if rows.column(name).null_count < len(rows)}
