"""Chooses the earlier batches that a batch is compared with. It reads a bounded number, however many there are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from difflib import SequenceMatcher
from itertools import groupby, islice, pairwise
from statistics import median_low
from typing import Protocol
from zoneinfo import ZoneInfo

from airflow_contracts.base.profile import Lesson, Profile
from airflow_contracts.base.report import Report
from airflow_contracts.base.wording import counted

WINDOW = 63
"""Nine of each weekday, and two ends of a month."""
FEWEST_BATCHES = 8
FEWEST_DAYS = 14
_RECENT = 8
_MAX_AT_ONE_TIME = 16
_LESSON_BATCHES = 12
_DAY = timedelta(days=1)
_DAILY = timedelta(hours=18)
_SAME_TIME = timedelta(minutes=30)
_DAYS = ("Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays")


class History(Protocol):
    """A contract's published batches, other than the one being judged."""

    def reports(self, before: datetime) -> Iterator[Report]:
        """Their checks, the latest first."""

    def profile(self, check: Report) -> tuple[Profile, bool]:
        """The batch as it was published, and whether a person released it."""


@dataclass(frozen=True)
class Past:
    day: date
    profile: Profile


class Earlier:
    """The latest batches of a daily or slower feed. Of a quicker one, that of this time of day on each day before."""

    def __init__(self, history: History, as_of: datetime, timezone: str, sources: Sequence[str]) -> None:
        self._history = history
        self._as_of = as_of
        self._zone = ZoneInfo(timezone)
        self._local = as_of.astimezone(self._zone)
        self._sources = sources
        self.today = self._local.date()
        latest = self._one_for_each_time(as_of)
        recent = list(islice(latest, _RECENT))
        gaps = [later - sooner for later, sooner in pairwise([as_of, *map(_time, recent)])]
        self._gap = median_low(gaps) if gaps else _DAY
        self._is_by_time = self._gap < _DAILY
        chosen = list(self._at_this_time()) if self._is_by_time else [*recent, *islice(latest, WINDOW - _RECENT)]
        read = {check.attempt: check for check in sorted([*recent, *chosen], key=_time)}
        profiles = {attempt: history.profile(check) for attempt, check in read.items()}
        self.batches = [Past(self._day_of(check), profiles[check.attempt][0]) for check in reversed(chosen)]
        """The oldest first."""
        self.lessons: dict[str, Lesson] = {}
        for attempt, check in read.items():
            self._learn(check, *profiles[attempt])

    @property
    def at(self) -> str:
        return f" at {self._local:%H:%M}" if self._is_by_time else ""

    @property
    def peers(self) -> str:
        """The batches that a band is true of, such as "Tuesdays at 14:00"."""
        weekday = self.today.weekday()
        is_weekly = self._gap <= 8 * _DAY and any(past.day.weekday() == weekday for past in self.batches)
        return (_DAYS[weekday] if is_weekly else "earlier batches") + self.at

    def warm_up_left(self, days: Sequence[date]) -> str | None:
        """For a measure that was taken on these days, the oldest first."""
        days_left = FEWEST_DAYS - ((self.today - days[0]).days if days else 0)
        batches_left = FEWEST_BATCHES - len(days)
        if days_left > 0 and days_left * _DAY >= batches_left * max(_DAY, self._gap):
            return counted(days_left, "more day")
        if batches_left > 0:
            return counted(batches_left, "more batch", "more batches") + self.at
        return None

    def _learn(self, check: Report, profile: Profile, was_released: bool) -> None:
        """A lesson lasts until the history itself has the new level."""
        own = {key: Lesson(offset, _time(check)) for key, offset in profile.departures.items() if was_released}
        for key, lesson in (*profile.lessons.items(), *own.items()):
            is_in_force = self._as_of - lesson.as_of <= _LESSON_BATCHES * max(_DAY, self._gap)
            if is_in_force and lesson.as_of >= self.lessons.get(key, lesson).as_of:
                self.lessons[key] = lesson

    def _one_for_each_time(self, before: datetime) -> Iterator[Report]:
        """Of several batches as of one time, such as a mapped task's, the one whose source is named most like ours."""
        for time, group in groupby(self._history.reports(before), _time):
            checks = list(islice(group, _MAX_AT_ONE_TIME))
            yield max(checks, key=self._likeness) if len(checks) > 1 else checks[0]
            if len(checks) == _MAX_AT_ONE_TIME:
                yield from self._one_for_each_time(time)
                return

    def _likeness(self, check: Report) -> float:
        ours, theirs = ("".join(sources[:1])[-100:] for sources in (self._sources, check.sources))
        return SequenceMatcher(None, ours, theirs).ratio()

    def _at_this_time(self) -> Iterator[Report]:
        near: list[Report] = []
        for days in range(1, WINDOW + 1):
            # By the contract's clock, which daylight saving moves.
            wanted = (self._local - days * _DAY).astimezone(UTC)
            if not near or _time(near[-1]) > wanted:
                near = list(self._around(wanted))
            if not near:
                return
            distances = [abs(_time(check) - wanted) for check in near]
            if min(distances) <= max(self._gap / 2, _SAME_TIME):
                yield near[distances.index(min(distances))]

    def _around(self, time: datetime) -> Iterator[Report]:
        """The batches soon after it, which are several on an uneven schedule, and the last one up to it."""
        for check in islice(self._one_for_each_time(time + self._gap / 2), _RECENT):
            yield check
            if _time(check) <= time:
                return

    def _day_of(self, check: Report) -> date:
        """A batch that is due about midnight stands for the same day, whichever side of it it falls."""
        local = _time(check).astimezone(self._zone)
        days = (self._local - local) / _DAY
        return self.today - round(days) * _DAY if abs(days - round(days)) < 1 / 8 else local.date()


def _time(check: Report) -> datetime:
    return datetime.fromisoformat(check.as_of)
