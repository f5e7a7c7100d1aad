"""The time that a run is judged as of."""

from datetime import datetime
from typing import Any

from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables.base import TimeRestriction
from pendulum import instance


def time_of_run(run: Any, dag: Any) -> datetime:
    """The end of the run's data interval.

    Airflow infers a manual run's interval from the time it was triggered, whatever its logical date. So a manual run
    for a past date gets the interval that a backfill of that date would have.
    """
    interval_end: datetime = run.data_interval_end or run.run_after
    if run.run_type != "manual" or not run.logical_date or run.logical_date >= run.run_after:
        return interval_end
    timetable: Any = coerce_to_core_timetable(dag.timetable)
    date = instance(run.logical_date)
    triggered = instance(run.run_after)
    inferred = [timetable.infer_manual_data_interval(run_after=time).end for time in (date, triggered)]
    if interval_end not in inferred:
        return interval_end  # whoever triggered it gave an interval
    backfill_end = _end_in_a_backfill(timetable, date, dag.timezone)
    return backfill_end if backfill_end <= triggered else interval_end


def _end_in_a_backfill(timetable: Any, date: Any, timezone: Any) -> datetime:
    restriction = TimeRestriction(earliest=date, latest=None, catchup=True)
    scheduled = timetable.next_dagrun_info(last_automated_data_interval=None, restriction=restriction)
    if scheduled is None or scheduled.data_interval is None:
        return date  # type: ignore[no-any-return, unused-ignore]
    start, end = scheduled.data_interval
    is_that_day = start.astimezone(timezone).date() == date.astimezone(timezone).date()
    return end if is_that_day else date + (end - start)  # type: ignore[no-any-return, unused-ignore]
