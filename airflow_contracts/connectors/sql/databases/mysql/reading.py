"""Reading MySQL."""

from airflow_contracts.connectors.sql.databases.reading import Reading


class MySqlReading(Reading):
    def set_up_session(self) -> None:
        self.connection.exec_driver_sql("SET time_zone = '+00:00'")


ADAPTER = MySqlReading
