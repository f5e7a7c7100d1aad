"""Accepted rows reach a table exactly, and exactly once."""

import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

from airflow_contracts import GateError, LoadError, Table, UsageError, load, replay
from tests.kit import AS_OF, PROJECT, Checked, contract, write

BODY = (
    "tolerance: 2\nprimary_key: [id]\ncolumns: {id: {type: integer}, n: {type: integer, min: %d}, note: {type: string}}"
)
EVERY_TYPE = """
columns:
  'Big %s "n"': {type: integer, required: true}
  exact: {type: decimal, precision: 30, scale: 9}
  x: {type: number}
  flag: {type: boolean}
  day: {type: date}
  at: {type: timestamp}
  fine: {type: timestamp, unit: ns}
  text: {type: string}
  tags: {type: array, items: {type: object, columns: {price: {type: decimal, scale: 2}}}}
"""


@pytest.fixture
def database(any_database):
    return any_database


@pytest.fixture
def checked(gate, tmp_path):
    return lambda data, batch="b", body=BODY % 0, name="in.csv", **more: (
        gate(body, write(tmp_path / name, data), batch, **more).report
    )


@pytest.fixture
def put(store, database):
    return lambda report, table="t", **options: load(report, store=store, conn_id=database.url, table=table, **options)


def rows_in(database):
    return database.run("SELECT id, n, note FROM t ORDER BY id, n")


def test_a_table_that_it_makes_keeps_every_value(checked, put, gate, database):
    full = {
        "exact": "123456789012345678901.123456789",
        "x": 0.1 + 0.2,
        "flag": False,
        "day": "0001-01-01",
        "at": "2026-10-20T01:02:03.000004+07:00",
        "fine": "2026-10-20T01:02:03.000000004Z",
        "tags": [{"price": "0.10"}, None],
    }
    records = [
        {'Big %s "n"': 2**63 - 1, **full, "text": 'é,"\n\\.\n'},
        {'Big %s "n"': 0, "text": ""},
        {'Big %s "n"': 1},
    ]
    before = checked("\n".join(map(json.dumps, records)), body=EVERY_TYPE, name="in.jsonl")
    assert put(before, "Odd % Name") == 3
    same = EVERY_TYPE if re.match("postgres|duckdb", database.url) else EVERY_TYPE.partition("  tags")[0]
    after = gate(same + "extra_columns: drop", Table("Odd % Name", database.url), "back").accepted
    assert after.to_pydict() == pq.read_table(before.accepted, columns=after.column_names).to_pydict()
    if "postgres" in database.url:
        assert database.run('SELECT exact, day, at FROM "Odd % Name" WHERE NOT flag') == [
            (Decimal(full["exact"]), date(1, 1, 1), datetime(2026, 10, 19, 18, 2, 3, 4, UTC))
        ]


def test_a_batch_is_there_once_whatever_is_run_again(checked, put, store, database):
    put(checked("id,n,note\n9,9,other\n", "another"))
    first = checked("id,n,note\n1,1,a\n2,-1,b\n3,-2,c\n")
    assert [put(first), put(first.to_dict())] == [1, 1]
    released = replay(contract(BODY % -1), store=store, batch="b")
    assert [put(released), put(released), put(first)] == [1, 1, 1]
    assert rows_in(database) == [(1, 1, "a"), (2, -1, "b"), (9, 9, "other")]
    put(checked("id,n,note\n1,5,mended\n"))
    for outdated in (first, released):
        with pytest.raises(UsageError, match="checked again"):
            put(outdated)
    assert rows_in(database) == [(1, 5, "mended"), (9, 9, "other")]


def test_loads_at_once_make_one_table_and_one_copy(checked, put, database):
    report = checked("id,n,note\n1,1,a\n")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(put, [report] * 4)) == [1] * 4
    assert rows_in(database) == [(1, 1, "a")]


def test_a_failed_or_observed_batch_is_refused(checked, put):
    for report, words in (
        (checked("id,n,note\n1,-1,\n"), "failed its contract"),
        (checked("id,n,note\n1,1,\n", mode="observe"), "observed"),
    ):
        with pytest.raises(UsageError, match=words):
            put(report)


@pytest.mark.parametrize("upsert", [False, True])
def test_a_load_that_is_killed_midway_changes_nothing(checked, put, store, database, upsert):
    put(checked("id,n,note\n1,1,before\n"), upsert=upsert)
    report = checked("id,n,note\n" + "".join(f"{n},{n},after\n" for n in range(1, 3001)))
    code = """
import json, os, signal, sys
from airflow_contracts.store import accepted
from airflow_contracts.gate.load import steps as load
from airflow_contracts.connectors.sql.databases.writing import Writing
accepted._CELLS_AT_ONCE, send, sent = 3000, Writing.send, []
Writing.send = lambda *given: sent.append(send(*given)) or (len(sent) == 2 and os.kill(os.getpid(), signal.SIGKILL))
load.load(**json.loads(sys.argv[1]))
"""
    arguments = {
        "report": report.to_dict(),
        "store": str(store),
        "conn_id": database.url,
        "table": "t",
        "upsert": upsert,
    }
    assert (
        subprocess.run([sys.executable, "-c", code, json.dumps(arguments)], cwd=PROJECT, check=False).returncode == -9
    )
    assert rows_in(database) == [(1, 1, "before")]
    put(report, upsert=upsert)
    assert rows_in(database) == [(n, n, "after") for n in range(1, 3001)]


def test_an_upsert_leaves_alone_what_the_batch_lacked_and_what_is_newer(checked, put, database):
    database.run(
        "CREATE TABLE t (id bigint, n bigint, note text, own text)",
        "INSERT INTO t VALUES (1, 1, 'a', 'kept'), (2, 2, 'b', 'kept')",
    )
    for hours, (data, name, expected) in enumerate(
        [
            ("id,n\n1,10\n3,30\n", "in.csv", [(1, 10, "a"), (2, 2, "b"), (3, 30, None)]),
            ('{"id": 2, "note": "c"}', "in.jsonl", [(1, 10, "a"), (2, 2, "c"), (3, 30, None)]),
            ("id,n,note\n1,,\n", "in.csv", [(1, None, None), (2, 2, "c"), (3, 30, None)]),
        ]
    ):
        report = checked(data, f"b{hours}", name=name, as_of=AS_OF + timedelta(hours=hours))
        put(report, upsert=True), put(report, upsert=True)
        assert rows_in(database) == expected
    assert put(checked("id,n,note\n1,7,old\n4,7,old\n", "backfill", as_of=AS_OF - timedelta(days=1)), upsert=True) == 1
    assert rows_in(database) == [*expected, (4, 7, "old")]
    assert database.run("SELECT count(own) FROM t") == [(2,)]
    with pytest.raises(UsageError, match="needs a primary_key"):
        put(checked("id\n1\n", body="columns: {id: {type: integer}}"), upsert=True)


@pytest.mark.parametrize("upsert", [False, True])
def test_a_column_that_the_batch_lacked_takes_the_tables_default(checked, put, database, upsert):
    database.run("CREATE TABLE t (id bigint, n bigint, note varchar(9) NOT NULL DEFAULT 'usual')")
    put(checked("id,n\n1,1\n"), upsert=upsert)
    assert rows_in(database) == [(1, 1, "usual")]


def test_keys_that_the_table_would_merge_are_refused_and_an_absent_server_is_retried(checked, store, postgres):
    postgres.run("CREATE TABLE t (id uuid)")
    key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    report = checked(f"id\n{key}\n{key.upper()}\n", body="primary_key: [id]\ncolumns: {id: {type: string}}")
    with pytest.raises(UsageError, match="one key of two"):
        load(report, store=store, conn_id=postgres.url, table="t", upsert=True)
    with pytest.raises(LoadError, match="does not exist"):
        load(report, store=store, conn_id=postgres.url + "_not_yet", table="t")


def test_a_new_column_of_the_contract_is_added(checked, put, database):
    put(checked("id,n\n1,1\n", "old", "columns: {id: {type: integer}, n: {type: integer}}"))
    put(checked("id,n,note,undeclared\n2,2,new,x\n"))
    assert rows_in(database) == [(1, 1, None), (2, 2, "new")]


def test_a_row_that_the_table_refuses_undoes_the_load_and_is_not_quoted(checked, put, database):
    database.run("CREATE TABLE t (id bigint, n bigint, note varchar(9) UNIQUE)")
    with pytest.raises(UsageError, match=r"(?i)note|unique|duplicate|constraint") as caught:
        put(checked("id,n,note\n1,1,budi\n2,2,budi\n"))
    assert "budi" not in str(caught.value)
    assert rows_in(database) == []


def test_a_number_keeps_its_digits_in_a_column_of_text(checked, put, database):
    database.run("CREATE TABLE t (x text)")
    put(checked("x\n0.30000000000000004\n", body="columns: {x: {type: number}}"))
    assert database.run("SELECT x FROM t") == [("0.30000000000000004",)]


FOLDING = {
    "sqlite": "text COLLATE nocase",
    "duckdb": "text COLLATE nocase",
    "postgresql": "text COLLATE folding",
    "mysql": "varchar(250)",
}


@pytest.fixture
def folding(database):
    """A type of text whose collation ignores case."""
    if "postgres" in database.url:
        database.run("CREATE COLLATION folding (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    return FOLDING[sa.make_url(database.url).get_backend_name()]


def test_batches_whose_ids_the_table_would_confuse_keep_their_rows(checked, put, database, folding):
    database.run(f"CREATE TABLE t (id bigint, _contract_batch {folding})")
    for key, batch in enumerate(("shop-Ab", "shop-aB", "shop-áb")):
        put(checked(f"id\n{key}\n", batch))
    assert [key for key, *_ in rows_in(database)] == [0, 1, 2]


@pytest.mark.parametrize("manage_schema", [True, False])
def test_keys_of_text_stay_apart_or_the_upsert_is_refused(checked, put, database, folding, manage_schema):
    body = "csv: {trim: false}\nprimary_key: [id]\ncolumns: {id: {type: string}, n: {type: integer}}"
    database.run(f"CREATE TABLE t (id {folding}, n bigint)", "INSERT INTO t VALUES ('aB1', 0)")
    for keys in (["Ab1"], ["c", "C"], ["aB1 ", "áB1", "😀"]):
        report = checked("id,n\n" + "".join(f'"{key}",1\n' for key in keys), keys[0].strip(), body)
        put(report, "own", upsert=True)
        if len(keys) < 3:
            with pytest.raises(UsageError, match="one key of two"):
                put(report, upsert=True, manage_schema=manage_schema)
    assert database.run("SELECT id, n FROM t") == [("aB1", 0)]
    assert put(checked("id,n\naB1,2\n", "last", body), "own", upsert=True) == 1
    assert database.run("SELECT count(*) FROM own") == [(7,)]


def test_a_failed_load_that_adds_a_column_keeps_the_earlier_rows(checked, put, store, database):
    narrow = "columns: {id: {type: integer}, n: {type: integer}}"
    database.run("CREATE TABLE t (id bigint, n bigint CHECK (n >= 0))")
    put(checked("id,n\n1,1\n", body=narrow))
    checked("id,n,note\n2,2,a\n3,-3,b\n")
    with pytest.raises(GateError, match="Could not load"):
        put(replay(contract(narrow), store=store, batch="b"))
    assert database.run("SELECT id FROM t") == [(1,)]


@pytest.mark.parametrize("zone", ["Asia/Jakarta", "America/New_York"])
def test_a_table_that_it_makes_keeps_both_of_the_hours_that_are_repeated(checked, put, gate, database, zone):
    body = f"timezone: {zone}\nextra_columns: drop\ncolumns: {{at: {{type: timestamp}}}}"
    report = checked("at\n2026-11-01 01:30-04:00\n2026-11-01 01:30-05:00\n", body=body)
    put(report)
    assert sorted(gate(body, Table("t", database.url), "back").values("at")) == Checked.of(report).values("at")


def test_mysql_is_loaded_exactly_whatever_the_session_began_with(checked, store, mysql):
    mysql.run("CREATE TABLE strict (id bigint, own int NOT NULL)")
    settings = "sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', default_storage_engine = MyISAM, sql_safe_updates = 1"
    query = {"charset": "latin1", "autocommit": "true", "init_command": f"SET {settings}, sql_select_limit = 1"}
    url = sa.make_url(mysql.url).update_query_dict(query).render_as_string(hide_password=False)
    report = checked("id,n,note\n1,1,😀\\'\n")
    for options in ({}, {}, {"upsert": True}):
        load(report, store=store, conn_id=url, table="t", **options)
    with pytest.raises(UsageError, match="false or null"):
        load(report, store=store, conn_id=url, table="t", replace_where="id = 0")
    assert rows_in(mysql) == [(1, 1, "😀\\'")]
    with pytest.raises(GateError):
        load(report, store=store, conn_id=url, table="strict")
    assert mysql.run("SELECT id FROM strict") == []


def test_a_table_with_no_transactions_is_refused_by_name(checked, store, mysql):
    mysql.run("CREATE TABLE t (id bigint) ENGINE = MyISAM")
    with pytest.raises(UsageError, match="t is a MyISAM table"):
        load(checked("id\n1\n"), store=store, conn_id=mysql.url, table="t")
    assert len(mysql.run("SHOW COLUMNS FROM t")) == 1


def test_a_constraint_of_sqlite_cannot_drop_a_row(checked, store, sqlite):
    sqlite.run("CREATE TABLE t (id bigint, n bigint UNIQUE ON CONFLICT IGNORE)")
    with pytest.raises(UsageError, match="constraint failed"):
        load(checked("id,n\n1,1\n2,1\n"), store=store, conn_id=sqlite.url, table="t")


def test_a_database_with_no_adapter_is_refused_by_name(checked, store, sqlite, monkeypatch):
    monkeypatch.setattr(sa.make_url(sqlite.url).get_dialect(), "name", "firebird")
    with pytest.raises(UsageError, match="no adapter for firebird"):
        load(checked("id\n1\n"), store=store, conn_id=sqlite.url, table="t")
    assert sqlite.run("SELECT name FROM sqlite_master") == []


def test_redshift_is_not_taken_for_postgresql(checked, store, postgres):
    postgres.run(
        "CREATE FUNCTION version() RETURNS text LANGUAGE sql AS $$SELECT 'PostgreSQL 8.0.2 on i686, Redshift 1.0'$$"
    )
    url = f"{postgres.url}?options=-csearch_path%3Dpublic,pg_catalog"
    with pytest.raises(UsageError, match="no adapter for Redshift"):
        load(checked("id\n1\n"), store=store, conn_id=url, table="t")


def test_a_load_waits_for_the_process_that_has_duckdbs_file(checked, store, duckdb, monkeypatch):
    report = checked("id,n,note\n1,1,a\n")
    code = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", code, sa.make_url(duckdb.url).database]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        monkeypatch.setattr(time, "sleep", lambda _seconds: (holder.stdin.close(), holder.wait()))
        assert load(report, store=store, conn_id=duckdb.url, table="t") == 1


DECIMAL = "decimal, scale: 3"


@pytest.mark.parametrize(
    ("server", "kind", "own", "fits", "does_not"),
    [
        ("postgres", DECIMAL, "numeric(5, 2)", "1.50", "1.005"),
        ("postgres", DECIMAL, "numeric(5, 2)", "999.99", "1000"),
        ("postgres", DECIMAL, "integer", "2", "2.5"),
        ("postgres", DECIMAL, "double precision", "0.1", "12345678901234567.891"),
        ("postgres", DECIMAL, "money", "", "1.005"),
        ("postgres", "number", "real", "0.1", "0.123456789"),
        ("postgres", "number", "bigint", "3", "3.5"),
        ("postgres", "number", "numeric(9, 2)", "0.25", "1e-7"),
        ("postgres", "integer", "double precision", "9007199254740992", "9007199254740993"),
        ("postgres", "integer", "smallint", "-32768", "32768"),
        ("postgres", "integer", "numeric(5, -2)", "", "150"),
        ("postgres", "string", "varchar(3)", "éé", '"abc "'),
        ("postgres", "string", "short", "ab", '"abc "'),
        ("postgres", "string", '"char"', "", "ab"),
        ("postgres", "string", "name", "", "a" * 64),
        ("postgres", "string", "numeric(3, 1)", "", "1.25"),
        ("postgres", "timestamp", "timestamptz(0)", "2026-10-20 01:02:03", "2026-10-20 01:02:03.5"),
        ("postgres", "timestamp, unit: ns", "timestamp", "2026-10-20 01:02:03.000001", "2026-10-20 01:02:03.0000001"),
        ("postgres", "timestamp", "date", "", "2026-10-20 01:00"),
        ("sqlite", DECIMAL, "decimal(30, 3)", "123456789012.125", "12345678901234567.891"),
        ("postgres", "integer", "real", "16777216", "123456790"),
        ("postgres", "string", "jsonb", "", "1.0"),
        ("sqlite", DECIMAL, "numeric", "0.010", "1234567890123450000"),
        ("sqlite", "integer", "real", "123", "9007199254740993"),
        ("sqlite", "string", "integer", "abc", "007"),
        ("postgres", "string", "char(3)", "abc", '"a "'),
        ("mysql", "integer", "tinyint", "127", "300"),
        ("mysql", "integer", "mediumint unsigned", "16777215", "-1"),
        ("mysql", "integer", "year", "", "69"),
        ("mysql", "number", "float", "1234567", "0.123456789"),
        ("mysql", "number", "double(5, 2)", "1.25", "1.005"),
        ("mysql", DECIMAL, "decimal(65, 30) unsigned", "12345678901234567.891", "-1"),
        ("mysql", "boolean", "enum('0', '1')", "", "true"),
        ("mysql", "string", "tinytext CHARSET utf8mb4", "é" * 127, "é" * 128),
        ("mysql", "string", "varchar(3) CHARSET latin1", "é€", "ő"),
        ("mysql", "string", "text CHARSET utf8mb3", "ő", "😀"),
        ("mysql", "string", "char(3)", "ab", '"a "'),
        ("mysql", "string", "enum('a''b', 'c')", "a'b", "C"),
        ("mysql", "timestamp", "datetime", "2026-10-20 01:02:03", "2026-10-20 01:02:03.5"),
        ("mysql", "timestamp", "timestamp(3) NULL", "2026-10-20 01:02:03.5", "2040-01-01 00:00"),
        ("mysql", "timestamp", "timestamp NOT NULL", "2026-10-20 01:02:03", ""),
        ("duckdb", "integer", "utinyint", "255", "256"),
        ("duckdb", "number", "float", "0.1", "0.123456789"),
        ("duckdb", "number", "decimal(38, 20)", "0.1", "1e-21"),
        ("duckdb", DECIMAL, "decimal(5, 2)", "1.50", "1.005"),
        ("duckdb", DECIMAL, "double", "0.1", "12345678901234567.891"),
        ("duckdb", "string", "enum('a', 'b')", "a", "A"),
        ("duckdb", "string", "integer", "", "1.5"),
        ("duckdb", "timestamp", "timestamp_ms", "2026-10-20 01:02:03.5", "2026-10-20 01:02:03.0005"),
        ("duckdb", "timestamp", "timestamp_ns", "2026-10-20 01:02:03.5", "9999-12-31 00:00"),
        ("duckdb", "timestamp, unit: ns", "timestamptz", "2026-10-20 01:02:03.000001", "2026-10-20 01:02:03.0000001"),
    ],
)
def test_a_table_that_would_change_a_value_is_refused(request, checked, gate, store, server, kind, own, fits, does_not):
    database = request.getfixturevalue(server)
    database.run(*["CREATE DOMAIN short AS varchar(3)"] * (own == "short"), f"CREATE TABLE t (id bigint, v {own})")
    body = f"csv: {{trim: false}}\ncolumns: {{id: {{type: integer}}, v: {{type: {kind}}}}}"
    place = {"store": store, "conn_id": database.url, "table": "t"}
    report = checked(f"id,v\n1,{fits}\n", body=body)
    assert load(report, **place) == 1
    if fits:
        read_back = gate(body + "\nextra_columns: drop", Table("t", database.url), "back")
        assert read_back.values("v") == Checked.of(report).values("v")
    with pytest.raises(UsageError, match=r'would \w+.* a value of "v"'):
        load(checked(f"id,v\n2,{does_not}\n", body=body), **place)
    assert database.run("SELECT id FROM t") == [(1,)]


@pytest.mark.parametrize(
    ("column", "value"),
    [("{type: string%s}", lambda text: text), ("{type: array, items: {type: string%s}}", lambda text: [text])],
)
def test_a_nul_that_postgresql_cannot_hold_is_named_and_the_advice_works(column, value, gate, store, postgres):
    rows = [{"note": value(text)} for text in ("a\0b", "a\n\\u0000")]
    body = "tolerance: 50%\ncolumns:\n  note: "
    options = {"store": store, "conn_id": postgres.url, "table": "notes"}
    with pytest.raises(UsageError, match='"note" has the character NUL') as refusal:
        load(gate(body + column % "", rows).report, **options)
    advice = str(refusal.value).split("`")[1]
    assert load(gate(body + column % f", {advice}", rows).report, **options) == 1
