"""An Avro schema, as the Arrow types of its values and the way to decode them exactly."""

import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import pyarrow as pa

from airflow_contracts.connectors import avro_binary as binary
from airflow_contracts.connectors.avro_binary import Input, Read
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.contract.types.arrow_types import json_values, opaque, stored_type
from airflow_contracts.contract.types.json import Parsed, from_python

MAX_SCHEMA_TYPES = 100_000
"""With each named type counted wherever it is used, by which a short schema can stand for billions."""
_PRIMITIVES: dict[str, tuple[Read[Any], pa.DataType]] = {
    "null": (binary.read_null, pa.null()),
    "boolean": (binary.read_boolean, pa.bool_()),
    "int": (binary.read_int, pa.int32()),
    "long": (binary.read_long, pa.int64()),
    "float": (binary.float_reader("<f"), pa.float32()),
    "double": (binary.float_reader("<d"), pa.float64()),
    "bytes": (binary.read_bytes, pa.large_binary()),
    "string": (binary.read_string, pa.large_string()),
}
_UNITS = {"millis": "ms", "micros": "us", "nanos": "ns"}
_TIMES = {
    ("int", "date"): pa.date32(),
    ("int", "time-millis"): pa.time32("ms"),
    ("long", "time-micros"): pa.time64("us"),
    **{("long", f"timestamp-{name}"): pa.timestamp(unit, "UTC") for name, unit in _UNITS.items()},
    **{("long", f"local-timestamp-{name}"): pa.timestamp(unit) for name, unit in _UNITS.items()},
}
_IN_A_DAY = {"ms": 86_400 * 10**3, "us": 86_400 * 10**6}
_DECIMAL128_DIGITS = 38
_DECIMAL256_DIGITS = 76
_LARGEST_SCALE = 1000
"""PostgreSQL's. A decimal is written out with all of its places."""
_WIDEST_FIXED = 1024
"""In Arrow's type of a fixed size, even a null takes that size."""


@dataclass(frozen=True)
class AvroType:
    read: Read[Any]
    arrow: pa.DataType | None
    """None where values differ in type, as in a union or a recursive record. Those are judged as JSON."""
    as_json: Callable[[Any], Parsed]
    fields: tuple[tuple[str, "AvroType"], ...] | None = None
    """Only a record has them."""
    size: int = 1
    """How many types ``arrow`` is made of."""

    def array(self, values: list[Any]) -> pa.Array:
        return pa.array(values, stored_type(self.arrow)).cast(self.arrow)


def avro_type(schema: Any) -> AvroType:
    """Raises AttributeError, LookupError, TypeError or ValueError if it is no schema."""
    return _Translator().translated(schema, "")


class _Translator:
    def __init__(self) -> None:
        self._named: dict[str, AvroType] = {}

    def translated(self, schema: Any, namespace: str) -> AvroType:
        if isinstance(schema, list):
            return _union([self.translated(branch, namespace) for branch in schema])
        schema = {"type": schema} if isinstance(schema, str) else schema
        kind = schema["type"]
        if not isinstance(kind, str):
            return self.translated(kind, namespace)
        if kind in _PRIMITIVES:
            return _scalar(*_PRIMITIVES[kind], schema)
        if kind == "array":
            return _array(self.translated(schema["items"], namespace))
        if kind == "map":
            return _map(self.translated(schema["values"], namespace))
        if kind in ("record", "error", "enum", "fixed"):
            return self._definition(schema, namespace)
        return self._named.get(f"{namespace}.{kind}") or self._named[kind]

    def _definition(self, schema: dict[str, Any], namespace: str) -> AvroType:
        own_namespace, _, short_name = schema["name"].rpartition(".")
        namespace = own_namespace or schema.get("namespace", namespace) or ""
        name = f"{namespace}.{short_name}".lstrip(".")
        if schema["type"] == "enum":
            defined = _enum(schema["symbols"])
        elif schema["type"] == "fixed":
            defined = _fixed(schema)
        else:
            # A reference from within the record finds this, before the record is defined.
            self._named[name] = AvroType(lambda data: defined.read(data), None, lambda value: defined.as_json(value))  # noqa: PLW0108
            fields = [(field["name"], self.translated(field["type"], namespace)) for field in schema["fields"]]
            defined = _record(fields)
        self._named[name] = defined
        return defined


def _union(branches: list[AvroType]) -> AvroType:
    filled = [branch for branch in branches if branch.read is not binary.read_null]
    if len(filled) == 1:
        (only,) = filled
        read = binary.union_reader([branch.read for branch in branches])
        return AvroType(read, only.arrow, lambda value: None if value is None else only.as_json(value), size=only.size)

    def with_type(branch: AvroType) -> Read[Any]:
        return branch.read if branch.read is binary.read_null else lambda data: (branch, branch.read(data))

    read = binary.union_reader(list(map(with_type, branches)))
    return AvroType(read, None, lambda pair: None if pair is None else pair[0].as_json(pair[1]))


def _record(fields: list[tuple[str, AvroType]]) -> AvroType:
    _check_names([name for name, _ in fields])
    size = 1 + sum(one.size for _, one in fields)
    if size > MAX_SCHEMA_TYPES:
        raise UnreadableError(f"its Avro schema is over the limit of {MAX_SCHEMA_TYPES:,} fields, with nested ones")
    # Parquet cannot hold a record with no fields.
    is_typed = fields and all(one.arrow is not None for _, one in fields)
    return AvroType(
        binary.record_reader([one.read for _, one in fields]),
        pa.struct([(name, one.arrow) for name, one in fields]) if is_typed else None,
        lambda record: tuple((name, one.as_json(value)) for (name, one), value in zip(fields, record, strict=True)),
        tuple(fields),
        size if is_typed else 1,
    )


def _array(item: AvroType) -> AvroType:
    return AvroType(
        binary.array_reader(item.read),
        None if item.arrow is None else pa.large_list(item.arrow),
        lambda items: list(map(item.as_json, items)),
        size=item.size,
    )


def _map(item: AvroType) -> AvroType:
    return AvroType(
        binary.map_reader(item.read),
        None if item.arrow is None else pa.map_(pa.string(), item.arrow),
        lambda members: tuple((key, item.as_json(value)) for key, value in members),
        size=item.size,
    )


def _enum(symbols: list[str]) -> AvroType:
    _check_names(symbols)
    return AvroType(binary.enum_reader(symbols), pa.large_string(), str)


def _check_names(names: list[str]) -> None:
    if not isinstance(names, list) or len({name.encode() for name in names}) < len(names):
        raise ValueError


def _fixed(schema: dict[str, Any]) -> AvroType:
    size = schema["size"]
    if type(size) is not int or not 0 <= size < 2**31:
        raise ValueError
    kind = pa.binary(size) if 0 < size <= _WIDEST_FIXED else pa.large_binary()
    return _scalar(binary.fixed_reader(size), kind, schema)


def _scalar(read: Read[Any], kind: pa.DataType, schema: dict[str, Any]) -> AvroType:
    logical = schema.get("logicalType")
    holds_bytes = schema["type"] in ("bytes", "fixed")
    if holds_bytes and logical == "decimal":
        precision = schema.get("precision", -1)
        scale = schema.get("scale", 0)
        are_whole = isinstance(precision, int) and isinstance(scale, int)
        if are_whole and precision > 0 and 0 <= scale <= min(precision, _LARGEST_SCALE):
            return _decimal(read, precision, scale)
    if logical == "uuid" and kind == pa.binary(16):
        return AvroType(lambda data: str(uuid.UUID(bytes=read(data))), pa.large_string(), str)
    if holds_bytes and logical:
        kind = opaque(kind, str(logical))
    kind = _TIMES.get((schema["type"], str(logical)), kind)

    def as_json(value: Any) -> Parsed:
        if kind == pa.float64() and not math.isfinite(value):
            return str(value)
        is_as_in_json = not (holds_bytes or kind == pa.float32() or pa.types.is_temporal(kind))
        return from_python(value if is_as_in_json else json_values(pa.array([value], kind))[0])

    return AvroType(_time_reader(read, _IN_A_DAY[kind.unit]) if pa.types.is_time(kind) else read, kind, as_json)


def _time_reader(read_count: Read[int], in_a_day: int) -> Read[int]:
    def read(data: Input) -> int:
        count = read_count(data)
        if not 0 <= count < in_a_day:
            raise ValueError
        return count

    return read


def _decimal(read_bytes: Read[bytes], precision: int, scale: int) -> AvroType:
    def read(data: Input) -> Decimal:
        unscaled = read_bytes(data)
        digits = str(int.from_bytes(unscaled, signed=True))
        if not unscaled or len(digits.lstrip("-")) > precision:
            raise ValueError
        return Decimal(f"{digits}e-{scale:d}")

    of = pa.decimal128 if precision <= _DECIMAL128_DIGITS else pa.decimal256
    kind = of(precision, scale) if precision <= _DECIMAL256_DIGITS else None
    return AvroType(read, kind, lambda value: f"{value:f}".encode())
