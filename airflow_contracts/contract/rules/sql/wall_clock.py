"""Between instants and what a zone's clocks show. Both are in seconds since 1970, and null outside years 1 to 9999."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.series import null_unless, with_fallback
from airflow_contracts.contract.types.times import FIRST_SECOND, LAST_SECOND, YEAR_2100, from_ticks

DAY = 86_400


def _in_calendar(seconds: pl.Series) -> pl.Series:
    seconds = seconds.cast(pl.Int64, strict=False)
    return null_unless(seconds, seconds.is_between(FIRST_SECOND, LAST_SECOND))


def midnights_of(days: pl.Series) -> pl.Series:
    return _in_calendar(days.cast(pl.Int32, strict=False).cast(pl.Int64) * DAY)


def shown_at(instants: pl.Series, timezone: str) -> pl.Series:
    instants = _in_calendar(instants)
    if timezone == "UTC":
        return instants

    def shown(instant: int) -> int:
        # Python has no year 10000 for a clock that is ahead of UTC.
        offset = datetime.fromtimestamp(min(instant, LAST_SECOND - DAY), ZoneInfo(timezone)).utcoffset()
        return instant + (offset or timedelta()) // timedelta(seconds=1)

    def slowly(rest: pl.Series) -> pl.Series:
        return rest.replace_strict({instant: shown(instant) for instant in rest.unique()}, return_dtype=pl.Int64)

    known = (null_unless(instants, instants < YEAR_2100) * 1000).cast(pl.Datetime("ms", "UTC"))
    quick = known.dt.convert_time_zone(timezone).dt.replace_time_zone(None).to_physical() // 1000
    return with_fallback(quick, instants, slowly)


def day_starts(days: pl.Series, timezone: str) -> pl.Series:
    """The first instant of each day. Daylight saving may repeat its midnight, or skip it."""
    midnights = midnights_of(days)
    earliest, latest = (
        from_ticks(midnights, "s", column, utc=False).to_physical() // 10**6
        for column in (
            Column("", "timestamp", timezone=timezone, ambiguous="earliest"),
            Column("", "timestamp", timezone=timezone, ambiguous="latest"),
        )
    )
    return earliest.zip_with(shown_at(earliest, timezone).eq_missing(midnights), latest)
