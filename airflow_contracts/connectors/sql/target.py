"""The table that is loaded into: made from the contract, or given the columns that it lacks, or taken as it is."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import listed
from airflow_contracts.connectors.sql.capacity import Capacity
from airflow_contracts.connectors.sql.databases.writing import Writing, digest, quoted, table_of
from airflow_contracts.connectors.sql.names import split_name
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import NUMERIC, Column, folded

BATCH = "_contract_batch"
LOAD = "_contract_load"
MARKS = {BATCH: 250, LOAD: 64}
"""The two marker columns by which the loader recognises the rows it wrote, with their lengths."""


@dataclass(frozen=True)
class Target:
    writing: Writing
    name: str
    capacities: Mapping[str, Capacity]
    """Of every column in the table, by the table's spelling of its name."""

    @cached_property
    def table(self) -> sa.TableClause:
        schema, name = split_name(self.name)
        return table_of(name, self.capacities, schema)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {folded(name): name for name in self.capacities}

    @property
    def has_marks(self) -> bool:
        return not self.lacks(MARKS)

    def lacks(self, names: Collection[str]) -> list[str]:
        return [name for name in names if folded(name) not in self._spellings]

    def spelling(self, name: str) -> str:
        return name if name in self.capacities else self._spellings[folded(name)]

    def column(self, name: str) -> sa.ColumnClause[Any]:
        return self.table.c[self.spelling(name)]

    def capacity(self, name: str) -> Capacity:
        return self.capacities[self.spelling(name)]

    def has_mark(self, name: str, mark: str | None) -> sa.ColumnElement[bool]:
        """The first comparison can use an index, and the second tells apart what the collation does not."""
        column = self.column(name)
        if mark is None:
            return column.is_(None)
        return sa.and_(column == mark, self.writing.exact(column) == self.writing.exact(sa.literal(mark)))

    def count(self, condition: sa.ColumnElement[bool] | None = None) -> int:
        counting = sa.select(sa.func.count()).select_from(self.table)
        return self.writing.connection.scalar(counting if condition is None else counting.where(condition)) or 0

    def has_row(self, *conditions: sa.ColumnElement[bool]) -> bool:
        first = sa.select(sa.literal_column("1", sa.Integer())).select_from(self.table).where(*conditions).limit(1)
        return bool(self.writing.connection.execute(first).all())

    def delete(self, condition: sa.ColumnElement[bool]) -> int:
        return self.writing.change(self.table.delete().where(condition))


def contract_for_a_table(contracts: Sequence[Contract]) -> Contract:
    """The last of a batch's contracts, with each type wide enough for what the earlier ones published."""
    latest = contracts[-1]
    columns = {name: _widest_type([c.columns[name] for c in contracts if name in c.columns]) for name in latest.columns}
    return replace(latest, columns=columns)


def _widest_type(versions: Sequence[Column]) -> Column:
    latest = versions[-1]
    types = {column.type for column in versions}
    if len({(column.type, column.precision, column.scale, column.unit) for column in versions}) == 1:
        return latest
    if types <= {"integer", "decimal"}:
        return replace(latest, type="decimal", precision=38, scale=max(column.scale for column in versions))
    if types <= set(NUMERIC):
        return replace(latest, type="number")
    return replace(latest, type="string", parts=())


def existing_table(writing: Writing, name: str, contracts: Sequence[Contract]) -> Target:
    """The table as it is, which must have every column of the contracts."""
    target = _described(writing, name, contracts)
    if not target.capacities:
        raise UsageError(f"There is no table {name}, and with manage_schema=False none is made. Create it.")
    if missing := target.lacks({column: None for contract in contracts for column in contract.columns}):
        raise UsageError(
            f"{name} lacks {listed(missing)} of the contract {contracts[-1].name}, and with manage_schema=False no "
            "column is added. Nothing was loaded. Add what it lacks."
        )
    return target


def managed_table(writing: Writing, name: str, contracts: Sequence[Contract], key: Sequence[str]) -> Target:
    """Create the table if it does not exist, and add the marks and any of the contracts' columns that it lacks."""
    connection = writing.connection
    target = _described(writing, name, contracts)
    schema, table_name = split_name(name)
    latest = contract_for_a_table(contracts)
    wanted = {column.name: writing.target_type(column, key) for column in latest.columns.values()}
    wanted |= {mark: writing.text_type(length) for mark, length in MARKS.items()}
    for column in (column for contract in contracts for column in contract.columns.values()):
        if folded(column.name) not in map(folded, wanted):
            wanted[column.name] = writing.target_type(column, key)
    required = set.intersection(*(contract.never_null for contract in contracts)) | set(key)
    columns = (
        sa.Column(quoted(own), kind, nullable=own not in required, autoincrement=False) for own, kind in wanted.items()
    )
    table = sa.Table(
        quoted(table_name), sa.MetaData(), *columns, sa.PrimaryKeyConstraint(*key), schema=schema and quoted(schema)
    )
    missing = target.lacks(wanted)
    if not target.capacities:
        connection.execute(sa.schema.CreateTable(table))
    else:
        preparer = connection.dialect.identifier_preparer
        for own in missing:
            definition = f"{preparer.quote_identifier(own)} {wanted[own].compile(connection.dialect)}"
            connection.exec_driver_sql(f"ALTER TABLE {preparer.format_table(table)} ADD COLUMN {definition}", ())
    if BATCH in missing and writing.has_indexes:
        sa.Index(f"contract_batch_{digest(table_name)}", table.c[BATCH]).create(connection, checkfirst=True)
    return _described(writing, name, contracts) if missing else target


def _described(writing: Writing, name: str, contracts: Sequence[Contract]) -> Target:
    schema, table_name = split_name(name)
    columns = [column for contract in contracts for column in contract.columns]
    longest = writing.longest_name
    if too_long := [one for one in (table_name, *columns) if longest and len(one.encode()) > longest]:
        raise UsageError(f'The database would cut the name "{too_long[0]}" to {longest} bytes. Shorten it.')
    if reserved := MARKS.keys() & map(folded, columns):
        raise UsageError(f'The loader marks rows in the column "{min(reserved)}". Rename that column of the contract.')
    return Target(writing, name, writing.columns(schema, table_name))
