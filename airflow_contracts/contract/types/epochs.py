"""Times that are written as a count since the start of 1970 in UTC."""

from datetime import UTC, datetime, time

import polars as pl
import pyarrow as pa

from airflow_contracts.contract.types.column import PLAIN, Column, Dialect
from airflow_contracts.contract.types.numbers import decimals
from airflow_contracts.contract.types.series import VALUE, computed, null_unless, with_fallback
from airflow_contracts.contract.types.time_formats import EPOCH_UNITS
from airflow_contracts.contract.types.times import PER_SECOND, from_iso, from_ticks, placed

_COUNT = Column("", "decimal", scale=20)
"""Leaves 18 digits, which count the microseconds up to the year 9999."""
_YEAR_2000 = 946_684_800
_YEAR_2100 = 4_102_444_800
_NANOS = 10**9
_EXACT_BELOW = {pa.float16(): 2**11, pa.float32(): 2**24, pa.float64(): 2**53}


def epochs(text: pl.Series, column: Column, dialect: Dialect) -> pl.Series:
    """As under any format, text of another shape is read as ISO 8601."""
    unit = EPOCH_UNITS[column.time_format or ""]
    values = from_ticks(text.cast(pl.Int64, strict=False), unit, column, utc=True)
    values = with_fallback(values, text, lambda rest: placed(_readings(rest, unit, dialect), column))
    return with_fallback(values, text, lambda rest: from_iso(rest, column))


def from_counts(array: pa.Array, column: Column) -> pl.Series | None:
    """The times that numbers stand for. None unless these are numbers, and the column has an epoch format."""
    if column.time_format not in EPOCH_UNITS or not _is_number(array.type):
        return None
    if pa.types.is_integer(array.type):
        ticks = pl.Series("", array).cast(pl.Int64, strict=False)
        return from_ticks(ticks, EPOCH_UNITS[column.time_format], column, utc=True)
    return epochs(counts_as_text(array), column, PLAIN)


def counts_as_text(array: pa.Array) -> pl.Series:
    """Null for what is no number, and for a float that is too large to tell one count from the next."""
    if pa.types.is_floating(array.type):
        floats = pl.Series("", array.cast(pa.float64()))
        return null_unless(floats, floats.abs() < _EXACT_BELOW[array.type]).cast(pl.String)
    return pl.Series("", array.cast(pa.string()) if _is_number(array.type) else pa.nulls(len(array), pa.string()))


def latest_count(horizon: datetime, column: Column) -> int:
    """The greatest count that is not in the future. A date's is that of its midnight in UTC."""
    limit = datetime.combine(horizon.date(), time(), UTC) if column.type == "date" else horizon
    return _count_at(limit.timestamp(), column.time_format or "")


def likely_format(text: pl.Series) -> pl.Series:
    """For each text, the epoch format under which it is a time in this century, or null."""
    count = VALUE.cast(pl.Float64, strict=False)
    likely = (
        pl.when(count.is_between(_count_at(_YEAR_2000, name), _count_at(_YEAR_2100, name))).then(pl.lit(name))
        for name in EPOCH_UNITS
    )
    return computed(text, pl.coalesce(likely))


def _count_at(seconds: float, time_format: str) -> int:
    return int(seconds * PER_SECOND[EPOCH_UNITS[time_format]])


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _readings(text: pl.Series, unit: str, dialect: Dialect) -> pl.DataFrame:
    digits = pl.lit(decimals(text, _COUNT, dialect).to_physical())
    per_nano = pl.lit(10**_COUNT.scale * PER_SECOND[unit] // _NANOS, pl.Int128)
    nanos = digits // per_nano
    return pl.select(
        seconds=(nanos // _NANOS).cast(pl.Int64),
        nanos=(nanos % _NANOS).cast(pl.Int64),
        finer=digits % per_nano != 0,
        offset=pl.lit(0, pl.Int64),
    )
