"""One column of one chunk from a source that carries its own types, such as Parquet."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from airflow_contracts.contract.types.arrow_types import (
    decoded,
    is_bytes,
    is_narrow_float,
    json_values,
    retyped,
    unmarked,
    unpacked,
    with_times_as_text,
)
from airflow_contracts.contract.types.cells import (
    Cells,
    Typed,
    json_strings,
    mistyped_between,
    no_positions,
    typed_text,
)
from airflow_contracts.contract.types.column import NUMERIC, PLAIN, TEMPORAL, Column, folded
from airflow_contracts.contract.types.epochs import from_counts
from airflow_contracts.contract.types.hints import arrow_hints
from airflow_contracts.contract.types.json import opened_json
from airflow_contracts.contract.types.series import VALUE, computed, null_unless
from airflow_contracts.contract.types.text import from_text, other_columns, reads_text
from airflow_contracts.contract.types.times import from_ticks

_TEXT = (pa.string(), pa.large_string())


@dataclass(frozen=True)
class ArrowCells:
    array: pa.Array

    @classmethod
    def of(cls, array: pa.Array) -> "ArrowCells":
        return cls(retyped(array, unpacked))

    def typed(self, column: Column) -> Typed:
        array = decoded(self.array)
        if array.type in _TEXT and reads_text(column):
            return typed_text(_series(array), column, PLAIN, delimited=False)
        values = _converted(array, column)
        if values is not None and values.null_count() == array.null_count:
            return Typed(values, no_positions(), pl.Series(dtype=pl.String))
        hints = [pl.lit(f"it arrived as {'text' if array.type in _TEXT else _type_name(array.type)}")]
        if values is None:
            values = column.nulls(len(array))
        mistyped = mistyped_between(_series(pc.true_unless_null(array)), values)
        if len(mistyped):
            unread = array.take(mistyped.to_arrow())
            hints.insert(0, pl.lit(arrow_hints(unread, column)))
            tried = [(hint, _converted(unread, other)) for hint, other in other_columns(column)]
            hints[:0] = [pl.when(read.is_not_null()).then(pl.lit(hint)) for hint, read in tried if read is not None]
        return Typed(values, mistyped, mistyped.to_frame("").with_columns(hint=pl.coalesce(hints))["hint"].alias(""))

    def opened(self, column: Column) -> tuple[Typed, Mapping[str, Cells]]:
        array = decoded(self.array)
        kind = array.type
        inner = {}
        if column.type == "object" and pa.types.is_map(kind) and kind.key_type in _TEXT:
            return _opened_map(array, column)
        if column.type == "array" and pa.types.is_nested(kind) and hasattr(kind, "value_type"):
            shape = _series(pc.list_value_length(array)).cast(pl.Int64)
            inner = {"": ArrowCells(array.flatten())}
        elif column.type == "object" and pa.types.is_struct(kind) and len({folded(f.name) for f in kind}) == len(kind):
            shape = _series(pc.true_unless_null(array))
            inner = {f.name.strip(): ArrowCells(member) for f, member in zip(kind, array.flatten(), strict=True)}
        else:
            shape = column.nulls(len(array))
        mistyped = mistyped_between(_series(pc.true_unless_null(array)), shape)
        hints = pl.Series([f"it arrived as {_type_name(kind)}"] * len(mistyped), dtype=pl.String)
        return Typed(shape, mistyped, hints), inner

    def shown(self, positions: pl.Series) -> pl.Series:
        values = json_values(self.array.take(positions.to_arrow()))
        return pl.Series([v if v is None or isinstance(v, str) else _json_text(v) for v in values], dtype=pl.String)

    def undeclared(self) -> pa.Array:
        return retyped(self.array, unmarked)

    def as_json(self, positions: pl.Series) -> pl.Series:
        array = self.array.take(positions.to_arrow())
        if pa.types.is_integer(array.type) or pa.types.is_boolean(array.type):
            return _series(array.cast(pa.string())).fill_null("null")
        if array.type in _TEXT or pa.types.is_timestamp(array.type) or pa.types.is_date(array.type):
            return json_strings(_series(with_times_as_text(array)))
        return pl.Series([_json_text(value) for value in json_values(array)], dtype=pl.String)


def _series(array: pa.Array) -> pl.Series:
    return pl.Series("", array)


def _type_name(kind: pa.DataType) -> str:
    if isinstance(kind, pa.BaseExtensionType):
        return str(getattr(kind, "type_name", kind.extension_name))
    # A nested type's full name holds its members' names, which may be undeclared.
    return str(kind).partition("<")[0]


def _opened_map(array: pa.Array, column: Column) -> tuple[Typed, Mapping[str, Cells]]:
    """Its keys are matched as JSON's are, in objects that hold each value's position."""
    entries = array.cast(pa.list_(array.type.field(0)))
    keys, values = entries.flatten().flatten()
    members = (f"{_json_text(key)}:{position}" for position, key in enumerate(keys.to_pylist()))
    lengths = pc.list_value_length(entries).to_pylist()
    texts = [None if length is None else "{" + ",".join(islice(members, length)) + "}" for length in lengths]
    objects = pl.Series(texts, dtype=pl.String)
    shape, positions = opened_json(objects, objects, column)
    return shape, {name: ArrowCells(values.take(at.undeclared().cast(pa.int64()))) for name, at in positions.items()}


def _converted(array: pa.Array, column: Column) -> pl.Series | None:
    """Null where a value cannot be converted exactly. None if this Arrow type never converts."""
    kind = array.type
    if is_bytes(kind) and reads_text(column):
        return from_text(_utf8(array), column, PLAIN)
    if (counted := from_counts(array, column)) is not None:
        return counted
    if pa.types.is_boolean(kind) and column.type == "boolean":
        return _series(array)
    if column.type in NUMERIC and pa.types.is_decimal(kind):
        return from_text(_series(array.cast(pa.string())), column, PLAIN)
    if column.type in ("number", "decimal") and is_narrow_float(kind):
        return _number(_by_shortest_text(array), column)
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
    def decode(value: bytes | None) -> str | None:
        try:
            return None if value is None else value.decode()
        except UnicodeDecodeError:
            return None

    try:
        return _series(array.cast(pa.large_string()))
    except pa.ArrowInvalid:
        return pl.Series([decode(value) for value in array.to_pylist()], dtype=pl.String)


def _by_shortest_text(array: pa.Array) -> pl.Series:
    """Merely widened, a float32's 0.1 would be 0.10000000149."""
    if array.type == pa.float16():
        return _series(_every_float16().take(array.view(pa.uint16())))
    return _series(array).cast(pl.String).cast(pl.Float64)


@cache
def _every_float16() -> pa.Array:
    """Arrow and Polars write a float16 as if it were wider."""
    return pa.array(np.arange(2**16, dtype=np.uint16).view(np.float16).astype(str).astype(np.float64))


def _number(values: pl.Series, column: Column) -> pl.Series:
    if column.type == "decimal":
        # A float stands for its shortest text: 19.99, not 19.989999999999998.
        return from_text(values.cast(pl.String), column, PLAIN)
    converted = values.cast(column.dtype, strict=False)
    if values.dtype.is_float():
        exact = values.is_finite() if column.type == "number" else computed(values, VALUE.floor() == VALUE)
        return null_unless(converted, exact)
    if column.type == "integer":
        return converted
    return null_unless(converted, converted.cast(pl.Int128) == values.cast(pl.Int128))


def _json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
