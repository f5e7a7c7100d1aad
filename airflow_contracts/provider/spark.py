"""A Spark session from an Airflow connection of the type ``spark`` or ``spark_connect``."""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import quote

from airflow.sdk import Connection

from airflow_contracts.base.errors import SourceError, UsageError
from airflow_contracts.base.locations import faults_as

TYPES = ("spark", "spark_connect")


_SPARK_CONTEXT_LOCK = threading.Lock()
"""A process has one Spark context, and the triggerer runs many sensors."""
_QUIET = {"spark.log.level": "FATAL"}


@contextmanager
def session_of(connection: Connection) -> Iterator[Any]:
    try:
        from pyspark.sql import SparkSession  # noqa: PLC0415 - an extra
    except ImportError:
        raise UsageError(f"\"{connection.conn_id}\" needs PySpark: pip install 'airflow-contracts[spark]'") from None
    host = (connection.host or "") + (f":{connection.port}" if connection.port else "")
    if not host:
        raise UsageError(f'The connection "{connection.conn_id}" has no host. Give it one, such as spark://master.')
    # Spark's errors quote cells, and would land in the task's log.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True
    builder = SparkSession.Builder().appName("airflow-contracts")
    settings = connection.extra_dejson.get("conf", {})
    with ExitStack() as stack:
        with faults_as(SourceError, f"start Spark through {connection.conn_id}"):
            if connection.conn_type == "spark_connect":
                session = builder.remote(_connect_url(connection, host)).config(map=settings).create()
            else:
                stack.enter_context(_SPARK_CONTEXT_LOCK)
                if host.startswith("local"):
                    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # or Spark uses the first Python on PATH
                master = f"spark://{host}" if connection.port and "://" not in host else host
                session = builder.master(master).config(map=_QUIET | settings).getOrCreate()
        stack.callback(session.stop)
        yield session


def _connect_url(connection: Connection, host: str) -> str:
    secure = connection.extra_dejson.get("use_ssl") and "true"
    options = {"user_id": connection.login, "token": connection.password, "use_ssl": secure}
    given = "".join(f";{name}={quote(value, safe='')}" for name, value in options.items() if value)
    return f"sc://{host.removeprefix('sc://')}/{given}"
