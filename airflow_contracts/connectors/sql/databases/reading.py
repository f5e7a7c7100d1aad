"""How a database is read. This is the general way, and an adapter overrides what its database does differently.

A row is read as a line of JSON. That keeps every digit and zone, and holds values that Python cannot, such as an
infinite time.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from typing import Any, ClassVar, Literal, TypeAlias

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.names import as_subquery, everything_in
from airflow_contracts.contract.types.column import TypeName, folded
from airflow_contracts.contract.types.json import JsonCells, Parsed, from_python, written

Fetch: TypeAlias = Callable[[int], list[str]]
"""Gives up to so many more lines, and none at the end."""
Split: TypeAlias = Callable[[bytes], list[JsonCells]]
"""From rows in a database's own text, with a line break after each, to the cells that their JSON would give."""
Declared: TypeAlias = Mapping[str, TypeName]
"""The contract's types, by folded name."""
Scale: TypeAlias = Literal["number", "date", "local time", "instant"]

STREAMING: Mapping[str, Any] = {"stream_results": True, "max_row_buffer": 1}


class Reading:
    syntax: ClassVar[str] = ""
    """sqlglot's name for the dialect."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    def set_up_session(self) -> None:
        """Settings under which values and the order of rows are the same on any server. For this transaction."""

    @contextmanager
    def read_only(self) -> Iterator[None]:
        """Nothing can be written within it, where the database can promise that. It comes before any statement."""
        yield

    def has_table(self, schema: str | None, name: str) -> bool:
        """Or a view."""
        return sa.inspect(self.connection).has_table(name, schema)

    def described(self, statement: Any) -> list[tuple[str, Any]]:
        """Each column's name, and its type as the driver gives it."""
        with self.connection.execute(everything_in(as_subquery(statement)).where(sa.false())) as result:
            return [(column[0], column[1]) for column in result.cursor.description or ()]

    def open(self, statement: Any, declared: Declared) -> tuple[tuple[str, ...], Fetch]:
        """Runs the statement. Gives its columns' names, and its rows as lines."""
        result = self.connection.execute(statement, execution_options={"stream_results": True})
        if not result.returns_rows:
            raise UsageError("The query gives no rows. Write a SELECT.")
        names = tuple(result.keys())
        # Some databases have no booleans, and store them as 0 and 1.
        has_booleans = self.connection.dialect.supports_native_boolean
        is_flag = [declared.get(folded(name)) == "boolean" and not has_booleans for name in names]
        return names, lambda count: [_line(names, row, is_flag) for row in result.fetchmany(count)]

    def open_as_text(self, statement: Any) -> tuple[tuple[str, ...], Fetch, Split] | None:
        """Like ``open``, with rows in a form that is cheaper than JSON. None if these columns have no such form."""
        return None

    def exactly(self, column: Any) -> Any:
        """A value that differs wherever the column's text does, under any collation. None if there is no such thing."""
        return None

    def scale_of(self, column: Any, rows: Any) -> Scale | None:
        """What the column's values are ordered as. None for text, whose greatest need not be its newest."""
        greatest = self.connection.scalar(sa.select(sa.func.max(column)).select_from(rows))
        if isinstance(greatest, datetime):
            return "instant" if greatest.tzinfo else "local time"
        if isinstance(greatest, date):
            return "date"
        return "number" if isinstance(greatest, int | float | Decimal) else None

    def run_within(self, wrap: Callable[[str], str], statement: Any, **options: Any) -> sa.CursorResult[Any]:
        """Runs the SQL that ``wrap`` makes of the statement's, with the statement's parameters."""
        compiled = statement.compile(self.connection)
        state = compiled.construct_expanded_state()
        parameters = state.positional_parameters if compiled.positional else state.parameters
        return self.connection.exec_driver_sql(wrap(state.statement), parameters, options)


def first_column_of(result: sa.CursorResult[Any]) -> Fetch:
    """Fetch from the driver's cursor, since SQLAlchemy's rows take four times as long.

    SQLAlchemy has already buffered one row of a stream, so that comes first.
    """
    first = [row[0] for row in result.fetchmany(1)]

    def fetch(count: int) -> list[str]:
        if first:
            return [first.pop()]
        return [] if result.cursor is None else [row[0] for row in result.cursor.fetchmany(count)]

    return fetch


def _line(names: tuple[str, ...], row: Any, is_flag: list[bool]) -> str:
    values = (bool(v) if flag and type(v) is int and v in (0, 1) else v for v, flag in zip(row, is_flag, strict=True))
    return written(tuple(zip(names, map(as_json, values), strict=True)))


def as_json(value: Any) -> Parsed:
    """Bytes and NaN are written as PostgreSQL writes them."""
    if isinstance(value, bytes | memoryview):
        return "\\x" + value.hex()
    return "NaN" if isinstance(value, float) and math.isnan(value) else from_python(value)
