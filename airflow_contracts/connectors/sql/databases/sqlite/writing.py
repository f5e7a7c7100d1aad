"""Writing SQLite. It ignores sizes, and stores whatever looks like a number as one, unless the column is for text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts.connectors.sql.capacity import Capacity
from airflow_contracts.connectors.sql.databases.writing import Writing
from airflow_contracts.connectors.sql.waiting import WAIT_SECONDS
from airflow_contracts.contract.types.column import TEMPORAL, Column

_DIGITS = 15
_COLUMNS = sa.text("SELECT name, type FROM pragma_table_xinfo(:table, :schema)")


class SqliteWriting(Writing):
    @contextmanager
    def locked(self, table: str) -> Iterator[None]:
        with self.connection.begin():
            if "timeout" not in self.connection.engine.url.query:
                self.connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")
            # Its driver would leave CREATE TABLE outside the transaction.
            self.connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield

    def columns(self, schema: str | None, table: str) -> dict[str, Capacity]:
        found = self.connection.execute(_COLUMNS, {"schema": schema or "main", "table": table})
        return {name: _capacity(declared.upper()) for name, declared in found}

    def exact(self, text: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return text.collate("binary")

    def fingerprint(self, values: Sequence[sa.ColumnElement[Any]]) -> sa.ColumnElement[Any]:
        # quote() keeps every digit of a float, but ends a text at a NUL.
        is_text = sa.literal_column("'text'", sa.Text())
        parts = [
            sa.case(
                (sa.func.typeof(value) == is_text, sa.func.quote(sa.cast(value, sa.BLOB))), else_=sa.func.quote(value)
            )
            for value in values
        ]
        while len(parts) > 1:  # a function takes only so many arguments
            parts = [_joined(parts[start : start + 50]) for start in range(0, len(parts), 50)]
        return parts[0]

    def column_type(self, column: Column) -> Any:
        # As a number, a decimal would lose digits.
        return sa.Text() if column.parts or column.type == "decimal" else super().column_type(column)

    def misfit(self, column: Column, values: pl.Series, capacity: Capacity) -> str | None:
        if capacity.kind in ("text", "anything"):
            return super().misfit(column, values, capacity)
        if column.type in ("number", "boolean", *TEMPORAL) or column.parts:
            return None
        if column.type == "string":
            return "convert" if values.str.strip_chars().cast(pl.Float64, strict=False).is_not_null().any() else None
        if column.type == "integer" and capacity.kind != "float":
            return None
        digits = values.cast(pl.String).str.replace(r"(\.[0-9]*?)0+$", "${1}").str.replace_all(r"^[-0.]+|\.", "")
        return "round" if (digits.str.len_chars() > _DIGITS).any() else None

    def as_sent(self, column: Column, values: pl.Series, capacity: Capacity) -> pl.Series:
        return values if column.type == "boolean" else super().as_sent(column, values, capacity)

    def insert(self, table: sa.TableClause) -> sa.Insert:
        # A constraint can ask for a row that breaks it to be dropped, or to replace another.
        return table.insert().prefix_with("OR ABORT")

    def _send(self, table: sa.TableClause, rows: pl.DataFrame) -> None:
        super()._send(table, rows.with_columns((pl.selectors.temporal() | pl.selectors.decimal()).cast(pl.String)))


def _joined(parts: Sequence[Any]) -> Any:
    return sa.func.printf(sa.literal_column(f"'{'%s,' * len(parts)}'"), *parts)


def _capacity(declared: str) -> Capacity:
    """By SQLite's rules for a column's affinity, in their order."""
    if "INT" in declared:
        return Capacity(declared, "integer")
    if re.search("CHAR|CLOB|TEXT", declared):
        length = re.search(r"\( *([0-9]+)", declared)
        return Capacity(declared, "text", characters=int(length[1]) if length else None)
    if "BLOB" in declared or not declared:
        return Capacity(declared, "anything")
    return Capacity(declared, "float" if re.search("REAL|FLOA|DOUB", declared) else "decimal")


ADAPTER = SqliteWriting
