"""Arrow's many types, reduced to the few that are judged, and written as JSON for the quarantine."""

import base64
import math
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_FARTHEST = {"days": 10**7, "s": 9 * 10**11, "ms": 9 * 10**14, "us": 9 * 10**17}
"""About 28,000 years. Nanoseconds do not reach so far."""


def stored_type(kind: pa.DataType) -> pa.DataType:
    """The type that cells of this type are published with, where the contract does not name their column."""
    return mapped(kind, lambda leaf: unmarked(unpacked(leaf)))


def opaque(kind: pa.DataType, name: str) -> pa.DataType:
    """Marks values whose meaning we do not know, such as a geometry's bytes, so that they are of no contract's type."""
    return pa.opaque(kind, name, "airflow_contracts")


def unmarked(kind: pa.DataType) -> pa.DataType:
    return kind.storage_type if isinstance(kind, pa.OpaqueType) else kind


def is_opaque(kind: pa.DataType) -> bool:
    is_extension = isinstance(kind, pa.BaseExtensionType) and kind != pa.uuid()
    return is_extension and (isinstance(kind, pa.OpaqueType) or any(map(is_bytes, leaves_of(kind))))


def is_bytes(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind)


def is_narrow_float(kind: pa.DataType) -> bool:
    return kind in (pa.float16(), pa.float32())


def leaves_of(kind: pa.DataType) -> list[pa.DataType]:
    """The scalar types inside a type, in order."""
    kind = getattr(kind, "storage_type", kind)
    return [leaf for index in range(kind.num_fields) for leaf in leaves_of(kind.field(index).type)] or [kind]


def unpacked(kind: pa.DataType) -> pa.DataType:
    """Arrow cannot take or filter views, and a dictionary differs from chunk to chunk."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.large_string() if kind == pa.string_view() else pa.large_binary() if kind == pa.binary_view() else kind


def _in_utc(kind: pa.DataType) -> pa.DataType:
    return pa.timestamp(kind.unit, "UTC") if pa.types.is_timestamp(kind) and kind.tz else kind


def _as_text(kind: pa.DataType) -> pa.DataType:
    return pa.string() if pa.types.is_temporal(kind) else kind


def retyped(array: pa.Array, change: Callable[[pa.DataType], pa.DataType]) -> pa.Array:
    kind = mapped(array.type, change)
    return array if kind == array.type else array.cast(kind)


def mapped(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """Applies ``change`` to each scalar type inside a nested type."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(mapped(field.type, change)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(mapped(kind.key_type, change), mapped(kind.item_type, change))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        of = pa.list_ if pa.types.is_list(kind) else pa.large_list
        return of(kind.value_field.with_type(mapped(kind.value_type, change)))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(kind.value_field.with_type(mapped(kind.value_type, change)), kind.list_size)
    return change(kind)


def depth_of(kind: pa.DataType) -> int:
    return max((1 + depth_of(kind.field(index).type) for index in range(kind.num_fields)), default=0)


def decoded(array: pa.Array) -> pa.Array:
    """Without the wrappers that only change how values are stored."""
    if array.type == pa.uuid():
        return pa.array([value and str(uuid.UUID(bytes=value)) for value in array.storage.to_pylist()], pa.string())
    return array.storage if isinstance(array, pa.ExtensionArray) and not is_opaque(array.type) else array


def with_times_as_text(array: pa.Array) -> pa.Array:
    """As text, times keep their nanoseconds."""
    text = retyped(retyped(array, _in_utc), _as_text)
    return text if text.type == array.type else _with_far_times_as_counts(array, text)


def _with_far_times_as_counts(array: pa.Array, text: pa.Array) -> pa.Array:
    """Arrow writes a year in 16 bits, so that 67562 would pass for 2026."""
    kind = array.type
    if pa.types.is_struct(kind) and kind.num_fields:
        members = list(map(_with_far_times_as_counts, array.flatten(), text.flatten()))
        return pa.StructArray.from_arrays(members, [field.name for field in kind], mask=array.is_null())
    if pa.types.is_map(kind):
        entries = _with_far_times_as_counts(*(one.cast(pa.list_(one.type.field(0))) for one in (array, text)))
        return pa.MapArray.from_arrays(entries.offsets, *entries.values.flatten(), mask=array.is_null())
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        ends = np.cumsum([0, *pc.list_value_length(array).fill_null(0).to_numpy()])
        items = _with_far_times_as_counts(array.flatten(), text.flatten())
        return pa.LargeListArray.from_arrays(pa.array(ends, pa.int64()), items, mask=array.is_null())
    unit = "days" if kind == pa.date32() else kind.unit if pa.types.is_timestamp(kind) else None
    if unit not in _FARTHEST:
        return text
    counts = array.view(pa.int32() if unit == "days" else pa.int64())
    is_far = pc.or_(pc.less(counts, -_FARTHEST[unit]), pc.greater(counts, _FARTHEST[unit]))
    return pc.if_else(is_far, pc.binary_join_element_wise(counts.cast(pa.string()), f"{unit} since 1970", " "), text)


def json_values(array: pa.Array) -> list[Any]:
    array = with_times_as_text(decoded(array))
    return list(map(_json_writer(array.type), array.to_pylist()))


def _json_writer(kind: pa.DataType) -> Callable[[Any], Any]:
    """By the type, since Python's values do not show a float's width or what bytes stand for."""
    if is_opaque(kind):
        return lambda value: _in_base64(value) if isinstance(value, bytes) else _json_value(value)
    if is_narrow_float(kind):
        width = np.float16 if kind == pa.float16() else np.float32
        # A whole one keeps its digits, as it does in an integer column.
        return lambda value: _json_value(float(str(width(value))) if value and not value.is_integer() else value)
    inner = [_json_writer(kind.field(index).type) for index in range(kind.num_fields)]
    if all(write is _json_value for write in inner):
        return _json_value
    if pa.types.is_struct(kind):
        members = {field.name: write for field, write in zip(kind, inner, strict=True)}
        return lambda value: value and {key: members[key](member) for key, member in value.items()}
    if pa.types.is_map(kind):
        write_key, write_item = map(_json_writer, (kind.key_type, kind.item_type))
        return lambda value: value and [[write_key(key), write_item(item)] for key, item in value]
    return (lambda value: value and list(map(inner[0], value))) if hasattr(kind, "value_field") else _json_value


def _in_base64(value: bytes) -> dict[str, str]:
    return {"base64": base64.b64encode(value).decode()}


def _json_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _json_value(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return _in_base64(value)
    if isinstance(value, float) and 2**53 <= abs(value) < 2**63:
        return int(value)  # its shortest text would parse as a different integer
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)
