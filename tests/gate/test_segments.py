"""freshness.per: every segment must be fresh, for the gate and the sensor alike."""

from datetime import timedelta

import polars as pl
import pyarrow.parquet as pq
import pytest

from airflow_contracts import ContractError, Table, check
from airflow_contracts.alerts.watchdog import watch
from airflow_contracts.base.locations import locate
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.contract.rules import segments
from airflow_contracts.gate.freshness import look
from airflow_contracts.store.layout import Store
from tests.connectors.lakehouse.tables import Delta
from tests.kit import AS_OF, checked, contract, write

BODY = """
tolerance: 90%%
freshness: {column: seen, max_age: 24h, warn_after: 6h, per: region}
columns:
  n: {type: integer, min: 0}
  region: {type: string%s}
  seen: {type: timestamp}
"""
PLAIN = BODY % ""
BESIDE_PII = "  email: {type: string, pii: true, format: email}\n"
HOURS_OLD = [
    ("eu", 1),
    ("EU", 30),
    ("apac", 240),
    ("us", None),
    (None, 999),
    ("apac", -900_000),
    ("eu", 500),
    ("br", 7),
]
ROWS = pl.DataFrame(
    [(1, region, hours and AS_OF - timedelta(hours=hours)) for region, hours in HOURS_OLD],
    ["n", "region", "seen"],
    orient="row",
)
STALE = (
    "3 of 5 segments of region are stale: us (no time), apac (10 days old), EU (30 hours old). "
    "The newest seen of the stalest region is unknown: there is no time to judge by (ignored: 1 time in the future)"
)


def by_gate(body, source, **runtime):
    report = check(contract(body), source, as_of=AS_OF, runtime=Runtime(**runtime))
    return next(rule.message for rule in report.rules if rule.id == "freshness")


def test_files_and_lakehouse_tables(tmp_path):
    ROWS.write_csv(tmp_path / "in.csv")
    ROWS.write_ndjson(tmp_path / "in.jsonl")
    pq.write_table(ROWS.select("seen", "region", "n").to_arrow(), tmp_path / "in.parquet", row_group_size=1)
    for number, row in enumerate(ROWS.iter_slices(1)):
        folder = f"region={row['region'].item() or '__HIVE_DEFAULT_PARTITION__'}"
        (tmp_path / "hive" / str(number) / folder).mkdir(parents=True)
        row.drop("region").write_parquet(tmp_path / "hive" / str(number) / folder / "part.parquet")
    table = Delta(tmp_path / "delta", ROWS[:1].to_arrow())
    table.append(ROWS[1:].to_arrow())
    for source in (*tmp_path.glob("in.*"), f"{tmp_path}/hive/*/*/*.parquet", table.path):
        assert by_gate(PLAIN, source, chunk_bytes=40) == STALE, source
        assert look(contract(PLAIN), source, AS_OF).message == STALE, source


def test_databases(any_database):
    rows = ROWS.with_columns(pl.col("seen").dt.strftime("%F %T")).rows()
    values = ", ".join(map(str, rows)).replace("None", "NULL")
    kind = "datetime" if "mysql" in any_database.url else "timestamp"
    any_database.run(f"CREATE TABLE t (n bigint, region varchar(9), seen {kind})", f"INSERT INTO t VALUES {values}")
    assert look(contract(PLAIN), Table("t", any_database.url), AS_OF).message == STALE
    assert by_gate(PLAIN, Table("t", any_database.url, in_place=True)) == STALE


def test_a_segments_greatest_time_that_is_mistyped_hides_no_good_one(duckdb):
    times = "('eu', '2026-10-25 02:30'), ('eu', '2026-10-25 01:00'), ('us', '2026-10-24 01:00')"
    duckdb.run("CREATE TABLE t (region text, seen timestamp)", f"INSERT INTO t VALUES {times}")
    reading = look(contract(f"timezone: Europe/Berlin{PLAIN}"), Table("t", duckdb.url), AS_OF + timedelta(days=9))
    assert reading.message.startswith("2 of 2 segments")


def test_late_segments_warn_and_the_watchdog_ages_the_stalest_published_one(gate, store, tmp_path):
    data = "n,region,seen\n1,eu,2026-10-20 08:00\n1,br,2026-10-19 23:00\n"
    data += "-1,br,2026-10-20\n-1,us,2026-10-19 10:00\n"
    result = gate(PLAIN, write(tmp_path / "in.csv", data))
    assert result.report.verdict == "partial"
    assert "are late: us (23 hours old), br (9 hours old)." in result.rule("freshness.warn_after").message
    assert result.report.newest == "2026-10-19T23:00:00+00:00"
    assert watch(contract(PLAIN), Store(locate(store)), AS_OF + timedelta(hours=15), None)[0] == "stale"


@pytest.mark.parametrize(
    ("body", "region", "gate_says", "sensor_says"),
    [
        (BODY % ", pii: true", "Siti", "1 of 2 segments of region is stale (a name", "stale (a name"),
        (PLAIN + BESIDE_PII, "siti@example.com", "stale (a name", "stale (a name"),
        (PLAIN + "  name: {type: string, pii: true}\n", "Siti Aminah", "stale (a name", "stale (a name"),
        (PLAIN + BESIDE_PII, "apac", "stale: apac", "stale (a name"),
        (BODY % ", max_length: 4" + BESIDE_PII, "Siti Aminah", "stale (a name", "stale (a name"),
        (BODY % ", allowed: [eu, apac]" + BESIDE_PII, "apac", "stale: apac", "stale: apac"),
        (BODY % ", allowed: [eu, apac]", "Siti", "is 2026-10-20 08:00", "is 2026-10-20 08:00"),
        (PLAIN, "[Siti]", "stale (a name", "stale (a name"),
    ],
)
def test_no_personal_value_is_named(tmp_path, body, region, gate_says, sensor_says):
    source = write(tmp_path / "in.csv", f"n,region,seen\n1,eu,2026-10-20 08:00\n1,{region},2026-10-01\n")
    for message, words in (
        (by_gate(body, source), gate_says),
        (look(contract(body), source, AS_OF).message, sensor_says),
    ):
        assert words in message
        assert "siti" not in message.lower()


def test_no_day_is_named_beside_a_personal_one():
    body = PLAIN.replace("string", "date") + "  born: {type: date, pii: true}\n"
    result = checked(body, "n,region,seen,born\n1,1971-02-03,2026-10-01,2026-10-01\n")
    assert "is stale (a name" in result.rule("freshness").message


def test_the_message_and_the_memory_are_bounded(monkeypatch):
    data = "n,region,seen\n" + "".join(f"1,{'x' * 500}{number},2026-10-01\n" for number in range(30))
    message = checked(PLAIN, data).rule("freshness").message
    assert "30 of 30 segments" in message
    assert "and 20 more" in message
    assert len(message) < 1000
    monkeypatch.setattr(segments, "MAX_SEGMENTS", 29)
    result = checked(PLAIN, data, chunk_bytes=2000)
    assert result.report.verdict == "failed"
    assert "too many to judge" in result.rule("freshness").message


@pytest.mark.parametrize(("day", "state"), [("2026-10-20 08:00", "fresh"), ("2026-10-01", "stale")])
def test_without_segments_the_batch_is_judged_as_one(tmp_path, day, state):
    assert look(contract(PLAIN), write(tmp_path / "in.csv", f"n,seen\n1,{day}\n"), AS_OF).state == state


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("per: region", "per: regio", "Did you mean"),
        ("column: seen, ", "", "another column"),
        ("string", "number", "a number"),
    ],
)
def test_refused(old, new, words):
    with pytest.raises(ContractError, match=words):
        contract(PLAIN.replace(old, new))
