"""The plumbing of Snowflake and BigQuery, on DuckDB in this process. It proves nothing of what the real ones mean.

fakesnow pins sqlglot, so these need an environment of their own, and are run by name: see docs/databases.md.
"""

import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import fakesnow
import pytest
import sqlalchemy as sa
import sqlglot
from fakesnow.cursor import FakeSnowflakeCursor

from airflow_contracts import Query, Table, check, release, replay
from airflow_contracts.base.errors import LoadError, MissingSourceError, UsageError
from airflow_contracts.base.locations import locate
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.sql import probe
from airflow_contracts.connectors.sql.databases import judging_for, writing_for
from airflow_contracts.connectors.sql.databases.bigquery.writing import BigQueryWriting
from airflow_contracts.connectors.sql.databases.snowflake.writing import SnowflakeWriting
from airflow_contracts.gate.freshness import look
from airflow_contracts.gate.load.steps import Loader, batch_of
from airflow_contracts.gate.selftest import run_selftest
from airflow_contracts.store.layout import Store
from tests.kit import AS_OF, contract
from tests.warehouses.fake_bigquery import Client

SNOWFLAKE = "snowflake://user:password@127.0.0.1:9/shop/public?account=none"
IDS = contract("columns: {id: {type: integer}}")


@pytest.fixture
def account():
    return {"READ_CONSISTENCY_MODE": "GLOBAL"}


@pytest.fixture
def snowflake(monkeypatch, account):
    execute = FakeSnowflakeCursor.execute
    in_transaction = {}

    def as_snowflake(cursor, command, *arguments, **options):
        loading = in_transaction.get(threading.get_ident())
        if command.lstrip().startswith(("CREATE", "ALTER", "DROP")):
            assert cursor._conn is not loading, "DDL would commit the load"
        if command == "BEGIN":
            in_transaction[threading.get_ident()] = cursor._conn
        if command.startswith("CREATE TRANSIENT"):  # DuckDB would hide it from a transaction that has begun
            loading._duck_conn.execute(sqlglot.transpile(command.replace("TRANSIENT ", ""), "snowflake", "duckdb")[0])
            command = "SELECT 1"
        if command.startswith("SHOW PARAMETERS"):  # fakesnow has none
            name = command.split("'")[1]
            command = f"SELECT '{name}' AS key, '{account[name]}' AS value"
        if "RESULT_SCAN" in command:  # fakesnow would ignore what is selected of it
            rows = cursor._conn.results_cache[next(iter(arguments[0].values()))][0]
            cursor._duck_conn.register("scanned", rows.rename_columns([f"c{at + 1}" for at in range(rows.num_columns)]))
            return execute(cursor, command.partition("TABLE(")[0].replace("$", "c") + "scanned")
        return execute(cursor, command.replace("octet_length(", "strlen("), *arguments, **options)

    def ended(connection):
        if in_transaction.get(threading.get_ident()) is connection.connection.driver_connection:
            del in_transaction[threading.get_ident()]

    @contextmanager
    def connect(conn_id):
        engine = sa.create_engine(SNOWFLAKE)
        sa.event.listen(engine, "commit", ended)
        sa.event.listen(engine, "rollback", ended)
        yield engine

    monkeypatch.setattr(FakeSnowflakeCursor, "execute", as_snowflake)
    with fakesnow.patch(nop_regexes=["^ALTER SESSION"]):
        with sa.create_engine(SNOWFLAKE).begin() as connection:
            connection.exec_driver_sql("CREATE SCHEMA sales")
        yield Runtime(connect=connect)


@pytest.fixture
def bigquery():
    client = Client()

    @contextmanager
    def connect(conn_id):
        yield sa.create_engine("bigquery://project?user_supplied_client=true", connect_args={"client": client})

    yield Runtime(connect=connect)
    assert client.sessions == {}


@pytest.fixture(params=["snowflake", "bigquery"])
def warehouse(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def unproven(monkeypatch):
    monkeypatch.setattr(probe, "_PASSED", set())


def run(runtime, *statements):
    with runtime.connect("w") as engine, engine.begin() as connection:
        results = [connection.execute(sa.text(statement)) for statement in statements]
        return list(map(tuple, results[-1])) if results[-1].returns_rows else None


def load(runtime, store, report, table="sales.orders", upsert=False):
    results = Store(locate(store))
    Loader(results, "w", table, upsert, runtime.connect).load(*batch_of(results, report))


def test_an_account_whose_sessions_may_miss_a_commit_is_not_loaded(snowflake, account, store):
    report = check(IDS, [{"id": 1}], store=store)
    account["READ_CONSISTENCY_MODE"] = "SESSION"
    with pytest.raises(UsageError, match="ALTER ACCOUNT SET READ_CONSISTENCY_MODE"):
        load(snowflake, store, report)
    with snowflake.connect("w") as engine, engine.connect() as connection:
        assert judging_for(connection).table_names("sales") == []


def test_the_selftest_passes_and_leaves_no_table(warehouse):
    assert [own for own in run_selftest("w", "sales", warehouse) if not own.passed] == []
    with warehouse.connect("w") as engine, engine.connect() as connection:
        assert judging_for(connection).table_names("sales") == []


def test_a_held_batch_is_released_repaired_and_loaded(warehouse, store):
    terms = contract(
        "primary_key: id\nfreshness: {column: seen, max_age: 9999d}\ncolumns:\n  id: {type: integer}\n"
        "  code: {type: string, allowed: [GB]}\n  seen: {type: timestamp}\n  day: {type: date}\n"
        "checks: {early: id * 2 < 9 AND day + INTERVAL '1 day' > DATE '2026-01-01'}"
    )
    rows = "SELECT 1 AS id, 'GB' AS code UNION ALL SELECT 2, 'UK'"
    times = "TIMESTAMP '2026-10-19 00:00:00' AS seen, DATE '2026-10-19' AS day"
    run(warehouse, f"CREATE TABLE sales.staging AS SELECT *, {times} FROM ({rows})")
    place = {"store": store, "batch": "b", "runtime": warehouse}
    report = check(terms, Table("sales.staging", "w", in_place=True), as_of=AS_OF, **place)
    assert [rule.id for rule in report.failures] == ["code.allowed"]
    released = release(terms, by="Ana", reason="One typo", **place)
    assert run(warehouse, f"SELECT id FROM {released.accepted_table}") == [(1,)]
    load(warehouse, store, replay(terms, set="code = 'GB'", **place))
    assert run(warehouse, "SELECT id, code FROM sales.orders ORDER BY id") == [(1, "GB"), (2, "GB")]


def test_rows_are_sent_in_pieces(warehouse, store, monkeypatch):
    for adapter in (BigQueryWriting, SnowflakeWriting):
        monkeypatch.setattr(adapter, "bytes_at_once", 2000)
    load(warehouse, store, check(IDS, [{"id": own} for own in range(100)], store=store))
    assert run(warehouse, "SELECT id FROM sales.orders ORDER BY id") == [(own,) for own in range(100)]


def test_the_sensor_finds_the_newest_time(warehouse):
    terms = contract("freshness: {column: seen, max_age: 9999d}\ncolumns: {seen: {type: timestamp}}")
    run(warehouse, "CREATE TABLE sales.t AS SELECT TIMESTAMP '2026-10-19 00:00:00' AS seen")
    assert look(terms, Table("sales.t", "w"), datetime(2026, 10, 20, tzinfo=UTC), runtime=warehouse).fresh


def test_nested_values_go_in_and_come_out(warehouse, store):
    terms = contract("columns: {tags: {type: array, items: {type: string, allowed: [a, 'é']}}}")
    load(warehouse, store, check(terms, [{"tags": ["a", "é"]}, {"tags": None}], store=store))
    assert check(terms, Table("sales.orders", "w"), runtime=warehouse).rows.accepted == 2


def test_what_cannot_be_done_is_refused_by_name(warehouse):
    with pytest.raises(MissingSourceError):
        check(IDS, Table("sales.none", "w"), runtime=warehouse)
    with pytest.raises(UsageError, match="Remove ORDER BY"):
        check(IDS, Query("SELECT 1 AS id ORDER BY id", "w", in_place=True, work_schema="sales"), runtime=warehouse)


def test_a_second_load_cannot_enter_while_one_has_the_lock(bigquery, store):
    report = check(IDS, [{"id": 1}], store=store)
    with bigquery.connect("w") as engine, engine.connect() as connection:
        writing = writing_for(connection)
        with connection.begin():
            writing.define_lock("sales", "orders")
        with writing.locked("orders"), pytest.raises(LoadError, match="concurrent update"):
            load(bigquery, store, report)
    load(bigquery, store, report)
    assert run(bigquery, "SELECT id FROM sales.orders") == [(1,)]


def test_snowflake_finds_a_table_in_either_case(snowflake, store):
    run(snowflake, "CREATE TABLE sales.orders (id int)")
    report = check(IDS, [{"id": 1}], store=store)
    for name in ("sales.orders", "SALES.ORDERS"):
        load(snowflake, store, report, name)
        assert check(IDS, Table(name, "w"), runtime=snowflake).rows.accepted == 1
    with pytest.raises(UsageError, match="Select it AS ID"):
        check(IDS, Query('SELECT 1 AS "id"', "w", in_place=True), runtime=snowflake)


def test_bigquery_acts_as_whoever_the_hook_does():
    """The hook's get_client is what honours impersonation_chain."""
    from airflow_contracts.provider.connections import _engine_of

    client = Client()
    hook = SimpleNamespace(project_id="project", location=None, get_client=lambda project_id, location: client)
    connection = SimpleNamespace(conn_id="w", conn_type="gcpbigquery", get_hook=lambda: hook)
    with _engine_of(connection) as engine, engine.connect() as opened:
        assert opened.connection.driver_connection._client is client
