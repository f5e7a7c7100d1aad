"""A source's or a table's namespace and name, as OpenLineage's specification and Airflow's providers give them."""

import posixpath
import re
from typing import Any

import sqlalchemy as sa
from airflow.providers.openlineage.sqlparser import DatabaseInfo, SQLParser
from airflow.sdk import BaseHook

from airflow_contracts.base.connecting import IcebergCatalog
from airflow_contracts.base.specs import File, InMemory, Relation, Source, Table, Topic, parts_of
from airflow_contracts.connectors.lakehouse.folders import ICEBERG_METADATA, METADATA_FILE
from airflow_contracts.connectors.sql.databases.driver import Driver, driver_of
from airflow_contracts.connectors.sql.names import split_name
from airflow_contracts.provider import connections, spark

_FROM_FIRST_PATTERN = re.compile(r"/[^/]*[*?\[].*", re.DOTALL)
_METADATA_OF_TABLE = re.compile(f"/{ICEBERG_METADATA}/{METADATA_FILE.pattern}$")


def datasets_of(source: Source | InMemory) -> list[tuple[str, str]]:
    """A glob or a list is one dataset, named by its common folder. Rows in memory have no dataset."""
    if isinstance(source, Relation):
        return _table_datasets(source)
    if isinstance(source, InMemory):
        return []
    if isinstance(source, Topic):
        with connections.connect(source.conn_id) as connection:
            return [(f"kafka://{connection.settings['bootstrap.servers'].partition(',')[0]}", source.name)]
    by_namespace: dict[str, list[str]] = {}
    for namespace, name in (_file_dataset(part) for part in parts_of(source) if isinstance(part, File)):
        by_namespace.setdefault(namespace, []).append(name)
    return [(namespace, posixpath.commonpath(names) or "/") for namespace, names in by_namespace.items()]


def _file_dataset(file: File) -> tuple[str, str]:
    address = _METADATA_OF_TABLE.sub("", file.address)
    scheme, _, rest = _FROM_FIRST_PATTERN.sub("", address).rpartition("://")
    if scheme in ("", "file"):
        return "file", posixpath.abspath(rest)
    host, _, path = rest.partition("/")
    return f"{scheme}://{host}", path


def _table_datasets(source: Relation) -> list[tuple[str, str]]:
    connection = None if "://" in source.conn_id else BaseHook.get_connection(source.conn_id)
    if connection and connection.conn_type in spark.TYPES:
        return []  # its tables are named by the catalogue behind it, which Spark's own listener knows
    with connections.connect(source.conn_id) as engine:
        if isinstance(engine, IcebergCatalog) and isinstance(source, Table):
            return _iceberg_datasets(engine, source)
        hook: Any = connection and connection.get_hook()
        driver = driver_of(engine.name)
        database = (hook and hook.get_openlineage_database_info(connection)) or _database_info(engine.url, driver)
        default_schema = driver.default_schema(engine)
    if isinstance(source, Table):
        tables = [(None, *split_name(source.name))]
    else:
        dialect = hook.get_openlineage_database_dialect(connection) if hook else "generic"
        parsed = SQLParser(dialect).parse(source.sql)
        tables = [(table.database, table.schema, table.name) for table in parsed.in_tables] if parsed else []
    names = [_qualified(database, driver, own, schema or default_schema, name) for own, schema, name in tables]
    return [(SQLParser.create_namespace(database), name) for name in names]


def _iceberg_datasets(catalog: IcebergCatalog, table: Table) -> list[tuple[str, str]]:
    """Named by its folder, as the engines that write it do."""
    from airflow_contracts.connectors.lakehouse.iceberg_catalog import load_table  # noqa: PLC0415 - an extra

    return datasets_of(re.sub(r"^file:/+", "/", load_table(catalog, table, connections.locate).location()))


def _qualified(database: DatabaseInfo, driver: Driver, own_database: str | None, schema: str | None, table: str) -> str:
    database_name = None if schema and not driver.has_schemas else own_database or database.database
    name = ".".join(filter(None, (database_name, schema, table)))
    return name.upper() if database.is_uppercase_names else name


def _database_info(url: sa.URL, driver: Driver) -> DatabaseInfo:
    scheme = driver.lineage_scheme or url.get_backend_name()
    if driver.is_embedded:
        return DatabaseInfo(scheme, authority=url.database)
    authority = ":".join(str(part) for part in (url.host, url.port or driver.default_port) if part)
    return DatabaseInfo(scheme, authority, url.database)
