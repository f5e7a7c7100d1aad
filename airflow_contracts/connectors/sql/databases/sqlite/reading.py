"""Reading SQLite. Its own JSON keeps only 15 digits of a float, so Python writes the lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from airflow_contracts.connectors.sql.databases.reading import Reading


class SqliteReading(Reading):
    syntax = "sqlite"

    @contextmanager
    def read_only(self) -> Iterator[None]:
        self.connection.exec_driver_sql("PRAGMA query_only = on")
        try:
            yield
        finally:
            self.connection.exec_driver_sql("PRAGMA query_only = off")  # it goes back into a pool

    def exactly(self, column: Any) -> Any:
        return sa.cast(column, sa.LargeBinary)


ADAPTER = SqliteReading
