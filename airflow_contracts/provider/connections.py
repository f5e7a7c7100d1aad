"""Opens paths and databases through Airflow's connections."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from importlib import import_module
from typing import Any

from airflow.sdk import BaseHook, Connection, ObjectStoragePath
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.sdk.io import has_fs

from airflow_contracts.base import connecting, locations
from airflow_contracts.base.errors import SourceError, UsageError
from airflow_contracts.base.locations import AZURE_URL, Location, faults_as
from airflow_contracts.base.secrets import without_secrets
from airflow_contracts.base.specs import PathOrUrl
from airflow_contracts.provider import http_service, kafka, spark

_TESTED = ("postgres", "mysql", "duckdb", "sqlite")
"""Each of these types has the name of its provider."""


def locate(place: PathOrUrl, conn_id: str | None = None) -> Location:
    if isinstance(place, ObjectStoragePath) and (azure := AZURE_URL.match(str(place))):
        raise UsageError(
            f"ObjectStoragePath takes the container of {azure['account']} for a connection. Give that URL as text: "
            "File(url, conn_id=...)."
        )
    if isinstance(place, ObjectStoragePath):
        return locate(f"{place.protocol or 'file'}://{place.path}", conn_id or place.conn_id)
    url = place if isinstance(place, str) else ""
    if azure := AZURE_URL.match(url):
        return _locate_in_azure(url, azure, conn_id)
    scheme = url.partition("://")[0] if "://" in url else "file"
    if scheme == "file" or not has_fs(scheme):
        if conn_id and scheme != "file":
            raise UsageError(
                f'No installed provider opens {scheme}:// through the connection "{conn_id}". Install one.'
            )
        return locations.locate(place)
    path = ObjectStoragePath(url, conn_id=conn_id)
    if path.conn_id:
        _require_connection(path.conn_id)
    with faults_as(SourceError, f"connect to {scheme}://"):
        # Not path.path, which would take the ? of a glob for the start of a query.
        return Location(path.fs, path.fs._strip_protocol(without_secrets(url)))


def _locate_in_azure(url: str, azure: re.Match[str], conn_id: str | None) -> Location:
    container = azure["container"]
    account = azure["account"]
    if container is None:
        raise UsageError(f"{without_secrets(url)} names no container. Write abfss://CONTAINER@{account}...")
    if conn_id is None:
        return locations.locate(url)
    place = locate(f"abfs://{container}{url[azure.end() :]}", conn_id)
    # The connection chooses the account, and another account may have a file of the same name.
    opened = place.fs.service_client.account_name
    if opened != account:
        raise UsageError(
            f'The connection "{conn_id}" opens the account {opened}, and not {account}. Name one that does.'
        )
    return place


@contextmanager
def connect(conn_id: str) -> Iterator[Any]:
    opened: AbstractContextManager[Any]
    if "://" in conn_id:
        opened = connecting.connect(conn_id)
    elif (connection := _require_connection(conn_id)).conn_type in spark.TYPES:
        opened = spark.session_of(connection)
    elif connection.conn_type == "kafka":
        opened = nullcontext(kafka.kafka_connection(conn_id))
    elif connection.conn_type in http_service.TYPES:
        opened = nullcontext(http_service.service_of(connection))
    elif connection.conn_type == "iceberg":
        opened = nullcontext(_catalog_of(connection))
    else:
        opened = _engine_of(connection)
    with opened as handle:
        yield handle


def _catalog_of(connection: Connection) -> connecting.IcebergCatalog:
    """The fields mean what they do to Airflow's Iceberg hook, which need not be installed."""
    properties = {"type": "rest"} | {key: str(value) for key, value in connection.extra_dejson.items()}
    storage_conn_id = properties.pop("storage_conn_id", None)
    if connection.host:
        properties["uri"] = connection.host.rstrip("/")
    if properties["type"] == "rest" and connection.login and connection.password:
        properties["credential"] = f"{connection.login}:{connection.password}"
    return connecting.IcebergCatalog(connection.conn_id, properties, storage_conn_id)


@contextmanager
def _engine_of(connection: Connection) -> Iterator[Any]:
    try:
        hook = connection.get_hook()
        if connection.conn_type == "gcpbigquery":
            engine = _bigquery_engine(hook)
        else:
            creator = _creator_of(hook, connection)
            engine = hook.get_sqlalchemy_engine({"creator": creator} if creator else None)
    except Exception as error:  # noqa: BLE001 - each hook has classes of its own, and may quote its password
        provider = f"apache-airflow-providers-{connection.conn_type}" if connection.conn_type in _TESTED else None
        general = f"({type(error).__name__}). Install {provider or 'its Airflow provider, and its SQLAlchemy dialect'}"
        cause = connecting.missing_driver(error)
        raise UsageError(
            f'The connection "{connection.conn_id}", of the type {connection.conn_type}, gives no SQL database'
            f"{f': {cause}' if cause else f' {general}'}."
        ) from None
    try:
        yield engine
    finally:
        engine.dispose()


def _bigquery_engine(hook: Any) -> Any:
    """With the hook's own client. Its engine would ignore impersonation_chain, and act as someone else."""
    from sqlalchemy import create_engine  # noqa: PLC0415 - slow to import, and files do not need it

    client = hook.get_client(project_id=hook.project_id, location=hook.location)
    return create_engine(f"bigquery://{client.project}?user_supplied_client=true", connect_args={"client": client})


def _creator_of(hook: Any, connection: Connection) -> Callable[[], Any] | None:
    """The hook's own way to connect, where its URL leaves out or garbles extras such as sslmode."""
    extras = connection.extra_dejson
    if connection.conn_type == "duckdb":
        dialect = import_module("duckdb_engine")
        return lambda: dialect.ConnectionWrapper(hook.get_conn())
    if connection.conn_type == "mysql":
        hook.connection = copy(connection)
        # SQLAlchemy cannot read a cursor that gives dictionaries.
        hook.connection.extra = json.dumps({key: value for key, value in extras.items() if key != "cursor"})
        return None if extras.get("client") == "pymysql" else hook.get_conn  # it has only a URL for that one
    return hook.get_conn if connection.conn_type == "postgres" else None


def _require_connection(conn_id: str) -> Connection:
    """Given a connection that does not exist, the AWS hook would quietly use the machine's own credentials."""
    try:
        return BaseHook.get_connection(conn_id)
    except AirflowNotFoundException:
        raise UsageError(f'There is no connection "{conn_id}". Create it, or correct its name.') from None
