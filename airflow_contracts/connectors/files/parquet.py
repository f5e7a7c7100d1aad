"""Parquet, a few pages at a time."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from airflow_contracts.base.errors import SourceError
from airflow_contracts.base.runtime import CHUNK_BYTES
from airflow_contracts.connectors.chunking import rechunked
from airflow_contracts.connectors.files import int96
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.parquet_steps import Steps
from airflow_contracts.connectors.files.parquet_types import marked_schema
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
_PER_SECOND = {"days": 1 / 86_400, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_PANDAS_ROW_LABELS = re.compile(r"__index_level_[0-9]+__")


class ParquetReader:
    def __init__(self, file: SourceFile, _dialect: Dialect, declared: Mapping[str, str]) -> None:
        self._file = file
        with self._opened("us") as coarse, self._opened("ns") as fine:
            _check_limits(coarse)
            fields = [
                f for f in marked_schema(coarse) if f.name in declared or not _PANDAS_ROW_LABELS.fullmatch(f.name)
            ]
            check_names([field.name for field in fields], declared)
            # Spark and Hive write instants, though int96 has no way to say so. Impala writes local time.
            self._int96_in_utc = (coarse.metadata.created_by or "").startswith("parquet-mr")
            self._int96 = {
                name: int96.exact_form(self._in_both_units(coarse, fine, name)) for name in int96.int96_columns(coarse)
            }
            in_nanoseconds = marked_schema(fine)
            self._types = {f.name: self._type_of(f, in_nanoseconds.field(f.name)) for f in fields}
        self._mixed = {field.name.strip() for field in fields if field.metadata == HOLDS_JSON}
        types = {name.strip(): stored_type(kind) for name, kind in self._types.items()}
        self.header = Header(tuple(types), types={n: kind for n, kind in types.items() if n not in self._mixed})

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        names = [name for name in self._types if not only or folded(name) in only]
        with self._opened("us") as coarse, self._opened("ns") as fine:
            by_time = len(only) == 1 and names and names[0] not in self._int96
            groups = _groups_with_newest_time(coarse, names[0]) if by_time else None
            batches = self._batches(coarse, fine, names, self._steps(coarse, names, chunk_bytes, groups))
            for batch in rechunked(batches, chunk_bytes, _most_rows(names)):
                batch.validate(full=True)
                cells = {name.strip(): ArrowCells(batch[name]) for name in names}
                _check_cells(batch.columns)
                mixed = {name: _of_json(cells[name].array) for name in self._mixed & cells.keys()}
                yield typed_records(batch.num_rows, {**cells, **mixed})

    def _steps(
        self, parquet: pq.ParquetFile, names: list[str], chunk_bytes: int, groups: Sequence[int] | None = None
    ) -> list[tuple[int, int]]:
        """Each row group, with the number of its rows to decode at once."""
        with self._opened("us", dictionaries_of=parquet) as dictionaries:
            steps = Steps(parquet, dictionaries, set(names))
            groups = range(parquet.num_row_groups) if groups is None else groups
            return [(group, steps.rows(group, chunk_bytes, _most_rows(names))) for group in groups]

    def _batches(
        self, coarse: pq.ParquetFile, fine: pq.ParquetFile, names: list[str], steps: list[tuple[int, int]]
    ) -> Iterator[pa.RecordBatch]:
        schema = pa.schema([(name, self._types[name]) for name in names])
        finer = [name for name in names if self._int96.get(name, "us") != "us"]
        fine_batches = _read(fine, finer, steps)
        for batch in _read(coarse, names, steps):
            if finer or not batch.schema.equals(schema):
                in_nanoseconds = next(fine_batches) if finer else None
                yield pa.record_batch([self._exact(name, batch, in_nanoseconds) for name in names], schema=schema)
            else:
                yield batch

    def _in_both_units(
        self, coarse: pq.ParquetFile, fine: pq.ParquetFile, name: str
    ) -> Iterator[tuple[pa.Array, pa.Array]]:
        steps = self._steps(coarse, [name], CHUNK_BYTES)
        batches = (_read(file, [name], steps) for file in (coarse, fine))
        return ((micros[name], nanos[name]) for micros, nanos in zip(*batches, strict=True))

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
        array = (fine if form == "ns" else coarse)[name]
        return array if array.type == self._types[name] else ArrowCells.of(array).array.cast(self._types[name])

    @contextmanager
    def _opened(self, int96_unit: str, dictionaries_of: pq.ParquetFile | None = None) -> Iterator[pq.ParquetFile]:
        with self._file.open() as raw:
            try:
                yield pq.ParquetFile(
                    raw,
                    metadata=dictionaries_of and dictionaries_of.metadata,
                    read_dictionary=dictionaries_of and range(dictionaries_of.metadata.num_columns),
                    arrow_extensions_enabled=not dictionaries_of,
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


def _read(parquet: pq.ParquetFile, names: list[str], steps: Iterable[tuple[int, int]]) -> Iterator[pa.RecordBatch]:
    for group, rows in steps:
        yield from parquet.iter_batches(rows, [group], names, use_threads=False)


def _most_rows(names: list[str]) -> int:
    return min(CHUNK_ROWS, CHUNK_CELLS // (len(names) or 1))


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
