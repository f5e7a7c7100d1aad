"""Whether a table's column would keep every value as it is. Databases round and truncate without a word."""

from dataclasses import replace
from typing import Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts.connectors.sql.local_times import holds_local_time, local_times
from airflow_contracts.contract.types.column import NUMERIC, PLAIN, TEMPORAL, Column
from airflow_contracts.contract.types.series import null_unless
from airflow_contracts.contract.types.text import from_text

_SQLITE_DIGITS = 15


def misfit(column: Column, values: pl.Series, kind: Any, dialect: str) -> str | None:
    """What would happen to some value, or None."""
    values = values.drop_nulls()
    if not len(values):
        return None
    if isinstance(kind, sa.String):
        return "truncate" if kind.length and (values.cast(pl.String).str.len_chars() > kind.length).any() else None
    if dialect == "sqlite":
        return _in_sqlite(column, values, kind)
    if isinstance(kind, sa.Integer | sa.Numeric | sa.Float):
        return _as_number(column, values, kind) if column.type in NUMERIC else "convert"
    if holds_local_time(column, kind, dialect) and local_times(values, column).has_nulls():
        return "lose, in the hour that daylight saving repeats, the offset of"
    if isinstance(kind, sa.DateTime) and column.type in TEMPORAL:
        digits = getattr(kind, "precision", getattr(kind, "fsp", None))
        usual = 0 if dialect in ("mysql", "mariadb") else 6
        return _as_time(column, values, usual if digits is None else digits)
    natural = {"boolean": sa.Boolean, "date": sa.Date, "array": sa.JSON, "object": sa.JSON}.get(column.type)
    # These take text or refuse it, and change nothing but its spelling.
    parsed = column.type == "string" and type(kind).__name__ in ("UUID", "JSON", "INET", "CIDR")
    return None if parsed or (natural and isinstance(kind, natural)) else "convert"


def as_sent(column: Column, values: pl.Series, kind: Any, dialect: str) -> pl.Series:
    """Values that fit, in a form that the table's column takes without changing them."""
    if holds_local_time(column, kind, dialect):
        return local_times(values, column)
    if column.type in NUMERIC and isinstance(kind, sa.String):
        return values.cast(pl.String)
    if column.type in ("number", "decimal") and isinstance(kind, sa.Integer):
        whole = _read_as(values, replace(column, type="integer"))
        return whole if whole.null_count() == values.null_count() else values
    return values


def _as_number(column: Column, values: pl.Series, kind: Any) -> str | None:
    if isinstance(kind, sa.Float):
        is_double = isinstance(kind, sa.Double) or (kind.precision or 0) > 24
        return _as_float(values, pl.Float64 if is_double else pl.Float32)
    if isinstance(kind, sa.Integer):
        bits = 64 if isinstance(kind, sa.BigInteger) else 16 if isinstance(kind, sa.SmallInteger) else 32
        whole = _read_as(values, replace(column, type="integer"))
        if whole.has_nulls():
            return "round"
        return None if whole.is_between(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1).all() else "overflow on"
    if kind.precision is None:
        return None
    target = replace(column, type="decimal", precision=min(kind.precision, 38), scale=kind.scale or 0)
    fits = 0 <= target.scale <= target.precision and not _read_as(values, target).has_nulls()
    return None if fits else "round or overflow on"


def _as_float(values: pl.Series, width: type[pl.DataType]) -> str | None:
    """A float stands for its shortest text, so 0.1 is kept by either width."""
    if values.dtype.is_integer():
        return None if (values.cast(width).cast(pl.Int128) == values).all() else "round"
    back = values.cast(pl.String).cast(pl.Float64).cast(width).cast(pl.String)
    if values.dtype.is_float():
        return None if (back.cast(pl.Float64) == values).all() else "round"
    same = from_text(back, Column("", "decimal", scale=getattr(values.dtype, "scale", 0)), PLAIN)
    return None if same.eq_missing(values.cast(same.dtype)).all() else "round"


def _as_time(column: Column, values: pl.Series, digits: int) -> str | None:
    per_digit = 10 ** max(0, (9 if column.unit == "ns" else 6) - digits)
    return "round" if column.type == "timestamp" and (values.to_physical() % per_digit != 0).any() else None


def _in_sqlite(column: Column, values: pl.Series, kind: Any) -> str | None:
    """It ignores sizes, and stores whatever looks like a number as one, unless the column has no type."""
    if (
        isinstance(kind, sa.types.NullType | sa.LargeBinary)
        or column.type in ("number", "boolean", *TEMPORAL)
        or column.parts
    ):
        return None
    if column.type == "string":
        return "convert" if values.str.strip_chars().cast(pl.Float64, strict=False).is_not_null().any() else None
    if column.type == "integer" and not isinstance(kind, sa.Float):
        return None
    digits = (
        values.cast(pl.String).str.replace(r"(\.[0-9]*?)0+$", "${1}").str.replace_all(r"^[-0.]+|\.", "").str.len_chars()
    )
    return "round" if (digits > _SQLITE_DIGITS).any() else None


def _read_as(values: pl.Series, target: Column) -> pl.Series:
    if values.dtype.is_float() and target.type == "integer":
        return null_unless(values.cast(pl.Int64, strict=False), values.floor() == values)
    return from_text(values.cast(pl.String), target, PLAIN)
