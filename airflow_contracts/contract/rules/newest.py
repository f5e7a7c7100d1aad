"""Follows the newest time through a batch, for the gate and the sensor alike."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, Self
from zoneinfo import ZoneInfo

import polars as pl

from airflow_contracts.base.wording import counted, duration
from airflow_contracts.contract.rules.in_database import Figures, NotInSqlError, SqlRows, figure_as
from airflow_contracts.contract.rules.segments import MAX_SEGMENTS, Segments
from airflow_contracts.contract.rules.state import NO_RECORDS, READER, ChunkRows, Context, Outcome, RuleState
from airflow_contracts.contract.types.series import all_but, null_unless
from airflow_contracts.contract.types.times import start_of

if TYPE_CHECKING:
    from airflow_contracts.contract.rules.freshness import Freshness

CLOCK_SKEW = timedelta(minutes=5)
_SEGMENTS_NAMED = 10


@dataclass(frozen=True)
class Reading:
    state: Literal["fresh", "late", "stale"]
    message: str
    age_seconds: float | None = None
    """None where it is unknown, or would tell personal data."""
    is_only_lag: bool = False
    """Whether a topic has new messages, and the trouble is that old ones are unread."""

    @property
    def ends_the_wait(self) -> bool:
        """Waiting cannot mend lag, and the gate that can may come after the sensor."""
        return self.fresh or self.is_only_lag

    @property
    def fresh(self) -> bool:
        """Late data still keeps the promise."""
        return self.state != "stale"


def horizon_of(as_of: datetime) -> datetime:
    """A time beyond this is in the future."""
    return max(as_of, datetime.now(UTC)) + CLOCK_SKEW


class Newest(RuleState):
    def __init__(self, promise: "Freshness", as_of: datetime, modified_times: Sequence[datetime] = ()) -> None:
        self.time: datetime | None = None
        """For a date, the end of its day."""
        self.has_mistyped = False
        self._of_good_rows: datetime | None = None
        self._promise = promise
        self._as_of = as_of
        self._horizon = horizon_of(as_of)
        self._in_future = 0
        self._could_be_personal: Callable[[str, str], bool] | None = None
        self._segments = Segments(promise.per, promise.column) if promise.per and promise.column else None
        if promise.column is None:
            times = pl.Series(modified_times, dtype=pl.Datetime("us", "UTC"))
            self._see(times, times)

    @classmethod
    def start(cls, promise: "Freshness", context: Context) -> Self:
        newest = cls(promise, context.as_of, () if promise.column else context.modified_times())
        if promise.per and promise.per.is_beside_pii:
            newest._could_be_personal = context.could_be_personal
        return newest

    @classmethod
    def in_sql(cls, promise: "Freshness", rows: SqlRows) -> Figures:
        column = promise.column
        if column is None or promise.per:
            raise NotInSqlError
        horizon = horizon_of(rows.as_of).astimezone(ZoneInfo(promise.timezone))
        last = pl.Series([horizon.date() if column.type == "date" else horizon]).cast(column.dtype)
        parts = (rows.value(column), *rows.literals(last, column), rows.is_good())
        latest = ("max(CASE WHEN {0} <= {1} THEN {0} END)", "max(CASE WHEN {0} <= {1} AND {2} THEN {0} END)")
        aggregates = [rows.function("as_text", rows.sql(template, *parts)) for template in latest]

        def outcome(context: Context, found: Sequence[Any], total: int) -> Outcome:
            newest = cls(promise, context.as_of)
            newest._see(*(figure_as(column, time) for time in found[:2]))
            newest._in_future = found[2]
            return newest.finish(total)

        return Figures([*aggregates, rows.sql("count(CASE WHEN {0} > {1} THEN 1 END)", *parts)], outcome)

    def see(self, rows: ChunkRows) -> None:
        return None  # it waits for the split, to know which rows are good

    def see_split(self, rows: ChunkRows, bad: pl.Series) -> None:
        if column := self._promise.column:
            values = rows.values(column)
            self._see(values, null_unless(values, all_but(bad, len(values))) if len(bad) else values)
            self._see_segments(rows, all_but(bad, rows.size))

    def see_unjudged(self, rows: ChunkRows) -> None:
        """For the sensor, which does not know which rows are good."""
        if column := self._promise.column:
            self._see(rows.values(column), column.nulls(rows.size))
            self._see_segments(rows, pl.repeat(False, rows.size, eager=True))

    def merge(self, later: Self) -> None:
        self._in_future += later._in_future
        self.time = max(filter(None, (self.time, later.time)), default=None)
        self._of_good_rows = max(filter(None, (self._of_good_rows, later._of_good_rows)), default=None)
        if self._segments is not None and later._segments is not None:
            self._segments.merge(later._segments)

    def reading(self) -> Reading:
        ignored = f" (ignored: {counted(self._in_future, 'time')} in the future)" if self._in_future else ""
        reading = self._reading_of(self.time) if self._segments is None else self._by_segment(self._segments)
        return replace(reading, message=reading.message + ignored)

    def finish(self, total: int) -> Outcome:
        if not total:
            return NO_RECORDS
        return self._outcome(self.reading())

    def _outcome(self, reading: Reading) -> Outcome:
        stalest = self._later(None, self._segments.stalest_of_good_rows()) if self._segments else None
        newest = None if self._promise.reads_pii else stalest or self._of_good_rows
        return Outcome("passed" if reading.fresh else "failed", reading.message, READER, newest)

    def _reading_of(self, time: datetime | None) -> Reading:
        if time is None:
            return Reading("stale", f"The {self._promise.subject} is unknown: there is no time to judge by")
        return self._promise.reading(time, self._as_of)

    def _by_segment(self, segments: Segments) -> Reading:
        per = self._promise.columns[1]
        if segments.are_too_many:
            return Reading(
                "stale", f"{per.name} has over {MAX_SEGMENTS:,} values, too many to judge. Give per a coarser column"
            )
        if not segments:
            whole = self._reading_of(self.time)
            return replace(whole, message=f"No row is in a segment of {per.name}, so all count as one. {whole.message}")
        times = segments.oldest_first()

        def time_at(place: int) -> datetime | None:
            return self._later(None, times.slice(place, 1))

        worst = self._reading_of(time_at(0))
        if worst.state == "fresh":
            return worst
        # An age takes long to work out where days are skipped, so few segments are asked.
        count = bisect_left(range(len(times)), True, key=lambda at: self._reading_of(time_at(at)).state != worst.state)
        names = segments.names(min(count, _SEGMENTS_NAMED), self._could_be_personal)
        shown = [name + self._age_in_brackets(time_at(place)) for place, name in enumerate(names) if name]
        more = f" and {count - len(shown):,} more" if count > len(shown) else ""
        which = f": {', '.join(shown)}{more}" if shown else ""
        hidden = " (a name that may be personal data is not shown)" if None in names else ""
        found = f"{count:,} of {counted(len(times), 'segment')} of {per.name} {'is' if count == 1 else 'are'}"
        return replace(worst, message=f"{found} {worst.state}{which}{hidden}. {worst.message}")

    def _age_in_brackets(self, time: datetime | None) -> str:
        if self._promise.reads_pii:
            return ""
        return f" ({duration(self._promise.age(time, self._as_of))} old)" if time else " (no time)"

    def _see_segments(self, rows: ChunkRows, is_good: pl.Series) -> None:
        if self._segments is not None:
            time, per = columns = self._promise.columns
            self.has_mistyped |= bool(len(rows.unread([time])))
            times, values = rows.readable(columns)
            past = null_unless(times, ~self._is_future(times))
            self._segments.see(values, past, is_good.filter(all_but(rows.unread([time, per]), rows.size)))

    def _see(self, values: pl.Series, good: pl.Series) -> None:
        future = self._is_future(values)
        if future.any():
            self._in_future += int(future.sum())
            values = values.filter(~future)
            good = good.filter(~future)
        self.time = self._later(self.time, values)
        self._of_good_rows = self._later(self._of_good_rows, good)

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


class NewestForWarning(Newest):
    """Judges by ``warn_after``."""

    def _outcome(self, reading: Reading) -> Outcome:
        if not reading.fresh:
            return Outcome("not_run", "The data is past max_age")
        return Outcome("failed" if reading.state == "late" else "passed", reading.message, READER)
