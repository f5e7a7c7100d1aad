"""Whether a table's column would keep every value as it is. Databases round and truncate silently."""

from dataclasses import replace

import polars as pl

from airflow_contracts.connectors.sql.capacity import Capacity
from airflow_contracts.connectors.sql.local_times import holds_local_time, local_times
from airflow_contracts.contract.types.column import NUMERIC, PLAIN, TEMPORAL, Column
from airflow_contracts.contract.types.series import null_unless
from airflow_contracts.contract.types.text import from_text

_KINDS = {
    "string": "parsed text",
    "boolean": "boolean",
    "date": "date",
    "array": "json",
    "object": "json",
}
"""For a contract's type, the kind of column that takes all of its values."""


def misfit(column: Column, values: pl.Series, capacity: Capacity) -> str | None:
    """What the table's column would do to some value, as a verb such as "round". None if all values fit."""
    if capacity.fills_nulls and values.has_nulls():
        return "fill in, where it is null,"
    values = values.drop_nulls()
    if not len(values) or capacity.kind in ("anything", _KINDS.get(column.type)):
        return None
    if capacity.kind == "text":
        return _text_misfit(values.cast(pl.String), capacity)
    if capacity.kind in ("integer", "float", "decimal") and column.type in NUMERIC:
        return _number_misfit(column, values, capacity)
    if capacity.kind == "timestamp" and column.type in TEMPORAL:
        return _time_misfit(column, values, capacity)
    return "convert"


def as_sent(column: Column, values: pl.Series, capacity: Capacity) -> pl.Series:
    """Values that fit, in a form that the table's column takes without changing them."""
    if capacity.kind == "text":
        return values.cast(pl.String)
    if holds_local_time(column, capacity):
        return local_times(values, column)
    if column.type == "timestamp" and capacity.kind == "timestamp":
        times = values if capacity.has_zone else values.dt.replace_time_zone(None)
        return times if capacity.scale == 9 else times.dt.cast_time_unit("us")
    if column.type in ("number", "decimal") and capacity.kind == "integer":
        whole = _read_as(values, replace(column, type="integer"))
        return whole if whole.null_count() == values.null_count() else values
    return values


def _text_misfit(texts: pl.Series, capacity: Capacity) -> str | None:
    if capacity.choices is not None:
        return None if texts.is_in(capacity.choices).all() else "have no choice for"
    if capacity.characters is not None and (texts.str.len_chars() > capacity.characters).any():
        return "truncate"
    if capacity.octets is not None and (texts.str.len_bytes() > capacity.octets).any():
        return "truncate"
    return "trim" if capacity.is_padded and texts.str.ends_with(" ").any() else None


def _number_misfit(column: Column, values: pl.Series, capacity: Capacity) -> str | None:
    if capacity.is_unsigned and (values < 0).any():
        return "overflow on"
    if capacity.kind == "integer":
        whole = _read_as(values, replace(column, type="integer"))
        if whole.has_nulls():
            return "round"
        limit = 2 ** min(63, capacity.bits if capacity.is_unsigned else capacity.bits - 1)
        return None if whole.is_between(-limit, limit - 1).all() else "overflow on"
    if capacity.precision is not None:
        scale = capacity.scale or 0
        target = replace(column, type="decimal", precision=min(capacity.precision, 38), scale=scale)
        if capacity.precision > 38 and column.type != "number":
            # No value has that many digits, so leave out the places that it cannot fill.
            scale = min(scale, column.scale)
            target = replace(target, precision=min(capacity.precision - target.scale + scale, 38), scale=scale)
        if not 0 <= target.scale <= target.precision or _read_as(values, target).has_nulls():
            return "round or overflow on"
    if capacity.kind == "float":
        return _float_misfit(values, pl.Float64 if capacity.bits == 64 else pl.Float32)
    return None


def _float_misfit(values: pl.Series, width: type[pl.DataType]) -> str | None:
    """Floats are compared by their shortest text, so 0.1 fits both 32 and 64 bits."""
    if values.dtype.is_integer():
        return None if (values.cast(width).cast(pl.Int128) == values).all() else "round"
    round_tripped = values.cast(pl.String).cast(pl.Float64).cast(width).cast(pl.String)
    if values.dtype.is_float():
        return None if (round_tripped.cast(pl.Float64) == values).all() else "round"
    as_decimal = from_text(round_tripped, Column("", "decimal", scale=getattr(values.dtype, "scale", 0)), PLAIN)
    return None if as_decimal.eq_missing(values.cast(as_decimal.dtype)).all() else "round"


def _time_misfit(column: Column, values: pl.Series, capacity: Capacity) -> str | None:
    if holds_local_time(column, capacity) and local_times(values, column).has_nulls():
        return "lose, in the hour that daylight saving repeats, the offset of"
    if capacity.seconds and not values.dt.epoch("s").is_between(*capacity.seconds).all():
        return "overflow on"
    per_digit = 10 ** max(0, (9 if column.unit == "ns" else 6) - (capacity.scale or 0))
    return "round" if column.type == "timestamp" and (values.to_physical() % per_digit != 0).any() else None


def _read_as(values: pl.Series, target: Column) -> pl.Series:
    if values.dtype.is_float() and target.type == "integer":
        return null_unless(values.cast(pl.Int64, strict=False), values.floor() == values)
    return from_text(values.cast(pl.String), target, PLAIN)
