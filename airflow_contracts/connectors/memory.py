"""A pandas or Polars DataFrame, an Arrow table or a list of dictionaries, as a batch."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from typing import IO, Any, TypeAlias

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from airflow_contracts.base.connecting import is_spark
from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.scratch import scratch_faults, scratch_file
from airflow_contracts.base.specs import InMemory
from airflow_contracts.connectors.files.parquet import HOLDS_JSON
from airflow_contracts.connectors.part import OwnReader
from airflow_contracts.connectors.records import (
    CHUNK_CELLS,
    CHUNK_ROWS,
    MAX_COLUMNS,
    Header,
    Records,
    check_names,
    typed_records,
)
from airflow_contracts.connectors.snapshot import Request, Snapshot
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.arrow_types import stored_type
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.json import JsonCells, from_python, json_cells, written

_HOLDING = "a copy of the DataFrame"
# The sets of Python types that Arrow may convert. It would silently coerce a mix, such as datetimes to dates.
_PLAIN_OBJECTS = [{str}, {bytes}, {bool}, {int}, {float}, {Decimal}, {date}, set()]

Values: TypeAlias = "pa.ChunkedArray | list[Any]"


@contextmanager
def open_rows(source: InMemory, _request: Request) -> Iterator[Snapshot]:
    if is_spark(source.rows):
        from airflow_contracts.connectors.spark import SparkFrame, SparkSnapshot  # noqa: PLC0415 - an extra

        yield SparkSnapshot(SparkFrame(source.rows))
    else:
        yield Snapshot([Frame(source.rows)])


class Frame(OwnReader):
    """A column of mixed Python objects is judged value by value, as JSON is."""

    name = "dataframe.parquet"
    address = "DataFrame"

    def __init__(self, frame: Any) -> None:
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        try:
            self._columns = _columns_of(frame)
        except UnicodeError:
            raise UsageError(
                "A text in the source has half a character. Decode it again, without surrogates."
            ) from None
        self._rows = len(frame)
        self.size = self._rows
        types = {name: stored_type(values.type) for name, values in self._columns if not isinstance(values, list)}
        self.header = Header(tuple(name for name, _ in self._columns), types=types)
        if isinstance(frame, list | tuple):
            self.header = replace(self.header, from_keys=True, key_sets=_key_sets(frame))

    def reader(self, declared: Mapping[str, str]) -> "Frame":
        check_names([name for name, _ in self._columns], declared)
        return self

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        size = sum(8 * len(values) if isinstance(values, list) else values.nbytes for _, values in self._columns)
        rows = min(CHUNK_ROWS, CHUNK_CELLS // (len(self._columns) or 1), chunk_bytes * self._rows // (size or 1)) or 1
        for start in range(0, self._rows, rows):
            self.bytes_read = min(start + rows, self._rows)
            cells = {name: _cells(values[start : start + rows]) for name, values in self._columns}
            yield typed_records(self.bytes_read - start, cells)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The frame as a file, for the copy that a failed batch keeps."""
        columns = [_as_json(values) if isinstance(values, list) else values for _, values in self._columns]
        schema = pa.schema(
            pa.field(name, column.type, metadata=HOLDS_JSON if isinstance(values, list) else None)
            for (name, values), column in zip(self._columns, columns, strict=True)
        )
        with scratch_file(_HOLDING) as file:
            with scratch_faults(_HOLDING):
                pq.write_table(pa.Table.from_arrays(columns, schema=schema), file)
                file.seek(0)
            yield file


def _cells(values: Values) -> ArrowCells | JsonCells:
    return (
        json_cells(list(map(from_python, values)))
        if isinstance(values, list)
        else ArrowCells.of(values.combine_chunks())
    )


def _as_json(values: list[Any]) -> pa.Array:
    return pa.array([written(from_python(value)) for value in values], pa.large_string())


def _columns_of(frame: Any) -> list[tuple[str, Values]]:
    if isinstance(frame, list | tuple):
        return _columns_from_dicts(frame)
    if isinstance(frame, pl.DataFrame | pa.Table):
        return _columns_from_arrow(frame)
    if not hasattr(frame, "iloc"):
        raise UsageError(f"The source is a {type(frame).__name__}. Pass a DataFrame or a Table.")
    return _columns_from_pandas(frame)


def _columns_from_dicts(rows: Sequence[Any]) -> list[tuple[str, Values]]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            raise UsageError(f"Item {number} of the source is a {type(row).__name__}. Pass only dictionaries.")
    keys = dict.fromkeys(key for row in rows for key in row)
    if len(keys) > MAX_COLUMNS:
        raise UsageError(f"The dictionaries have more different keys than the limit of {MAX_COLUMNS:,} columns.")
    return [(str(key).strip(), _values_from_dict_key([_none_if_missing(row.get(key)) for row in rows])) for key in keys]


def _key_sets(rows: Sequence[Any]) -> dict[frozenset[str], int]:
    first: dict[tuple[Any, ...], int] = {}
    for number, row in enumerate(rows, 1):
        first.setdefault(tuple(row), number)
    return {frozenset(folded(str(key)) for key in keys): number for keys, number in reversed(first.items())}


def _none_if_missing(value: Any) -> Any:
    """Dictionaries often come from pandas, which writes a missing value as NaN, NA or NaT."""
    is_nan = isinstance(value, float) and math.isnan(value)
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value


def _values_from_dict_key(values: list[Any]) -> Values:
    """Times in one zone stay times, so that a contract's format is not applied to them."""
    zones = {value.tzinfo if type(value) is datetime else type(value) for value in values if value is not None}
    if len(zones) == 1 and not isinstance(next(iter(zones)), type):
        with suppress(pa.ArrowException):
            return _chunked(pa.array(values))
    return _values_from_objects(values)


def _values_from_objects(values: list[Any]) -> Values:
    kinds = set(map(type, values)) - {type(None)}
    if kinds in _PLAIN_OBJECTS:
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return _chunked(pa.array(values))
    return values


def _columns_from_arrow(frame: pl.DataFrame | pa.Table) -> list[tuple[str, Values]]:
    if isinstance(frame, pa.Table):
        return [(name.strip(), values) for name, values in zip(frame.column_names, frame.columns, strict=True)]
    not_in_arrow = (pl.Object, pl.Int128, pl.UInt128)
    return [
        (
            series.name.strip(),
            series.to_list() if series.dtype in not_in_arrow else pa.chunked_array([series.to_arrow()]),
        )
        for series in frame
    ]


def _columns_from_pandas(frame: Any) -> list[tuple[str, Values]]:
    if frame.ndim != 2:
        raise UsageError("The source is a Series. Pass series.to_frame().")
    named_index = [
        (name, frame.index.get_level_values(name)) for name in frame.index.names if name and name not in frame
    ]
    return [(str(name).strip(), _values_from_series(series)) for name, series in (*named_index, *frame.items())]


def _values_from_series(series: Any) -> Values:
    """In pandas, NaN and NaT mean that there is no value."""
    if series.dtype != object:
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return _chunked(pa.array(series, from_pandas=True))
    objects = series.astype(object)
    return _values_from_objects(
        [None if null else value for value, null in zip(objects.tolist(), objects.isna(), strict=True)]
    )


def _chunked(array: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
