"""The chosen rows of a table's data files, as one part of a batch."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from typing import IO, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from airflow_contracts.base.errors import GateError, SourceError, UsageError
from airflow_contracts.base.hive import with_masked_folders
from airflow_contracts.base.runtime import CHUNK_BYTES
from airflow_contracts.base.specs import File
from airflow_contracts.connectors.chunking import rechunked
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.parquet import ParquetReader
from airflow_contracts.connectors.lakehouse.fields import TableField
from airflow_contracts.connectors.lakehouse.version import DataFile, TableVersion
from airflow_contracts.connectors.lakehouse.where import Condition
from airflow_contracts.connectors.part import OwnReader, Provenance
from airflow_contracts.connectors.records import (
    CHUNK_CELLS,
    CHUNK_ROWS,
    Header,
    Records,
    UnreadableError,
    check_names,
    typed_records,
)
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.column import Dialect, folded


@dataclass
class TableRows(OwnReader):
    address: str
    version: TableVersion
    files: Sequence[DataFile]
    conditions: Sequence[Condition]

    name = "table.parquet"
    is_file = True

    def __post_init__(self) -> None:
        self.size = sum(file.size for file in self.files)
        types = {field.name.strip(): field.type for field in self.version.fields}
        self.header = Header(tuple(types), types=types)

    @property
    def label(self) -> str:
        return self.address

    def reader(self, declared: Mapping[str, str]) -> "TableRows":
        check_names([field.name for field in self.version.fields], declared)
        return self

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        fields = [field for field in self.version.fields if not only or folded(field.name) in only]
        for rows in self._chunks(fields or self.version.fields, chunk_bytes, newest_only=len(only) == 1):
            cells = {name.strip(): ArrowCells.of(rows[name]) for name in rows.column_names}
            yield typed_records(rows.num_rows, cells)

    def write_to(self, copy: IO[bytes]) -> None:
        """The rows themselves, since the table's files may be gone by the time that they are replayed."""
        fields = self.version.fields
        with pq.ParquetWriter(copy, pa.schema((field.name, field.type) for field in fields)) as writer:
            for rows in self._chunks(fields, CHUNK_BYTES, newest_only=False):
                writer.write_batch(rows)

    def open(self) -> NoReturn:
        raise NotImplementedError("The snapshot keeps a table by write_to.")

    def modified(self) -> datetime:
        if self.conditions:
            raise UsageError(
                "Some of a table's rows have no modification time. Give the contract's freshness a column."
            )
        time = self.version.changed_at()
        if time is None:
            raise SourceError(
                f"The history of {self.address} no longer tells when its rows changed. "
                "Give the contract's freshness a column."
            )
        return time

    def provenance(self) -> Provenance:
        with suppress(GateError):
            return Provenance(self.address, modified=self.modified().isoformat())
        return Provenance(self.address)

    def _chunks(self, fields: Sequence[TableField], chunk_bytes: int, newest_only: bool) -> Iterator[pa.RecordBatch]:
        """The rows of small files are joined, since each chunk has a fixed cost."""
        most_rows = min(CHUNK_ROWS, CHUNK_CELLS // (len(fields) or 1))
        return rechunked(self._batches(fields, chunk_bytes, newest_only), chunk_bytes, most_rows)

    def _batches(self, fields: Sequence[TableField], chunk_bytes: int, newest_only: bool) -> Iterator[pa.RecordBatch]:
        self.bytes_read = 0
        for file in self.files:
            yield from filter(len, self._read(file, fields, chunk_bytes, newest_only))
            self.bytes_read += file.size

    def _read(
        self, file: DataFile, fields: Sequence[TableField], chunk_bytes: int, newest_only: bool
    ) -> Iterator[pa.RecordBatch]:
        """A table whose committed file cannot be read is broken storage, and not bad data."""
        conditions = [condition for condition in self.conditions if condition.field.name not in file.partition]
        about = f"The file {file.location.name} of {self.address}"
        try:
            yield from _rows_of(file, fields, conditions, chunk_bytes, newest_only)
        except MemoryError:
            raise
        except SourceError as fault:
            raise SourceError(with_masked_folders(str(fault))) from None
        except UnreadableError as flaw:
            raise SourceError(f"{about} cannot be read: {flaw}.") from None
        except (pa.ArrowException, OSError):
            raise SourceError(f"{about} is damaged, or does not fit the table's schema. Write it again.") from None


def _rows_of(
    file: DataFile, fields: Sequence[TableField], conditions: Sequence[Condition], chunk_bytes: int, newest_only: bool
) -> Iterator[pa.RecordBatch]:
    parquet = SourceFile(file.location, File(file.location), {"size": file.size})
    written = _fields_in(parquet)
    needed = {field.name: field for field in (*fields, *(condition.field for condition in conditions))}
    places = {name: field.index_in(written) for name, field in needed.items() if name not in file.partition}
    stored = {name: written[index] for name, index in places.items() if index is not None}
    deleted = np.sort(np.asarray(file.deleted())) if file.deleted else None

    def column(field: TableField, records: Records) -> pa.Array:
        if field.name in file.partition:
            return pa.repeat(file.partition[field.name], records.size)
        if field.name not in stored:
            return field.defaults(records.size)
        return field.conformed(records.originals[stored[field.name].name.strip()], stored[field.name].type)

    # For one column's newest time the reader skips row groups, which is right only if every row counts.
    may_skip = newest_only and len(stored) == 1 and deleted is None and not conditions
    only = [folded(next(iter(stored.values())).name)] if may_skip else []
    start = 0
    for records in ParquetReader(parquet, Dialect(), {f.name: f.name for f in written}).records(chunk_bytes, only):
        columns = {name: column(field, records) for name, field in needed.items()}
        masks = [condition.matches(columns[condition.field.name]) for condition in conditions]
        if deleted is not None:
            masks.append(_not_deleted(deleted, start, records.size))
        start += records.size
        batch = pa.record_batch({field.name: columns[field.name] for field in fields})
        yield batch.filter(reduce(pc.and_, masks)) if masks else batch


def _fields_in(parquet: SourceFile) -> list[pa.Field]:
    try:
        with parquet.open() as raw:
            return list(pq.read_schema(raw))
    except SourceError as fault:
        raise SourceError(f"{fault}. If this version's files were vacuumed, read a later one.") from None


def _not_deleted(deleted: np.ndarray, start: int, rows: int) -> pa.Array:
    kept = np.ones(rows, dtype=bool)
    kept[deleted[np.searchsorted(deleted, start) : np.searchsorted(deleted, start + rows)] - start] = False
    return pa.array(kept)
