"""Accepted rows reach a table exactly, and exactly once."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from airflow_contracts import LoadError, Table, UsageError, load, replay
from tests.kit import AS_OF, PROJECT, contract, write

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
    same = EVERY_TYPE if "postgres" in database.url else EVERY_TYPE.partition("  tags")[0]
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
    database.run("CREATE TABLE t (id bigint, n bigint, note text NOT NULL DEFAULT 'usual')")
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
    database.run("CREATE TABLE t (id bigint, n bigint, note text UNIQUE)")
    with pytest.raises(UsageError, match=r"t_note_key|t\.note") as caught:
        put(checked("id,n,note\n1,1,budi\n2,2,budi\n"))
    assert "budi" not in str(caught.value)
    assert rows_in(database) == []


def test_a_number_keeps_its_digits_in_a_column_of_text(checked, put, database):
    database.run("CREATE TABLE t (x text)")
    put(checked("x\n0.30000000000000004\n", body="columns: {x: {type: number}}"))
    assert database.run("SELECT x FROM t") == [("0.30000000000000004",)]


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
    ],
)
def test_a_table_that_would_change_a_value_is_refused(request, checked, store, server, kind, own, fits, does_not):
    database = request.getfixturevalue(server)
    database.run(*["CREATE DOMAIN short AS varchar(3)"] * (own == "short"), f"CREATE TABLE t (id bigint, v {own})")
    body = f"csv: {{trim: false}}\ncolumns: {{id: {{type: integer}}, v: {{type: {kind}}}}}"
    place = {"store": store, "conn_id": database.url, "table": "t"}
    assert load(checked(f"id,v\n1,{fits}\n", body=body), **place) == 1
    with pytest.raises(UsageError, match=r'would \w+.* a value of "v"'):
        load(checked(f"id,v\n2,{does_not}\n", body=body), **place)
    assert database.run("SELECT id FROM t") == [(1,)]
