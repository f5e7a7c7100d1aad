"""A Spark DataFrame as a batch: the driver knows only its columns, and each executor reads its own rows."""

import io
import pickle
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import IO, Any, TypeVar

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import functions as sql

from airflow_contracts.base.errors import GateError, MissingSourceError, SourceError, StoreError, UsageError
from airflow_contracts.base.runtime import CHUNK_BYTES
from airflow_contracts.base.secrets import without_secrets
from airflow_contracts.base.specs import Relation, Table
from airflow_contracts.base.wording import listed
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.connectors.part import NO_MODIFICATION_TIME, OwnReader, Provenance
from airflow_contracts.connectors.records import Header, Records, UnreadableError, check_names, typed_records
from airflow_contracts.connectors.snapshot import CopyFolder, Snapshot
from airflow_contracts.connectors.sql.names import split_name, statement_of
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.rules.newest import Newest
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.arrow_types import stored_type
from airflow_contracts.contract.types.column import folded

T = TypeVar("T")

ID = "id"
"""The column of Spark's own row id: the partition's number in the high bits, and the row's place in the low 33."""
PLACE_BITS = 33
_CHUNK_ROWS = 100_000
_BEYOND_ARROW = re.compile(r"(?:^|[<:,])(?:variant|interval (?:year|month))\b(?!:)")


class Piece(OwnReader):
    """Some rows on an executor, or none on the driver."""

    name = address = "Spark DataFrame"

    def __init__(self, rows: pa.Table, numbers: pl.Series | None = None) -> None:
        self._rows = rows
        self._numbers = numbers
        types = {field.name.strip(): stored_type(field.type) for field in rows.schema}
        self.header = Header(tuple(name.strip() for name in rows.schema.names), types=types)

    def reader(self, declared: Mapping[str, str]) -> "Piece":
        check_names(self._rows.schema.names, declared)
        return self

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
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
    def checkpoint(self) -> Any:
        """With the column ID. It is never computed again, so every pass sees the same rows in the same places."""
        return self.numbered.withColumn(ID, sql.monotonically_increasing_id()).localCheckpoint()


class SparkSnapshot(Snapshot):
    executor = "spark"

    def __init__(self, frame: SparkFrame) -> None:
        super().__init__([frame])
        self.frame = frame

    def newest(self, contract: Contract, promise: Freshness, as_of: datetime) -> Newest | None:
        if promise.column is None:
            raise UsageError(NO_MODIFICATION_TIME)
        columns = list(map(contract.column_holding, promise.columns))
        names = list(map(folded, self.frame.schema.names))
        if set(columns[0].source_keys).isdisjoint(names):
            return None
        numbers = [number for number, name in enumerate(names) if any(name in own.source_keys for own in columns)]
        schema = pa.schema(map(self.frame.schema.field, numbers))
        narrow = replace(contract, columns={column.name: column for column in columns})

        def look(batches: Iterable[pa.RecordBatch]) -> Newest:
            own = Newest(promise, as_of)
            for rows, _ in pieces_of(batches, schema):
                own.see_unjudged(typed(narrow, rows)[1].rows)
            return own

        newest = Newest(promise, as_of)
        with spark_faults(f"read {self.frame.address}"):
            renumbered = (f"c{number} AS c{place}" for place, number in enumerate(numbers))
            for found in on_each_partition(self.frame.numbered.selectExpr(*renumbered), look):
                newest.merge(found)
        return newest

    def keep(self, folder: CopyFolder) -> None:
        """As Parquet, written by the executors."""
        schema = self.frame.schema

        def write(batches: Iterable[pa.RecordBatch]) -> list[str]:
            names = []
            for rows, added in pieces_of(batches, schema):
                names.append(f"part-{added[ID][0].as_py():020}.parquet")
                folder.put(names[-1], _parquet(rows))
            return names

        with spark_faults(f"keep the rows of {self.frame.address}"):
            written = list(chain(*on_each_partition(self.frame.checkpoint, write)))
        folder.confirm(written)
        if not written:
            folder.put("empty.parquet", _parquet(schema.empty_table()))


def _parquet(rows: pa.Table) -> bytes:
    data = io.BytesIO()
    pq.write_table(rows, data)
    return data.getvalue()


def frame_of(session: Any, source: Relation) -> SparkFrame:
    address = source.address
    with spark_faults(f"read {address}"):
        if isinstance(source, Table):
            parts = filter(None, split_name(source.name) if '"' in source.name else source.name.split("."))
            name = ".".join(f"`{part.replace('`', '``')}`" for part in parts)
            if source.where is None and not source.parameters:
                return SparkFrame(session.table(name), address)
            statement_of(source)  # it refuses parameters that do not fit the condition
            chosen = f"SELECT * FROM {name} WHERE ({source.where}\n)"  # noqa: S608 - the DAG author's own SQL
            return SparkFrame(session.sql(chosen, source.parameters), address)
        return SparkFrame(session.sql(source.sql, source.parameters), address)


def pieces_of(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Spark's small batches, joined. Gives the source's columns under their own names, and those that were added."""
    waiting: list[pa.RecordBatch] = []
    for batch in chain(batches, [None]):
        waiting += [batch] if batch else []
        is_full = sum(map(len, waiting)) >= _CHUNK_ROWS or sum(one.nbytes for one in waiting) >= CHUNK_BYTES
        if waiting and (is_full or batch is None):
            table = pa.Table.from_batches(waiting)
            waiting = []
            own = table.select([f"c{number}" for number in range(len(schema))])
            yield pa.Table.from_arrays(own.columns, schema=schema), table.drop_columns(own.column_names)


def typed(contract: Contract, rows: pa.Table, numbers: pl.Series | None = None) -> tuple[Batch, Chunk]:
    batch = Batch(contract, [Piece(rows, numbers)])
    batch.open()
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
        text = str(error)
        condition = error.getCondition() if isinstance(error, PySparkException) else None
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
