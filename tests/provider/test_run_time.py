"""A past date that is triggered by hand is judged as a backfill of that date is."""

from datetime import timedelta
from types import SimpleNamespace

import pendulum
import pytest

DATE = pendulum.datetime(2020, 4, 1)
NOW = pendulum.datetime(2026, 12, 21, 10, 30)


def judged(schedule, date, *, inferred_from=None, end=None, run_type="manual"):
    from airflow.sdk import DAG, CronDataIntervalTimetable
    from airflow.serialization.encoders import coerce_to_core_timetable

    from airflow_contracts.provider.run_time import time_of_run

    dag = DAG("d", schedule=CronDataIntervalTimetable("@daily", "UTC") if schedule == "whole days" else schedule)
    end = end or coerce_to_core_timetable(dag.timetable).infer_manual_data_interval(run_after=inferred_from).end
    return time_of_run(SimpleNamespace(run_type=run_type, logical_date=date, run_after=NOW, data_interval_end=end), dag)


@pytest.mark.parametrize("inferred_from", [NOW, DATE], ids=["by the command line", "by the API"])
@pytest.mark.parametrize(
    ("schedule", "hours_later"),
    [(None, 0), ("@daily", 0), (timedelta(days=1), 0), ("0 6 * * *", 6), ("0 0 15 * *", 0), ("whole days", 24)],
)
def test_a_past_date(schedule, hours_later, inferred_from):
    assert judged(schedule, DATE, inferred_from=inferred_from) == DATE.add(hours=hours_later)


def test_an_interval_that_was_given_scheduled_or_has_not_ended_stays():
    assert judged("whole days", DATE, end=DATE.add(days=7)) == DATE.add(days=7)
    assert judged("0 6 * * *", DATE, end=DATE, run_type="scheduled") == DATE
    assert judged("whole days", NOW.subtract(minutes=1), inferred_from=NOW) == NOW.start_of("day")
