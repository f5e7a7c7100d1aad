"""A database's error keeps its cause, quotes no row, and says whether a retry can help."""

from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from airflow_contracts import SourceError, Table, UsageError
from airflow_contracts.base.errors import LoadError, MissingSourceError
from airflow_contracts.connectors.sql.faults import database_faults
from tests.kit import Database

BODY = "columns: {n: {type: integer}}"
TABLE = "CREATE TABLE t (s varchar(9) PRIMARY KEY, n integer NOT NULL, CONSTRAINT positive CHECK (n > 0))"


@contextmanager
def connected(database):
    with sa.create_engine(database.url, poolclass=sa.NullPool).connect() as connection:
        yield connection


def fault_of(action, *arguments):
    with pytest.raises((LoadError, UsageError)) as caught, database_faults(LoadError, "load", permanent=UsageError):
        action(*arguments)
    assert "budi" not in str(caught.value)
    return caught


def test_a_permanent_error_names_its_cause(any_database):
    any_database.run(TABLE, "INSERT INTO t VALUES ('budi', 1)")
    strict = ["SET sql_mode = 'TRADITIONAL'"] if "mysql" in any_database.url else []
    cases = {
        "SELECT * FROM absent": "absent",
        "SELECT absent FROM t": "absent",
        "INSERT INTO t VALUS ('budi', 1)": "syntax",
        "SELECT * FORM t": 'FORM|near "t"',
        "INSERT INTO t VALUES ('budi', 2)": "(?i)unique|Duplicate entry for key",
        "INSERT INTO t VALUES ('budi2', NULL)": r"\bn\b",
        "INSERT INTO t VALUES ('budi2', -1)": "(?i)positive|CHECK constraint",
    }
    if "sqlite" not in any_database.url:  # it takes any value
        cases["INSERT INTO t VALUES ('a', 'budi')"] = "InvalidText|does not fit|Incorrect integer value for column"
    for sql, words in cases.items():
        caught = fault_of(any_database.run, *strict, sql)
        caught.match(words)
        assert caught.type is UsageError, sql


@pytest.mark.parametrize(
    ("kind", "impatient", "words"),
    [
        ("sqlite", "PRAGMA busy_timeout = 0", "database is locked"),
        ("duckdb", "SELECT 1", "Conflict on"),
        ("postgres", "SET lock_timeout = 1", "lock timeout"),
        ("mysql", "SET innodb_lock_wait_timeout = 0", "Lock wait timeout"),
    ],
)
def test_a_lock_is_worth_a_retry(request, kind, impatient, words):
    database = request.getfixturevalue(kind)
    database.run(TABLE, "INSERT INTO t VALUES ('budi', 1)")
    with connected(database) as other:
        other.exec_driver_sql("UPDATE t SET n = 2")
        caught = fault_of(database.run, impatient, "UPDATE t SET n = 3")
    caught.match(words)
    assert caught.type is LoadError


def test_so_is_a_full_disk(sqlite):
    caught = fault_of(sqlite.run, "PRAGMA max_page_count = 2", "CREATE TABLE t AS SELECT zeroblob(99999)")
    caught.match("disk is full")
    assert caught.type is LoadError


@pytest.mark.parametrize(
    ("kind", "others", "end"),
    [
        (
            "postgres",
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()",
            "SELECT pg_terminate_backend({}, 5000)",
        ),
        (
            "mysql",
            "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()",
            "KILL {}",
        ),
    ],
    ids=["postgres", "mysql"],
)
def test_a_connection_that_is_lost_midway_is_a_fault_and_no_short_batch(request, gate, kind, others, end):
    database = request.getfixturevalue(kind)
    doubling = ["INSERT INTO t SELECT * FROM t"] * 13
    database.run("CREATE TABLE t (n integer, s text)", "INSERT INTO t VALUES (1, repeat('x', 4000))", *doubling)

    def cut(*_):
        for (session,) in database.run(others):
            database.run(end.format(session))

    with pytest.raises(SourceError, match=r"(?i)connection"):
        gate(BODY, Table("t", database.url), progress=cut, chunk_bytes=1_000_000)


def test_mysql_names_a_lacking_permission_and_no_password(gate, mysql):
    url = sa.make_url(mysql.url)
    user = url.database[:30]
    mysql.run(TABLE, f"CREATE USER {user}@'127.0.0.1' IDENTIFIED BY 'budi'", f"GRANT INSERT ON t TO {user}@'127.0.0.1'")
    writer = Database(url.set(username=user, password="budi").render_as_string(hide_password=False))
    with pytest.raises(SourceError, match="command denied"):
        gate(BODY, Table("t", writer.url))
    with pytest.raises(SourceError, match="Access denied") as caught:
        gate(BODY, Table("t", writer.url.replace("budi", "budi2")))
    assert "budi" not in str(caught.value)


def test_a_missing_file_of_duckdb_is_not_created(gate, tmp_path):
    with pytest.raises(MissingSourceError, match="there is no file"):
        gate(BODY, Table("t", f"duckdb:///{tmp_path}/absent.duckdb"))
    assert not (tmp_path / "absent.duckdb").exists()


@pytest.mark.parametrize(
    ("arguments", "words", "kind"),
    [
        (("42S02", "[SQL Server]Invalid object name 'dbo.t'. (208)"), "Invalid object name 'dbo.t'", UsageError),
        (("23000", "Violation of PRIMARY KEY. The duplicate key value is (budi)."), "repeats a unique key", UsageError),
        (("08S01", "Communication link failure for PWD=budi;"), "Communication link failure", LoadError),
        (("Incorrect syntax near 'budi'",), "syntax error", UsageError),
        (("Deadlock on the row budi",), "holds a lock", LoadError),
        (("budi",), "own words are left out", LoadError),
    ],
)
def test_a_database_with_no_adapter(arguments, words, kind):
    def fail():
        raise RuntimeError(*arguments)

    caught = fault_of(fail)
    caught.match(words)
    assert caught.type is kind
