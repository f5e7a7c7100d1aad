"""Reading Snowflake. Python writes the lines, since Snowflake's own text of a float lacks digits."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.databases.reading import Declared, Fetch, Reading, as_json
from airflow_contracts.connectors.sql.databases.snowflake.driver import MISSING
from airflow_contracts.connectors.sql.databases.snowflake.session import set_up, use_our_names
from airflow_contracts.connectors.sql.expressions import bound, sql, statement
from airflow_contracts.connectors.sql.names import everything_in
from airflow_contracts.contract.types.json import Parsed, parse_json, written

# The connector's numbers for types.
TIMESTAMPS = (4, 6, 7, 8)
NESTED = (5, 9, 10, 17)


class SnowflakeReading(Reading):
    syntax = "snowflake"

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        use_our_names(connection)

    def set_up_session(self) -> None:
        set_up(self.connection)

    def has_table(self, schema: str | None, name: str) -> bool:
        return bool(description_of(self.connection, sa.table(name, schema=schema)))

    def open(self, statement: Any, declared: Declared) -> tuple[tuple[str, ...], Fetch]:
        result = self.connection.execute(statement)
        names = tuple(result.keys())
        columns = list(result.cursor.description or ())
        self._refuse_nanoseconds(result.cursor, columns)
        readers = [_nested if column[1] in NESTED else as_json for column in columns]

        def line(row: Any) -> str:
            return written(tuple((name, read(value)) for name, read, value in zip(names, readers, row, strict=True)))

        return names, lambda count: list(map(line, result.fetchmany(count)))

    def exactly(self, column: Any) -> Any:
        return sql("HEX_ENCODE(CAST({0} AS VARCHAR))", column)

    def _refuse_nanoseconds(self, cursor: Any, columns: list[Any]) -> None:
        """The connector would drop them. Asking for text would take a subquery, which need not keep its order."""
        fine = {at: column[0] for at, column in enumerate(columns, 1) if column[1] in TIMESTAMPS and column[5] > 6}
        if not fine:
            return
        counts = ", ".join(f"COUNT(NULLIF(${at}, DATE_TRUNC('MICROSECOND', ${at})))" for at in fine)
        query = statement(f"SELECT {counts} FROM TABLE(RESULT_SCAN({{0}}))", bound(cursor.sfqid))  # noqa: S608
        for name, count in zip(fine.values(), self.connection.execute(query).one(), strict=True):
            if count:
                raise UsageError(
                    f"{name} has nanoseconds, which Snowflake's connector drops. Select it with TO_VARCHAR in a Query."
                )


def description_of(connection: sa.Connection, table: sa.TableClause) -> list[Any]:
    """Of the table's columns, or of those that it lists. Empty if there is no such table."""
    rows = sa.select(table) if table.c else everything_in(table)
    try:
        with connection.execute(rows.where(sa.false())) as result:
            return list(result.cursor.description or ())
    except sa.exc.DBAPIError as error:
        if getattr(error.orig, "errno", None) != MISSING:
            raise
        return []


def _nested(text: str | None) -> Parsed:
    """A VARIANT may hold what JSON cannot, such as NaN. That stays text, and so is mistyped."""
    with suppress(ValueError):
        return text and parse_json(text)
    return text


ADAPTER = SnowflakeReading
