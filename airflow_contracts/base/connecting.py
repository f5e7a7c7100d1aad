"""Opens what a Table or a Query names: a SQL database, Spark, or an Iceberg catalog."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.secrets import connection_name

Connector: TypeAlias = Callable[[str], AbstractContextManager[Any]]
"""Gives a SQLAlchemy engine, a Spark session or an IcebergCatalog, for a connection's id."""


@dataclass(frozen=True)
class IcebergCatalog:
    name: str
    properties: Mapping[str, str] = field(default_factory=dict, repr=False)
    """For pyiceberg, which adds those that its own configuration has under the name."""
    storage_conn_id: str | None = None
    """Opens the tables' files, in place of any credentials that the catalog gives."""
    may_use_environment: bool = False
    """Whether the machine's own credentials open the files where the catalog gives none."""


@contextmanager
def connect(conn_id: str) -> Iterator[Any]:
    """Without Airflow, a connection is a SQLAlchemy URL, or iceberg://NAME."""
    if "://" not in conn_id:
        raise UsageError(
            f'The connection "{conn_id}" is known only to Airflow. Use an operator or `airflow contracts`, '
            "or give a URL such as postgresql://host/database."
        )
    if conn_id.startswith("iceberg://"):
        yield _configured_catalog(conn_id.removeprefix("iceberg://"))
        return
    import sqlalchemy  # noqa: PLC0415 - slow to import, and files do not need it

    try:
        engine = sqlalchemy.create_engine(conn_id)
    except (ImportError, ValueError, sqlalchemy.exc.ArgumentError) as error:
        cause = (
            f"its driver {error.name} is not installed"
            if isinstance(error, ImportError)
            else "it is not a URL that SQLAlchemy knows"
        )
        raise UsageError(f"Cannot open {connection_name(conn_id)}: {cause}.") from None
    try:
        yield engine
    finally:
        engine.dispose()


def _configured_catalog(name: str) -> IcebergCatalog:
    if not re.fullmatch(r"[\w-]+", name):
        raise UsageError("iceberg:// takes only a catalog's name. Put its settings in .pyiceberg.yaml.")
    return IcebergCatalog(name, may_use_environment=True)


def is_spark(value: object) -> bool:
    return type(value).__module__.startswith("pyspark.sql")
