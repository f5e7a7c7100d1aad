"""The life of a batch that is checked in place: its rows stay in the database, and reach their table once."""

import json
import multiprocessing
import os
import signal
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa

from airflow_contracts import Query, Table, check, discard, load, release, replay
from airflow_contracts.base.errors import SourceError, UsageError
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.sql.in_place import workspace
from airflow_contracts.store import attempt, relations
from airflow_contracts.store.handover import Taker, hand_on
from airflow_contracts.store.layout import Store
from airflow_contracts.store.purge import removals, remove
from tests.kit import AS_OF, contract

BODY = """
tolerance: %s
primary_key: id
columns:
  id:      {type: integer}
  country: {type: string, allowed: [GB, ID]}
  total:   {type: decimal, precision: 8, scale: 2, min: 0}
"""
LENIENT = contract(BODY % "80%")
STRICT = contract(BODY % "0")
ROWS = "(1, 'GB', '1.50'), (2, 'UK', '2'), (3, 'ID', 'a lot'), (4, 'ID', '4e0'), (1, 'ID', '5')"
LATER = datetime.now(UTC) + timedelta(days=400)


@pytest.fixture
def staging(any_database):
    any_database.run("CREATE TABLE staging (id bigint, country text, total text)", f"INSERT INTO staging VALUES {ROWS}")
    return any_database


def checked(terms, database, store, **options):
    source = options.pop("source", None) or Table("staging", database.url, in_place=True)
    return check(terms, source, store=store, batch="b", as_of=AS_OF, **options)


def ids(database, relation):
    return sorted(row[0] for row in database.run(f"SELECT id FROM {relation}"))


def work_tables(database):
    catalogue = "sqlite_master" if "sqlite" in database.url else "information_schema.tables"
    names = database.run(f"SELECT {'name' if 'sqlite' in database.url else 'table_name'} FROM {catalogue}")
    if "mysql" in database.url:
        names = database.run("SHOW TABLES")
    return sorted(name for (name,) in names if name.startswith(("contract_2", "contract_tmp")))


def purge(store, terms=LENIENT, **options):
    return remove(removals(Store(locate(store)), terms, LATER, **options), LATER)


def test_good_rows_are_promoted_once_and_a_repair_follows_them(staging, store):
    place = {"store": store, "conn_id": staging.url, "table": "orders"}
    report = checked(LENIENT, staging, store)
    assert report.accepted is None
    assert ids(staging, report.accepted_table) == [1, 4]
    assert [json.loads(line)["row"] for line in Path(report.quarantine).read_text().splitlines()] == [2, 3, 5]
    staging.run("DELETE FROM staging")
    assert load(report, **place) == 2
    load(report, **place)
    assert ids(staging, "orders") == [1, 4]

    repaired = replay(LENIENT, store=store, batch="b", where="country = 'UK'", set="country = 'GB'")
    assert ids(staging, repaired.accepted_table) == [2]
    assert replay(LENIENT, store=store, batch="b").rows.accepted == 0  # the key 1 is taken
    load(repaired, **place)
    totals = staging.run("SELECT id, total FROM orders ORDER BY id")
    assert [(key, float(total)) for key, total in totals] == [(1, 1.5), (2, 2), (4, 4)]

    discard(LENIENT, store=store, batch="b", by="Ana", reason="They are repeats")
    purge(store)
    assert work_tables(staging) == []
    assert ids(staging, "orders") == [1, 2, 4]


def test_a_held_batch_stays_in_the_database_until_it_is_released(staging, store):
    held = checked(STRICT, staging, store)
    assert (held.verdict, held.accepted_table, held.held_source) == ("failed", None, None)
    assert ids(staging, held.held_table) == [1, 1, 2, 3, 4]
    with pytest.raises(UsageError, match="failed its contract"):
        load(held, store=store, conn_id=staging.url, table="orders")
    staging.run("DROP TABLE staging")
    purge(store, STRICT)
    assert replay(STRICT, store=store, batch="b").verdict == "failed"

    released = release(STRICT, store=store, batch="b", by="Ana", reason="They are known")
    assert ids(staging, released.accepted_table) == [1, 4]
    load(released, store=store, conn_id=staging.url, table="orders")
    assert ids(staging, "orders") == [1, 4]
    purge(store, STRICT, unresolved=True)
    assert work_tables(staging) == []


def test_repairs_of_a_held_batch_are_kept_for_its_release(staging, store):
    checked(STRICT, staging, store)
    assert replay(STRICT, store=store, batch="b", where="country = 'UK'", set="country = 'GB'").rows.quarantined == 2
    released = release(STRICT, store=store, batch="b", by="Ana", reason="They are known")
    assert ids(staging, released.accepted_table) == [1, 2, 4]


def test_a_batch_that_lacks_a_column_is_held_whole(staging, store):
    renamed = "tolerance: 50%\ncolumns: {id: {type: integer}, land: {type: string, required: true, aliases: [ALIAS]}}"
    held = checked(contract(renamed.replace("ALIAS", "nation")), staging, store)
    assert held.rows is None
    staging.run("DELETE FROM staging")
    replayed = replay(contract(renamed.replace("ALIAS", "country")), store=store, batch="b")
    assert staging.run(f"SELECT land FROM {replayed.accepted_table} WHERE id = 2") == [("UK",)]


def test_a_teams_own_task_is_handed_each_row_once(staging, store):
    def handed(report, task):
        return hand_on(Store(locate(store)), report, Taker(task, has_own_task=True)).accepted_table

    gate, repair = Origin("orders", "gate", "1"), Origin("repair", "replay", "1")
    assert ids(staging, handed(checked(LENIENT, staging, store, runtime=Runtime(origin=gate)), gate)) == [1, 4]
    replay(LENIENT, store=store, batch="b", where="country = 'UK'", set="country = 'GB'")
    last = replay(LENIENT, store=store, batch="b", where="id = 3", set="total = '3'", runtime=Runtime(origin=repair))
    assert ids(staging, handed(last, repair)) == [2, 3]
    purge(store, unresolved=True)
    assert work_tables(staging) == []


def test_a_second_check_takes_the_place_of_the_first(staging, store):
    place = {"store": store, "conn_id": staging.url, "table": "orders"}
    load(checked(LENIENT, staging, store), **place)
    staging.run("DELETE FROM staging WHERE id IN (3, 4)", "UPDATE staging SET country = 'GB'")
    load(checked(LENIENT, staging, store), **place)
    assert ids(staging, "orders") == [1, 2]


def test_rows_go_to_another_database_too(staging, store, tmp_path):
    other = replace(staging, url=f"sqlite:///{tmp_path}/other.db")
    load(checked(LENIENT, staging, store), store=store, conn_id=other.url, table="orders")
    assert other.run("SELECT id, total FROM orders ORDER BY id") == [(1, "1.50"), (4, "4.00")]


def test_promotion_refuses_a_table_that_would_round(postgres, store):
    postgres.run("CREATE TABLE staging (id bigint, country text, total text)", f"INSERT INTO staging VALUES {ROWS}")
    postgres.run("CREATE TABLE orders (id smallint, country varchar(2), total integer)")
    with pytest.raises(UsageError, match='would round a value of "total"'):
        load(checked(LENIENT, postgres, store), store=store, conn_id=postgres.url, table="orders")
    assert ids(postgres, "orders") == []


@pytest.mark.parametrize("options", [{"store": None}, {"mode": "observe"}])
def test_a_check_that_publishes_nothing_keeps_no_table(staging, store, options):
    report = checked(LENIENT, staging, **{"store": store} | options)
    assert report.rows.quarantined == 3
    assert work_tables(staging) == []


def test_a_query_that_writes_is_refused(staging, store):
    with pytest.raises((UsageError, SourceError)):
        checked(LENIENT, staging, store, source=Query("DROP TABLE staging", staging.url, in_place=True))
    assert len(ids(staging, "staging")) == 5


def _killed(url, store, module, function):
    setattr(
        {"attempt": attempt, "relations": relations}[module],
        function,
        lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL),
    )
    check(LENIENT, Table("staging", url, in_place=True), store=store, batch="b")


@pytest.mark.parametrize("where", [("relations", "_note"), ("attempt", "as_stored")])
def test_a_killed_check_leaves_no_table_for_good(postgres, store, monkeypatch, where):
    postgres.run("CREATE TABLE staging (id bigint, country text, total text)", f"INSERT INTO staging VALUES {ROWS}")
    process = multiprocessing.get_context("spawn").Process(target=_killed, args=(postgres.url, store, *where))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    left = work_tables(postgres)
    checked(LENIENT, postgres, None)
    assert work_tables(postgres) == left != []

    monkeypatch.setenv("AIRFLOW_CONTRACTS_DB_PASSWORD", sa.make_url(postgres.url).password)
    monkeypatch.setattr(workspace, "_LEFTOVER_AGE", timedelta(seconds=-5))
    checked(LENIENT, postgres, None)
    purge(store)
    assert work_tables(postgres) == []


def test_a_view_of_the_teams_own_stops_only_that_purge(postgres, store):
    postgres.run(
        "CREATE TABLE staging (id bigint, country text, total text)", "INSERT INTO staging VALUES (1, 'GB', '1')"
    )
    postgres.run(f"CREATE VIEW theirs AS SELECT * FROM {checked(LENIENT, postgres, store).accepted_table}")
    with pytest.raises(SourceError, match="other objects depend on it"):
        purge(store)
    assert ids(postgres, "theirs") == [1]
    postgres.run("DROP VIEW theirs")
    purge(store)
    assert work_tables(postgres) == []


def test_work_tables_go_to_the_chosen_schema(postgres, store):
    postgres.run('CREATE SCHEMA "Audit 100%"', "CREATE SCHEMA raw", "CREATE TABLE raw.staging AS SELECT 1 AS id")
    source = Table("raw.staging", postgres.url, in_place=True)
    assert checked(LENIENT, postgres, store, source=source).accepted_table.startswith("raw.contract_")
    chosen = checked(LENIENT, postgres, store, source=replace(source, work_schema="Audit 100%")).accepted_table
    assert chosen.startswith('"Audit 100%".contract_')
    assert ids(postgres, chosen) == [1]
    with pytest.raises(SourceError, match="Create the schema"):
        checked(LENIENT, postgres, store, source=replace(source, work_schema="absent"))


def test_another_process_is_told_how_to_give_the_password(postgres, store, monkeypatch):
    postgres.run("CREATE TABLE staging (id bigint, country text, total text)", f"INSERT INTO staging VALUES {ROWS}")
    password = sa.make_url(postgres.url).password
    checked(LENIENT, postgres, store)
    assert not any(password.encode() in file.read_bytes() for file in store.rglob("*") if file.is_file())
    monkeypatch.setattr(relations, "_GIVEN_URLS", {})
    with pytest.raises(UsageError, match="AIRFLOW_CONTRACTS_DB_PASSWORD"):
        replay(LENIENT, store=store, batch="b")
    monkeypatch.setenv("AIRFLOW_CONTRACTS_DB_PASSWORD", password)
    assert replay(LENIENT, store=store, batch="b").rows.quarantined == 3


@pytest.fixture
def statements():
    """Every statement that is sent, and the rows that come back as records."""
    sent = []

    def note(_connection, _cursor, statement, *_):
        sent.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    yield sent
    sa.event.remove(sa.Engine, "before_cursor_execute", note)


def wide_case(database, width):
    cells = ", ".join(f"n + {at} AS n{at}, (n || '.50') AS d{at}, 'C-' || n AS s{at}" for at in range(width))
    database.run(
        "DROP TABLE IF EXISTS staging", f"CREATE TABLE staging AS SELECT {cells} FROM generate_series(1, 500) n"
    )
    columns = "".join(
        f"  n{at}: {{type: integer, required: true, unique: true, max: {498 + at}}}\n"
        f"  d{at}: {{type: decimal, scale: 2, min: 100}}\n"
        f"  s{at}: {{type: string, pattern: 'C-[0-9]+', references: {{table: known, column: code, conn_id: db}}}}\n"
        for at in range(width)
    )
    checks = ", ".join(f"c{at}: n{at} * 2 > d{at} - 1" for at in range(width))
    warn = ", ".join(f"d{at}.range" for at in range(width))
    return contract(f"tolerance: 1%\ncolumns:\n{columns}checks: {{{checks}}}\nwarn: [{warn}]")


def test_more_rules_take_no_more_scans_and_only_bad_rows_and_samples_come_back(
    postgres, store, statements, monkeypatch
):
    from airflow_contracts.base.connecting import connect
    from airflow_contracts.connectors.batch import Batch

    postgres.run("CREATE TABLE known AS SELECT 'C-' || n AS code FROM generate_series(2, 500) n")
    typed_chunk = Batch._typed_chunk
    sizes = []
    monkeypatch.setattr(
        Batch, "_typed_chunk", lambda self, rows, *more: sizes.append(rows.size) or typed_chunk(self, rows, *more)
    )
    scans = []
    for width in (1, 12):
        terms = wide_case(postgres, width)
        statements.clear()
        runtime = Runtime(connect=lambda _: connect(postgres.url))
        report = checked(terms, postgres, store, source=Table("staging", "db", in_place=True), runtime=runtime)
        assert report.rows.quarantined == 3
        assert {rule.judged_by for rule in report.failures} == {"database"}
        assert next(rule for rule in report.rules if rule.id == "d0.range").count == 99
        copy = next(text.split()[2] for text in statements if "FROM staging" in text and "row_number" in text)
        reads = [text for text in statements if "WHERE false" not in text]
        scans.append([sum(text.count(f"FROM {table}") for text in reads) for table in ("staging", copy)])
    assert scans == [[1, 4], [1, 4]]
    assert sizes == [7, 7]


def test_names_and_values_are_never_sql(any_database, store, statements):
    nasty = "x'); DROP TABLE staging; -- \\ %s :a {0}"
    name = 'a"b`c; %d :e {1}'
    quoted = sa.create_engine(any_database.url).dialect.identifier_preparer.quote_identifier(name).replace("%%", "%")
    any_database.run(f"CREATE TABLE staging ({quoted} text)", "INSERT INTO staging VALUES ('fine'), ('other')")
    condition = "\"{}\" <> '{}'".format(name.replace('"', '""'), nasty.replace("'", "''"))
    body = {
        "tolerance": "50%",
        "columns": {name: {"type": "string", "allowed": [nasty, "fine"]}},
        "checks": {"c": condition},
    }
    statements.clear()
    report = checked(contract("".join(f"{key}: {json.dumps(own)}\n" for key, own in body.items())), any_database, store)
    assert not any("DROP TABLE staging" in text for text in statements)
    assert any_database.run(f"SELECT {quoted} FROM {report.accepted_table}") == [("fine",)]


def test_a_large_query_keeps_its_order(any_database, store):
    digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(20))
    any_database.run(
        f"CREATE TABLE digits AS {digits}",
        "CREATE TABLE staging AS SELECT ((a.d * 20 + b.d) * 20 + c.d) * 20 + e.d AS line, "
        "e.d * 400 + c.d * 20 + b.d AS id FROM digits a, digits b, digits c, digits e",
    )
    terms = contract(
        "tolerance: 100%\ncolumns: {id: {type: integer, unique: true}, line: {type: integer}}\nwarn: [id.unique]"
    )
    source = Query("SELECT * FROM staging ORDER BY line DESC;", any_database.url, in_place=True)
    report = checked(terms, any_database, store, source=source)
    assert [sample.row for sample in report.failures[0].samples] == [8001, 8002, 8003, 8004, 8005]


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("order", ["line DESC", "-line", "staging.line DESC LIMIT 250", "1 DESC, length(note)", "-id"])
def test_long_rows_keep_their_order(mysql, store, order, in_place):
    rows = ", ".join(f"({line}, {line}, '{'x' * (3000 if line % 3 else 1)}')" for line in range(300))
    mysql.run("CREATE TABLE staging (line int, id int, note text)", f"INSERT INTO staging VALUES {rows}")
    source = Query(f"SELECT id, note FROM staging ORDER BY {order}", mysql.url, in_place=in_place)
    report = checked(contract("columns: {id: {type: integer, max: -1}}"), mysql, store, source=source)
    sent = [json.loads(line)["data"]["id"] for line in Path(report.quarantine).read_text().splitlines()]
    assert sent[:250] == list(range(299, 49, -1))


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT DISTINCT c FROM t ORDER BY n", ["a", "b"]),
        ("SELECT lower(c) AS own, c FROM t WHERE n > 1 ORDER BY upper(own) DESC", ["b", "a"]),
        ("SELECT c FROM t UNION SELECT c FROM t ORDER BY upper(c) DESC", ["b", "a"]),
        ("SELECT f * 1.1 AS c FROM t WHERE n = 1", [1.375]),
        ("SELECT c FROM t WHERE date(d) IS NOT NULL", ["a"]),
        ("SELECT CAST(d AS DATE) AS c, n FROM t WHERE n = 3", [None]),
    ],
)
def test_a_query_means_on_mysql_what_it_means_alone(mysql, store, sql, expected, in_place):
    mysql.run(
        "CREATE TABLE t (n int, c varchar(5), f double(6, 2), d text)",
        "INSERT INTO t VALUES (1, 'a', 1.25, '2026-02-03'), (2, 'a', 1, '2026-02-30'), (3, 'b', 1, 'n/a')",
    )
    all_bad = contract("columns: {c: {type: boolean, required: true}}")
    report = checked(all_bad, mysql, store, source=Query(sql, mysql.url, in_place=in_place))
    assert [json.loads(line)["data"]["c"] for line in Path(report.quarantine).read_text().splitlines()] == expected


def test_accepted_times_on_mysql_are_the_same_in_any_session(mysql, store):
    in_utc = "SET time_zone = '+00:00'"
    mysql.run(in_utc, "CREATE TABLE staging (at timestamp NULL)", "INSERT INTO staging VALUES ('2026-10-20 08:00')")
    report = checked(contract("columns: {at: {type: timestamp}}"), mysql, store)
    assert mysql.run("SET time_zone = '+07:00'", f"SELECT at FROM {report.accepted_table}") == [
        (datetime(2026, 10, 20, 8),)
    ]


def test_decimals_of_other_scales_are_not_rounded(any_database, store):
    any_database.run(
        "CREATE TABLE staging (id int, tax decimal(8, 4))",
        "INSERT INTO staging VALUES (1, -0.4), (2, 1.2), (3, 1.2399)",
    )
    body = "tolerance: 2\nchecks: {taxed: 'coalesce(tax, 0) >= 0'}\ncolumns: {tax: {type: decimal, scale: %d}}"
    gate = Origin("orders", "gate", "1")
    assert checked(contract(body % 2), any_database, store, runtime=Runtime(origin=gate)).rows.accepted == 1
    report = replay(contract(body % 4), store=store, batch="b", runtime=Runtime(origin=gate))
    both = hand_on(Store(locate(store)), report, Taker(gate, has_own_task=True)).accepted_table
    assert sorted(float(tax) for (tax,) in any_database.run(f"SELECT tax FROM {both}")) == [1.2, 1.2399]


def test_a_function_that_writes_is_undone(postgres, store):
    postgres.run(
        "CREATE TABLE staging AS SELECT 1 AS id",
        "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM staging; SELECT 1'",
    )
    with pytest.raises(UsageError, match="writes to the database"):
        checked(LENIENT, postgres, store, source=Query("SELECT wipe() AS id", postgres.url, in_place=True))
    assert ids(postgres, "staging") == [1]


def test_misuse_is_refused_by_name(sqlite, store):
    with pytest.raises(UsageError, match='"_contract_row"'):
        checked(LENIENT, sqlite, store, source=Query("SELECT 1 AS _contract_row", "sqlite://", in_place=True))
    with pytest.raises(UsageError, match="Add in_place"):
        checked(LENIENT, sqlite, store, source=Table("staging", sqlite.url, work_schema="audit"))


def test_the_command_checks_in_place(sqlite, store, run_cli, tmp_path):
    sqlite.run("CREATE TABLE staging (id bigint, country text, total text)", f"INSERT INTO staging VALUES {ROWS}")
    (tmp_path / "c.yaml").write_text(LENIENT.text)
    arguments = ("check", tmp_path / "c.yaml", "--table", "staging", "--conn-id", sqlite.url, "--in-place")
    assert ids(sqlite, run_cli(*arguments, "--store", store, "--json")["accepted_table"]) == [1, 4]
    run_cli(*arguments, "--html", tmp_path / "page.html", status=2)
    assert "needs a --store" in run_cli.said
