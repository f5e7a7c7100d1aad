"""Arrow's many types, reduced to the few that are judged, and written as JSON for the quarantine."""

import base64
import math
import uuid
from collections.abc import Callable
from typing import Any

import pyarrow as pa


def stored_type(kind: pa.DataType) -> pa.DataType:
    """The type that cells of this type have once they are read."""
    return mapped(kind, unpacked)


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
    return change(kind)


def depth_of(kind: pa.DataType) -> int:
    return max((1 + depth_of(kind.field(index).type) for index in range(kind.num_fields)), default=0)


def decoded(array: pa.Array) -> pa.Array:
    """Without the wrappers that only change how values are stored."""
    if array.type == pa.uuid():
        return pa.array([value and str(uuid.UUID(bytes=value)) for value in array.storage.to_pylist()], pa.string())
    return array.storage if isinstance(array, pa.ExtensionArray) else array


def with_times_as_text(array: pa.Array) -> pa.Array:
    """As text, times keep their nanoseconds."""
    return retyped(retyped(array, _in_utc), _as_text)


def json_values(array: pa.Array) -> list[Any]:
    return [_json_value(value) for value in with_times_as_text(decoded(array)).to_pylist()]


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
    if isinstance(value, float) and 2**53 <= abs(value) < 2**63:
        return int(value)  # its shortest text would parse as a different integer
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)
