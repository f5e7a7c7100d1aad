"""Writing PostgreSQL."""

from airflow_contracts.connectors.sql.databases.writing import Writing


class PostgresWriting(Writing):
    pass


ADAPTER = PostgresWriting
