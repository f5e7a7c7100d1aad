"""Reading MySQL."""

from airflow_contracts.connectors.sql.databases.reading import Reading


class MySqlReading(Reading):
    pass


ADAPTER = MySqlReading
