"""Reading DuckDB."""

import sqlalchemy as sa

from airflow_contracts.connectors.sql.databases.reading import Reading


class DuckDbReading(Reading):
    def set_up_session(self) -> None:
        self.connection.exec_driver_sql("SET TimeZone = 'UTC'")

    def has_table(self, schema: str | None, name: str) -> bool:
        found = sa.text(
            "SELECT 1 FROM information_schema.tables WHERE lower(table_name) = lower(:name) "
            "AND lower(table_schema) = lower(coalesce(:schema, current_schema()))"
        )
        return bool(self.connection.execute(found, {"schema": schema, "name": name}).all())


ADAPTER = DuckDbReading
