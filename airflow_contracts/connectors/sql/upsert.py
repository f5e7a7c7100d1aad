"""Merges staged rows into their table by their key."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.staging import Staging
from airflow_contracts.connectors.sql.target import BATCH, LOAD


class Upsert:
    def __init__(self, staging: Staging, key: Sequence[str], absent_columns: Collection[str]) -> None:
        self._staging = staging
        self._target = staging.target
        self._connection = staging.target.writing.connection
        self._key = key
        self._absent_columns = absent_columns
        self._same_key = staging.has_key_of(staging.target.table, key)

    def merge(self, unwritten_by_later: Iterable[tuple[str, Collection[str]]]) -> int:
        """Gives the number of rows that were updated or added."""
        staging = self._staging
        target = self._target
        self._refuse_repeated_keys()
        not_newer = self._not_newer()
        merged = self.update(staging.names, not_newer)
        merged += staging.insert(~sa.exists().where(self._same_key).correlate(staging.table))
        self.refuse_folded_keys()
        if target.has_marks and merged < staging.count():
            # Had these rows come first, a later batch would have kept their values in the columns that it lacked.
            for mark, names in unwritten_by_later:
                self.update(names, ~not_newer, target.has_mark(BATCH, mark))
        return merged

    def update(self, names: Collection[str], *conditions: sa.ColumnElement[bool]) -> int:
        """Gives the number of rows that have a staged key and meet the conditions."""
        target = self._target
        values = {target.column(name): self._value(name) for name in names if name not in self._key}
        if not values:
            return target.count(sa.and_(self._same_key, *conditions))
        return target.writing.change(target.table.update().where(self._same_key, *conditions).values(values))

    def _value(self, name: str) -> sa.ColumnElement[Any]:
        """Where only some of a batch's files lack a column, the others still bring values."""
        new = self._staging.column(name)
        return sa.func.coalesce(new, self._target.column(name)) if name in self._absent_columns else new

    def _not_newer(self) -> sa.ColumnElement[bool]:
        """A mark starts with the time that its batch was judged as of, so a late replay does not undo a newer batch."""
        if not self._target.has_marks:
            return sa.true()
        old_batch, new_batch = self._exact_pair(BATCH)
        old_load, new_load = self._exact_pair(LOAD)
        return sa.or_(self._target.column(LOAD).is_(None), old_batch == new_batch, old_load <= new_load)

    def _exact_pair(self, name: str) -> tuple[sa.ColumnElement[Any], sa.ColumnElement[Any]]:
        exact = self._target.writing.exact
        return exact(self._target.column(name)), exact(self._staging.column(name))

    def _refuse_repeated_keys(self) -> None:
        key = list(map(self._staging.column, self._key))
        if self._connection.execute(sa.select(*key).group_by(*key).having(sa.func.count() > 1).limit(1)).all():
            raise self._one_key_of_two()

    def refuse_folded_keys(self) -> None:
        """Raise if the table takes a staged key for one of its own that is another text."""
        pairs = [self._exact_pair(name) for name in self._key if self._target.capacity(name).kind == "text"]
        if pairs and self._target.has_row(self._same_key, sa.or_(*(old != new for old, new in pairs))):
            raise self._one_key_of_two()

    def _one_key_of_two(self) -> UsageError:
        return UsageError(
            f"{self._target.name} would make one key of two in {', '.join(self._key)}: its type or collation ignores "
            "a difference, such as of case, accents or trailing spaces. Nothing was loaded. Give that column a binary "
            "collation, or give the key a pattern in the contract."
        )
