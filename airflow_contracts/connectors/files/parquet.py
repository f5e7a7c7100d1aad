"""Parquet, a few pages at a time."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from airflow_contracts.base.errors import SourceError
from airflow_contracts.base.runtime import CHUNK_BYTES
from airflow_contracts.connectors.files import int96
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.records import (
    CHUNK_CELLS,
    CHUNK_ROWS,
    MAX_RECORD_BYTES,
    Header,
    Records,
    UnreadableError,
    check_names,
    too_long,
    typed_records,
)
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.arrow_types import depth_of, mapped, stored_type
from airflow_contracts.contract.types.column import Dialect, folded
from airflow_contracts.contract.types.json import DECODER, MAX_DEPTH, JsonCells, json_cells

HOLDS_JSON = {b"airflow_contracts": b"json"}
"""Marks a column of mixed objects in the kept copy of a DataFrame."""
_BUFFER_BYTES = 1024 * 1024
_PROBE_ROWS = 8
_PER_SECOND = {"days": 1 / 86_400, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_PANDAS_ROW_LABELS = re.compile(r"__index_level_[0-9]+__")


class ParquetReader:
    def __init__(self, file: SourceFile, _dialect: Dialect, declared: Mapping[str, str]) -> None:
        self._file = file
        with self._opened("us") as coarse, self._opened("ns") as fine:
            fields = [f for f in coarse.schema_arrow if f.name in declared or not _PANDAS_ROW_LABELS.fullmatch(f.name)]
            check_names([field.name for field in fields], declared)
            _check_limits(coarse)
            # Spark and Hive write instants, though int96 has no way to say so. Impala writes local time.
            self._int96_in_utc = (coarse.metadata.created_by or "").startswith("parquet-mr")
            self._int96 = {
                name: int96.exact_form(_in_both_units(coarse, fine, name)) for name in int96.int96_columns(coarse)
            }
            self._types = {f.name: self._type_of(f, fine.schema_arrow.field(f.name)) for f in fields}
        self._mixed = {field.name.strip() for field in fields if field.metadata == HOLDS_JSON}
        types = {name.strip(): stored_type(kind) for name, kind in self._types.items()}
        self.header = Header(tuple(types), types={n: kind for n, kind in types.items() if n not in self._mixed})

    def records(self, chunk_bytes: int, only: str | None) -> Iterator[Records]:
        names = [name for name in self._types if only in (None, folded(name))]
        finer = [name for name in names if self._int96.get(name, "us") != "us"]
        with self._opened("us") as coarse, self._opened("ns") as fine:
            rows = _rows_per_chunk(chunk_bytes, coarse, names)
            groups = (
                _groups_with_newest_time(coarse, names[0]) if only and names and names[0] not in self._int96 else None
            )
            fine_batches = fine.iter_batches(rows, columns=finer, use_threads=False)
            for batch in coarse.iter_batches(rows, groups, names, use_threads=False):
                batch.validate(full=True)
                in_nanoseconds = next(fine_batches) if finer else None
                cells = {name.strip(): ArrowCells.of(self._exact(name, batch, in_nanoseconds)) for name in names}
                _check_cells([cell.array for cell in cells.values()])
                mixed = {name: _of_json(cells[name].array) for name in self._mixed & cells.keys()}
                yield typed_records(batch.num_rows, {**cells, **mixed})

    def _type_of(self, coarse: pa.Field, fine: pa.Field) -> pa.DataType:
        form = self._int96.get(coarse.name)
        if form == "text":
            if pa.types.is_nested(coarse.type):
                raise UnreadableError("nested int96 times have both nanoseconds and far years. Write them as int64")
            return pa.string()
        kind = fine.type if form == "ns" else coarse.type
        if form and self._int96_in_utc:
            return mapped(kind, lambda leaf: pa.timestamp(leaf.unit, "UTC") if pa.types.is_timestamp(leaf) else leaf)
        return kind

    def _exact(self, name: str, coarse: pa.RecordBatch, fine: pa.RecordBatch) -> pa.Array:
        form = self._int96.get(name)
        if form == "text":
            return int96.as_text(coarse[name], fine[name], utc=self._int96_in_utc or bool(coarse[name].type.tz))
        return (fine if form == "ns" else coarse)[name].cast(self._types[name]) if form else coarse[name]

    @contextmanager
    def _opened(self, int96_unit: str) -> Iterator[pq.ParquetFile]:
        with self._file.open() as raw:
            try:
                yield pq.ParquetFile(
                    raw,
                    buffer_size=_BUFFER_BYTES,
                    pre_buffer=False,
                    coerce_int96_timestamp_unit=int96_unit,
                    page_checksum_verification=True,
                )
            except (SourceError, MemoryError):
                raise
            except (OSError, pa.ArrowException, UnicodeError):
                reason = "it is cut short, damaged or not Parquet. Send it again" if self._file.size else "it is empty"
                raise UnreadableError(reason) from None


def _of_json(texts: pa.Array) -> JsonCells:
    return json_cells([text and DECODER.decode(text) for text in texts.to_pylist()])


def _in_both_units(coarse: pq.ParquetFile, fine: pq.ParquetFile, name: str) -> Iterator[tuple[pa.Array, pa.Array]]:
    rows = _rows_per_chunk(CHUNK_BYTES, coarse, [name])
    batches = (file.iter_batches(rows, columns=[name], use_threads=False) for file in (coarse, fine))
    return ((micros[name], nanos[name]) for micros, nanos in zip(*batches, strict=True))


def _rows_per_chunk(chunk_bytes: int, parquet: pq.ParquetFile, names: list[str]) -> int:
    """Estimated from the first rows as well as the stored size, since a dictionary stores a long value only once."""
    metadata = parquet.metadata
    stored = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    first = next(parquet.iter_batches(_PROBE_ROWS, columns=names, use_threads=False), None)
    decoded = sum(ArrowCells.of(array).array.nbytes for array in first.columns) / first.num_rows if first else 0
    row_bytes = max(1, decoded, stored / (metadata.num_rows or 1) * len(names) / (metadata.num_columns or 1))
    return max(1, min(CHUNK_ROWS, CHUNK_CELLS // (len(names) or 1), int(chunk_bytes / row_bytes)))


def _groups_with_newest_time(parquet: pq.ParquetFile, name: str) -> list[int] | None:
    """The row groups that can hold a column's newest time, by their statistics. None for all of them."""
    kind = parquet.schema_arrow.field(name).type
    paths = [column.path for column in parquet.schema]
    if name not in paths or not (pa.types.is_timestamp(kind) or pa.types.is_date32(kind)):
        return None
    # Future times are ignored, so the newest group in the past is needed too. A time with no zone may be a day off.
    present = datetime.now(UTC) - timedelta(days=0 if getattr(kind, "tz", None) else 1)
    past = []
    others = []
    for index in range(parquet.metadata.num_row_groups):
        statistics = parquet.metadata.row_group(index).column(paths.index(name)).statistics
        unit = statistics and json.loads(statistics.logical_type.to_json()).get("timeUnit", "days")
        if statistics and statistics.has_min_max and statistics.max_raw < present.timestamp() * _PER_SECOND[unit]:
            past.append((statistics.max_raw, index))
        else:
            others.append(index)
    return sorted([*others, *(index for _, index in sorted(past)[-1:])])


def _check_limits(parquet: pq.ParquetFile) -> None:
    if max((depth_of(field.type) for field in parquet.schema_arrow), default=0) >= MAX_DEPTH:
        raise UnreadableError(f"it is nested deeper than the limit of {MAX_DEPTH} levels")
    groups = map(parquet.metadata.row_group, range(parquet.metadata.num_row_groups))
    if any(group.total_byte_size > max(group.num_rows, 1) * MAX_RECORD_BYTES for group in groups):
        raise too_long()


def _check_cells(arrays: list[pa.Array]) -> None:
    large = (array for array in arrays if array.nbytes > MAX_RECORD_BYTES)
    texts = (array for array in large if array.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()))
    if any((pc.max(pc.binary_length(array)).as_py() or 0) > MAX_RECORD_BYTES for array in texts):
        raise too_long()
