"""Dates and timestamps. Every source is reduced to clock readings, which one function converts to UTC."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa

from airflow_contracts.contract.types.column import Column, Dialect
from airflow_contracts.contract.types.series import null_unless, with_fallback
from airflow_contracts.contract.types.time_formats import ISO, MONTHS, pattern_of

_DAY = 86_400
_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001 - a reading of a clock has no zone
FIRST_SECOND = -62_135_596_800  # the start of the year 1
LAST_SECOND = 253_402_300_799  # the end of the year 9999
_LAST_SECOND_IN_NANOSECONDS = 9_223_372_035
YEAR_2100 = 4_102_444_800  # Polars knows no daylight saving from here on
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_PARTS = "year short_year month month_name day hour hour12 half minute second fraction offset".split()

_DATE = r"[0-9]{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_CLOCK = r"[T ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,6})?)?"
_OFFSET = r"(?:Z|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?)"
_USUAL = re.compile(f"{_DATE}(?:{_CLOCK}{_OFFSET}?)?")
_ENDS_IN_OFFSET = re.compile(f"{_CLOCK}{_OFFSET}$")
_SAMPLE = 1000

SECONDS = pl.col("seconds")
NANOS = pl.col("nanos")
FINER = pl.col("finer")
OFFSET = pl.col("offset")


def times(text: pl.Series, column: Column, _dialect: Dialect) -> pl.Series:
    if not column.time_format:
        return from_iso(text, column)
    pattern = pattern_of(column.time_format)
    # Text that matches the declared format is never read as ISO 8601: the day and month could be swapped.
    others = null_unless(text, ~text.str.contains(pattern))
    declared = placed(_readings(text, pattern), column)
    return declared.zip_with(others.is_null(), from_iso(others, column))


def from_ticks(ticks: pl.Series, unit: str, column: Column, *, utc: bool) -> pl.Series:
    """From a count of ``unit`` since 1970, in UTC or else in the contract's time zone."""
    per_second = PER_SECOND[unit]
    if column.type == "timestamp" and unit == column.unit == "us" and (utc or column.timezone == "UTC"):
        valid = ticks.is_between(FIRST_SECOND * per_second, (LAST_SECOND + 1) * per_second, closed="left")
        return (ticks if valid.all() else null_unless(ticks, valid)).cast(column.dtype)
    readings = pl.select(
        seconds=pl.lit(ticks) // per_second,
        nanos=pl.lit(ticks) % per_second * (10**9 // per_second),
        finer=False,
        offset=pl.lit(0 if utc else None, pl.Int64),
    )
    return placed(readings, column)


def placed(readings: pl.DataFrame, column: Column) -> pl.Series:
    """A reading has seconds since 1970, nanos, whether it had finer digits, and its UTC offset if it gave one."""
    if column.type == "date":
        midnight = (SECONDS % _DAY == 0) & (NANOS == 0) & ~FINER & SECONDS.is_between(FIRST_SECOND, LAST_SECOND)
        return readings.select(pl.when(midnight).then(SECONDS // _DAY).cast(pl.Date).alias("")).to_series()
    local = readings.select(pl.when(OFFSET.is_null() & SECONDS.is_between(FIRST_SECOND, LAST_SECOND)).then(SECONDS))
    utc = pl.coalesce(SECONDS - OFFSET, pl.lit(_in_utc(local.to_series().alias(""), column)))
    step = 10**9 // PER_SECOND[column.unit]
    valid = utc.is_between(FIRST_SECOND, LAST_SECOND)
    if column.unit == "ns":
        valid &= utc.abs() <= _LAST_SECOND_IN_NANOSECONDS
    if not column.truncate:
        valid &= (NANOS % step == 0) & ~FINER
    ticks = pl.when(valid).then(utc * PER_SECOND[column.unit] + NANOS // step)
    return readings.select(ticks.cast(column.dtype).alias("")).to_series()


def start_of(day: date, timezone: str) -> datetime:
    return datetime(day.year, day.month, day.day, tzinfo=ZoneInfo(timezone)).astimezone(UTC)


def from_iso(text: pl.Series, column: Column) -> pl.Series:
    return with_fallback(_usual(text, column), text, lambda rest: placed(_readings(rest, ISO), column))


def _usual(text: pl.Series, column: Column) -> pl.Series:
    """The fast path. Arrow's parser accepts only valid ISO 8601, but one bad value fails the whole array."""
    first = next((one for one in text.head(_SAMPLE) if one and _USUAL.fullmatch(one)), None)
    if first is None or (column.type == "date" and ":" in first):
        return column.nulls(len(text))
    utc = bool(_ENDS_IN_OFFSET.search(first))
    kind = pa.date32() if column.type == "date" else pa.timestamp("us", "UTC" if utc else None)
    if column.type == "date":
        shape = f"^{_DATE}$"
    else:
        shape = f"^{_DATE}{_CLOCK}{_OFFSET}$" if utc else f"^{_DATE}(?:{_CLOCK})?$"
    ticks = _cast(text, kind)
    if ticks is None:
        ticks = _cast(null_unless(text, text.str.contains(shape)), kind)
    if ticks is None:
        return column.nulls(len(text))
    if column.type == "date":
        return null_unless(ticks, ticks >= FIRST_SECOND // _DAY).cast(pl.Date)
    return from_ticks(ticks, "us", column, utc=utc)


def _cast(text: pl.Series, kind: pa.DataType) -> pl.Series | None:
    with suppress(pa.ArrowInvalid):
        # Arrow formats an error for every bad value before it raises, which is slow, so try the first rows alone.
        text.head(_SAMPLE).to_arrow().cast(kind)
        return pl.Series("", text.to_arrow().cast(kind)).to_physical()
    return None


def _readings(text: pl.Series, pattern: str) -> pl.DataFrame:
    parts = text.str.extract_groups(pattern).struct.unnest()
    parts = parts.with_columns(pl.lit(None, pl.String).alias(name) for name in _PARTS if name not in parts.columns)

    def at_most(name: str, highest: int) -> pl.Expr:
        number = pl.col(name).cast(pl.Int64).fill_null(0)
        return pl.when(number <= highest).then(number)

    short_year = pl.col("short_year").cast(pl.Int64)
    hour12 = pl.col("hour12").cast(pl.Int64)
    year = pl.coalesce("year", (short_year + pl.when(short_year < 69).then(2000).otherwise(1900)).cast(pl.String))
    month_numbers = {name[:3]: str(number) for number, name in enumerate(MONTHS, 1)}
    month = pl.coalesce("month", pl.col("month_name").str.head(3).str.to_lowercase().replace(month_numbers))
    day = pl.concat_str(year, month, "day", separator="-").str.to_date("%Y-%m-%d", strict=False)
    afternoon = (pl.col("half").str.to_lowercase() == "pm").cast(pl.Int64) * 12
    hour = (
        pl.when(hour12.is_null()).then(at_most("hour", 23)).when(hour12.is_between(1, 12)).then(hour12 % 12 + afternoon)
    )
    seconds = day.cast(pl.Int64) * _DAY + hour * 3600 + at_most("minute", 59) * 60 + at_most("second", 59)

    digits = OFFSET.str.replace_all("[^0-9]", "").str.pad_end(4, "0").cast(pl.Int64)
    sign = pl.when(OFFSET.str.starts_with("-")).then(-1).otherwise(1)
    real_offset = ((digits < 2400) & (digits % 100 < 60)).fill_null(True)
    fraction = pl.col("fraction").fill_null("")
    return parts.select(
        seconds=pl.when(real_offset).then(seconds),
        nanos=fraction.str.head(9).str.pad_end(9, "0").cast(pl.Int64),
        finer=fraction.str.strip_chars_end("0").str.len_bytes() > 9,
        offset=sign * (digits // 100 * 3600 + digits % 100 * 60),
    )


def _in_utc(local: pl.Series, column: Column) -> pl.Series:
    if column.timezone == "UTC":
        return local
    zone = ZoneInfo(column.timezone)

    def to_utc(seconds: int) -> int | None:
        reading = _EPOCH + timedelta(seconds=seconds)
        offsets = [zone.utcoffset(reading.replace(fold=fold)) or timedelta() for fold in (0, 1)]
        earliest, latest = sorted(seconds - int(offset.total_seconds()) for offset in offsets)
        if earliest == latest or column.ambiguous == "latest":
            return latest
        return earliest if column.ambiguous else None

    def parse_slowly(rest: pl.Series) -> pl.Series:
        return rest.replace_strict({seconds: to_utc(seconds) for seconds in rest.unique()}, return_dtype=pl.Int64)

    clock = (null_unless(local, local < YEAR_2100) * 1000).cast(pl.Datetime("ms"))
    quick = clock.dt.replace_time_zone(column.timezone, ambiguous="null", non_existent="null")
    return with_fallback(quick.to_physical() // 1000, local, parse_slowly)
