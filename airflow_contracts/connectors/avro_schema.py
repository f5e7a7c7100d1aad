"""An Avro schema, as the Arrow types of its values and the way to decode them exactly.

fastavro's own logical types cannot hold far years or nanoseconds, and it does not say which branch of a union it read.
So it is given a plainer schema with the same encoding.
"""

import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import count
from typing import Any

import pyarrow as pa

from airflow_contracts.contract.types.arrow_types import json_values, opaque, stored_type
from airflow_contracts.contract.types.json import Parsed, from_python

_PRIMITIVES = {
    "null": pa.null(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "bytes": pa.large_binary(),
    "string": pa.large_string(),
}
_UNITS = {"millis": "ms", "micros": "us", "nanos": "ns"}
_TIMES = {
    ("int", "date"): pa.date32(),
    ("int", "time-millis"): pa.time32("ms"),
    ("long", "time-micros"): pa.time64("us"),
    **{("long", f"timestamp-{name}"): pa.timestamp(unit, "UTC") for name, unit in _UNITS.items()},
    **{("long", f"local-timestamp-{name}"): pa.timestamp(unit) for name, unit in _UNITS.items()},
}
_DECIMAL128_DIGITS = 38
_DECIMAL256_DIGITS = 76


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class AvroType:
    plain: Any
    """The schema to decode with."""
    arrow: pa.DataType | None
    """None where values differ in type, as in a union or a recursive record. Those are judged as JSON."""
    as_json: Callable[[Any], Parsed]
    for_arrow: Callable[[Any], Any] = _same
    fields: tuple[tuple[str, "AvroType"], ...] | None = None
    """Only a record has them."""
    is_recursive: bool = False
    """Whether a record within it refers to itself. Set only for a whole schema."""

    def array(self, values: list[Any]) -> pa.Array:
        converted = values if self.for_arrow is _same else list(map(self.for_arrow, values))
        return pa.array(converted, stored_type(self.arrow)).cast(self.arrow)


def avro_type(schema: Any) -> AvroType:
    """Raises LookupError, TypeError or ValueError if it is no schema."""
    translator = _Translator()
    whole = translator.translated(schema, "")
    return replace(whole, is_recursive=translator.found_recursion)


class _Translator:
    def __init__(self) -> None:
        self.found_recursion = False
        self._named: dict[str, AvroType] = {}
        self._plain_names = (f"t{number}" for number in count())

    def translated(self, schema: Any, namespace: str) -> AvroType:
        if isinstance(schema, list):
            return self._union([self.translated(branch, namespace) for branch in schema])
        schema = {"type": schema} if isinstance(schema, str) else schema
        kind = schema["type"]
        if not isinstance(kind, str):
            return self.translated(kind, namespace)
        if kind in _PRIMITIVES:
            return _scalar(kind, _PRIMITIVES[kind], schema)
        if kind == "array":
            return _array(self.translated(schema["items"], namespace))
        if kind == "map":
            return _map(self.translated(schema["values"], namespace))
        if kind in ("record", "error", "enum", "fixed"):
            return self._definition(schema, namespace)
        named = self._named.get(f"{namespace}.{kind}") or self._named[kind]
        self.found_recursion |= named.arrow is None and named.fields is None
        return named

    def _definition(self, schema: dict[str, Any], namespace: str) -> AvroType:
        own_namespace, _, short_name = schema["name"].rpartition(".")
        namespace = own_namespace or schema.get("namespace", namespace) or ""
        name = f"{namespace}.{short_name}".lstrip(".")
        plain_name = next(self._plain_names)
        if schema["type"] == "enum":
            plain = {"type": "enum", "name": plain_name, "symbols": schema["symbols"]}
            defined = _scalar(plain, pa.large_string(), {})
        elif schema["type"] == "fixed":
            plain = {"type": "fixed", "name": plain_name, "size": schema["size"]}
            defined = _scalar(plain, pa.binary(schema["size"]), schema)
        else:
            # A reference from within the record finds this, before the record is defined.
            self._named[name] = AvroType(plain_name, None, lambda value: defined.as_json(value))  # noqa: PLW0108
            fields = [(field["name"], self.translated(field["type"], namespace)) for field in schema["fields"]]
            defined = _record(plain_name, fields)
        self._named[name] = replace(defined, plain=plain_name)
        return defined

    def _union(self, branches: list[AvroType]) -> AvroType:
        filled = [branch for branch in branches if branch.plain != "null"]
        if len(filled) == 1:
            plain = [branch.plain for branch in branches]
            return AvroType(plain, filled[0].arrow, _or_null(filled[0].as_json), _or_null(filled[0].for_arrow))
        # A record of one field is encoded as that field is, and its name then tells the branch.
        by_name = {str(number): branch for number, branch in enumerate(branches)}
        wrapped = [_record(next(self._plain_names), [field]).plain for field in by_name.items()]

        def as_json(wrapper: dict[str, Any]) -> Parsed:
            ((name, value),) = wrapper.items()
            return by_name[name].as_json(value)

        return AvroType(wrapped, None, as_json)


def _or_null(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return convert if convert is _same else lambda value: None if value is None else convert(value)


def _record(name: str, fields: list[tuple[str, AvroType]]) -> AvroType:
    if len(dict(fields)) < len(fields):
        raise ValueError
    plain = {"type": "record", "name": name, "fields": [{"name": key, "type": one.plain} for key, one in fields]}
    # Parquet cannot hold a record with no fields.
    is_typed = fields and all(one.arrow is not None for _, one in fields)
    converted = [(key, one.for_arrow) for key, one in fields if one.for_arrow is not _same]
    return AvroType(
        plain,
        pa.struct([(key, one.arrow) for key, one in fields]) if is_typed else None,
        lambda record: tuple((key, one.as_json(record[key])) for key, one in fields),
        (lambda record: record | {key: convert(record[key]) for key, convert in converted}) if converted else _same,
        tuple(fields),
    )


def _array(item: AvroType) -> AvroType:
    return AvroType(
        {"type": "array", "items": item.plain},
        None if item.arrow is None else pa.large_list(item.arrow),
        lambda items: list(map(item.as_json, items)),
        _same if item.for_arrow is _same else lambda items: list(map(item.for_arrow, items)),
    )


def _map(item: AvroType) -> AvroType:
    return AvroType(
        {"type": "map", "values": item.plain},
        None if item.arrow is None else pa.map_(pa.string(), item.arrow),
        lambda members: tuple((key, item.as_json(value)) for key, value in members.items()),
        lambda members: [(key, item.for_arrow(value)) for key, value in members.items()],
    )


def _scalar(plain: Any, kind: pa.DataType, schema: dict[str, Any]) -> AvroType:
    logical = schema.get("logicalType")
    holds_bytes = schema.get("type") in ("bytes", "fixed")
    if holds_bytes and logical == "decimal" and 0 <= schema.get("scale", 0) <= schema.get("precision", -1):
        return _decimal(plain, schema["precision"], schema.get("scale", 0))
    if logical == "uuid" and kind == pa.binary(16):
        return AvroType(plain, pa.large_string(), _uuid_text, _uuid_text)
    if holds_bytes and logical:
        kind = opaque(kind, str(logical))
    kind = _TIMES.get((schema.get("type", ""), str(logical)), kind)

    def as_json(value: Any) -> Parsed:
        if kind == pa.float64() and not math.isfinite(value):
            return str(value)
        is_as_in_json = not (holds_bytes or kind == pa.float32() or pa.types.is_temporal(kind))
        return from_python(value if is_as_in_json else json_values(pa.array([value], kind))[0])

    return AvroType(plain, kind, as_json)


def _decimal(plain: Any, precision: int, scale: int) -> AvroType:
    def exact(unscaled: bytes) -> Decimal:
        return Decimal(f"{int.from_bytes(unscaled, signed=True)}e-{scale}")

    of = pa.decimal128 if precision <= _DECIMAL128_DIGITS else pa.decimal256
    kind = of(precision, scale) if precision <= _DECIMAL256_DIGITS else None
    return AvroType(plain, kind, lambda unscaled: f"{exact(unscaled):f}".encode(), exact)


def _uuid_text(value: bytes) -> str:
    return str(uuid.UUID(bytes=value))
