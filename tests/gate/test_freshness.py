"""Freshness as teams promise it. The gate and the sensor must agree."""

import os
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_contracts import check
from airflow_contracts.alerts.watchdog import watch
from airflow_contracts.base.locations import locate
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.files.listing import find_files
from airflow_contracts.gate.freshness import look
from airflow_contracts.store.layout import Store
from tests.kit import AS_OF, contract, write

WEEKDAYS = "max_age: 24h, skip_days: [sat, Sunday]"


def state_by_both(loaded, source, as_of):
    failed = {rule.id for rule in check(loaded, source, as_of=as_of).failures}
    by_gate = "stale" if "freshness" in failed else "late" if "freshness.warn_after" in failed else "fresh"
    assert look(loaded, source, as_of).state == by_gate
    return by_gate


@pytest.mark.parametrize(
    ("promise", "newest", "as_of", "state"),
    [
        ("max_age: 24h, warn_after: 6h", "2026-10-20 03:00", "2026-10-20 09:00-04:00", "fresh"),
        ("max_age: 24h, warn_after: 6h", "2026-10-20 02:59", "2026-10-20 09:00-04:00", "late"),
        ("max_age: 24h, warn_after: 6h", "2026-10-19 08:59", "2026-10-20 09:00-04:00", "stale"),
        # From Friday to Monday, in New York and not in UTC.
        (WEEKDAYS, "2026-10-16 22:00", "2026-10-19 22:00-04:00", "fresh"),
        (WEEKDAYS, "2026-10-16 22:00", "2026-10-19 22:01-04:00", "stale"),
        (WEEKDAYS, "2026-10-17 12:00", "2026-10-20 00:00-04:00", "fresh"),
        (WEEKDAYS, "2026-10-15 23:00", "2026-10-18 12:00-04:00", "stale"),
        # Weekends of 49 and of 47 hours.
        (WEEKDAYS, "2026-10-30 09:00", "2026-11-02 09:00-05:00", "fresh"),
        (WEEKDAYS, "2026-03-06 09:00", "2026-03-09 09:01-04:00", "stale"),
        ("max_age: 24h", "2026-10-31 09:00", "2026-11-01 09:00-05:00", "stale"),
        (f"{WEEKDAYS}, holidays: [2026-10-12, 2026-10-10]", "2026-10-09 09:00", "2026-10-13 09:00-04:00", "fresh"),
        (f"{WEEKDAYS}, holidays: [2026-10-12, 2026-10-10]", "2026-10-09 09:00", "2026-10-13 09:01-04:00", "stale"),
        (WEEKDAYS, "0001-01-02 00:00", "2026-10-20 09:00-04:00", "stale"),
    ],
)
def test_age(tmp_path, promise, newest, as_of, state):
    loaded = contract(
        f"timezone: America/New_York\nfreshness: {{column: at, {promise}}}\ncolumns: {{at: {{type: timestamp}}}}"
    )
    source = write(tmp_path / "in.csv", f"at\n{newest}\n")
    assert state_by_both(loaded, source, datetime.fromisoformat(as_of).astimezone(UTC)) == state


@pytest.mark.parametrize(("hours", "state"), [(23, "fresh"), (25, "stale"), (-900_000, "stale")])
def test_with_no_column_the_files_own_time_counts(tmp_path, hours, state):
    source = write(tmp_path / "in.csv", "id\na\n")
    modified = (AS_OF - timedelta(hours=hours)).timestamp()
    os.utime(source, (modified, modified))
    assert state_by_both(contract("freshness: {max_age: 24h}\ncolumns: {id: {type: string}}"), source, AS_OF) == state


DAILY = "freshness: {column: at, max_age: 24h, warn_after: 12h}\ncolumns: {at: {type: timestamp}}"


def test_a_look_reads_only_the_column_that_it_needs(tmp_path):
    source = write(tmp_path / "in.parquet", pa.table({"other": [os.urandom(2000)], "at": [AS_OF]}))
    start = pq.read_metadata(source).row_group(0).column(0).dictionary_page_offset
    with source.open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 100)
    assert look(contract(DAILY), source, AS_OF).fresh
    assert check(contract(DAILY), source).failures[0].id == "readable"


@pytest.mark.parametrize("kind", [pa.timestamp("s"), pa.timestamp("ns", "Asia/Tokyo"), pa.date32()], ids=str)
def test_a_look_skips_row_groups_by_their_statistics_and_is_not_fooled_by_the_future(tmp_path, kind):
    days = [(2026, 10, 1), (2026, 10, 2), (2026, 10, 3), (2026, 10, 20), (2026, 10, 5), (2200, 1, 1)]
    source = tmp_path / "in.parquet"
    pq.write_table(pa.table({"at": pa.array([datetime(*day) for day in days]).cast(kind)}), source, row_group_size=2)
    by_gate = next(rule for rule in check(contract(DAILY), source, as_of=AS_OF).rules if rule.id == "freshness")
    assert look(contract(DAILY), source, AS_OF).message == by_gate.message
    batch = Batch(contract(DAILY), find_files(source, locate))
    batch.open()
    assert sum(chunk.size for chunk in batch.chunks(only=[batch.contract.columns["at"]])) == 4


def test_statistics_that_point_at_a_bad_value_hide_no_good_one(tmp_path):
    nanos = int(AS_OF.timestamp()) * 10**9
    times = pa.array([nanos - 2000, nanos - 999], pa.timestamp("ns", "UTC"))
    pq.write_table(pa.table({"at": times}), tmp_path / "in.parquet", row_group_size=1)
    assert state_by_both(contract(DAILY), tmp_path / "in.parquet", AS_OF) == "fresh"


def test_the_watchdog_judges_the_newest_published_data(tmp_path):
    loaded = contract(DAILY)
    store = Store(locate(tmp_path / "store"))

    def publish(batch, newest, as_of):
        check(loaded, write(tmp_path / "in.csv", f"at\n{newest}\n"), store=store.root, batch=batch, as_of=as_of)

    def kinds(*hours):
        return [watch(loaded, store, AS_OF + timedelta(hours=hour), None)[0] for hour in hours]

    publish("today", "2026-10-20 06:00", AS_OF)
    publish("backfilled", "2026-09-01", "2026-09-01")
    publish("next-year", "2027-10-20", "2027-10-20")
    publish("held", "not a time", AS_OF + timedelta(hours=5))
    assert kinds(9, 10, 21, 22) == ["good", "late", "late", "stale"]
    publish("today", "not a time", AS_OF)
    assert kinds(0) == ["stale"]


def test_the_watchdog_counts_neither_quarantined_rows_nor_empty_batches(tmp_path):
    loaded = contract("tolerance: 1\nrow_count: {min: 0}\n" + DAILY.replace("timestamp", "timestamp, max: 2026-10-19"))
    for batch, data in enumerate(["at\n2026-10-01\n2026-10-20\n", "at\n"]):
        check(loaded, write(tmp_path / "in.csv", data), store=tmp_path, batch=str(batch), as_of=AS_OF)
    kind, finding = watch(loaded, Store(locate(tmp_path)), AS_OF, None)
    assert kind == "stale"
    assert "2026-10-01" in finding


def test_a_contract_that_never_published_is_late_and_then_stale_unless_it_is_only_observed(tmp_path):
    loaded = contract(DAILY)
    store = Store(locate(tmp_path / "store"))
    assert [watch(loaded, store, AS_OF, since)[0] for since in (None, AS_OF - timedelta(hours=25))] == ["late", "stale"]
    check(loaded, write(tmp_path / "in.csv", "at\n2026-10-20\n"), store=store.root, mode="observe")
    assert watch(loaded, store, AS_OF, None) is None
