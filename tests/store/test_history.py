"""The history finds batches by time, and by what still waits."""

from datetime import UTC, datetime, timedelta, timezone

from airflow_contracts import check
from airflow_contracts.base.locations import locate
from airflow_contracts.store.history import checks_between
from tests.kit import contract

NOON = datetime(2026, 10, 20, 12, tzinfo=UTC)


def numbers(lowest=0, tolerance="100%"):
    return contract(f"tolerance: {tolerance}\ncolumns: {{n: {{type: integer, min: {lowest}}}}}")


def test_the_checks_of_a_span_include_its_ends_and_every_attempt(tmp_path):
    def checked(batch, seconds, **options):
        as_of = NOON + timedelta(seconds=seconds)
        return check(numbers(), [{"n": 1}], store=tmp_path, batch=batch, as_of=as_of, **options).attempt

    checked("before", -1)
    inside = [checked("a", 0), checked("a", 1), checked("b", 2, mode="observe"), checked("c", 86_400.9)]
    checked("after", 86_401)
    start = (NOON + timedelta(seconds=0.5)).astimezone(timezone(timedelta(hours=9)))
    found = checks_between(locate(tmp_path / "sample"), start, NOON + timedelta(days=1))
    assert [entry.attempt for entry in found] == inside[::-1]
