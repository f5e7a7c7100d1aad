"""Writing DuckDB."""

from airflow_contracts.connectors.sql.databases.writing import Writing


class DuckDbWriting(Writing):
    pass


ADAPTER = DuckDbWriting
