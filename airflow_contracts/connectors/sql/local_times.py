"""A column of times with no zone holds the clock of the contract's zone, which is how such a column is read."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
import sqlalchemy as sa

from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.series import null_unless
from airflow_contracts.contract.types.times import from_ticks

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def holds_local_time(column: Column, kind: Any, dialect: str) -> bool:
    """SQLite is sent text, which carries its offset."""
    has_no_zone = isinstance(kind, sa.DateTime) and not kind.timezone and dialect != "sqlite"
    return has_no_zone and column.type == "timestamp" and column.timezone != "UTC"


def local_times(values: pl.Series, column: Column) -> pl.Series:
    """Null where the local time would be read as another instant, or as none."""
    ticks = values.dt.convert_time_zone(column.timezone).dt.replace_time_zone(None).to_physical()
    # Polars knows no daylight saving from the year 2100 on.
    doubtful = (~_reads_back(ticks, values, column)).arg_true()
    if len(doubtful):
        instants = values.gather(doubtful).to_physical()
        local = {instant: _local_ticks(instant, column) for instant in instants.unique()}
        ticks = ticks.scatter(doubtful, instants.replace_strict(local, return_dtype=pl.Int64))
        ticks = null_unless(ticks, _reads_back(ticks, values, column))
    return ticks.cast(pl.Datetime(column.unit))


def _reads_back(ticks: pl.Series, values: pl.Series, column: Column) -> pl.Series:
    return from_ticks(ticks, column.unit, column, utc=False).eq_missing(values)


def _local_ticks(instant: int, column: Column) -> int | None:
    per_second = 10**9 if column.unit == "ns" else 10**6
    with suppress(OverflowError):
        offset = (_EPOCH + timedelta(seconds=instant // per_second)).astimezone(ZoneInfo(column.timezone)).utcoffset()
        return instant + int((offset or timedelta()).total_seconds()) * per_second
    return None
