"""EXTRACT and date_trunc, by the calendar and the clocks of the contract's zone."""

from collections.abc import Callable

import polars as pl

from airflow_contracts.contract.rules.sql.operand import Operand, SqlError, as_kind, filled
from airflow_contracts.contract.rules.sql.wall_clock import DAY, midnights_of, shown_at

_NANOS = 10**9
_OF_DATES: dict[str, Callable[[pl.Series], pl.Series]] = {
    "year": lambda dates: dates.dt.year(),
    "isoyear": lambda dates: dates.dt.iso_year(),
    "quarter": lambda dates: dates.dt.quarter(),
    "month": lambda dates: dates.dt.month(),
    "week": lambda dates: dates.dt.week(),
    "day": lambda dates: dates.dt.day(),
    "doy": lambda dates: dates.dt.ordinal_day(),
    "dow": lambda dates: dates.dt.weekday() % 7,
    "isodow": lambda dates: dates.dt.weekday(),
}
_PERIODS = {"year": "1y", "quarter": "1q", "month": "1mo", "week": "1w", "day": "1d"}
_SECONDS_IN = {"hour": 3600, "minute": 60, "second": 1}


def day_of(time: Operand, timezone: str) -> Operand:
    time = time.require("date", "timestamp")
    if time.kind == "date":
        return time.giving("date", midnights_of(time.values) // DAY)
    return time.giving("date", _clock(time, timezone) // DAY)


def extracted(part: str, time: Operand, timezone: str) -> Operand:
    if part in _OF_DATES:
        day = day_of(time, timezone)
        return day.giving("integer", _OF_DATES[part](_dates(day)))
    if part == "epoch":
        time = time.require("timestamp", "date", "interval")
        time = as_kind(time, "timestamp", timezone) if time.kind == "date" else time
        return time.giving("decimal", time.values, _NANOS)
    if part not in _SECONDS_IN:
        raise SqlError(f"EXTRACT takes one of {', '.join([*_OF_DATES, *_SECONDS_IN])} and epoch.")
    time = time.require("timestamp")
    if part == "second":
        return time.giving("decimal", _nanos_into(60, time, timezone), _NANOS)
    return time.giving("integer", _clock(time, timezone) % DAY // _SECONDS_IN[part] % 60)


def truncated(period: str, time: Operand, timezone: str) -> Operand:
    """A date stays a date."""
    if period in _PERIODS:
        day = day_of(time, timezone)
        first = day.giving("date", _dates(day).dt.truncate(_PERIODS[period]).to_physical())
        return as_kind(first, "timestamp", timezone) if time.kind == "timestamp" else first
    if period not in _SECONDS_IN:
        raise SqlError(f"date_trunc takes one of {', '.join([*_PERIODS, *_SECONDS_IN])}.")
    # Going back by a length of time keeps apart the two hours that daylight saving gives one name.
    time = time.require("timestamp")
    return time.giving("timestamp", time.values - _nanos_into(_SECONDS_IN[period], time, timezone))


def _clock(time: Operand, timezone: str) -> pl.Series:
    return shown_at(time.values // filled(_NANOS, len(time.values)), timezone)


def _nanos_into(seconds: int, time: Operand, timezone: str) -> pl.Series:
    whole = (_clock(time, timezone) % seconds * _NANOS).cast(pl.Int128)
    return whole + time.values % filled(_NANOS, len(time.values))


def _dates(day: Operand) -> pl.Series:
    return day.values.cast(pl.Int32).cast(pl.Date)
