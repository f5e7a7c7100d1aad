"""The band that each measure is expected in: its forecast, and a margin for how much it has varied."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

import numpy as np

from airflow_contracts.base.profile import Lesson
from airflow_contracts.contract.rules.unusual import Sensitivity
from airflow_contracts.engine.anomalies.forecast import Floats, Forecast, forecast, quantile
from airflow_contracts.engine.anomalies.series import Series

_DEVIATIONS = 3.2
_WIDTHS: dict[Sensitivity, float] = {"low": 1.5, "medium": 1, "high": 0.7}
_LEAST_MARGINS = {"rows": math.log(1.1), "segment": math.log(1.5), "size": math.log(1.3)}
_LEAST_MARGIN_OF_SHARE = 0.2
"""As an angle: from none to 4%, or from a half to 69%."""
_MOST_DRIFT = 2 / 3
"""Of the margin, so that a fault does not excuse its own second day."""
_ADDED = {"rows": 5, "segment": 1, "size": 0}
"""Before the logarithm is taken, so that a few rows more or less are no great change."""
_REGULAR = 0.6
"""The share of batches that a segment must be in. One that has weekends off is in 71%."""
_SURELY_PRESENT = 10
"""A segment that should have this many rows does not have none by chance."""


@dataclass(frozen=True)
class Band:
    low: float
    high: float
    """Infinite for a segment, which may grow."""
    offset: float
    """How far the value is from its settled level, on the scale that it is judged on."""


def bands_of(
    measures: Sequence[Series], days: Sequence[date], today: date, lessons: Mapping[str, Lesson], level: Sensitivity
) -> list[Band]:
    scaled = np.stack(list(map(_scaled, measures)), axis=1)
    forecasts = forecast(scaled[:-1], days, today)
    # Among many measures, one is more often far out by chance.
    crowd = 1.1 + math.log(len(measures)) / 20
    # Where some segments come and go, a small one may, however steady it has been.
    has_irregular = any(one.kind == "segment" and _spells_of_absence(one, days) > 1 for one in measures)
    bands = []
    for one, value, expected in zip(measures, scaled[-1], forecasts, strict=True):
        deviations = _DEVIATIONS * _WIDTHS[level] * (1 if one.kind == "rows" else crowd)
        least = _LEAST_MARGINS.get(one.kind, _LEAST_MARGIN_OF_SHARE) * _WIDTHS[level]
        margin = max(deviations * _deviation(one, expected), least)
        lowest, highest = _nearest_levels(value, expected, margin, lessons.get(one.key))
        low = _unscaled(lowest - margin, one)
        high = _unscaled(highest + margin, one)
        if one.is_count:
            fewest, most = _by_chance(one, _unscaled(lowest, one), _unscaled(highest, one), deviations)
            low = math.ceil(round(min(low, fewest), 6))
            high = math.floor(round(max(high, most), 6))
        if one.kind == "segment":
            rows = _unscaled(lowest, one)
            low = 0 if has_irregular and rows < _SURELY_PRESENT else _of_segment(one, low, rows, days, today)
            high = math.inf
        bands.append(Band(low, high, float(value - expected.settled)))
    return bands


def _nearest_levels(value: float, expected: Forecast, margin: float, lesson: Lesson | None) -> tuple[float, float]:
    """The span of the usual levels, or else the level of a release or of this day of the month, if that is nearer."""
    # A slow day is often followed by another.
    drift = min(max(expected.last_error / 2, -margin * _MOST_DRIFT), margin * _MOST_DRIFT)
    usual = (expected.recent, expected.recent + drift, expected.stalled, expected.settled)
    offsets = (expected.monthly, lesson.offset if lesson else math.nan)
    others = (expected.settled + offset for offset in offsets if not math.isnan(offset))
    spans = [(min(usual), max(usual)), *((other, other) for other in others)]
    return min(spans, key=lambda span: max(span[0] - value, value - span[1]))


def _scaled(measure: Series) -> Floats:
    """On these scales, a measure varies about as much at any level."""
    values = np.array(measure.values, dtype=float)
    scaled: Floats = np.arcsin(np.sqrt(values)) if measure.is_share else np.log(values + _ADDED[measure.kind])
    return scaled


def _unscaled(value: float, measure: Series) -> float:
    if measure.is_share:
        return math.sin(min(max(value, 0), math.pi / 2)) ** 2
    return max(0, math.exp(min(value, 700)) - _ADDED[measure.kind])


def _deviation(measure: Series, expected: Forecast) -> float:
    """A short history tells less about it, and a batch that is smaller than usual varies more."""
    seen = expected.deviation if measure.kind == "rows" else max(expected.deviation, expected.wide_deviation)
    deviation = seen * (1 + 12 / sum(not math.isnan(value) for value in measure.values[:-1]))
    if not measure.noise:
        return deviation
    own = measure.noise[-1]
    usual = float(quantile(np.array(measure.noise[:-1])))
    if measure.kind == "size":
        own = min(own, 3 * usual)  # or a fault in some rows would widen its own band
    return max(own, math.sqrt(deviation**2 + max(0, own**2 - usual**2)))


def _by_chance(measure: Series, lowest: float, highest: float, deviations: float) -> tuple[float, float]:
    """The limits of a count of independent events, or narrower for a count that has been steadier than that."""
    roots = np.sqrt([value for value in measure.values[:-1] if not math.isnan(value)])
    margin = deviations * min(0.5, 1.5 * float(np.abs(np.diff(roots)).mean()))
    return max(0, math.sqrt(lowest) - margin) ** 2, (math.sqrt(highest) + margin) ** 2


def _of_segment(measure: Series, low: float, expected: float, days: Sequence[date], today: date) -> float:
    """One that comes and goes has no lower limit. One that has always been there has at least a row."""
    known = _with_weekdays(measure, days)
    open_days = {weekday for weekday, rows in known if rows}
    spells_of_absence = _spells_of_absence(measure, days)
    is_regular = spells_of_absence <= 1 and sum(rows > 0 for _, rows in known) >= _REGULAR * len(known)
    if not is_regular or today.weekday() in {weekday for weekday, _ in known} - open_days:
        return 0
    is_sure = not spells_of_absence and min(rows for _, rows in known if rows) >= _SURELY_PRESENT
    return max(low, 1) if is_sure and expected >= _SURELY_PRESENT else low


def _spells_of_absence(segment: Series, days: Sequence[date]) -> int:
    """Weekdays that it always has off do not count."""
    known = _with_weekdays(segment, days)
    open_days = {weekday for weekday, rows in known if rows}
    spells = groupby(rows > 0 for weekday, rows in known if weekday in open_days)
    return sum(not is_present for is_present, _ in spells)


def _with_weekdays(segment: Series, days: Sequence[date]) -> list[tuple[int, float]]:
    return [(day.weekday(), rows) for day, rows in zip(days, segment.values, strict=False) if not math.isnan(rows)]
