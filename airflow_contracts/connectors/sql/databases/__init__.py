"""The registry of databases. Each has a package, with a file for reading, for writing and for judging in place."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.databases.judging import Judging
from airflow_contracts.connectors.sql.databases.reading import Reading
from airflow_contracts.connectors.sql.databases.writing import Writing


@dataclass(frozen=True)
class Server:
    name: str
    package: str | None = None
    """None if it has no adapter."""
    is_tested: bool = False
    """Whether our tests run on the real thing. Any other must first pass the probe."""
    oldest: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """For each part of the adapter, the first version that has its SQL."""


_MARIADB = Server("MariaDB", "mysql", True, {"reading": (10, 2, 3), "writing": (10, 2, 3), "judging": (10, 6, 1)})
_SERVERS = {
    "postgresql": Server("PostgreSQL", "postgresql", True, {"writing": (9, 5), "judging": (11,)}),
    "mysql": Server("MySQL", "mysql", True, {"reading": (5, 7, 8), "writing": (8, 0, 2), "judging": (8, 0, 17)}),
    "mariadb": _MARIADB,
    "duckdb": Server("DuckDB", "duckdb", True),
    "sqlite": Server("SQLite", "sqlite", True, {"writing": (3, 33), "judging": (3, 25)}),
    "snowflake": Server("Snowflake", "snowflake"),
    "bigquery": Server("BigQuery", "bigquery"),
}
"""By SQLAlchemy's name for the dialect."""
_VERSION_QUERIES = {
    "postgresql": "SELECT version()",
    "mysql": "SELECT CONCAT(VERSION(), ' ', @@version_comment)",
}
"""For the packages whose protocol other servers speak too."""
_OTHERS = re.compile(
    r"(?i)\b(?:Redshift|Greenplum|Cloudberry|Materialize|RisingWave|QuestDB|CrateDB|Hologres|openGauss|Yellowbrick|"
    r"TiDB|Vitess|PlanetScale|OceanBase|SingleStore|MemSQL|StarRocks|Doris|Dolt|ClickHouse)\b|(?<=-)YB(?=-)"
)


def reading_for(connection: sa.Connection) -> Reading:
    """A database with no adapter gets the general one."""
    found: Reading = _part(connection, "reading", "A source needs") or Reading(connection)
    return found


def writing_for(connection: sa.Connection) -> Writing:
    found: Writing | None = _part(connection, "writing", "Writing needs")
    if found is None:
        raise UsageError(
            f"There is no adapter for {server_of(connection).name}, so nothing is written to it. "
            "Load the accepted folder with its own tools."
        )
    return found


def judging_for(connection: sa.Connection) -> Judging:
    found: Judging | None = _part(connection, "judging", "in_place needs")
    if found is None:
        raise UsageError(f"There is no adapter for {server_of(connection).name}. Check it without in_place.")
    return found


def server_of(connection: sa.Connection) -> Server:
    """It asks once for each connection, and leaves no transaction open."""
    if "server" not in connection.info:
        connection.info["server"] = _identified(connection)
    server: Server = connection.info["server"]
    return server


def _identified(connection: sa.Connection) -> Server:
    dialect = connection.dialect
    server = _MARIADB if getattr(dialect, "is_mariadb", False) else _SERVERS.get(dialect.name, Server(dialect.name))
    if server.package not in _VERSION_QUERIES:
        return server
    was_idle = not connection.in_transaction()
    version = str(connection.exec_driver_sql(_VERSION_QUERIES[server.package]).scalar())
    if was_idle:
        connection.rollback()
    if other := _OTHERS.search(version):
        return Server("YugabyteDB" if other[0] == "YB" else other[0])
    # PostgreSQL starts with its name, and MySQL with its number.
    return server if re.match("PostgreSQL |[0-9]", version) else Server(version.partition(" ")[0])


def _part(connection: sa.Connection, part: str, need: str) -> Any:
    server = server_of(connection)
    if server.package is None:
        return None
    version = tuple(number for number in connection.dialect.server_version_info or () if isinstance(number, int))
    if version < (oldest := server.oldest.get(part, ())):
        raise UsageError(f"{need} {server.name} {_dotted(oldest)} or later. Upgrade it from {_dotted(version)}.")
    return resolve_name(f"{__name__}.{server.package}.{part}:ADAPTER")(connection)


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
