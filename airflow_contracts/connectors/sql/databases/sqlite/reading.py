"""Reading SQLite."""

from airflow_contracts.connectors.sql.databases.reading import Reading


class SqliteReading(Reading):
    pass


ADAPTER = SqliteReading
