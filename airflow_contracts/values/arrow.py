"""One column of one chunk from a source that carries its own types, such as Parquet."""

import base64
import json
import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from airflow_contracts.values.cells import Typed, faults_between, typed_text
from airflow_contracts.values.column import NUMERIC, PLAIN, TEMPORAL, Column
from airflow_contracts.values.series import VALUE, computed, only
from airflow_contracts.values.text import from_text, other_columns
from airflow_contracts.values.times import from_ticks

_TEXT = (pa.string(), pa.large_string())


@dataclass(frozen=True)
class ArrowCells:
    array: pa.Array

    @classmethod
    def of(cls, array: pa.Array) -> "ArrowCells":
        return cls(_retyped(array, _unpacked))

    def typed(self, column: Column) -> Typed:
        array = _decoded(self.array)
        if array.type in _TEXT and column.type in ("string", "decimal", *TEMPORAL):
            return typed_text(_series(array), column, PLAIN, delimited=False)
        values = _converted(array, column)
        hints = [pl.lit(f"it arrived as {'text' if array.type in _TEXT else _type_name(array.type)}")]
        if values is None:
            values = column.nulls(len(array))
        faults = faults_between(_series(pc.true_unless_null(array)), values)
        if len(faults):
            unread = array.take(faults.to_arrow())
            tried = [(hint, _converted(unread, other)) for hint, other in other_columns(column)]
            hints[:0] = [pl.when(read.is_not_null()).then(pl.lit(hint)) for hint, read in tried if read is not None]
        return Typed(values, faults, faults.to_frame("").with_columns(hint=pl.coalesce(hints))["hint"].alias(""))

    def shown(self, positions: pl.Series) -> pl.Series:
        values = _json_values(self.array.take(positions.to_arrow()))
        return pl.Series([v if v is None or isinstance(v, str) else _dumped(v) for v in values], dtype=pl.String)

    def undeclared(self) -> pa.Array:
        return self.array

    def as_json(self, positions: pl.Series) -> pl.Series:
        return pl.Series([_dumped(v) for v in _json_values(self.array.take(positions.to_arrow()))], dtype=pl.String)


def _series(array: pa.Array) -> pl.Series:
    return pl.Series("", array)


def _type_name(kind: pa.DataType) -> str:
    # A nested type's full name holds its members' names, which may be undeclared.
    return str(kind).partition("<")[0]


def _is_bytes(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(kind)


def _decoded(array: pa.Array) -> pa.Array:
    """Without the wrappers that only change how values are stored."""
    if array.type == pa.uuid():
        return pa.array([value and str(uuid.UUID(bytes=value)) for value in array.storage.to_pylist()], pa.string())
    return array.storage if isinstance(array, pa.ExtensionArray) else array


def _converted(array: pa.Array, column: Column) -> pl.Series | None:
    """Null where a value cannot be kept exactly, and None where no value of this type could."""
    kind = array.type
    if _is_bytes(kind) and column.type in ("string", "decimal", *TEMPORAL):
        return from_text(_utf8(array), column, PLAIN)
    if pa.types.is_boolean(kind) and column.type == "boolean":
        return _series(array)
    if column.type in NUMERIC and pa.types.is_decimal(kind):
        return from_text(_series(array.cast(pa.string())), column, PLAIN)
    if column.type in NUMERIC and (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return _number(_series(array.cast(pa.float32()) if kind == pa.float16() else array), column)
    if column.type in TEMPORAL and pa.types.is_date(kind):
        return from_ticks(_series(array.cast(pa.date64()).cast(pa.int64())), "ms", column, utc=False)
    if column.type in TEMPORAL and pa.types.is_timestamp(kind):
        try:
            clock = pc.local_timestamp(array) if column.type == "date" else array
        except pa.ArrowInvalid:  # its zone is unknown, and so is its day
            return None
        return from_ticks(_series(clock.cast(pa.int64())), kind.unit, column, utc=kind.tz is not None)
    return None


def _utf8(array: pa.Array) -> pl.Series:
    def one(value: bytes | None) -> str | None:
        try:
            return None if value is None else value.decode()
        except UnicodeDecodeError:
            return None

    try:
        return _series(array.cast(pa.large_string()))
    except pa.ArrowInvalid:
        return pl.Series([one(value) for value in array.to_pylist()], dtype=pl.String)


def _number(values: pl.Series, column: Column) -> pl.Series:
    if column.type == "decimal":
        # A float stands for its shortest text: 19.99, not 19.989999999999998.
        return from_text(values.cast(pl.String), column, PLAIN)
    converted = values.cast(column.dtype, strict=False)
    if values.dtype.is_float():
        exact = values.is_finite() if column.type == "number" else computed(values, VALUE.floor() == VALUE)
        return only(converted, exact)
    return (
        converted if column.type == "integer" else only(converted, converted.cast(pl.Int128) == values.cast(pl.Int128))
    )


def _json_values(array: pa.Array) -> list[Any]:
    array = _decoded(array)
    # As text, times keep their nanoseconds and the years that Python lacks.
    return [_json_value(value) for value in _retyped(_retyped(array, _in_utc), _as_text).to_pylist()]


def stored_type(kind: pa.DataType) -> pa.DataType:
    """The type that cells of this type have once they are read."""
    return _mapped(kind, _unpacked)


def _unpacked(kind: pa.DataType) -> pa.DataType:
    """Arrow cannot take or filter views, and a dictionary differs from chunk to chunk."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.large_string() if kind == pa.string_view() else pa.large_binary() if kind == pa.binary_view() else kind


def _in_utc(kind: pa.DataType) -> pa.DataType:
    return pa.timestamp(kind.unit, "UTC") if pa.types.is_timestamp(kind) and kind.tz else kind


def _as_text(kind: pa.DataType) -> pa.DataType:
    return pa.string() if pa.types.is_temporal(kind) else kind


def _retyped(array: pa.Array, change: Callable[[pa.DataType], pa.DataType]) -> pa.Array:
    kind = _mapped(array.type, change)
    return array if kind == array.type else array.cast(kind)


def _mapped(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The type with a change made to each scalar in it."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_mapped(field.type, change)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_mapped(kind.key_type, change), _mapped(kind.item_type, change))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        of = pa.list_ if pa.types.is_list(kind) else pa.large_list
        return of(kind.value_field.with_type(_mapped(kind.value_type, change)))
    return change(kind)


def _json_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _json_value(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {"base64": base64.b64encode(value).decode()}
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)


def _dumped(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
