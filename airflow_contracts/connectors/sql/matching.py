"""Finds staged rows in a table that has no marks, by their values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from airflow_contracts.connectors.sql.staging import ONE, ZERO, Staging
from airflow_contracts.connectors.sql.target import MARKS


@dataclass(frozen=True)
class Match:
    staging: Staging
    copies: sa.TableClause
    """For each distinct staged row, its ``fingerprint`` and the number of copies that are ``staged`` and ``found``."""

    @property
    def has_missing(self) -> bool:
        return self._any(self.copies.c.found < self.copies.c.staged)

    @property
    def is_ambiguous(self) -> bool:
        """Whether the table has further copies of a row, which may differ from ours in its other columns."""
        has_other_columns = len(self.staging.target.capacities) > len(self.staging.names)
        return has_other_columns and self._any(self.copies.c.found > self.copies.c.staged)

    @property
    def has_found(self) -> bool:
        return self._any(self.copies.c.found > 0)

    def are_missing_gone(self, key: Sequence[str]) -> bool:
        """Whether the rows that were not found are certainly deleted, and not just changed. Only a key can tell."""
        if not key or self._any(self.copies.c.found > 0, self.copies.c.found < self.copies.c.staged):
            return False
        target = self.staging.target
        return not target.has_row(self.staging.has_key_of(target.table, key), self._is_missing())

    def insert_missing(self) -> int:
        return self.staging.insert(self._is_missing())

    def delete_found(self) -> int:
        """Delete as many copies of each row as are staged. SQL can only delete all, so the others are put back."""
        staging = self.staging
        target = staging.target
        copies = self.copies.c
        fingerprint = _fingerprint(staging, target.table)
        columns = list(map(target.column, staging.names))
        is_surplus = sa.func.row_number().over(partition_by=copies.fingerprint, order_by=copies.staged) > copies.staged
        numbered = (
            sa.select(*columns, is_surplus.label("_contract_surplus"))
            .where(fingerprint == copies.fingerprint, copies.found > copies.staged)
            .subquery("numbered")
        )
        surplus = sa.select(*(numbered.c[column.name] for column in columns)).where(numbered.c["_contract_surplus"])
        with target.writing.temporary(surplus) as kept:
            deleted = target.delete(fingerprint.in_(sa.select(copies.fingerprint)))
            return deleted - Staging(target, kept, staging.names).insert()

    def _is_missing(self) -> sa.ColumnElement[bool]:
        missing = sa.select(self.copies.c.fingerprint).where(self.copies.c.found == 0)
        return _fingerprint(self.staging, self.staging.table).in_(missing)

    def _any(self, *conditions: sa.ColumnElement[bool]) -> bool:
        first = sa.select(ONE).select_from(self.copies).where(*conditions).limit(1)
        return bool(self.staging.target.writing.connection.execute(first).all())


@contextmanager
def matched(staging: Staging) -> Iterator[Match]:
    writing = staging.target.writing
    ours = _fingerprint(staging, staging.table).label("fingerprint")
    theirs = _fingerprint(staging, staging.target.table).label("fingerprint")
    with writing.temporary(sa.select(ours).distinct(), indexed=["fingerprint"]) as wanted:
        writing.analyze(wanted)
        both = sa.union_all(
            sa.select(ours, ONE.label("staged"), ZERO.label("found")),
            sa.select(theirs, ZERO, ONE).where(theirs.in_(sa.select(wanted))),
        ).subquery("both_tables")
        sums = (sa.func.sum(both.c[name]).label(name) for name in ("staged", "found"))
        counts = sa.select(both.c.fingerprint, *sums).group_by(both.c.fingerprint)
        with writing.temporary(counts, indexed=["fingerprint"]) as copies:
            writing.analyze(copies)
            yield Match(staging, copies)


def drop_shared_keys(staging: Staging, other: Staging, key: Sequence[str]) -> None:
    """Delete the staged rows whose key the other has too. A fingerprint can be indexed, whatever the key's types."""
    ours, theirs = (_fingerprint(replace(one, names=key), one.table) for one in (staging, other))
    writing = staging.target.writing
    with writing.temporary(sa.select(theirs.label("fingerprint")), indexed=["fingerprint"]) as keys:
        writing.analyze(keys)
        staging.delete(ours.in_(sa.select(keys)))


def _fingerprint(staging: Staging, table: sa.TableClause) -> sa.ColumnElement[Any]:
    target = staging.target
    values: list[sa.ColumnElement[Any]] = []
    for name in staging.names:
        if name not in MARKS:
            column = table.c[target.spelling(name)]
            values.append(sa.type_coerce(column, sa.Float()) if target.capacity(name).kind == "float" else column)
    return target.writing.fingerprint(values)
