"""The rows of one statement, from a server-side cursor, each as a line of JSON.

That keeps every digit and zone, and holds values that Python cannot, such as an infinite time.
"""

import math
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import MissingSourceError, SourceError, UsageError
from airflow_contracts.base.specs import Relation, Table
from airflow_contracts.connectors.sql.databases import reading_for
from airflow_contracts.connectors.sql.faults import database_faults
from airflow_contracts.connectors.sql.names import ALIAS, everything_in, split_name
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.json import Parsed, from_python, written

_POSTGRESQL_SETTINGS = (
    "SET TRANSACTION READ ONLY",
    "SET LOCAL TimeZone = 'UTC'",
    "SET LOCAL extra_float_digits = 3",
    # Keep the row order stable: do not join another scan midway, and do not plan for a quick first row.
    "SET LOCAL synchronize_seqscans = off",
    "SET LOCAL cursor_tuple_fraction = 1",
)


@contextmanager
def reading(engine: sa.Engine, source: Relation, address: str) -> Iterator[sa.Connection]:
    """A transaction that cannot write, where the database can promise that. It is never committed."""
    url = engine.url
    if url.get_backend_name() == "sqlite" and url.database and not url.query and not os.path.exists(url.database):
        raise MissingSourceError(f"The source {address} does not exist: there is no file {url.database}.")
    with database_faults(SourceError, f"connect to {address}", connecting=True):
        connection = engine.connect()
    with connection, ExitStack() as stack:
        with database_faults(SourceError, f"read {address}"):
            reading_for(connection).set_up_session()
            if engine.name == "postgresql":
                connection.exec_driver_sql(_POSTGRESQL_SETTINGS[0])
            if engine.name == "sqlite":
                connection.exec_driver_sql("PRAGMA query_only = on")
                stack.callback(connection.exec_driver_sql, "PRAGMA query_only = off")  # it goes back into a pool
            if isinstance(source, Table) and not reading_for(connection).has_table(*split_name(source.name)):
                raise MissingSourceError(f"The source {address} does not exist. Check its letter case, or wait for it.")
        yield connection


def column_names(connection: sa.Connection, rows: Any) -> tuple[str, ...]:
    with connection.execute(everything_in(rows).where(sa.false())) as result:
        return tuple(result.keys())


class Cursor:
    def __init__(self, connection: sa.Connection, statement: Any, boolean_columns: Collection[str]) -> None:
        """``boolean_columns`` has the folded names of the columns that the contract declares as booleans."""
        streaming: dict[str, Any] = {"stream_results": True}
        if connection.dialect.name == "postgresql":
            rows = (statement.columns() if isinstance(statement, sa.TextClause) else statement).subquery(ALIAS)
            self.names = column_names(connection, rows)
            as_json = sa.select(sa.text(f"row_to_json({ALIAS}.*)::text")).select_from(rows)
            self._fetch = _first_column_fetcher(
                connection.execute(as_json, execution_options=streaming | {"max_row_buffer": 1})
            )
            return
        result = connection.execute(statement, execution_options=streaming)
        if not result.returns_rows:
            raise UsageError("The query gives no rows. Write a SELECT.")
        self.names = tuple(result.keys())
        # Some databases have no booleans, and store them as 0 and 1.
        is_boolean = [
            folded(name) in boolean_columns and not connection.dialect.supports_native_boolean for name in self.names
        ]
        self._fetch = lambda count: [_line(self.names, row, is_boolean) for row in result.fetchmany(count)]

    def lines(self, count: int) -> list[str]:
        return self._fetch(count)


def _first_column_fetcher(result: sa.CursorResult[Any]) -> Callable[[int], list[str]]:
    """Fetch from the driver's cursor, since SQLAlchemy's rows take four times as long.

    SQLAlchemy has already buffered one row, so that comes first.
    """
    first = [row[0] for row in result.fetchmany(1)]

    def fetch(count: int) -> list[str]:
        if first:
            return [first.pop()]
        return [] if result.cursor is None else [row[0] for row in result.cursor.fetchmany(count)]

    return fetch


def _line(names: tuple[str, ...], row: Any, is_boolean: list[bool]) -> str:
    values = (
        bool(v) if flag and type(v) is int and v in (0, 1) else v for v, flag in zip(row, is_boolean, strict=True)
    )
    return written(tuple(zip(names, map(_as_json, values), strict=True)))


def _as_json(value: Any) -> Parsed:
    """Bytes and NaN are written as PostgreSQL writes them."""
    if isinstance(value, bytes | memoryview):
        return "\\x" + value.hex()
    return "NaN" if isinstance(value, float) and math.isnan(value) else from_python(value)
