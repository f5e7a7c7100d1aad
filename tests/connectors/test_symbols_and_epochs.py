"""Symbols and epoch formats in sources that carry their own types, and through a batch's life."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest

from airflow_contracts import File, Table, replay
from airflow_contracts.connectors.sql.cursor import Cursor
from airflow_contracts.gate.freshness import look
from tests.kit import AS_OF, Checked, checked, contract, write

TEN = datetime(2024, 3, 5, 10, tzinfo=UTC)
NOW = int(AS_OF.timestamp())
BOTH = "tolerance: 1\ncolumns: {at: {type: timestamp, format: epoch_ms}, cost: {type: integer, symbol: $, min: %d}}"
FRESH = "timezone: Asia/Jakarta\nfreshness: {column: at, max_age: 1h}\ncolumns: {at: {type: %s, format: epoch_s}}"


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([1709632800, 2**62]), TEN),
        (pa.array([1709632800, 2**64 - 1], pa.uint64()), TEN),
        (pa.array([1709632800.1, float("nan")]), TEN.replace(microsecond=100_000)),
        (pa.array([1709632800.0, 1709632800.1234567]), TEN),
        (pa.array([0.0, 1709632800.0], pa.float32()), datetime(1970, 1, 1, tzinfo=UTC)),
        (pa.array([Decimal("1709632800.000001"), Decimal("1e-7")], pa.decimal256(50, 9)), TEN.replace(microsecond=1)),
        (pa.array(["1709632800", "soon"]), TEN),
        (pa.array([1709632800 * 10**9, 1], pa.timestamp("ns", "UTC")), TEN),
    ],
)
def test_a_stored_count_is_exact_or_mistyped(array, expected):
    body = "timezone: Asia/Jakarta\ntolerance: 1\ncolumns: {at: {type: timestamp, format: epoch_s}}"
    result = checked(body, pa.table({"at": array}))
    assert result.values("at") == [expected]
    assert result.bad == {2: ["at.type"]}


@pytest.mark.parametrize("kind", ["integer", "number", "decimal, scale: 2"])
@pytest.mark.parametrize("stored", [pa.string(), pa.binary()])
def test_stored_text_with_a_symbol(kind, stored):
    rows = pa.table({"x": pa.array(["$1", "($1,300.00)", "2", "-$-1"], stored)})
    result = checked(f"tolerance: 1\ncolumns: {{x: {{type: {kind}, symbol: $}}}}", rows)
    assert result.values("x") == [1, -1300, 2]


def test_stored_values_name_their_settings():
    rows = pa.table({"at": [1709632800000, 7], "x": ["5%", "five"]})
    result = checked("columns: {at: {type: timestamp}, x: {type: number}}", rows)
    assert "set format: epoch_ms; it arrived as int64" in result.rule("at.type").message
    assert 'set symbol: "%"; it arrived as text' in result.rule("x.type").message


def test_a_workbook_has_numbers_and_text(gate, tmp_path):
    book = openpyxl.Workbook()
    for row in (["at", "cost"], [1709632800000, 5], ["1709632800000", "($6)"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert gate(BOTH % -9, tmp_path / "a.xlsx").accepted.to_pydict() == {"at": [TEN, TEN], "cost": [5, -6]}


def test_spark_reads_both(gate, spark):
    frame = spark.createDataFrame([(NOW * 1000, "($6)"), (2**62, "$1")], "at long, cost string")
    body = "freshness: {column: at, max_age: 1h}\n" + BOTH % -9
    result = gate(body, frame)
    assert result.accepted.to_pydict() == {"at": [AS_OF], "cost": [-6]}
    assert result.bad == {2: ["at.type"]}


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_a_replay_reads_them_once_the_contract_does(gate, store, tmp_path, name):
    data = {
        "a.csv": "at,cost\n,1\n1709632800000,($6)\n",
        "a.jsonl": '{"at": null}\n{"at": 1709632800000, "cost": "($6)"}\n',
        "a.parquet": pa.table({"at": [None, 1709632800000], "cost": [None, "($6)"]}),
    }[name]
    before = gate("tolerance: 1\ncolumns: {at: {type: timestamp}, cost: {type: integer}}", write(tmp_path / name, data))
    assert before.bad == {2: ["at.type", "cost.type"]}
    after = Checked.of(replay(contract(BOTH % -9), store=store, batch="b"))
    assert after.accepted.to_pydict() == {"at": [TEN], "cost": [-6]}


def test_a_repair_may_use_them(gate, store, tmp_path):
    result = gate(BOTH % 0, write(tmp_path / "a.parquet", pa.table({"at": [0, 2**62], "cost": [1, -1]})))
    (row,) = result.quarantined
    fixed = write(tmp_path / "fixed.jsonl", json.dumps(row | {"data": {"at": 1709632800000, "cost": "$6"}}))
    after = Checked.of(replay(contract(BOTH % 0), store=store, batch="b", fixed=fixed))
    assert after.accepted.to_pydict() == {"at": [TEN], "cost": [6]}


def test_referenced_values_may_be_written_either_way(gate, tmp_path):
    known = write(tmp_path / "known.csv", "at,cost\n2024-03-05T10:00Z,$5\n0,6\n")
    body = f"""
tolerance: 1
columns:
  at: {{type: timestamp, format: epoch_s, references: {{file: {known}}}}}
  cost: {{type: integer, symbol: $, references: {{file: {known}}}}}
"""
    result = gate(body, write(tmp_path / "a.csv", "at,cost\n1709632800,5\n0,$6\n1,($5)\n"))
    assert result.bad == {3: ["at.references", "cost.references"]}


@pytest.mark.parametrize("stored", ["bigint", "numeric", "double precision"])
@pytest.mark.parametrize("in_future", [[], [4_000_000_000], [NOW * 1000]])
def test_the_database_finds_the_newest_count(gate, database, monkeypatch, stored, in_future):
    counts = [*range(NOW - 70, NOW - 59), *in_future]
    database.run(f"CREATE TABLE t (at {stored})", *(f"INSERT INTO t VALUES ({count})" for count in counts))
    source = Table("t", database.url)
    expected = gate(FRESH % "timestamp", source).rule("freshness")
    fetched = []
    real = Cursor.lines
    monkeypatch.setattr(Cursor, "lines", lambda *args: fetched.extend(lines := real(*args)) or lines)
    seen = look(contract(FRESH % "timestamp"), source, AS_OF)
    assert seen.age_seconds == 60
    assert seen.message == expected.message
    assert len(fetched) == 1 + len(in_future)


def test_the_sensor_passes_over_a_count_that_is_no_date(sqlite):
    midnight = int(AS_OF.replace(hour=0).timestamp())
    sqlite.run("CREATE TABLE t (at bigint)", f"INSERT INTO t VALUES ({midnight}), ({midnight + 1})")
    assert look(contract(FRESH % "date"), Table("t", sqlite.url), AS_OF).fresh is True


def test_the_sensor_reads_counts_in_parquet(tmp_path):
    source = write(tmp_path / "a.parquet", pa.table({"at": [NOW - 60, NOW * 1000, NOW - 7200]}))
    assert look(contract(FRESH % "timestamp"), File(source), AS_OF).age_seconds == 60
