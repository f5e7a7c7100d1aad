"""A timestamp column with no zone holds local times in the contract's zone, as it does when it is read."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from airflow_contracts.connectors.sql.capacity import Capacity
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.series import null_unless
from airflow_contracts.contract.types.times import from_ticks

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def holds_local_time(column: Column, capacity: Capacity) -> bool:
    has_no_zone = capacity.kind == "timestamp" and not capacity.has_zone
    return has_no_zone and column.type == "timestamp" and column.timezone != "UTC"


def repeats_an_hour(timezone: str) -> bool:
    """Whether the zone has had daylight saving lately. The years are fixed, so that the answer is too."""
    times = (datetime(year, month, 1, tzinfo=ZoneInfo(timezone)) for year in (2025, 2026) for month in range(1, 13))
    return len({time.utcoffset() for time in times}) > 1


def local_times(values: pl.Series, column: Column) -> pl.Series:
    """The times in the contract's zone, with no offset. Null where one would not read back as the same instant."""
    ticks = values.dt.convert_time_zone(column.timezone).dt.replace_time_zone(None).to_physical()
    # Polars knows no daylight saving from the year 2100 on.
    mismatched = (~_reads_back(ticks, values, column)).arg_true()
    if len(mismatched):
        instants = values.gather(mismatched).to_physical()
        local = {instant: _local_ticks(instant, column) for instant in instants.unique()}
        ticks = ticks.scatter(mismatched, instants.replace_strict(local, return_dtype=pl.Int64))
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
