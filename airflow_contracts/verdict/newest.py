"""Follows the newest time through a batch, for the gate and the sensor alike."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from airflow_contracts.rules.base import Outcome
from airflow_contracts.rules.freshness import Freshness, Lateness, Reading
from airflow_contracts.sources.batch import Batch, Chunk
from airflow_contracts.values.times import start_of
from airflow_contracts.wording import counted

CLOCK_SKEW = timedelta(minutes=5)


class Newest:
    def __init__(self, promise: Freshness, batch: Batch, as_of: datetime) -> None:
        self.time: datetime | None = None
        """For a date, the end of its day."""
        self._promise = promise
        self._as_of = as_of
        self._horizon = max(as_of, datetime.now(UTC)) + CLOCK_SKEW
        self._in_future = 0
        if promise.column is None:
            self._see(pl.Series([file.modified() for file in batch.files], dtype=pl.Datetime("us", "UTC")))

    def see(self, chunk: Chunk) -> None:
        if column := self._promise.column:
            self._see(chunk.typed[column.name].values)

    def reading(self) -> Reading:
        ignored = f" (ignored: {counted(self._in_future, 'time')} in the future)" if self._in_future else ""
        if self.time is None:
            return Reading("stale", f"The {self._promise.subject} is unknown: there is no time to judge by{ignored}")
        reading = self._promise.reading(self.time, self._as_of)
        return Reading(reading.state, reading.message + ignored)

    def outcomes(self) -> dict[str, Outcome]:
        reading = self.reading()
        lateness = Outcome("failed" if reading.state == "late" else "passed", reading.message)
        return {
            Freshness.id: Outcome("passed" if reading.fresh else "failed", reading.message),
            Lateness.id: lateness if reading.fresh else Outcome("not_run", "The data is past max_age"),
        }

    def _see(self, values: pl.Series) -> None:
        zone = self._promise.timezone
        if values.dtype == pl.Date:
            future = values > self._horizon.astimezone(ZoneInfo(zone)).date()
        else:
            values = values.dt.cast_time_unit("us")
            future = values > self._horizon
        self._in_future += int(future.sum())
        latest = (values.filter(~future) if future.any() else values).max()
        if isinstance(latest, date):
            time = (
                latest.astimezone(UTC) if isinstance(latest, datetime) else start_of(latest + timedelta(days=1), zone)
            )
            self.time = max(time, self.time or time)
