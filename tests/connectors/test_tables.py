"""Tables and queries as sources."""

import json
import uuid
from contextlib import nullcontext
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from airflow_contracts import Query, SourceError, Table, UsageError, check, release, replay
from airflow_contracts.cli.app import main
from airflow_contracts.gate.freshness import look
from tests.kit import AS_OF, HEAD, Checked, contract, write

NUMBERS = "tolerance: 1\ncolumns: {n: {type: integer, min: %d}}"
DAYS = "CREATE TABLE t (n bigint, day date)"


def run(database, *statements):
    """With names in double quotes, and times in UTC."""
    standard = ["SET sql_mode = 'ANSI_QUOTES', time_zone = '+00:00'"] if "mysql" in database.url else []
    database.run(*standard, *statements)


def in_mysql(kind, times):
    """It has no offsets, and makes a zero date of infinity."""
    if kind != "timestamptz":
        return kind.replace("timestamp", "datetime"), times
    in_utc = [t if t == "infinity" else f"{datetime.fromisoformat(t).astimezone(UTC):%F %T}" for t in times]
    return "timestamp NULL", in_utc


def test_postgresql_values_arrive_exactly_or_fail_their_type(gate, postgres):
    postgres.run(
        "CREATE TABLE t (big bigint, exact numeric, at timestamptz, local timestamp, id uuid, doc json, tags int[])",
        """INSERT INTO t VALUES
        (9223372036854775807, 12345678901234567890.123456789, '2026-10-20 01:02:03.000004+05:45', '2026-10-20 07:00',
         'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', E'{\\n"a": 1}', '{1,NULL}'),
        (NULL, 'NaN', 'infinity', '0044-03-15 BC', NULL, '[]', '{{1},{2}}')""",
    )
    body = """
tolerance: 1
timezone: Asia/Jakarta
columns:
  big: {type: integer}
  exact: {type: decimal, scale: 9}
  at: {type: timestamp}
  local: {type: timestamp}
  id: {type: string, format: uuid}
  doc: {type: object, columns: {a: {type: integer}}}
  tags: {type: array, items: {type: integer}}
"""
    result = gate(body, Table("t", postgres.url))
    assert list(result.accepted.to_pylist()[0].values()) == [
        2**63 - 1,
        Decimal("12345678901234567890.123456789"),
        datetime(2026, 10, 19, 19, 17, 3, 4, UTC),
        datetime(2026, 10, 20, tzinfo=UTC),
        "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        {"a": 1},
        [1, None],
    ]
    assert result.bad == {2: ["at.type", "doc.type", "exact.type", "local.type", "tags[].type"]}


@pytest.mark.parametrize(
    ("name", "in_sql"),
    [
        ("Order Lines", '"Order Lines"'),
        ('a"b; --%s :c', '"a""b; --%s :c"'),
        ('"v1.2"', '"v1.2"'),
        ("select", '"select"'),
    ],
)
def test_odd_names(gate, any_database, name, in_sql):
    schema = "main" if "sqlite" in any_database.url else f"My {uuid.uuid4().hex}"
    run(
        any_database,
        *[f'CREATE SCHEMA "{schema}"'] * (schema != "main"),
        f"""CREATE TABLE "{schema}".{in_sql} AS SELECT 1 AS "N", 2 AS batch, 3 AS "%s :é `'?" """,
    )
    accepted = gate(NUMBERS % 0, Table(f"{schema}.{name}", any_database.url)).accepted
    assert accepted.to_pydict() == {"n": [1], "batch": ["2"], "%s :é `'?": ["3"]}


def test_a_query_is_taken_as_written_and_its_parameters_as_values(gate, any_database):
    body = "columns: {s: {type: string}}"
    url = any_database.url
    any_database.run("CREATE TABLE unused (n integer)")
    text = "9 :30 %s ; " if "mysql" in url else "9 :30 %s ; \\:a"
    assert gate(body, Query(f"SELECT '{text}' AS s -- why\n;", url)).values("s") == [text]
    assert gate(body, Query("SELECT replace('a%', 'a', :v) AS s", url, {"v": "'; --"})).values("s") == ["'; --%"]
    twice = Query("SELECT 'a' AS s, 'b' AS \"S\"", url)
    if "mysql" in url:
        with pytest.raises(SourceError, match="Duplicate column name"):
            gate(body, twice)
    else:
        assert gate(body, twice).failed == {"readable": 1}


def test_a_parameter_of_text_takes_its_columns_type(gate, any_database):
    url = any_database.url
    any_database.run(DAYS, "INSERT INTO t VALUES (1, '2026-10-20'), (2, '2026-10-20')")
    sql = "SELECT n FROM t WHERE day = :day AND n IN :wanted; -- today"
    assert gate(NUMBERS % 0, Query(sql, url, {"day": "2026-10-20", "wanted": ["2", "3"]})).values("n") == [2]
    with pytest.raises(UsageError, match=r"CAST\(:day AS date\)"):
        gate(NUMBERS % 0, Query("SELECT :day::date", url, {"day": "2026-10-20"}))


def test_a_query_keeps_its_order(gate, any_database):
    any_database.run("CREATE TABLE t (n integer)", "INSERT INTO t VALUES (2), (3), (1)")
    for sql, expected in (
        ("SELECT n FROM t ORDER BY n DESC -- last first", [3, 2, 1]),
        ("SELECT n FROM t ORDER BY n LIMIT 2", [1, 2]),
        ("WITH few AS (SELECT n FROM t ORDER BY n LIMIT 2) SELECT n FROM few ORDER BY n DESC", [2, 1]),
    ):
        assert gate(NUMBERS % 0, Query(sql, any_database.url)).values("n") == expected


def test_where_chooses_the_rows_of_the_gate_the_sensor_and_a_held_batch(gate, store, any_database):
    any_database.run(DAYS, "INSERT INTO t VALUES (-1, '2026-10-01'), (-2, '2026-10-01'), (3, '2026-10-20')")
    fresh = contract("freshness: {column: day, max_age: 48h}\ncolumns: {day: {type: date}}")
    old, new = (
        Table("t", any_database.url, where="day = :day OR n = 9 -- never", parameters={"day": day})
        for day in ("2026-10-01", "2026-10-20")
    )
    assert look(fresh, old, AS_OF).state == "stale"
    assert look(fresh, new, AS_OF).state == "fresh"
    passed = gate(NUMBERS % 0, new, "new")
    held = gate(NUMBERS % 0, old, "old")
    assert passed.values("n") == [3]
    assert held.report.verdict == "failed"
    assert held.report.sources != passed.report.sources
    assert Checked.of(replay(contract(NUMBERS % -2), store=store, batch="old")).values("n") == [-1, -2]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"parameters": {"n": 1}}, "parameters and no where"),
        ({"where": " "}, "is empty"),
        ({"where": "n = :n AND m = :m", "parameters": {"n": 1}}, "parameters has no m"),
        ({"where": "n = 1; DROP TABLE t"}, "one SELECT"),
    ],
)
def test_a_condition_that_cannot_be_meant_is_refused(gate, sqlite, options, words):
    sqlite.run(DAYS)
    with pytest.raises(UsageError, match=words):
        gate(NUMBERS % 0, Table("t", sqlite.url, **options))


def test_where_chooses_sparks_rows(gate, spark):
    spark.range(5).toDF("n").createOrReplaceTempView("chosen")
    source = Table("chosen", "spark", where="n > :least", parameters={"least": 2})
    assert gate(NUMBERS % 0, source, connect=lambda _: nullcontext(spark)).values("n") == [3, 4]


def test_an_integer_that_a_float_would_round_is_no_number(gate, database):
    database.run("CREATE TABLE t (x bigint)", f"INSERT INTO t VALUES ({2**53 + 1}), ({2**62})")
    result = gate("tolerance: 1\ncolumns: {x: {type: number}}", Table("t", database.url))
    assert result.bad == {1: ["x.type"]}
    assert result.values("x") == [2.0**62]


def test_rows_that_grow_long_late_still_come_in_small_pieces(gate, postgres, monkeypatch):
    from airflow_contracts.connectors.sql.cursor import Cursor

    sizes = []
    real = Cursor.lines
    monkeypatch.setattr(Cursor, "lines", lambda *args: sizes.append(len("".join(lines := real(*args)))) or lines)
    sql = "SELECT n, repeat('x', 5000 * (n > 10000)::int) AS s FROM generate_series(1, 20000) n"
    assert gate("extra_columns: drop\n" + NUMBERS % 0, Query(sql, postgres.url)).report.rows.accepted == 20_000
    assert max(sizes) < 11e6


def test_a_row_beyond_the_limit_is_a_verdict(gate, sqlite):
    sqlite.run("CREATE TABLE t AS SELECT 1 AS n, hex(zeroblob(17000000)) AS s")
    assert "longer than the limit" in gate(NUMBERS % 0, Table("t", sqlite.url)).report.summary


def test_a_query_cannot_write(gate, any_database):
    any_database.run("CREATE TABLE t AS SELECT 1 AS n")
    for sql in ("DELETE FROM t RETURNING n", "/* old */ drop table t", "SELECT n FROM t; COMMIT; DROP TABLE t"):
        with pytest.raises(UsageError, match="one SELECT"):
            gate(NUMBERS % 0, Query(sql, any_database.url))
    for sql in (
        "WITH a AS (SELECT 1) DELETE FROM t",
        "WITH a AS (DELETE FROM t RETURNING n) SELECT * FROM a",
        "SELECT n INTO u FROM t",
    ):
        with pytest.raises((SourceError, UsageError)):
            gate(NUMBERS % 0, Query(sql, any_database.url))
    assert any_database.run("SELECT n FROM t") == [(1,)]


@pytest.mark.parametrize(
    ("kind", "maker", "call"),
    [
        ("postgres", "CREATE SEQUENCE s", "nextval('s')"),
        ("duckdb", "CREATE SEQUENCE s", "nextval('s')"),
        ("mysql", "CREATE FUNCTION f() RETURNS int DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END", "f()"),
    ],
)
def test_nor_can_a_function_that_it_calls(request, gate, kind, maker, call):
    database = request.getfixturevalue(kind)
    database.run("CREATE TABLE t AS SELECT 1 AS n", maker)
    with pytest.raises(SourceError, match=r"(?i)read.only"):
        gate(NUMBERS % 0, Query(f"SELECT {call} AS n", database.url))


def test_rows_come_from_one_snapshot_through_a_cursor_on_the_server(gate, postgres):
    postgres.run("CREATE TABLE t AS SELECT generate_series(1, 3000) AS n")
    fetching = []

    def meanwhile(*_):
        fetching.extend(postgres.run("SELECT query FROM pg_stat_activity WHERE query LIKE 'FETCH%'"))
        postgres.run("UPDATE t SET n = -n WHERE n > 0")

    result = gate(NUMBERS % 0, Table("t", postgres.url), progress=meanwhile, chunk_bytes=1000)
    assert result.values("n") == list(range(1, 3001))
    assert bool(fetching)


def test_a_held_batch_is_replayed_and_released_without_its_table(gate, store, any_database):
    database = any_database
    database.run("CREATE TABLE t (n integer)", "INSERT INTO t VALUES (1), (-1), (-2)")
    for batch in ("replayed", "released"):
        assert gate(NUMBERS % 0, Table("t", database.url), batch).report.verdict == "failed"
    stopped = gate("columns: {m: {type: integer}}", Table("t", database.url), "stopped")
    empty = gate(NUMBERS % 0, Query("SELECT * FROM t WHERE n > 5", database.url), "empty")
    assert stopped.report.rows is None
    assert empty.failed == {"row_count": 1}
    database.run("DROP TABLE t")

    def again(body, batch):
        return Checked.of(replay(contract(body), store=store, batch=batch))

    assert [again(NUMBERS % -1, "replayed").values("n"), again(NUMBERS % -2, "replayed").values("n")] == [[1, -1], [-2]]
    assert Checked.of(release(contract(NUMBERS % 0), store=store, batch="released", by="a", reason="b")).values(
        "n"
    ) == [1]
    assert "m.present" in again("columns: {m: {type: integer}}", "stopped").failed
    assert again(NUMBERS % -5, "stopped").values("n") == [1, -1, -2]
    assert again(NUMBERS % 0 + "\nrow_count: {min: 0}", "empty").values("n") == []


def test_faults_name_their_cause_and_no_secret_or_cell(postgres, sqlite):
    postgres.run("CREATE TABLE t AS SELECT 'budi' AS s")
    password = postgres.url.split(":")[2].partition("@")[0]
    for source, kind, words in (
        (Table("T", postgres.url), SourceError, "/T does not exist"),
        (Table("t", sqlite.url), SourceError, "there is no file"),
        (Query("SELECT nope FROM t", postgres.url), SourceError, 'column "nope" does not exist'),
        (Query("SELECT s::int AS n FROM t", postgres.url), SourceError, "InvalidTextRepresentation"),
        (Table("t", postgres.url.replace(password, password + "x")), SourceError, "authentication failed"),
        (Query("SELECT s::regclass AS n FROM t", postgres.url), SourceError, "UndefinedTable"),
        (Table("t", "warehouse"), UsageError, "known only to Airflow"),
        (Table("a.b.c", postgres.url), UsageError, "schema.table"),
    ):
        with pytest.raises(kind, match=words) as caught:
            check(contract(NUMBERS % 0), source)
        assert not any(secret in str(caught.value) for secret in (password, "budi"))


@pytest.mark.parametrize(
    ("kind", "times", "state", "words"),
    [
        ("timestamptz", ["2026-10-20 10:00:00+07:00", "2026-10-20 05:00:00Z"], "fresh", "is 2026-10-20 05:00 UTC"),
        ("timestamptz", ["2026-10-01 00:00:00Z", "2037-01-01 00:00:00Z"], "stale", "ignored: 1 time in the future"),
        ("timestamptz", ["2026-10-20 05:00:00Z", "infinity"], "fresh", "is 2026-10-20 05:00 UTC"),
        ("timestamp", ["2026-10-20 05:00", "8999-01-01"], "fresh", "is 2026-10-20 03:00 UTC"),
        ("timestamp", ["2025-10-01 02:00", "2025-10-26 02:30"], "stale", "is 2025-10-01 00:00 UTC"),
        ("date", ["2026-10-20", "8999-01-01"], "fresh", "is 2026-10-19 22:00 UTC"),
        ("text", ["2026-10-20 10:00+07:00", "2026-10-20 05:00Z", "soon"], "fresh", "is 2026-10-20 05:00 UTC"),
        ("timestamp", [], "stale", "no time to judge by"),
    ],
)
def test_the_sensor_sees_what_the_gate_would(gate, any_database, kind, times, state, words):
    database = any_database
    if "mysql" in database.url:
        kind, times = in_mysql(kind, times)
    body = "timezone: Europe/Paris\nfreshness: {column: at, max_age: 24h}\ncolumns: {at: {type: timestamp}}"
    source = Table("t", database.url)
    assert "does not exist" in look(contract(body), source, AS_OF).message
    run(database, f'CREATE TABLE t ("At" {kind})', *(f"INSERT INTO t VALUES ('{time}')" for time in times))
    seen = look(contract(body), source, AS_OF)
    assert seen.state == state, seen.message
    assert words in seen.message, seen.message
    assert not times or gate(body, source).rule("freshness").message == seen.message


@pytest.mark.parametrize("kind", ["postgres", "mysql", "duckdb"])
def test_the_sensor_leaves_the_rows_in_the_database(request, kind, monkeypatch):
    from airflow_contracts.connectors.sql.cursor import Cursor

    database = request.getfixturevalue(kind)
    run(database, """CREATE TABLE t AS SELECT now() AS "at" UNION ALL SELECT now() - interval '1' day""")
    fetched = []
    real = Cursor.lines
    monkeypatch.setattr(Cursor, "lines", lambda *args: fetched.extend(lines := real(*args)) or lines)
    body = "freshness: {column: at, max_age: 1h}\ncolumns: {at: {type: timestamp}}"
    assert look(contract(body), Query("SELECT * FROM t", database.url), datetime.now(UTC)).fresh is True
    assert len(fetched) == 1


def test_the_command_line_reads_a_table(sqlite, tmp_path, capsys):
    sqlite.run("CREATE TABLE t AS SELECT 1 AS n UNION SELECT -1 UNION SELECT -2")
    file = str(write(tmp_path / "c.yaml", HEAD + NUMBERS % 0))
    for options, status in ((["--table=t"], 2), (["--table=t", f"--conn-id={sqlite.url}", "--where=n > 0"], 0)):
        with pytest.raises(SystemExit) as ending:
            main(["check", file, "--json", *options])
        assert ending.value.code == status
    assert json.loads(capsys.readouterr().out)["sources"][0].startswith(f"{sqlite.url}/t#where-")
