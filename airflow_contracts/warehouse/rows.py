"""A report's accepted rows, read back from the store in chunks."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from airflow_contracts.contract import Contract
from airflow_contracts.errors import StoreError
from airflow_contracts.locations import Location, faults_as
from airflow_contracts.report import Report
from airflow_contracts.rules.structure import ExtraColumns
from airflow_contracts.store.layout import children
from airflow_contracts.values.arrow import ArrowCells
from airflow_contracts.values.column import Column
from airflow_contracts.values.series import only

log = logging.getLogger(__name__)

_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class AcceptedRows:
    folder: Location
    columns: Mapping[str, Column]

    @classmethod
    def of(cls, folder: Location, contract: Contract, report: Report) -> Self:
        """Without the columns that the whole batch lacked, so that the table's own defaults apply to them."""
        if contract.extra_columns == "keep" and any(rule.id == ExtraColumns.id for rule in report.failures):
            log.warning("The batch has columns that are not in the contract. They are not loaded.")
        absent = {name: contract.columns[name] for name in report.absent_columns}
        lacked = set(absent)
        for chunk in cls(folder, absent).chunks() if absent else ():
            lacked -= {name for name, values in zip(absent, chunk, strict=True) if values.count()}
        return cls(folder, {name: c for name, c in contract.columns.items() if name not in lacked} or contract.columns)

    def chunks(self) -> Iterator[list[pl.Series]]:
        for part in (file for file in children(self.folder) if file.name.endswith(".parquet")):
            with faults_as(StoreError, f"read {part}"), part.fs.open(part.path, "rb") as raw:
                file = pq.ParquetFile(raw)
                for rows in file.iter_batches(max(1, _CELLS_AT_ONCE // len(file.schema_arrow))):
                    yield [_sendable(rows.column(name), column) for name, column in self.columns.items()]


def _sendable(array: pa.Array, column: Column) -> pl.Series:
    """Nested values go as JSON."""
    if not column.parts:
        return pl.Series("", array)
    as_json = ArrowCells(array).as_json(pl.int_range(len(array), eager=True))
    return only(as_json, as_json != "null")
