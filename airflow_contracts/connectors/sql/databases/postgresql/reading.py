"""Reading PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from airflow_contracts.connectors.sql.databases.reading import (
    STREAMING,
    Declared,
    Fetch,
    Reading,
    Scale,
    first_column_of,
)
from airflow_contracts.connectors.sql.names import ALIAS, as_subquery

_SETTINGS = (
    "TimeZone = 'UTC'",
    "extra_float_digits = 3",
    "bytea_output = hex",
    # Keep the row order stable: do not join another scan midway, and do not plan for a quick first row.
    "synchronize_seqscans = off",
    "cursor_tuple_fraction = 1",
)
_SCALES: dict[int, Scale] = {
    **dict.fromkeys((20, 21, 23, 700, 701, 1700), "number"),
    1082: "date",
    1114: "local time",
    1184: "instant",
}
"""By the type's OID."""


class PostgresReading(Reading):
    syntax = "postgres"

    def set_up_session(self) -> None:
        for setting in _SETTINGS:
            self.connection.exec_driver_sql(f"SET LOCAL {setting}")

    @contextmanager
    def read_only(self) -> Iterator[None]:
        self.connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        yield

    def open(self, statement: Any, declared: Declared) -> tuple[tuple[str, ...], Fetch]:
        names = tuple(name for name, _ in self.described(statement))
        lines = sa.select(sa.text(f"row_to_json({ALIAS}.*)::text")).select_from(as_subquery(statement))
        return names, first_column_of(self.connection.execute(lines, execution_options=STREAMING))

    def exactly(self, column: Any) -> Any:
        return sa.cast(column, sa.Text).collate("C")

    def scale_of(self, column: Any, rows: Any) -> Scale | None:
        ((_, kind),) = self.described(sa.select(column).select_from(rows))
        return _SCALES.get(kind)


ADAPTER = PostgresReading
