"""Which batches are compared, and what is usual, on feeds of every rhythm. Their history is in memory."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from airflow_contracts import check
from airflow_contracts.base.profile import Profile
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.memory import Frame
from airflow_contracts.connectors.snapshot import Snapshot
from airflow_contracts.engine.anomalies.judging import judge_by_history
from airflow_contracts.engine.context import BatchContext
from tests.kit import AS_OF, contract

MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
COLUMNS = "\ncolumns: {n: {type: integer}}"


class Feed:
    """A batch at each step back from AS_OF, for each source, made only when it is read."""

    def __init__(self, size, step=DAY, since=100 * DAY, sources=("in.csv",), released=()):
        self.size, self.step, self.start, self.sources, self.released = size, step, AS_OF - since, sources, released
        self.read = 0
        self.judged = {}
        self._report = check(contract(COLUMNS), [{"n": 1}])

    def reports(self, before):
        time = AS_OF - ((AS_OF - before) // self.step + 1) * self.step
        while time >= self.start:
            for source in self.sources:
                self.read += 1
                yield replace(self._report, as_of=time.isoformat(), attempt=f"{time} {source}", sources=(source,))
            time -= self.step

    def profile(self, report):
        time = datetime.fromisoformat(report.as_of)
        rows = self.size(time) * (self.sources.index(report.sources[0]) + 1)
        return self.judged.get(time, Profile(round(rows))), time in self.released

    def judge(self, rows, as_of=AS_OF, terms="anomalies: true", source="in.csv"):
        snapshot = Snapshot([Frame(pl.DataFrame({"n": [1]}))])
        context = BatchContext(contract(terms + COLUMNS), snapshot, as_of, Runtime(), history=self)
        self.judged[as_of], outcomes = judge_by_history(context, [source], round(rows))
        return outcomes["row_count.unusual"]

    def alarms(self, days):
        """Which of the last days are unusual, counted back from AS_OF."""
        times = {ago: AS_OF - ago * DAY for ago in range(days, 0, -1)}
        return [ago for ago, time in times.items() if self.judge(self.size(time), time).status == "failed"]


def weekly(time):
    return 1000 * (1, 1.1, 1.1, 1.2, 1.4, 0.5, 0.3)[time.weekday()]


def noisy(time):
    return weekly(time) * np.random.default_rng(int(time.timestamp())).lognormal(0, 0.04)


@pytest.mark.parametrize("step", [MINUTE, HOUR, 12 * HOUR])
def test_a_quick_feed_is_judged_by_its_hour_and_weekday_from_a_bounded_number_of_batches(step):
    feed = Feed(lambda time: weekly(time) * (1 + time.hour), step, since=1000 * DAY)
    assert feed.judge(11_000).message == "11,000 rows; Tuesdays at 09:00 have 10,000 to 12,100"
    assert feed.read < 150
    assert feed.judge(11_000, AS_OF - 12 * HOUR).status == "failed"


def test_hours_and_weekdays_are_those_of_the_contracts_zone():
    zone = ZoneInfo("Australia/Sydney")  # its clocks went forward on 4 October
    feed = Feed(lambda time: 5000 if time.astimezone(zone).hour == 7 else 100, HOUR)
    outcome = feed.judge(5000, datetime(2026, 10, 5, 20, tzinfo=UTC), "anomalies: true\ntimezone: Australia/Sydney")
    assert outcome.message == "5,000 rows; Tuesdays at 07:00 have 4,545 to 5,500"


def test_on_an_uneven_schedule_a_batch_is_compared_with_the_nearest_in_time():
    feed = Feed(lambda time: 100 * time.hour, HOUR, since=20 * DAY)
    hourly = feed.reports
    feed.reports = lambda before: (one for one in hourly(before) if one.as_of[11:13] in ("02", "09", "10", "17"))
    assert feed.judge(900).message == "900 rows; Tuesdays at 09:00 have 818 to 990"


def test_a_weekly_feed_warms_up_by_batches():
    assert Feed(weekly, 7 * DAY, 35 * DAY).judge(1).message == "Warming up: it needs 3 more batches"
    assert Feed(weekly, 7 * DAY, 56 * DAY).judge(500).status == "failed"


def test_of_many_batches_at_one_time_it_is_compared_with_its_own_source():
    feed = Feed(weekly, sources=("shop-a.csv", "shop-b.csv", "shop-c.csv"))
    assert feed.judge(2200, source="shop-b.csv").status == "passed"
    assert feed.judge(2200, source="shop-a.csv").status == "failed"


def test_a_lasting_change_stops_alarming_after_a_week():
    feed = Feed(lambda time: noisy(time) * (0.4 if time >= AS_OF - 40 * DAY else 1))
    assert feed.alarms(45) == list(range(40, 33, -1))


def test_growth_is_usual_and_does_not_hide_a_fault():
    feed = Feed(lambda time: noisy(time) * 1.02 ** (time - AS_OF).days)
    assert feed.alarms(30) == []
    assert feed.judge(550).status == "failed"


def test_the_end_of_the_month_is_usual_once_it_has_been_seen_twice():
    feed = Feed(lambda time: noisy(time) * (3 if (time + DAY).day == 1 else 1), since=120 * DAY)
    assert [f"{AS_OF - ago * DAY:%b %d}" for ago in feed.alarms(100)] == ["Jul 31"]


def test_small_counts_vary_by_chance():
    feed = Feed(lambda time: np.random.default_rng(int(time.timestamp())).poisson(3))
    assert feed.alarms(60) == []
    assert feed.judge(60).status == "failed"


def test_one_release_teaches_every_later_minute():
    feed = Feed(lambda time: 1000 if time < AS_OF else 100, MINUTE, released={AS_OF})
    assert feed.judge(100).status == "failed"
    assert {feed.judge(100, AS_OF + minutes * MINUTE).status for minutes in range(1, 12)} == {"passed"}


def test_sensitivity_sets_how_small_a_change_is_unusual():
    feed = Feed(weekly)
    for rows, alarms in ((1190, ["high"]), (1240, ["medium", "high"])):
        outcomes = {level: feed.judge(rows, terms=f"anomalies: {{sensitivity: {level}}}") for level in ("low", *alarms)}
        assert [level for level, outcome in outcomes.items() if outcome.status == "failed"] == alarms
