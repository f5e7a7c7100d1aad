"""A Spark DataFrame as a batch: the driver knows only its columns, and each executor reads its own rows."""

import pickle
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import IO, Any, TypeVar

import polars as pl
import pyarrow as pa
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import functions as sql

from airflow_contracts.base.connecting import address_of
from airflow_contracts.base.errors import GateError, MissingSourceError, SourceError, StoreError, UsageError
from airflow_contracts.base.locations import without_secrets
from airflow_contracts.base.specs import Relation, Table
from airflow_contracts.base.wording import listed
from airflow_contracts.connectors.batch import Batch, Chunk
from airflow_contracts.connectors.part import OwnReader, Provenance
from airflow_contracts.connectors.records import (
    CHUNK_BYTES,
    Header,
    Records,
    UnreadableError,
    check_names,
    typed_records,
)
from airflow_contracts.connectors.sql.names import split_name
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.arrow_types import stored_type

T = TypeVar("T")

ID = "id"
"""Spark's own rising id of a row: its partition, above 33 bits of its place in that."""
PLACE_BITS = 33
_CHUNK_ROWS = 100_000
_BEYOND_ARROW = re.compile(r"(?:^|[<:,])(?:variant|interval (?:year|month))\b(?!:)")


class Piece(OwnReader):
    """Some rows on an executor, or none on the driver."""

    name = address = "Spark DataFrame"

    def __init__(self, rows: pa.Table, numbers: pl.Series | None = None) -> None:
        self._rows, self._numbers = rows, numbers
        types = {field.name.strip(): stored_type(field.type) for field in rows.schema}
        self.header = Header(tuple(name.strip() for name in rows.schema.names), types=types)

    def reader(self, declared: Mapping[str, str]) -> "Piece":
        check_names(self._rows.schema.names, declared)
        return self

    def records(self, chunk_bytes: int, only: str | None) -> Iterator[Records]:
        columns = zip(self.header.names or (), self._rows.columns, strict=True)
        cells = {name: ArrowCells.of(values.combine_chunks()) for name, values in columns}
        yield replace(typed_records(len(self._rows), cells), numbers=self._numbers)

    def provenance(self) -> Provenance:
        return Provenance(self.address, "parquet")

    def open(self) -> AbstractContextManager[IO[bytes]]:
        raise NotImplementedError("the executors keep the copy")


class SparkFrame(Piece):
    def __init__(self, frame: Any, address: str | None = None) -> None:
        self.name = self.address = address or self.address
        if frame.isStreaming:
            raise UsageError("The source is a stream. Check each of its batches, with foreachBatch.")
        with spark_faults(f"read {self.address}"):
            if odd := [name for name, kind in frame.dtypes if _BEYOND_ARROW.search(kind)]:
                raise UsageError(f"A variant, or an interval of months, cannot be judged. Cast or drop {listed(odd)}.")
            # Spark gives meaning to dots and backticks in a name, so it sees only numbers.
            self.numbered = frame.toDF(*(f"c{number}" for number in range(len(frame.columns))))
            super().__init__(self.numbered.limit(0).toArrow().rename_columns(frame.columns))
        self.schema: pa.Schema = self._rows.schema

    @cached_property
    def snapshot(self) -> Any:
        """With the column ID. It is never computed again, so every pass sees the same rows in the same places."""
        return self.numbered.withColumn(ID, sql.monotonically_increasing_id()).localCheckpoint()


def frame_of(session: Any, source: Relation) -> SparkFrame:
    with spark_faults(f"read {(address := address_of(source))}"):
        if isinstance(source, Table):
            parts = filter(None, split_name(source.name) if '"' in source.name else source.name.split("."))
            return SparkFrame(session.table(".".join(f"`{part.replace('`', '``')}`" for part in parts)), address)
        return SparkFrame(session.sql(source.sql, source.parameters), address)


def pieces_of(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Spark's small batches, joined. Gives the source's columns under their own names, and those that were added."""
    waiting: list[pa.RecordBatch] = []
    for batch in chain(batches, [None]):
        waiting += [batch] if batch else []
        is_full = sum(map(len, waiting)) >= _CHUNK_ROWS or sum(one.nbytes for one in waiting) >= CHUNK_BYTES
        if waiting and (is_full or batch is None):
            table, waiting = pa.Table.from_batches(waiting), []
            own = table.select([f"c{number}" for number in range(len(schema))])
            yield pa.Table.from_arrays(own.columns, schema=schema), table.drop_columns(own.column_names)


def typed(contract: Contract, rows: pa.Table, numbers: pl.Series | None = None) -> tuple[Batch, Chunk]:
    (batch := Batch(contract, [Piece(rows, numbers)])).open()
    (chunk,) = batch.chunks()
    return batch, chunk


def on_each_partition(frame: Any, work: Callable[[Iterable[pa.RecordBatch]], T]) -> list[T]:
    """Only what the work returns comes back to the driver."""

    def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        try:
            result: T | GateError = work(batches)
        except UsageError as error:  # Spark would try again in vain
            result = error
        deque(batches, maxlen=0)  # Spark expects its rows to be read
        yield pa.RecordBatch.from_arrays([pa.array([pickle.dumps(result)], pa.binary())], ["result"])

    results = [pickle.loads(row.result) for row in frame.mapInArrow(task, "result binary").collect()]  # noqa: S301 - ours
    if refusal := next((result for result in results if isinstance(result, GateError)), None):
        raise refusal
    return results


@contextmanager
def spark_faults(doing: str) -> Iterator[None]:
    """Spark's own messages quote cells, so only those about a query's names and syntax are passed on."""
    try:
        yield
    except (GateError, UnreadableError):
        raise
    except Exception as error:  # noqa: BLE001 - Py4J and gRPC have classes of their own
        text, condition = str(error), error.getCondition() if isinstance(error, PySparkException) else None
        if isinstance(error, AnalysisException):
            kind = MissingSourceError if condition in ("TABLE_OR_VIEW_NOT_FOUND", "PATH_NOT_FOUND") else SourceError
            raise kind(f"Could not {doing}: {without_secrets(text.strip().splitlines()[0])}") from None
        if missing := re.search(r"ModuleNotFoundError: No module named '([\w.]+)'", text):
            raise UsageError(
                f"Spark's executors lack {missing[1]}. Install airflow-contracts on each of them."
            ) from None
        if ours := re.search(r"airflow_contracts\.base\.errors\.StoreError: (.*)", text):
            raise StoreError(f"On an executor: {ours[1]}") from None
        raise SourceError(
            f"Could not {doing}: Spark failed with {condition or type(error).__name__}. See its executors' logs."
        ) from None
