"""Reading PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import sqlalchemy as sa

from airflow_contracts.connectors.sql.databases.postgresql import row_text
from airflow_contracts.connectors.sql.databases.reading import (
    STREAMING,
    Declared,
    Fetch,
    Reading,
    Scale,
    Split,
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
_PLAIN_ENUMS = """
SELECT oid FROM pg_catalog.pg_type WHERE typtype = 'e' AND oid NOT IN (SELECT castsource FROM pg_catalog.pg_cast)
"""
"""A cast may give an enum JSON of its own."""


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
        return names, self._stream(f"row_to_json({ALIAS}.*)::text", statement)

    def open_as_text(self, statement: Any) -> tuple[tuple[str, ...], Fetch, Split] | None:
        described = self.described(statement)
        kinds = [kind for _, kind in described]
        known = dict(row_text.TO_CELLS)
        if not known.keys() >= set(kinds):
            known |= dict.fromkeys(self.connection.exec_driver_sql(_PLAIN_ENUMS).scalars(), row_text.texts)
        if not (known.keys() >= set(kinds) and 0 < len(kinds) <= row_text.MAX_COLUMNS):
            return None
        # Setting the style would change what a query's own casts give.
        if not self.connection.exec_driver_sql("SHOW DateStyle").scalar_one().startswith("ISO"):
            return None
        names = tuple(name for name, _ in described)
        split = partial(row_text.split, [known[kind] for kind in kinds])
        return names, self._stream(row_text.ROW_TEXT, statement), split

    def _stream(self, line: str, statement: Any) -> Fetch:
        lines = sa.select(sa.text(line)).select_from(as_subquery(statement))
        return first_column_of(self.connection.execute(lines, execution_options=STREAMING))

    def exactly(self, column: Any) -> Any:
        return sa.cast(column, sa.Text).collate("C")

    def scale_of(self, column: Any, rows: Any) -> Scale | None:
        ((_, kind),) = self.described(sa.select(column).select_from(rows))
        return _SCALES.get(kind)


ADAPTER = PostgresReading
