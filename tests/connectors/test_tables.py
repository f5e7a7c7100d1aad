"""Tables and queries as sources."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from airflow_contracts import Query, SourceError, Table, UsageError, check, release, replay
from airflow_contracts.cli.app import main
from airflow_contracts.gate.freshness import look
from tests.kit import AS_OF, HEAD, Checked, contract, write

NUMBERS = "tolerance: 1\ncolumns: {n: {type: integer, min: %d}}"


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
def test_odd_names(gate, database, name, in_sql):
    schema = "main" if "sqlite" in database.url else "My Schema"
    database.run(
        *[f'CREATE SCHEMA "{schema}"'] * (schema != "main"),
        f'CREATE TABLE "{schema}".{in_sql} AS SELECT 1 AS "N", 2 AS batch',
    )
    assert gate(NUMBERS % 0, Table(f"{schema}.{name}", database.url)).accepted.to_pydict() == {"n": [1], "batch": ["2"]}


def test_a_query_is_taken_as_written_and_its_parameters_as_values(gate, database):
    body = "columns: {s: {type: string}}"
    database.run("CREATE TABLE unused (n integer)")
    assert gate(body, Query("SELECT '9 :30 %s \\:a' AS s -- why\n;", database.url)).values("s") == ["9 :30 %s \\:a"]
    assert gate(body, Query("SELECT :v || '%' AS s", database.url, {"v": "'; --"})).values("s") == ["'; --%"]
    assert gate(body, Query("SELECT 'a' AS s, 'b' AS \"S\"", database.url)).failed == {"readable": 1}


def test_a_parameter_of_text_takes_its_columns_type(gate, database):
    database.run("CREATE TABLE t (n bigint, day date)", "INSERT INTO t VALUES (1, '2026-10-20'), (2, '2026-10-20')")
    sql = "SELECT n FROM t WHERE day = :day AND n IN :wanted; -- today"
    assert gate(NUMBERS % 0, Query(sql, database.url, {"day": "2026-10-20", "wanted": ["2", "3"]})).values("n") == [2]
    with pytest.raises(UsageError, match=r"CAST\(:day AS date\)"):
        gate(NUMBERS % 0, Query("SELECT :day::date", database.url, {"day": "2026-10-20"}))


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


def test_a_query_cannot_write(gate, database):
    database.run("CREATE TABLE t AS SELECT 1 AS n")
    with pytest.raises(SourceError):
        gate(NUMBERS % 0, Query("DELETE FROM t RETURNING n", database.url))
    assert database.run("SELECT n FROM t") == [(1,)]


def test_rows_come_from_one_snapshot_through_a_cursor_on_the_server(gate, postgres):
    postgres.run("CREATE TABLE t AS SELECT generate_series(1, 3000) AS n")
    fetching = []

    def meanwhile(*_):
        fetching.extend(postgres.run("SELECT query FROM pg_stat_activity WHERE query LIKE 'FETCH%'"))
        postgres.run("UPDATE t SET n = -n WHERE n > 0")

    result = gate(NUMBERS % 0, Table("t", postgres.url), progress=meanwhile, chunk_bytes=1000)
    assert result.values("n") == list(range(1, 3001))
    assert bool(fetching)


def test_a_held_batch_is_replayed_and_released_without_its_table(gate, store, database):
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
        ("timestamptz", ["2026-10-20 10:00+07:00", "2026-10-20 05:00+00:00"], "fresh", "is 2026-10-20 05:00 UTC"),
        ("timestamptz", ["2026-10-01 00:00Z", "8999-01-01 00:00Z"], "stale", "ignored: 1 time in the future"),
        ("timestamptz", ["2026-10-20 05:00Z", "infinity"], "fresh", "is 2026-10-20 05:00 UTC"),
        ("timestamp", ["2026-10-20 05:00", "8999-01-01"], "fresh", "is 2026-10-20 03:00 UTC"),
        ("timestamp", ["2025-10-01 02:00", "2025-10-26 02:30"], "stale", "is 2025-10-01 00:00 UTC"),
        ("date", ["2026-10-20", "8999-01-01"], "fresh", "is 2026-10-19 22:00 UTC"),
        ("text", ["2026-10-20 10:00+07:00", "2026-10-20 05:00Z", "soon"], "fresh", "is 2026-10-20 05:00 UTC"),
        ("timestamp", [], "stale", "no time to judge by"),
    ],
)
def test_the_sensor_sees_what_the_gate_would(gate, database, kind, times, state, words):
    body = "timezone: Europe/Paris\nfreshness: {column: at, max_age: 24h}\ncolumns: {at: {type: timestamp}}"
    source = Table("t", database.url)
    assert "does not exist" in look(contract(body), source, AS_OF).message
    database.run(f'CREATE TABLE t ("At" {kind})', *(f"INSERT INTO t VALUES ('{time}')" for time in times))
    seen = look(contract(body), source, AS_OF)
    assert seen.state == state, seen.message
    assert words in seen.message, seen.message
    assert not times or gate(body, source).rule("freshness").message == seen.message


def test_the_sensor_leaves_the_rows_in_postgresql(postgres, monkeypatch):
    from airflow_contracts.connectors.sql.cursor import Cursor

    postgres.run("CREATE TABLE t AS SELECT now() - n * interval '1 s' AS at FROM generate_series(1, 500) n")
    fetched = []
    real = Cursor.lines
    monkeypatch.setattr(Cursor, "lines", lambda *args: fetched.extend(lines := real(*args)) or lines)
    body = "freshness: {column: at, max_age: 1h}\ncolumns: {at: {type: timestamp}}"
    assert look(contract(body), Query("SELECT * FROM t", postgres.url), datetime.now(UTC)).fresh is True
    assert len(fetched) == 1


def test_the_command_line_reads_a_table(sqlite, tmp_path, capsys):
    sqlite.run("CREATE TABLE t AS SELECT 1 AS n")
    file = str(write(tmp_path / "c.yaml", HEAD + NUMBERS % 0))
    for options, status in ((["--table=t"], 2), (["--table=t", f"--conn-id={sqlite.url}"], 0)):
        with pytest.raises(SystemExit) as ending:
            main(["check", file, "--json", *options])
        assert ending.value.code == status
    assert json.loads(capsys.readouterr().out)["sources"] == [f"{sqlite.url}/t"]
