"""A Spark session from an Airflow connection of the type ``spark`` or ``spark_connect``."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from airflow.sdk import Connection

from airflow_contracts.errors import SourceError, UsageError
from airflow_contracts.locations import faults_as

TYPES = ("spark", "spark_connect")


@contextmanager
def session_of(connection: Connection) -> Iterator[Any]:
    try:
        from pyspark.sql import SparkSession  # noqa: PLC0415 - an extra
    except ImportError:
        raise UsageError(f"\"{connection.conn_id}\" needs PySpark: pip install 'airflow-contracts[spark]'") from None
    extra, builder = connection.extra_dejson, SparkSession.builder.appName("airflow-contracts")
    host = (connection.host or "") + (f":{connection.port}" if connection.port else "")
    if not host:
        raise UsageError(f'The connection "{connection.conn_id}" has no host. Give it one, such as spark://master.')
    if connection.conn_type == "spark_connect":
        options = {
            "user_id": connection.login,
            "token": connection.password,
            "use_ssl": extra.get("use_ssl") and "true",
        }
        given = "".join(f";{name}={quote(value, safe='')}" for name, value in options.items() if value)
        builder = builder.remote(f"sc://{host.removeprefix('sc://')}/{given}")
    else:
        if host.startswith("local"):
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # or it takes the first Python on the path
        builder = builder.master(f"spark://{host}" if connection.port and "://" not in host else host)
    with faults_as(SourceError, f"start Spark through {connection.conn_id}"):
        session = builder.config(map=extra.get("conf", {})).getOrCreate()
    try:
        yield session
    finally:
        session.stop()
