"""A work table's rows, as rules see them when they give their SQL."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts.base.errors import SourceError
from airflow_contracts.connectors.sql import expressions
from airflow_contracts.connectors.sql.expressions import bound, named, sql
from airflow_contracts.connectors.sql.in_place.patterns import search
from airflow_contracts.connectors.sql.in_place.workspace import NUMBER, Workspace
from airflow_contracts.connectors.sql.in_place.zones import in_utc
from airflow_contracts.contract.rules.in_database import NotInSqlError
from airflow_contracts.contract.rules.references import Referenced
from airflow_contracts.contract.types.column import Column
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.database.cells import Cells
from airflow_contracts.engine.database.references import referenced_rows

_MAX_LITERALS = 2000
"""In one list. A statement can have only so many parameters."""
_MAX_DIGITS_SUMMED = 28


class Rows:
    sql = staticmethod(expressions.sql)
    joined = staticmethod(expressions.joined)

    def __init__(self, workspace: Workspace, context: BatchContext, cells: Cells) -> None:
        self._workspace = workspace
        self._judging = workspace.judging
        self._context = context
        self._cells = cells
        self._takes_pattern = cache(self._takes)
        self.joins: dict[str, tuple[Any, Column]] = {}
        """By rule id, the distinct keys that a column refers to."""
        self.flagged: Callable[[str], Any] | None = None
        """Once the worker has typed cells too, only the flag of a column's ``type`` rule tells which are mistyped."""
        self.good: Any = expressions.sql("TRUE")

    @property
    def as_of(self) -> datetime:
        return self._context.as_of

    def function(self, name: str, *parts: Any) -> Any:
        return self._judging.function(name, *parts)

    def value(self, column: Column) -> Any:
        self._require(column)
        return self._exact(self._cells.value(column.name), column)

    def key(self, column: Column) -> Any:
        self._require(column)
        return self._key_of(self._cells.value(column.name), column)

    def has(self, column: Column) -> bool:
        if column.name not in self._cells.contract.columns:
            raise NotInSqlError
        return column.name in self._cells.source_names

    def is_mistyped(self, column: Column) -> Any:
        self._require(column)
        if column.name not in self._cells.may_be_mistyped:
            return sql("FALSE")
        if self.flagged:
            return self.flagged(f"{column.name}.type")
        return sql("NOT {0} AND {1} IS NULL", self.is_missing(column), self._cells.value(column.name))

    def is_missing(self, column: Column) -> Any:
        self._require(column)
        if self.flagged:
            return sql("{0} IS NULL AND NOT {1}", self._cells.value(column.name), self.is_mistyped(column))
        if not self.has(column):
            return sql("TRUE")
        return sql("NOT {0}", self.function("is_present", named(self._cells.source_names[column.name])))

    def is_good(self) -> Any:
        return self.good

    def literals(self, values: pl.Series, column: Column) -> list[Any]:
        if not 0 < len(values) <= _MAX_LITERALS:
            raise NotInSqlError
        if column.type == "string":
            if values.str.contains("\0", literal=True).any():
                raise NotInSqlError
            return [self._exact(self.cast(bound(text), column), column) for text in values]
        if column.type == "timestamp":
            values = values.dt.replace_time_zone(None)
        if column.type in ("decimal", "date", "timestamp"):
            values = values.cast(pl.String)
        return [self.cast(bound(value), column) for value in values]

    def cast(self, value: Any, column: Column) -> Any:
        return self._judging.cast(value, column)

    def midnight(self, day: Any, timezone: str) -> Any:
        return in_utc(self._judging, self.function("local_time", day), timezone)

    def search(self, text: Any, pattern: str) -> tuple[Any, bool]:
        if not self._takes_pattern(pattern):
            raise NotInSqlError
        # An engine that backtracks gives up on a hard text, and calls that a miss.
        return search(self._judging, text, pattern), self._judging.regex != "backtracking"

    def is_repeat(self, columns: Sequence[Column]) -> Any:
        keys = expressions.listing([self.key(column) for column in columns])
        return sql("{0} > 1", self.function("occurrence", keys, named(NUMBER)))

    def exists_in(self, referenced: Referenced, column: Column, rule_id: str) -> Any:
        if rule_id not in self.joins:
            rows, value = referenced_rows(self._workspace, self._context, referenced, column, rule_id)
            name = f"_contract_known{len(self.joins)}"
            keys = sa.select(self._key_of(value, column).label(name)).select_from(rows).distinct()
            self.joins[rule_id] = (keys.subquery(name), column)
        return sql("{0} IS NOT NULL", self.joins[rule_id][0].c[0])

    def exact_sum(self, column: Column) -> Any:
        """A sum of floats depends on their order."""
        can_overflow = (
            column.type == "decimal" and column.precision > _MAX_DIGITS_SUMMED and not self._judging.sums_widely
        )
        if column.type not in ("integer", "decimal") or can_overflow:
            raise NotInSqlError
        return self.function("sum", self.value(column))

    def _takes(self, pattern: str) -> bool:
        """An engine may find a pattern too complex."""
        with suppress(SourceError), self._workspace.transaction("try a pattern") as connection:
            (text,) = self.literals(pl.Series(["a"]), Column("", "string"))
            with suppress(NotInSqlError):
                return bool(connection.execute(sa.select(search(self._judging, text, pattern))).all())
        return False

    def _require(self, column: Column) -> None:
        if column.name not in self._cells.in_sql or column != self._cells.contract.columns[column.name]:
            raise NotInSqlError

    def _exact(self, value: Any, column: Column) -> Any:
        return self.function("exact_text", value) if column.type == "string" else value

    def _key_of(self, value: Any, column: Column) -> Any:
        return self.function("text_key", self._exact(value, column)) if column.type == "string" else value
