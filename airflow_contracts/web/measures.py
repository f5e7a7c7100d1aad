"""What `anomalies` measured in a contract's batches, as charts of each measure within its expected band."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from airflow_contracts.base.report import Measure, MeasureKind
from airflow_contracts.engine.verdict.masked_rows import masked_report
from airflow_contracts.web.outcome import Outcome, Unreadable
from airflow_contracts.web.trends import axis_top

MAX_CHARTS = 30
_TITLES: dict[MeasureKind, str] = {
    "rows": "Rows",
    "nulls": "{column}: share of nulls",
    "size": "{column}: typical size",
    "zeros": "{column}: share of zeros",
    "negatives": "{column}: share below zero",
    "old": "{column}: share over {label} old",
    "category": "{column}: share of {label}",
    "segment": "Rows of {column} {label}",
}
_HEADROOM = 1.5
"""How far above the usual values the axis goes to show an unusual one. Beyond that, it is drawn at the top."""


@dataclass(frozen=True)
class MeasureChart:
    title: str
    points: Sequence[Measure | None]
    """For each batch on the page."""

    @property
    def measured(self) -> list[Measure]:
        return [point for point in self.points if point]

    @property
    def top(self) -> float:
        highest = max(max(point.value, point.high or 0) for point in self.measured)
        usual = max(
            (point.high or point.value for point in self.measured if point.high or not point.is_unusual), default=0
        )
        top = axis_top([min(highest, usual * _HEADROOM or math.inf)], 0 if highest else 1)
        return top if self.measured[0].kind in ("rows", "segment", "size") else min(top, 1)

    @property
    def last_unusual(self) -> int:
        return max((at for at, point in enumerate(self.points) if point and point.is_unusual), default=-1)


@dataclass(frozen=True)
class MeasureCharts:
    shown: Sequence[MeasureChart]
    always_zero: int
    more: int
    warm_up: str | None


def measure_charts(runs: Sequence[Outcome | Unreadable], personal: frozenset[str]) -> MeasureCharts:
    """The number of rows comes first, and then the measures that were most lately unusual."""
    points: dict[str, list[Measure | None]] = {}
    warm_up = None
    for at, run in enumerate(runs):
        if not isinstance(run, Outcome):
            continue
        measuring = [rule for rule in masked_report(run.report, run.contract, personal).rules if rule.measures]
        warm_up = measuring[0].message if measuring and measuring[0].status == "not_run" else None
        for rule in measuring:
            for measure in rule.measures:
                title = _TITLES[measure.kind].format(column=rule.column, label=measure.label)
                points.setdefault(title, [None] * len(runs))[at] = measure
    charts = [MeasureChart(title, own) for title, own in points.items()]
    telling = [chart for chart in charts if any(point.value or point.is_unusual for point in chart.measured)]
    telling.sort(key=lambda chart: (chart.measured[0].kind != "rows", -chart.last_unusual))
    return MeasureCharts(telling[:MAX_CHARTS], len(charts) - len(telling), len(telling[MAX_CHARTS:]), warm_up)
