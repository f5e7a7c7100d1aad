"""What a batch's measures should be, from their earlier values: a trend, a weekday's effect and a level.

Each is a median, so that past anomalies do not count. A row is a batch, a column is a measure, and NaN is a gap.
"""

import math
from calendar import monthrange
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

_WEEK = 7
_SHORT = 13
_LONG = 28
_DEVIATIONS_PER_MEDIAN_ERROR = 1.4826
_DEVIATIONS_AT_85_PERCENT = 1.44
_MONTH_END_DAYS = 3


class Forecast(NamedTuple):
    recent: float
    """At the level of the last batches, which follows a change once it has lasted for seven."""
    settled: float
    """At that of the last month's, which a holiday does not move."""
    stalled: float
    """The recent level, if the trend has ended."""
    monthly: float
    """How far the last two months both were from their level on this day of the month, or NaN."""
    deviation: float
    """How wrong such forecasts have been, as a standard deviation."""
    wide_deviation: float
    """The same by the larger errors, for a measure that is often still and then jumps."""
    last_error: float
    """How far the latest batch was from its forecast, if that was more than usual."""


def forecast(values: Floats, days: Sequence[date], today: date) -> Iterator[Forecast]:
    """The oldest batch comes first. Weekdays count for a measure unless it is foretold better without them."""
    weekdays = [day.weekday() for day in days]
    trend = _trend(values, weekdays)
    values = values + trend * np.arange(len(days), 0, -1)[:, None]
    months = _same_day_of_month(days, today)
    weekly = _fit(values, trend, weekdays, today.weekday(), months)
    flat = _fit(values, trend, None, today.weekday(), months)
    # Of two such days one may have been an anomaly, and then their median is no level at all.
    own = values[[weekday == today.weekday() for weekday in weekdays]]
    doubts = np.where(np.isfinite(own).sum(axis=0) == 2, quantile(own, 1) - quantile(own, 0), 0) / 6
    for by_weekday, plain, doubt in zip(weekly, flat, doubts, strict=True):
        is_better = by_weekday.deviation + by_weekday.wide_deviation < plain.deviation + plain.wide_deviation
        # One odd weekday in seven hardly shows in the errors.
        is_apart = abs(by_weekday.settled - plain.settled) > 2 * plain.deviation
        if (is_better or is_apart) and not math.isnan(by_weekday.settled + by_weekday.deviation):
            yield by_weekday._replace(deviation=max(by_weekday.deviation, doubt))
        else:
            yield plain


def quantile(values: Floats, share: float = 0.5) -> Floats:
    """Along the first axis, without the gaps. NumPy's own takes a hundred times as long where there are gaps."""
    ordered = np.sort(np.concatenate([values, np.full((1, *values.shape[1:]), np.nan)]), axis=0)
    place = (np.isfinite(values).sum(axis=0, keepdims=True) - 1).clip(0) * share
    below, above = (np.take_along_axis(ordered, side(place).astype(int), axis=0) for side in (np.floor, np.ceil))
    found: Floats = (below + (above - below) * (place % 1))[0]
    return found


def _trend(values: Floats, weekdays: Sequence[int]) -> Floats:
    """The change from batch to batch, by comparing each with its weekday a week or more before."""
    slopes = []
    for at, weekday in enumerate(weekdays):
        before = max((other for other in range(at - 4) if weekdays[other] == weekday), default=None)
        if before is not None:
            slopes.append((values[at] - values[before]) / (at - before))
    found = np.reshape(slopes, (len(slopes), values.shape[1]))
    slope = quantile(found)
    # With few weeks, one step would pass for a trend, and so would noise.
    is_steady = (quantile(found, 0.3) * quantile(found, 0.7) > 0) & (np.isfinite(found).sum(axis=0) >= _WEEK)
    return np.where(is_steady, slope, 0)


def _fit(
    values: Floats, trend: Floats, weekdays: Sequence[int] | None, weekday: int, months: list[int]
) -> list[Forecast]:
    places = range(len(values))
    effects = effects_of_others = np.zeros_like(values)
    effect = effects[0]
    if weekdays:
        alike = [[other for other in places if weekdays[other] == own] for own in weekdays]
        starts = (max(0, min(at - _WEEK // 2, len(values) - _WEEK)) for at in places)
        around = [places[start : start + _WEEK] for start in starts]
        for _ in range(2):
            above_level = values - _medians(values - effects, around)
            effects = _medians(above_level, alike)
        effects_of_others = _medians(above_level, [set(group) - {at} for at, group in enumerate(alike)])
        effect = quantile(above_level[[own == weekday for own in weekdays]])
    levels = values - effects
    # Each batch is foretold without itself: from those before it, or the first ones from each other.
    before = [set(places[max(0, at - _SHORT) :][: _SHORT + (at < _SHORT)]) - {at} for at in places]
    # A measure that is seldom taken may have no neighbour.
    level_before = _medians(levels, before)
    errors = values - effects_of_others - np.where(np.isnan(level_before), quantile(levels), level_before)
    deviation = quantile(np.abs(errors)) * _DEVIATIONS_PER_MEDIAN_ERROR
    wide = quantile(np.abs(errors), 0.85) / _DEVIATIONS_AT_85_PERCENT
    monthly = np.full_like(effect, np.nan)
    if len(months) == 2:
        first, second = errors[months]
        monthly = np.where(np.minimum(abs(first), abs(second)) > 3 * deviation, (first + second) / 2, np.nan)
        monthly[first * second < 0] = np.nan
    recent, settled = (_latest(levels, count) + effect for count in (_SHORT, _LONG))
    stalled = recent - trend * (_SHORT + 1) / 2
    last_error = np.where(np.abs(errors[-1]) > deviation, errors[-1], 0)
    fields = np.stack([recent, settled, stalled, monthly, deviation, wide, last_error], axis=1)
    return list(map(Forecast._make, fields.tolist()))


def _latest(values: Floats, count: int) -> Floats:
    """The median of each measure's last values."""
    from_end = np.isfinite(values)[::-1].cumsum(axis=0)[::-1]
    return quantile(np.where(from_end <= count, values, np.nan))


def _medians(values: Floats, groups: Sequence[Iterable[int]]) -> Floats:
    """A row for each group of rows."""
    members = list(map(list, groups))
    width = max(map(len, members))
    padded = np.array([group + [len(values)] * (width - len(group)) for group in members], dtype=int)
    return quantile(np.concatenate([values, np.full_like(values[:1], np.nan)])[padded.T])


def _same_day_of_month(days: Sequence[date], today: date) -> list[int]:
    def day_of_month(day: date) -> int:
        """The last few are counted from the end."""
        from_end = day.day - monthrange(day.year, day.month)[1]
        return from_end if from_end > -_MONTH_END_DAYS else day.day

    return [at for at, day in enumerate(days) if day != today and day_of_month(day) == day_of_month(today)][-2:]
