"""A zone's offsets as SQL. They come from our own reader, since a database's rules may be older, or missing."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

import polars as pl

from airflow_contracts.connectors.sql.databases.judging import Judging
from airflow_contracts.connectors.sql.expressions import sql
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.times import from_ticks

_DAY = 86_400
_YEAR_2050 = 2_524_608_000

Span = tuple[int, int, int]
"""The first and the last reading of the clock, and what to add to get UTC. All are in seconds."""


def in_utc(judging: Judging, local: Any, timezone: str) -> Any:
    """Null for a time that daylight saving repeats or skips, and outside the years 1970 to 2049."""
    as_if_utc = judging.function("utc", local)
    if timezone == "UTC":
        return as_if_utc
    return judging.function("plus_seconds", as_if_utc, sql(_offset_among(_spans(timezone)), local))


def in_zone(judging: Judging, instant: Any, timezone: str) -> Any:
    """The other way round: the instant at which a clock in UTC reads as one in that zone does at this one."""
    spans = [(first + offset, last + offset, -offset) for first, last, offset in _spans(timezone)]
    clock = judging.function("local_time", instant)
    return judging.function("plus_seconds", instant, sql(_offset_among(spans), clock))


def _offset_among(spans: Sequence[Span]) -> str:
    """A binary search."""
    if len(spans) == 1:
        first, last, offset = spans[0]
        return f"CASE WHEN {{0}} BETWEEN {_literal(first)} AND {_literal(last)} THEN {offset} END"
    half = len(spans) // 2
    earlier = _offset_among(spans[:half])
    return f"CASE WHEN {{0}} < {_literal(spans[half][0])} THEN {earlier} ELSE {_offset_among(spans[half:])} END"


def _literal(seconds: int) -> str:
    return f"TIMESTAMP '{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}'"


@cache
def _spans(timezone: str) -> list[Span]:
    """Found by the day, and by the minute in each day on which the offset changes."""
    days = _offsets(pl.int_range(0, _YEAR_2050, _DAY, eager=True), timezone)
    changing = days.filter(pl.col("offset").ne_missing(pl.col("offset").shift(-1)))["clock"]
    minutes = [pl.int_range(day + 60, day + _DAY, 60, eager=True) for day in changing]
    readings = pl.concat([days, _offsets(pl.concat(minutes), timezone)]).sort("clock")
    runs = readings.group_by(run=pl.col("offset").rle_id(), maintain_order=True).agg(
        first=pl.col("clock").first(), last=pl.col("clock").last(), offset=pl.col("offset").first()
    )
    return runs.drop("run").drop_nulls().rows()


def _offsets(clock: pl.Series, timezone: str) -> pl.DataFrame:
    instants = from_ticks(clock, "s", Column("", "timestamp", timezone=timezone), utc=False)
    return pl.DataFrame({"clock": clock, "offset": instants.to_physical() // 10**6 - clock})
