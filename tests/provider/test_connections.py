"""Databases through Airflow's hooks, and their names in lineage."""

import json
import sys

import pytest
from sqlalchemy.dialects import registry

from airflow_contracts import Query, Table, UsageError

BODY = "columns: {n: {type: integer}}"


@pytest.fixture
def through(monkeypatch):
    """Makes the connection "db", and gives the gate's option that opens it."""
    from airflow_contracts.provider.connections import connect

    def create(**fields):
        monkeypatch.setenv("AIRFLOW_CONN_DB", json.dumps(fields))
        return {"connect": connect}

    return create


def test_duckdb_is_opened_with_the_connections_extras(gate, duckdb, through):
    from airflow_contracts.provider.datasets import datasets_of

    duckdb.run("CREATE TABLE t AS SELECT 1 AS n")
    file = duckdb.url.removeprefix("duckdb:///")
    airflow = through(conn_type="duckdb", host=file, extra={"threads": 7, "read_only": True})
    assert gate(BODY, Query("SELECT n * current_setting('threads') AS n FROM t", "db"), **airflow).values("n") == [7]
    assert datasets_of(Table("t", "db", where="n = 1")) == [(f"duckdb://{file}", "main.t")]


def test_lineage_names_a_table_of_mysql_with_its_database():
    from airflow_contracts.provider.datasets import datasets_of

    for name, expected in (("t", "shop.t"), ("crm.t", "crm.t")):
        assert datasets_of(Table(name, "mysql+pymysql://127.0.0.1/shop")) == [("mysql://127.0.0.1:3306", expected)]


def test_a_missing_driver_is_named(gate, through, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb_engine", None)
    monkeypatch.setitem(sys.modules, "MySQLdb", None)
    with pytest.raises(UsageError, match=r"pip install 'airflow-contracts\[duckdb\]'"):
        gate(BODY, Table("t", "db"), **through(conn_type="duckdb"))
    with pytest.raises(UsageError, match="pip install 'mysqlclient'"):
        gate(BODY, Table("t", "mysql://127.0.0.1/shop"))
    monkeypatch.setattr(registry, "impls", {})
    monkeypatch.setattr("sqlalchemy.util.compat.importlib_metadata_get", lambda _: [])
    with pytest.raises(UsageError, match=r"pip install 'airflow-contracts\[duckdb\]'"):
        gate(BODY, Table("t", "duckdb:///:memory:"))
