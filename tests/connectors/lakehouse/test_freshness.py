"""Statistics say which files the sensor reads, and never what it finds."""

import json
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from airflow_contracts import File, UsageError, replay
from airflow_contracts.gate.freshness import look
from tests.connectors.lakehouse.tables import Delta
from tests.kit import AS_OF, contract

BY_COLUMN = "freshness: {column: at, max_age: 1d}\ncolumns: {at: {type: %s, aliases: [sent]}}"
BY_COMMIT = "freshness: {max_age: 1h}\ncolumns: {n: {type: integer}}"


def days_ago(*days):
    return pa.table({"n": days, "at": [AS_OF - timedelta(days=n) for n in days]})


def age_in_days(source, kind="timestamp"):
    return look(contract(BY_COLUMN % kind), source, AS_OF).age_seconds / 86_400


@pytest.mark.parametrize(
    ("kind", "stored", "partition", "age"),
    [
        ("timestamp", pa.timestamp("us", "UTC"), None, 2),
        ("timestamp", pa.timestamp("us"), None, 2),
        ("date", pa.date32(), None, 1.375),
        ("date", pa.date32(), "sent", 1.375),
    ],
)
def test_older_files_are_not_opened(make, kind, stored, partition, age):
    def rows(*days):
        return pa.table({"n": days, "sent": days_ago(*days)["at"].cast(stored)})

    table = make(rows(9), partition)
    (old,) = table.path.rglob("*.parquet")
    table.append(rows(2, 3))
    table.append(rows(4))
    old.unlink()
    assert age_in_days(table.path, kind) == age


def test_deleted_rows_future_times_and_other_rows_do_not_count(make):
    table = make(days_ago(3))
    table.append(days_ago(-40_000, 8))
    table.append(days_ago(0, 5))
    assert age_in_days(table.path) == 0
    assert age_in_days(File(table.path, where="n > 3")) == 5
    table.mark_deleted([0])
    assert age_in_days(table.path) == 3
    assert "1 time in the future" in look(contract(BY_COLUMN % "timestamp"), table.path, AS_OF).message


def test_statistics_that_are_cut_short_or_missing_hide_no_time(tmp_path):
    start = AS_OF - timedelta(days=1)
    table = Delta(tmp_path, pa.table({"at": [start + timedelta(microseconds=100)]}))
    table.append(pa.table({"at": [start + timedelta(microseconds=900)]}))
    early, late = table.actions("add")
    cut = json.dumps({"numRecords": 1, "minValues": {"at": start.isoformat()}, "maxValues": {"at": start.isoformat()}})
    for statistics in (cut, None):
        table.commit({"add": early | {"stats": cut}}, {"add": late | {"stats": statistics}})
        assert age_in_days(table.path) * 86_400 == pytest.approx(86_400 - 0.0009, abs=1e-5)


def test_times_as_text_are_read(make):
    assert age_in_days(make(pa.table({"at": ["2026-10-18T09:00Z", "2026-10-19T16:00+07:00", "soon"]})).path) == 1


def test_a_table_that_is_empty_absent_or_without_the_column_is_stale(make, tmp_path):
    empty = make(pa.table({"n": pa.array([], pa.int64())})).path
    assert look(contract(BY_COMMIT), empty, datetime.now(UTC)).state == "stale"
    assert 'no column "at"' in look(contract(BY_COLUMN % "date"), empty, AS_OF).message
    assert "does not exist" in look(contract(BY_COMMIT), File(tmp_path / "none", where="n = 1"), AS_OF).message


def test_with_no_column_it_is_the_time_of_the_commit(make, gate, store):
    table = make(days_ago(1))
    now = datetime.now(UTC)
    assert look(contract(BY_COMMIT), table.path, now).state == "fresh"
    assert gate(BY_COMMIT, table.path, as_of=now + timedelta(hours=2)).report.verdict == "failed"
    assert replay(contract(BY_COMMIT.replace("1h", "3h")), store=store, batch="b").verdict == "passed"
    with pytest.raises(UsageError, match="freshness a column"):
        look(contract(BY_COMMIT), File(table.path, where="n = 1"), now)


def test_compaction_makes_no_data_fresh(tmp_path):
    table = Delta(tmp_path, days_ago(1))
    table.append(days_ago(2))
    written = datetime.fromtimestamp(table.actions("commitInfo")[-1]["timestamp"] / 1000, UTC)
    table.table.optimize.compact()
    assert table.version == "2"
    assert look(contract(BY_COMMIT), table.path, written + timedelta(minutes=1)).age_seconds == 60
