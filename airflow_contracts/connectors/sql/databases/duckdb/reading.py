"""Reading DuckDB."""

from airflow_contracts.connectors.sql.databases.reading import Reading


class DuckDbReading(Reading):
    pass


ADAPTER = DuckDbReading
