"""The time that a run is judged as of."""

from datetime import datetime
from typing import Any

from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables.base import TimeRestriction
from pendulum import instance


def time_of_run(run: Any, dag: Any) -> datetime:
    """Airflow dates the interval of a run that is triggered by hand by the clock, whatever its logical date."""
    own: datetime = run.data_interval_end or run.run_after
    if run.run_type != "manual" or not run.logical_date or run.logical_date >= run.run_after:
        return own
    timetable: Any = coerce_to_core_timetable(dag.timetable)
    date, triggered = instance(run.logical_date), instance(run.run_after)
    inferred = [timetable.infer_manual_data_interval(run_after=time).end for time in (date, triggered)]
    if own not in inferred:
        return own  # whoever triggered it gave an interval
    as_a_backfill = _end_in_a_backfill(timetable, date, dag.timezone)
    return as_a_backfill if as_a_backfill <= triggered else own


def _end_in_a_backfill(timetable: Any, date: Any, timezone: Any) -> datetime:
    restriction = TimeRestriction(earliest=date, latest=None, catchup=True)
    scheduled = timetable.next_dagrun_info(last_automated_data_interval=None, restriction=restriction)
    if scheduled is None or scheduled.data_interval is None:
        return date  # type: ignore[no-any-return]
    start, end = scheduled.data_interval
    is_that_day = start.astimezone(timezone).date() == date.astimezone(timezone).date()
    return end if is_that_day else date + (end - start)  # type: ignore[no-any-return]
