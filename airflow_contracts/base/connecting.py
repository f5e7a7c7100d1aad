"""Opens what a Table or a Query names: a SQL database, Spark, or an Iceberg catalog."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from airflow_contracts.base import http_service
from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.secrets import connection_name

Connector: TypeAlias = Callable[[str], AbstractContextManager[Any]]
"""Gives a SQLAlchemy engine, a Spark session or an IcebergCatalog, for a connection's id."""

_PACKAGES = {
    "duckdb": "airflow-contracts[duckdb]",
    "duckdb_engine": "airflow-contracts[duckdb]",
    "psycopg": "psycopg[binary]",
    "psycopg2": "psycopg2-binary",
    "snowflake": "snowflake-sqlalchemy",
    "bigquery": "sqlalchemy-bigquery",
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
}
"""By the name of a module or a dialect, where that is not the package's."""


@dataclass(frozen=True)
class IcebergCatalog:
    name: str
    properties: Mapping[str, str] = field(default_factory=dict, repr=False)
    """For pyiceberg, which adds those that its own configuration has under the name."""
    storage_conn_id: str | None = None
    """Opens the tables' files, in place of any credentials that the catalog gives."""
    may_use_environment: bool = False
    """Whether the machine's own credentials open the files where the catalog gives none."""


@dataclass(frozen=True)
class KafkaConnection:
    settings: Mapping[str, Any] = field(repr=False)
    """As librdkafka names them."""


@contextmanager
def connect(conn_id: str) -> Iterator[Any]:
    """Without Airflow, a connection is a SQLAlchemy URL, or iceberg://NAME."""
    if "://" not in conn_id:
        raise UsageError(
            f'The connection "{conn_id}" is known only to Airflow. Use an operator or `airflow contracts`, '
            "or give a URL such as postgresql://host/database."
        )
    if conn_id.startswith("kafka://"):
        yield _kafka_at(conn_id.removeprefix("kafka://").removesuffix("/"))
        return
    if conn_id.startswith("iceberg://"):
        yield _configured_catalog(conn_id.removeprefix("iceberg://"))
        return
    if conn_id.startswith(http_service.SCHEMES):
        yield http_service.HttpService.at(conn_id)
        return
    import sqlalchemy  # noqa: PLC0415 - slow to import, and files do not need it

    try:
        engine = sqlalchemy.create_engine(conn_id)
    except (ImportError, ValueError, sqlalchemy.exc.ArgumentError) as error:
        cause = missing_driver(error) or "it is not a URL that SQLAlchemy knows"
        raise UsageError(f"Cannot open {connection_name(conn_id)}: {cause}.") from None
    try:
        yield engine
    finally:
        engine.dispose()


def missing_driver(error: BaseException) -> str | None:
    """What to install, if that is why SQLAlchemy could not make an engine."""
    if isinstance(error, ModuleNotFoundError) and error.name:
        module = error.name.partition(".")[0]
        return f"its driver {module} is not installed. Run pip install '{_PACKAGES.get(module, module)}'"
    if isinstance(error, ImportError):
        return f"its driver is installed, and does not load: {error}"
    if dialect := re.match(r"Can't load plugin: sqlalchemy\.dialects:(\w+)$", str(error)):
        package = _PACKAGES.get(dialect[1])
        return package and f"its dialect is not installed. Run pip install '{package}'"
    return None


def _kafka_at(brokers: str) -> KafkaConnection:
    if not re.fullmatch(r"[\w.:,\[\]-]+", brokers):
        raise UsageError(
            "kafka:// takes only host:port, or several with commas. To sign in, use an Airflow connection."
        )
    return KafkaConnection({"bootstrap.servers": brokers})


def _configured_catalog(name: str) -> IcebergCatalog:
    if not re.fullmatch(r"[\w-]+", name):
        raise UsageError("iceberg:// takes only a catalog's name. Put its settings in .pyiceberg.yaml.")
    return IcebergCatalog(name, may_use_environment=True)


def is_spark(value: object) -> bool:
    return type(value).__module__.startswith("pyspark.sql")
