"""The registry of databases. Each has a package, with a file for reading, for writing and for judging in place."""

from pkgutil import resolve_name
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.databases.judging import Judging
from airflow_contracts.connectors.sql.databases.reading import Reading
from airflow_contracts.connectors.sql.databases.writing import Writing

_PACKAGES = {
    "postgresql": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
    "duckdb": "duckdb",
    "sqlite": "sqlite",
}
"""By SQLAlchemy's name for the dialect."""


def reading_for(connection: sa.Connection) -> Reading:
    """A database with no adapter gets the general one."""
    found: Reading = _part(connection, "reading") or Reading(connection)
    return found


def writing_for(connection: sa.Connection) -> Writing:
    found: Writing | None = _part(connection, "writing")
    if found is None:
        raise UsageError(f"There is no adapter for {connection.dialect.name}, so nothing is written to it.")
    return found


def judging_for(connection: sa.Connection) -> Judging:
    found: Judging | None = _part(connection, "judging")
    if found is None:
        raise UsageError(f"There is no adapter for {connection.dialect.name}. Check it without in_place.")
    return found


def _part(connection: sa.Connection, part: str) -> Any:
    package = _PACKAGES.get(connection.dialect.name)
    return package and resolve_name(f"{__name__}.{package}.{part}:ADAPTER")(connection)
