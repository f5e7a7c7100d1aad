"""Reading BigQuery. Its client keeps every digit, so Python writes the lines."""

from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.databases.reading import Reading
from airflow_contracts.connectors.sql.expressions import sql


class BigQueryReading(Reading):
    syntax = "bigquery"

    def set_up_session(self) -> None:
        # The Storage API, which is used if it is installed, needs a further permission, and gives JSON as text.
        driver: Any = self.connection.connection.driver_connection
        driver._bqstorage_client = None
        driver._owns_bqstorage_client = False

    def has_table(self, schema: str | None, name: str) -> bool:
        return bool(fields_of(self.connection, schema, name))

    def exactly(self, column: Any) -> Any:
        return sql("CAST(TO_JSON_STRING({0}) AS BYTES)", column)


def client_of(connection: sa.Connection) -> Any:
    driver: Any = connection.connection.driver_connection
    return driver._client


def dataset_of(connection: sa.Connection, schema: str | None) -> str:
    dialect: Any = connection.dialect
    dataset = schema or dialect.dataset_id
    if not dataset:
        raise UsageError("BigQuery needs a dataset. Name a table as dataset.table, and give a Query a work_schema.")
    return dataset if "." in dataset else f"{dialect.project_id or client_of(connection).project}.{dataset}"


def fields_of(connection: sa.Connection, schema: str | None, name: str) -> list[Any]:
    """Empty if there is no such table."""
    try:
        return list(client_of(connection).get_table(f"{dataset_of(connection, schema)}.{name}").schema)
    except Exception as error:
        if type(error).__name__ != "NotFound":
            raise
        return []


ADAPTER = BigQueryReading
