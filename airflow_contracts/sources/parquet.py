"""Parquet, a few pages at a time."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from airflow_contracts.errors import SourceError
from airflow_contracts.sources.files import SourceFile
from airflow_contracts.sources.records import CHUNK_CELLS, CHUNK_ROWS, Header, Records, UnreadableError, check_names
from airflow_contracts.values.arrow import ArrowCells, stored_type
from airflow_contracts.values.column import Dialect, folded

_BUFFER_BYTES = 1024 * 1024


class ParquetReader:
    def __init__(self, file: SourceFile, _dialect: Dialect, declared: Mapping[str, str]) -> None:
        self._file = file
        with self._opened() as parquet:
            schema = parquet.schema_arrow
        check_names(schema.names, declared)
        self.header = Header(
            tuple(name.strip() for name in schema.names), types={f.name.strip(): stored_type(f.type) for f in schema}
        )

    def records(self, chunk_bytes: int, only: str | None) -> Iterator[Records]:
        with self._opened() as parquet:
            metadata = parquet.metadata
            names = [name for name in parquet.schema_arrow.names if only in (None, folded(name))]
            stored = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
            rows = min(CHUNK_ROWS, CHUNK_CELLS // (len(names) or 1), chunk_bytes * metadata.num_rows // (stored or 1))
            for batch in parquet.iter_batches(rows or 1, columns=names if only else None, use_threads=False):
                batch.validate(full=True)
                yield arrow_records(batch)

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        with self._file.open() as raw:
            try:
                # In nanoseconds, which is pyarrow's default, int96 times outside 1677 to 2262 come out wrong.
                yield pq.ParquetFile(
                    raw,
                    buffer_size=_BUFFER_BYTES,
                    pre_buffer=False,
                    coerce_int96_timestamp_unit="us",
                    page_checksum_verification=True,
                )
            except (SourceError, MemoryError):
                raise
            except (OSError, pa.ArrowException, UnicodeError):
                flaw = "it is cut short, damaged or not Parquet. Send it again" if self._file.size else "it is empty"
                raise UnreadableError(flaw) from None


def arrow_records(batch: pa.RecordBatch) -> Records:
    cells = {name.strip(): ArrowCells.of(array) for name, array in zip(batch.schema.names, batch.columns, strict=True)}

    def received(positions: pl.Series) -> pl.Series:
        members = [
            pl.lit(json.dumps(n, ensure_ascii=False) + ":") + pl.lit(c.as_json(positions)) for n, c in cells.items()
        ]
        return pl.select(("{" + pl.concat_str(members, separator=",") + "}").alias("")).to_series()

    return Records(batch.num_rows, cells, received)
