"""Writing SQLite."""

from airflow_contracts.connectors.sql.databases.writing import Writing


class SqliteWriting(Writing):
    pass


ADAPTER = SqliteWriting
