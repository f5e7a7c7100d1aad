"""Follows the newest time through a batch, for the gate and the sensor alike."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from airflow_contracts.base.wording import counted
from airflow_contracts.connectors.batch import Chunk
from airflow_contracts.connectors.part import Part
from airflow_contracts.contract.rules.base import Outcome
from airflow_contracts.contract.rules.freshness import Freshness, Lateness, Reading
from airflow_contracts.contract.types.series import all_but, null_unless
from airflow_contracts.contract.types.times import start_of

CLOCK_SKEW = timedelta(minutes=5)


def horizon_of(as_of: datetime) -> datetime:
    """A time beyond this is in the future."""
    return max(as_of, datetime.now(UTC)) + CLOCK_SKEW


class Newest:
    def __init__(self, promise: Freshness, files: Sequence[Part], as_of: datetime) -> None:
        self.time: datetime | None = None
        """For a date, the end of its day."""
        self.of_good_rows: datetime | None = None
        self._promise = promise
        self._as_of = as_of
        self._horizon = horizon_of(as_of)
        self._in_future = 0
        if promise.column is None:
            times = pl.Series([file.modified() for file in files], dtype=pl.Datetime("us", "UTC"))
            self._see(times, times)

    def see(self, chunk: Chunk, bad: pl.Series | None = None) -> None:
        if column := self._promise.column:
            values = chunk.fields[column.name].typed.values
            self._see(values, values if bad is None or not len(bad) else null_unless(values, all_but(bad, len(values))))

    def absorb(self, other: "Newest") -> None:
        """What was seen in another part of the batch."""
        self._in_future += other._in_future
        self.time = max(filter(None, (self.time, other.time)), default=None)
        self.of_good_rows = max(filter(None, (self.of_good_rows, other.of_good_rows)), default=None)

    def reading(self) -> Reading:
        ignored = f" (ignored: {counted(self._in_future, 'time')} in the future)" if self._in_future else ""
        if self.time is None:
            return Reading("stale", f"The {self._promise.subject} is unknown: there is no time to judge by{ignored}")
        reading = self._promise.reading(self.time, self._as_of)
        return replace(reading, message=reading.message + ignored)

    def outcomes(self) -> dict[str, Outcome]:
        reading = self.reading()
        lateness = Outcome("failed" if reading.state == "late" else "passed", reading.message)
        return {
            Freshness.id: Outcome("passed" if reading.fresh else "failed", reading.message),
            Lateness.id: lateness if reading.fresh else Outcome("not_run", "The data is past max_age"),
        }

    def _see(self, values: pl.Series, good: pl.Series) -> None:
        future = self._is_future(values)
        if future.any():
            self._in_future += int(future.sum())
            values, good = values.filter(~future), good.filter(~future)
        self.time, self.of_good_rows = self._later(self.time, values), self._later(self.of_good_rows, good)

    def _is_future(self, values: pl.Series) -> pl.Series:
        if values.dtype == pl.Date:
            return values > self._horizon.astimezone(ZoneInfo(self._promise.timezone)).date()
        return values.dt.cast_time_unit("us") > self._horizon

    def _later(self, known: datetime | None, values: pl.Series) -> datetime | None:
        latest = values.max()
        if not isinstance(latest, date):
            return known
        zone = self._promise.timezone
        time = latest.astimezone(UTC) if isinstance(latest, datetime) else start_of(latest + timedelta(days=1), zone)
        return max(time, known or time)
