"""The seam between a rule and a database that judges in place: a rule gives its SQL, or runs on the worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

import polars as pl

from airflow_contracts.contract.rules.state import Context, Outcome
from airflow_contracts.contract.types.column import PLAIN, Column
from airflow_contracts.contract.types.text import from_text

if TYPE_CHECKING:
    from airflow_contracts.contract.rules.references import Referenced

DATABASE = "database"
"""The ``judged_by`` of a rule that ran as SQL."""

Sql: TypeAlias = Any
"""An expression. Names and values are never in its text."""
Function: TypeAlias = Literal[
    "length", "is_ascii", "lower", "upper", "trim", "concat", "like", "same", "plus_days", "plus_seconds", "as_text"
]


class NotInSqlError(Exception):
    """This database cannot do it exactly, so the worker does."""


@dataclass(frozen=True)
class Condition:
    """A row rule's SQL. A null counts as false."""

    broken: Sql
    unsure: Sql | None = None
    """True for the rows that the worker must judge again."""
    reads: Literal["its row", "another table", "other rows"] = "its row"


@dataclass(frozen=True)
class Figures:
    """The SQL of a rule about the whole batch."""

    aggregates: Sequence[Sql]
    outcome: Callable[[Context, Sequence[Any], int], Outcome]
    """From the aggregates' values and the number of rows."""


class SqlRows(Protocol):
    """A batch's rows in a database. Any method may raise NotInSqlError."""

    @property
    def as_of(self) -> datetime: ...

    def sql(self, template: str, *parts: Sql) -> Sql:
        """Standard SQL of our own, with ``{0}`` for the first part."""

    def function(self, name: Function, *parts: Sql) -> Sql:
        """One that each database spells in its own way."""

    def joined(self, separator: str, parts: Sequence[Sql]) -> Sql:
        """In brackets."""

    def value(self, column: Column) -> Sql:
        """Null where the cell is null or mistyped. Texts compare by their code points."""

    def key(self, column: Column) -> Sql:
        """The value in a form that is grouped and joined exactly."""

    def is_mistyped(self, column: Column) -> Sql: ...

    def is_missing(self, column: Column) -> Sql:
        """Whether the cell is null."""

    def is_good(self) -> Sql:
        """Whether the row breaks no blocking rule. Only for figures."""

    def has(self, column: Column) -> bool:
        """Whether the source has the column."""

    def literals(self, values: pl.Series, column: Column) -> list[Sql]: ...

    def cast(self, value: Sql, column: Column) -> Sql: ...

    def midnight(self, day: Sql, timezone: str) -> Sql:
        """Null where only the worker can tell."""

    def search(self, text: Sql, pattern: str) -> tuple[Sql, bool]:
        """Whether an RE2 pattern is found, and whether a miss is certain."""

    def is_repeat(self, columns: Sequence[Column]) -> Sql:
        """Whether an earlier row has the same values, nulls included."""

    def exists_in(self, referenced: "Referenced", column: Column, rule_id: str) -> Sql: ...

    def exact_sum(self, column: Column) -> Sql: ...


def figure_as(column: Column, figure: object) -> pl.Series:
    """An aggregate that is one of the column's values."""
    return from_text(pl.Series([None if figure is None else str(figure)], dtype=pl.String), column.plain, PLAIN)


def between(rows: SqlRows, value: Sql, lower: tuple[Sql, bool] | None, upper: tuple[Sql, bool] | None) -> Condition:
    """Each bound has its limit, and whether it is strict."""
    sides = ((lower, "{0} < {1}", "{0} <= {1}"), (upper, "{0} > {1}", "{0} >= {1}"))
    beyond = [
        rows.sql(strict if bound[1] else inclusive, value, bound[0]) for bound, inclusive, strict in sides if bound
    ]
    return Condition(rows.joined(" OR ", beyond or [rows.sql("FALSE")]))


def length_between(rows: SqlRows, column: Column, shortest: int | None, longest: int | None) -> Condition:
    lower, upper = (None if count is None else (rows.sql(str(int(count))), False) for count in (shortest, longest))
    return between(rows, rows.function("length", rows.value(column)), lower, upper)


def is_among(rows: SqlRows, column: Column, values: pl.Series) -> Sql:
    return rows.sql("{0} IN {1}", rows.value(column), rows.joined(", ", rows.literals(values, column)))


def finds(rows: SqlRows, column: Column, patterns: Sequence[str], how_many: str) -> Condition:
    """``how_many`` of the patterns must be found: all, any or none."""
    found, is_certain = zip(*(rows.search(rows.value(column), pattern) for pattern in patterns), strict=True)
    together = rows.joined(" AND " if how_many == "all" else " OR ", found)
    if how_many == "none":
        if not all(is_certain):
            raise NotInSqlError
        return Condition(together)
    broken = rows.sql("NOT {0}", together)
    return Condition(broken, None if all(is_certain) else broken)
