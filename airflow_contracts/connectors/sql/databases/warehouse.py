"""What Snowflake and BigQuery share: no locks, no indexes, no DDL within a transaction, and no order in a subquery."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar

import polars as pl
import sqlalchemy as sa

from airflow_contracts.base.errors import LoadError, UsageError
from airflow_contracts.base.specs import Query, Relation
from airflow_contracts.connectors.sql.capacity import Capacity
from airflow_contracts.connectors.sql.databases.judging import STANDARD, Judging
from airflow_contracts.connectors.sql.databases.writing import Writing, digest, table_of
from airflow_contracts.connectors.sql.expressions import bound, joined, named, sql, statement
from airflow_contracts.connectors.sql.tokens import outer_tokens

LOCK_PREFIX = "_contract_lock_"
# Floats are left to the worker, since neither database promises to write or read their last digit.
TEMPLATES = {name: template for name, template in STANDARD.items() if name not in ("number", "like")} | {
    "exact_text": "COLLATE({0}, '')",
    "trim": "trim({0}, ' ')",
    "is_ascii": "octet_length({0}) = length({0})",
    "is_date": "{0} BETWEEN DATE '0001-01-01' AND DATE '9999-12-31'",
}


class DeclaredType(sa.types.UserDefinedType[Any]):
    """A type as its database writes it, so that the dialect's package need not be imported."""

    cache_ok = True

    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **_: Any) -> str:
        return self.name


class WarehouseWriting(Writing):
    has_indexes = False
    defines_under_lock = False
    bytes_at_once: ClassVar[int]
    cell: ClassVar[str]
    """The text at the place ``%d`` of a row that is sent."""
    rows: ClassVar[str]
    """The rows of the JSON array ``{0}``, for a FROM clause."""
    _lock: sa.TableClause

    def define_lock(self, schema: str | None, table: str) -> None:
        """A table of one row, which only one transaction at a time can update."""
        self._lock = table_of(LOCK_PREFIX + digest(table.lower()), (), schema)
        self.connection.execute(statement("CREATE TABLE IF NOT EXISTS {0} AS SELECT 0 AS loads", self._lock))

    @contextmanager
    def locked(self, table: str) -> Iterator[None]:
        with self._transaction():
            taken = self.connection.execute(statement("UPDATE {0} SET loads = loads + 1 WHERE TRUE", self._lock))
            if not taken.rowcount:
                raise UsageError(f"{self._lock.name}, which keeps loads of {table} apart, has lost its row. Drop it.")
            sa.event.listen(self.connection, "before_cursor_execute", _refuse_definitions)
            try:
                yield
            finally:
                sa.event.remove(self.connection, "before_cursor_execute", _refuse_definitions)

    @abstractmethod
    def _transaction(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def _from_text(self, text: Any, capacity: Capacity) -> Any: ...

    @abstractmethod
    def _capacities(self, table: sa.TableClause) -> list[Capacity]:
        """Of these columns of a table that may be temporary."""

    def no_rows_of(self, table: sa.TableClause, columns: Sequence[Any]) -> sa.Select[Any]:
        return sa.select(*columns).where(sa.false())

    def _send(self, table: sa.TableClause, rows: pl.DataFrame) -> None:
        """Many rows to a statement, as one JSON array of texts. A bulk load would be outside the transaction."""
        capacities = self._capacities(table)
        values = [self._from_text(sql(self.cell % at), own).label(f"value_{at}") for at, own in enumerate(capacities)]
        names = joined(", ", [named(column.name) for column in table.c])
        insert = f"INSERT INTO {{1}} {{2}} {{3}} FROM {self.rows}"
        lines = rows.cast(pl.String).to_struct().struct.json_encode()
        piece = lines.str.len_bytes().cast(pl.Int64).cum_sum() // self.bytes_at_once
        for text in lines.to_frame("line").group_by(piece=piece).agg(pl.col("line").str.join(","))["line"]:
            self.connection.execute(statement(insert, bound(f"[{text}]"), table, names, sa.select(*values)))


def with_commas(texts: Iterable[Any]) -> Any:
    comma = sa.literal_column("','", sa.Text())
    return sa.func.concat(*(part for text in texts for part in (text, comma)))


def _refuse_definitions(_connection: Any, _cursor: Any, text: str, *_: Any) -> None:
    if text.lstrip().startswith(("CREATE TABLE", "ALTER TABLE")):
        raise LoadError("The table or the batch changed as the load began. Nothing was loaded. Try again.")


class WarehouseJudging(Judging):
    syntax: ClassVar[str]
    sums_widely = False

    def numbered(self, source: Relation, names: Sequence[str]) -> tuple[Any, Any]:
        tokens = outer_tokens(source.sql, self.syntax) if isinstance(source, Query) else []
        if any(token.token_type.name == "ORDER_BY" for token in tokens):
            raise UsageError(
                "In place, this database does not number rows in a query's order. Remove ORDER BY, or check without "
                "in_place."
            )
        return super().numbered(source, names)
