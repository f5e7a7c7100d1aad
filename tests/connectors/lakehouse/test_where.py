"""Choosing some of a table's rows."""

from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

from airflow_contracts import File, Table, UsageError
from tests.connectors.lakehouse.tables import Delta, Iceberg
from tests.kit import write

BODY = "timezone: Asia/Jakarta\nrow_count: {min: 0}\ncolumns: {n: {type: integer}}"
ROWS = pa.table(
    {
        "n": [1, 2, 3, 4],
        "day": [date(2026, 10, 19), date(2026, 10, 20), date(2026, 10, 20), None],
        "at": [datetime(2026, 10, 19, hour, 0, 0, 999, UTC) for hour in (16, 17, 18, 19)],
        "local": [datetime(2026, 10, 19, hour) for hour in (16, 17, 18, 19)],
        "shop": ["us", "x' OR '1'='1", None, "US"],
    }
)
CHOICES = [
    ("day = :day", {"day": "2026-10-20"}, [2, 3]),
    ("DAY = :day AND (n > 2)", {"day": date(2026, 10, 20)}, [3]),
    ("day <> '2026-10-20'", None, [1]),
    ("day < '2026-10-20'", None, [1]),
    ("day IN ('2026-10-19', '2026-10-21')", None, [1]),
    ("day = '2026-01-01'", None, []),
    ("day IS NULL", None, [4]),
    ("shop IS NOT NULL AND n >= -1", None, [1, 2, 4]),
    ("shop = :shop", {"shop": "x' OR '1'='1"}, [2]),
    ("shop = 'us'", None, [1]),
    ("n BETWEEN 2 AND :last", {"last": "3"}, [2, 3]),
    ("n <= 1", None, [1]),
    ("at >= :day", {"day": "2026-10-20"}, [2, 3, 4]),
    ("at = :time", {"time": "2026-10-19T16:00:00.000999+00:00"}, [1]),
    ("local < :time", {"time": "2026-10-19T10:30:00Z"}, [1, 2]),
]


@pytest.mark.parametrize("partition", [None, "day", "shop", "at"])
def test_the_rows_are_the_same_however_the_table_is_partitioned(gate, make, partition):
    table = make(ROWS, partition)
    for where, parameters, expected in CHOICES:
        result = gate(BODY, File(table.path, where=where, parameters=parameters))
        assert sorted(result.values("n")) == expected, where


@pytest.mark.parametrize("where", ["day = '2026-10-19'", "n = 1", "at < '2026-10-19 23:30'"])
def test_files_that_cannot_match_are_not_opened(gate, make, where):
    table = make(ROWS, "day")
    for file in table.path.rglob("day=2026-10-20/*.parquet"):
        file.unlink()
    assert gate(BODY, File(table.path, where=where)).values("n") == [1]


@pytest.mark.parametrize(
    ("where", "parameters", "words"),
    [
        *((where, None, "Join several with AND") for where in ("", "n = 1 OR n = 2", "n = day", "n = 1; n = 2", "n =")),
        *((where, None, "Join several with AND") for where in ("n NOT IN (1)", "n NOT BETWEEN 1 AND 2", "n = NULL")),
        ("dya = 1", None, 'names "dya", which is no column'),
        ("day = :day", None, "has no value"),
        ("shop = ':shop'", {"shop": "us"}, "is not used"),
        (None, {"day": "2026-10-20"}, "is not used"),
        ("shop = :shop", {"shop": None}, "a single value"),
        ("day = :day", {"day": "budi"}, "not of its type"),
        ("day = :day", {"day": "2026-10-20T01:00"}, "not of its type"),
        ("n = 1.5", None, "not of its type"),
    ],
)
def test_a_wrong_condition_is_refused(gate, tmp_path, where, parameters, words):
    with pytest.raises(UsageError, match=words) as refusal:
        gate(BODY, File(Delta(tmp_path, ROWS).path, where=where, parameters=parameters))
    assert "budi" not in str(refusal.value)


def test_icebergs_partitioning_may_change(gate, tmp_path):
    table = Iceberg(tmp_path, ROWS[:2], "day")
    with table.table.update_spec() as spec:
        spec.remove_field("day").add_identity("shop")
    table.append(ROWS[2:])
    for where, parameters, expected in CHOICES:
        assert sorted(gate(BODY, File(table.path, where=where, parameters=parameters)).values("n")) == expected, where


def test_the_report_tells_choices_apart_and_quotes_none(gate, tmp_path):
    path = Delta(tmp_path, ROWS).path
    reports = [gate(BODY, File(path, where="shop = :s", parameters={"s": shop})).report for shop in ("budi", "ani")]
    assert reports[0].sources != reports[1].sources
    assert "budi" not in str(reports[0].to_dict())


@pytest.mark.parametrize("option", [{"where": "n = 1"}, {"version": 0}])
def test_other_sources_refuse_a_tables_options(gate, tmp_path, sqlite, option):
    file = write(tmp_path / "in/a.parquet", ROWS)
    sqlite.run("CREATE TABLE t (n int)")
    paths = [File(path, **option) for path in (file, file.parent, file.parent / "*.parquet")]
    tables = [Table("t", sqlite.url, **option)] if "version" in option else []
    for source in (*paths, [file, paths[0]], *tables):
        with pytest.raises(UsageError, match=f"takes no {next(iter(option))}"):
            gate(BODY, source)
