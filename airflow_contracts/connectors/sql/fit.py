"""Whether a table's column would keep every value as it is. Databases round and truncate silently."""

from dataclasses import replace
from typing import Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts.connectors.sql.local_times import holds_local_time, local_times
from airflow_contracts.contract.types.column import NUMERIC, PLAIN, TEMPORAL, Column
from airflow_contracts.contract.types.series import null_unless
from airflow_contracts.contract.types.text import from_text

_SQLITE_DIGITS = 15


def misfit(column: Column, values: pl.Series, sql_type: Any, dialect: str) -> str | None:
    """What the table's column would do to some value, as a verb such as "round". None if all values fit."""
    values = values.drop_nulls()
    if not len(values):
        return None
    if isinstance(sql_type, sa.String):
        return (
            "truncate" if sql_type.length and (values.cast(pl.String).str.len_chars() > sql_type.length).any() else None
        )
    if dialect == "sqlite":
        return _sqlite_misfit(column, values, sql_type)
    if isinstance(sql_type, sa.Integer | sa.Numeric | sa.Float):
        return _number_misfit(column, values, sql_type) if column.type in NUMERIC else "convert"
    if holds_local_time(column, sql_type, dialect) and local_times(values, column).has_nulls():
        return "lose, in the hour that daylight saving repeats, the offset of"
    if isinstance(sql_type, sa.DateTime) and column.type in TEMPORAL:
        digits = getattr(sql_type, "precision", getattr(sql_type, "fsp", None))
        default_digits = 0 if dialect in ("mysql", "mariadb") else 6
        return _time_misfit(column, values, default_digits if digits is None else digits)
    matching_type = {"boolean": sa.Boolean, "date": sa.Date, "array": sa.JSON, "object": sa.JSON}.get(column.type)
    # These types accept the text or refuse it, and change only its spelling.
    parses_text = column.type == "string" and type(sql_type).__name__ in ("UUID", "JSON", "INET", "CIDR")
    return None if parses_text or (matching_type and isinstance(sql_type, matching_type)) else "convert"


def as_sent(column: Column, values: pl.Series, sql_type: Any, dialect: str) -> pl.Series:
    """Values that fit, in a form that the table's column takes without changing them."""
    if holds_local_time(column, sql_type, dialect):
        return local_times(values, column)
    if column.type in NUMERIC and isinstance(sql_type, sa.String):
        return values.cast(pl.String)
    if column.type in ("number", "decimal") and isinstance(sql_type, sa.Integer):
        whole = _read_as(values, replace(column, type="integer"))
        return whole if whole.null_count() == values.null_count() else values
    return values


def _number_misfit(column: Column, values: pl.Series, sql_type: Any) -> str | None:
    if isinstance(sql_type, sa.Float):
        is_double = isinstance(sql_type, sa.Double) or (sql_type.precision or 0) > 24
        return _float_misfit(values, pl.Float64 if is_double else pl.Float32)
    if isinstance(sql_type, sa.Integer):
        bits = 64 if isinstance(sql_type, sa.BigInteger) else 16 if isinstance(sql_type, sa.SmallInteger) else 32
        whole = _read_as(values, replace(column, type="integer"))
        if whole.has_nulls():
            return "round"
        return None if whole.is_between(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1).all() else "overflow on"
    if sql_type.precision is None:
        return None
    target = replace(column, type="decimal", precision=min(sql_type.precision, 38), scale=sql_type.scale or 0)
    fits = 0 <= target.scale <= target.precision and not _read_as(values, target).has_nulls()
    return None if fits else "round or overflow on"


def _float_misfit(values: pl.Series, width: type[pl.DataType]) -> str | None:
    """Floats are compared by their shortest text, so 0.1 fits both 32 and 64 bits."""
    if values.dtype.is_integer():
        return None if (values.cast(width).cast(pl.Int128) == values).all() else "round"
    round_tripped = values.cast(pl.String).cast(pl.Float64).cast(width).cast(pl.String)
    if values.dtype.is_float():
        return None if (round_tripped.cast(pl.Float64) == values).all() else "round"
    as_decimal = from_text(round_tripped, Column("", "decimal", scale=getattr(values.dtype, "scale", 0)), PLAIN)
    return None if as_decimal.eq_missing(values.cast(as_decimal.dtype)).all() else "round"


def _time_misfit(column: Column, values: pl.Series, digits: int) -> str | None:
    per_digit = 10 ** max(0, (9 if column.unit == "ns" else 6) - digits)
    return "round" if column.type == "timestamp" and (values.to_physical() % per_digit != 0).any() else None


def _sqlite_misfit(column: Column, values: pl.Series, sql_type: Any) -> str | None:
    """SQLite ignores sizes, and stores whatever looks like a number as one, unless the column has no type."""
    if (
        isinstance(sql_type, sa.types.NullType | sa.LargeBinary)
        or column.type in ("number", "boolean", *TEMPORAL)
        or column.parts
    ):
        return None
    if column.type == "string":
        return "convert" if values.str.strip_chars().cast(pl.Float64, strict=False).is_not_null().any() else None
    if column.type == "integer" and not isinstance(sql_type, sa.Float):
        return None
    digits = (
        values.cast(pl.String).str.replace(r"(\.[0-9]*?)0+$", "${1}").str.replace_all(r"^[-0.]+|\.", "").str.len_chars()
    )
    return "round" if (digits > _SQLITE_DIGITS).any() else None


def _read_as(values: pl.Series, target: Column) -> pl.Series:
    if values.dtype.is_float() and target.type == "integer":
        return null_unless(values.cast(pl.Int64, strict=False), values.floor() == values)
    return from_text(values.cast(pl.String), target, PLAIN)
