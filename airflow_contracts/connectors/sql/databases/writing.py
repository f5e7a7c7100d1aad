"""How a database is written to. An adapter overrides what its database does differently."""

import hashlib
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from typing import Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts.connectors.sql import fit
from airflow_contracts.connectors.sql.capacity import Capacity
from airflow_contracts.contract.types.column import Column

_ROWS_AT_ONCE = 10_000


class Writing(ABC):
    longest_name: int | None = None
    """In bytes."""
    has_indexes = True
    """Whether an index helps to find a batch's rows."""
    drop_temporary = "DROP TABLE"
    defines_under_lock = True
    """False where DDL would end the lock. The loader then makes its tables first, and calls ``define_lock``."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    @abstractmethod
    def locked(self, table: str) -> AbstractContextManager[None]:
        """A transaction for which other loads into the table wait, with settings under which no value is changed.

        DDL may commit it, though the lock stays. So the loader runs all of its DDL before it changes a row.
        """

    def confirm_loads_are_seen(self) -> None:  # noqa: B027
        """Raise a UsageError if a load could miss the rows that another session has just committed."""

    def define_lock(self, schema: str | None, table: str) -> None:  # noqa: B027
        """Make whatever ``locked`` needs."""

    @abstractmethod
    def columns(self, schema: str | None, table: str) -> dict[str, Capacity]:
        """Empty if there is no such table. Raises a UsageError for a table that cannot be loaded safely."""

    @abstractmethod
    def exact(self, text: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        """A text in a form that compares byte by byte, whatever its collation."""

    @abstractmethod
    def fingerprint(self, values: Sequence[sa.ColumnElement[Any]]) -> sa.ColumnElement[Any]:
        """One value, never null, that two rows share only if they have exactly the same values and nulls."""

    def column_type(self, column: Column) -> Any:
        """The type that we give a column of our own making. It holds every value exactly."""
        if column.parts:
            return sa.JSON()
        if column.unit == "ns":
            return self.text_type()
        kinds = {
            "integer": sa.BigInteger(),
            "number": sa.Double(),
            "decimal": sa.Numeric(column.precision, column.scale),
            "boolean": sa.Boolean(),
            "date": sa.Date(),
            "timestamp": sa.DateTime(timezone=True),
        }
        return kinds.get(column.type, self.text_type())

    def target_type(self, column: Column, key: Sequence[str]) -> Any:
        """The same, in a table that is loaded into, and that has this primary key."""
        return self.column_type(column)

    def text_type(self, length: int | None = None) -> Any:
        return sa.String(length) if length else sa.Text()

    def misfit(self, column: Column, values: pl.Series, capacity: Capacity) -> str | None:
        """What the table's column would do to some value, as a verb such as "round". None if all values fit."""
        return fit.misfit(column, values, capacity)

    def as_sent(self, column: Column, values: pl.Series, capacity: Capacity) -> pl.Series:
        return fit.as_sent(column, values, capacity)

    def send(self, table: sa.TableClause, columns: Sequence[pl.Series]) -> None:
        """The columns are in the table's order."""
        rows = pl.DataFrame({f"value_{number}": values for number, values in enumerate(columns)})
        self._send(table_of(table.name, [column.name for column in table.c], table.schema), rows)

    def _send(self, table: sa.TableClause, rows: pl.DataFrame) -> None:
        # The parameters are numbered, since a column's name may not be a valid name for one.
        values: dict[Any, Any] = {
            column: sa.bindparam(name) for column, name in zip(table.c, rows.columns, strict=True)
        }
        for piece in rows.iter_slices(_ROWS_AT_ONCE):
            self.connection.execute(self.insert(table).values(values), piece.to_dicts())

    def change(self, statement: sa.Executable) -> int:
        """Gives the number of rows that it inserted, updated or deleted."""
        return self.connection.execute(statement, execution_options={"preserve_rowcount": True}).rowcount

    def insert(self, table: sa.TableClause) -> sa.Insert:
        return table.insert()

    def assignable(self, value: Any, capacity: Capacity) -> Any:
        """A value in SQL that fits a column, as a type that INSERT takes for it."""
        return value

    def no_rows_of(self, table: sa.TableClause, columns: Sequence[Any]) -> sa.Select[Any]:
        """For a temporary table. MySQL would copy NOT NULL, but for the outer join."""
        one_row = sa.select(sa.literal_column("1").label("one")).subquery("contract_one_row")
        return sa.select(*columns).select_from(one_row.outerjoin(table, sa.false())).where(sa.false())

    @contextmanager
    def temporary(self, rows: sa.Select[Any], indexed: Sequence[str] = ()) -> Iterator[sa.TableClause]:
        """A temporary table with a query's rows. The query has no parameters. On an error the session drops it."""
        name = f"contract_load_{secrets.token_hex(6)}"
        self.connection.exec_driver_sql(
            f"CREATE TEMPORARY TABLE {name} {self._index_clause(indexed)} AS {rows.compile(self.connection)}", ()
        )
        yield table_of(name, [column.name for column in rows.selected_columns])
        self.connection.exec_driver_sql(f"{self.drop_temporary} {name}")

    def _index_clause(self, columns: Sequence[str]) -> str:
        """For a database that cannot join without an index."""
        return ""

    def analyze(self, table: sa.TableClause) -> None:  # noqa: B027
        """Tell the planner of the rows that a temporary table has been given."""


def quoted(name: str) -> sa.quoted_name:
    """SQLAlchemy's lists of reserved words lag behind the databases'."""
    return sa.quoted_name(name, quote=True)


def table_of(name: str, columns: Iterable[str], schema: str | None = None) -> sa.TableClause:
    return sa.table(quoted(name), *map(sa.column, map(quoted, columns)), schema=schema and quoted(schema))


def passing_name() -> str:
    """For a table that is soon dropped. If its task is killed, a check in place drops it after a day."""
    return f"contract_tmp_{datetime.now(UTC):%Y%m%d%H%M%S}_{secrets.token_hex(6)}"


def digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:15]
