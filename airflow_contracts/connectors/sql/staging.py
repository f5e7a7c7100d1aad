"""A temporary table with the target's columns, in which a step's rows wait to be compared with the target's."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from airflow_contracts.connectors.sql.target import Target

ONE = sa.literal_column("1", sa.Integer())
ZERO = sa.literal_column("0", sa.Integer())
"""Written out, since the query of a temporary table can have no parameters."""


@dataclass(frozen=True)
class Staging:
    target: Target
    table: sa.TableClause
    names: Sequence[str]
    """The columns that are filled: those that the step has, and the marks if the target has them."""

    def column(self, name: str) -> sa.ColumnClause[Any]:
        return self.table.c[self.target.spelling(name)]

    def count(self) -> int:
        return self.target.writing.connection.scalar(sa.select(sa.func.count()).select_from(self.table)) or 0

    def delete(self, condition: sa.ColumnElement[bool]) -> int:
        return self.target.writing.change(self.table.delete().where(condition))

    def has_key_of(self, table: sa.TableClause, key: Sequence[str]) -> sa.ColumnElement[bool]:
        """The other table's column comes first, since SQLite takes the collation from that side."""
        return sa.and_(*(table.c[self.target.spelling(name)] == self.column(name) for name in key))

    def insert(self, *conditions: sa.ColumnElement[bool]) -> int:
        """Copy rows to the target. Its other columns take their defaults."""
        writing = self.target.writing
        rows = sa.select(*map(self.column, self.names)).where(*conditions)
        insert = writing.insert(self.target.table).from_select(list(map(self.target.column, self.names)), rows)
        return writing.change(insert)

    def copy_from(self, other: "Staging", unless: Sequence[sa.TextClause]) -> None:
        """Copy the rows that meet none of these conditions on the target."""
        rows = other.table.alias(self.target.table.name)  # a condition may name the table
        kept = sa.select(*(rows.c[column.name] for column in self.table.c)).where(meets_none(unless))
        self.target.writing.connection.execute(self.table.insert().from_select(list(self.table.c), kept))


def meets_none(conditions: Sequence[sa.TextClause]) -> sa.ColumnElement[bool]:
    """A condition that is null is not met."""
    if not conditions:
        return sa.true()
    return sa.case(*((condition, ZERO) for condition in conditions), else_=ONE) == ONE


@contextmanager
def staging_for(target: Target, names: Collection[str], *, is_whole: bool = False) -> Iterator[Staging]:
    """It has none of the target's constraints. If ``is_whole``, it has the other columns too, as nulls."""
    columns = list(target.table.c if is_whole else map(target.column, names))
    with target.writing.temporary(target.writing.no_rows_of(target.table, columns)) as table:
        yield Staging(target, table, list(names))
