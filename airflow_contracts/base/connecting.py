"""Opens what a Table or a Query names: a SQL database, or Spark."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeAlias

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.secrets import connection_name

Connector: TypeAlias = Callable[[str], AbstractContextManager[Any]]
"""Gives a SQLAlchemy engine, or a Spark session, for a connection's id."""


@contextmanager
def connect(conn_id: str) -> Iterator[Any]:
    """Without Airflow, a connection is a SQLAlchemy URL."""
    if "://" not in conn_id:
        raise UsageError(
            f'The connection "{conn_id}" is known only to Airflow. Use an operator or `airflow contracts`, '
            "or give a URL such as postgresql://host/database."
        )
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


def is_spark(value: object) -> bool:
    return type(value).__module__.startswith("pyspark.sql")
