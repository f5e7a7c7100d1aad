"""Reading PostgreSQL."""

from airflow_contracts.connectors.sql.cursor import _POSTGRESQL_SETTINGS
from airflow_contracts.connectors.sql.databases.reading import Reading


class PostgresReading(Reading):
    def set_up_session(self) -> None:
        for setting in _POSTGRESQL_SETTINGS[1:]:
            self.connection.exec_driver_sql(setting)


ADAPTER = PostgresReading
