"""The probe, the servers that only look like another, and the self-test."""

import pytest
import sqlalchemy as sa

from airflow_contracts import Query, Table, check, load
from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql import databases, probe
from airflow_contracts.connectors.sql.databases import Server
from airflow_contracts.connectors.sql.databases.mysql.judging import MySqlJudging
from airflow_contracts.connectors.sql.databases.mysql.writing import MySqlWriting
from airflow_contracts.connectors.sql.databases.postgresql.judging import PostgresJudging
from airflow_contracts.connectors.sql.databases.sqlite.writing import SqliteWriting
from airflow_contracts.connectors.sql.databases.writing import Writing
from tests.kit import contract

IDS = contract("columns: {id: {type: integer}}")
ONE = "SELECT 1 AS id"


def tables_in(database):
    if "sqlite" in database.url:
        return database.run("SELECT name FROM sqlite_master")
    if "mysql" in database.url:
        return database.run("SHOW TABLES")
    schemas = "('public', 'main', 'w')"
    return database.run(f"SELECT table_name FROM information_schema.tables WHERE table_schema IN {schemas}")


def loaded(database, store):
    return load(check(IDS, [{"id": 1}], store=store), store=store, conn_id=database.url, table="t")


@pytest.fixture
def untested(monkeypatch):
    """Every database is taken for one that we have never run on."""
    monkeypatch.setattr(probe, "server_of", lambda own: Server("It", databases.server_of(own).package))


def test_the_selftest_passes_and_leaves_only_what_was_there(any_database, run_cli):
    any_database.run("CREATE TABLE theirs (id bigint)")
    found = run_cli("selftest", "--conn-id", any_database.url, "--json")
    assert [own for own in found["checks"] if not own["passed"]] == []
    assert len(found["checks"]) == 15
    assert tables_in(any_database) == [("theirs",)]


def test_the_selftest_says_what_failed_and_still_cleans_up(duckdb, run_cli, monkeypatch):
    def committing(self, rows, indexed=(), temporary=Writing.temporary):
        self.connection.exec_driver_sql("COMMIT")
        self.connection.exec_driver_sql("BEGIN")
        return temporary(self, rows, indexed)

    monkeypatch.setattr(Writing, "temporary", committing)
    duckdb.run("CREATE SCHEMA w")
    lines = run_cli("selftest", "--conn-id", duckdb.url, "--schema", "w", status=1).splitlines()
    assert [line for line in lines if not line.startswith("ok  ")] == [
        "FAILED  the probe for writing: It differs in: rollback."
    ]
    assert tables_in(duckdb) == []


def test_the_selftest_cannot_start_without_a_connection(run_cli, tmp_path):
    run_cli("selftest", "--conn-id", f"sqlite:///{tmp_path}/no/such.db", status=2)
    assert "Could not connect" in run_cli.said


def test_a_probe_runs_once_and_a_reader_writes_nothing(duckdb, untested, store):
    statements = []

    def note(connection, cursor, statement, *_):
        statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        for _ in range(2):
            assert check(IDS, Query(ONE, duckdb.url)).rows.accepted == 1
        assert sum("holds0" in own for own in statements) == 1
        assert not any("CREATE" in own for own in statements)
        for _ in range(2):
            assert loaded(duckdb, store) == 1
        assert sum(own.startswith("\nCREATE TABLE") and "contract_tmp" in own for own in statements) == 1
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert tables_in(duckdb) == [("t",)]


@pytest.mark.parametrize(
    ("name", "adapter", "template", "wrong", "meaning"),
    [
        ("postgres", PostgresJudging, "search", "{0} ~* {1}", "patterns"),
        ("postgres", PostgresJudging, "instant", "CAST({0} AS TIMESTAMP)", "offsets"),
        ("mysql", MySqlJudging, "length", "LENGTH({0})", "length"),
    ],
)
def test_a_wrong_template_is_refused_by_name(request, untested, monkeypatch, name, adapter, template, wrong, meaning):
    database = request.getfixturevalue(name)
    monkeypatch.setitem(adapter.templates, template, wrong)
    with pytest.raises(UsageError, match=rf"failed the probe for judging.* in: {meaning}\."):
        check(IDS, Query(ONE, database.url, in_place=True))
    assert check(IDS, Query(ONE, database.url)).rows.accepted == 1


def test_a_target_that_ignores_case_is_refused(mysql, untested, monkeypatch, store):
    monkeypatch.setattr(MySqlWriting, "exact", lambda self, text: text)
    with pytest.raises(UsageError, match=r"failed the probe for writing.* in: letter case\."):
        loaded(mysql, store)
    assert tables_in(mysql) == []


def test_a_target_that_rounds_is_refused(sqlite, untested, monkeypatch, store):
    monkeypatch.setattr(SqliteWriting, "column_type", Writing.column_type)
    with pytest.raises(UsageError, match=r"in: the size of decimals, decimals\."):
        loaded(sqlite, store)


def test_a_database_with_no_adapter_is_not_read_if_it_loses_digits(sqlite, monkeypatch):
    sqlite.run("CREATE TABLE t (id bigint)")
    monkeypatch.delitem(databases._SERVERS, "sqlite")
    with pytest.raises(UsageError, match=r"sqlite failed the probe for reading.* in: decimals, dates, times\."):
        check(IDS, Table("t", sqlite.url))


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("Redshift", "PostgreSQL 8.0.2 on i686-pc-linux-gnu, compiled by GCC gcc (GCC) 3.4.2, Redshift 1.0.77467"),
        ("CockroachDB", "CockroachDB CCL v24.1.0 (x86_64-pc-linux-gnu)"),
        ("YugabyteDB", "PostgreSQL 11.2-YB-2.20.1.0-b0 on x86_64-pc-linux-gnu"),
    ],
)
def test_a_server_that_speaks_for_postgresql_is_only_read(postgres, store, name, version):
    postgres.run(
        f"CREATE FUNCTION version() RETURNS text AS $$ SELECT '{version}' $$ LANGUAGE sql",
        f"ALTER DATABASE {sa.make_url(postgres.url).database} SET search_path = public, pg_catalog",
    )
    assert check(IDS, Query(ONE, postgres.url)).rows.accepted == 1
    with pytest.raises(UsageError, match=f"no adapter for {name}, so nothing is written"):
        loaded(postgres, store)
    with pytest.raises(UsageError, match=f"no adapter for {name}. Check it without in_place"):
        check(IDS, Query(ONE, postgres.url, in_place=True))


def test_tidb_is_not_taken_for_mysql(mysql, store, monkeypatch):
    monkeypatch.setitem(databases._VERSION_QUERIES, "mysql", "SELECT '8.0.11-TiDB-v7.5.0'")
    with pytest.raises(UsageError, match="no adapter for TiDB"):
        loaded(mysql, store)


def test_an_old_server_is_refused_only_for_what_it_lacks(mysql, store, monkeypatch):
    dialect = type(sa.create_engine(mysql.url).dialect)
    real = dialect._get_server_version_info

    def older(self, connection):
        real(self, connection)
        return (10, 5, 9) if self.is_mariadb else (8, 0, 16)

    monkeypatch.setattr(dialect, "_get_server_version_info", older)
    assert loaded(mysql, store) == 1
    with pytest.raises(UsageError, match=r"in_place needs (MariaDB 10\.6\.1|MySQL 8\.0\.17) or later"):
        check(IDS, Table("t", mysql.url, in_place=True))
