"""The table that is loaded into: made from the contract, or given the columns that it lacks."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB, TIMESTAMP

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.names import split_name
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import NUMERIC, Column, folded

BATCH = "_contract_batch"
LOAD = "_contract_load"
"""The two marker columns that the loader adds, so that it can recognise the rows it wrote."""
_MARKS = {BATCH: sa.String(250), LOAD: sa.String(64)}

_SIZES = sa.text("""
    SELECT column_name, udt_name, character_maximum_length, numeric_precision, numeric_scale, datetime_precision
    FROM information_schema.columns
    WHERE table_name = :table AND table_schema = coalesce(:schema, (
        SELECT nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relname = :table AND pg_table_is_visible(pg_class.oid)
    ))
""")


@dataclass(frozen=True)
class Target:
    table: sa.TableClause
    names: Mapping[str, str]
    """The table's own spelling of each of the contract's columns, and of the two marks."""
    types: Mapping[str, Any]
    all_columns: Mapping[str, Any]
    """The type of every column in the table, by the table's spelling of its name."""

    def column(self, name: str) -> sa.ColumnClause[Any]:
        return self.table.c[self.names[name]]

    def without(self, left_out: Collection[str]) -> "Target":
        names = {name: table_name for name, table_name in self.names.items() if name not in left_out}
        table = sa.table(self.table.name, *map(sa.column, names.values()), schema=self.table.schema)
        return Target(table, names, {name: self.types[name] for name in names}, self.all_columns)


@contextmanager
def locked(connection: sa.Connection, name: str) -> Iterator[None]:
    """A transaction for which other loads into the table wait."""
    dialect = connection.dialect.name
    if dialect == "postgresql":
        # At a stricter level the snapshot dates from before the wait, and misses the rows of the load that went first.
        connection.execution_options(isolation_level="READ COMMITTED")
    with connection.begin():
        if dialect == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(int(_digest(split_name(name)[1]), 16))))
            connection.exec_driver_sql("SET LOCAL TimeZone = 'UTC'")
        elif dialect == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # its driver would leave CREATE TABLE outside the transaction
        yield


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


def prepare_table(
    connection: sa.Connection, name: str, contract: Contract, key: Sequence[str], never_null: set[str]
) -> Target:
    """Create the table if it does not exist, and add any of the contract's columns that it lacks."""
    schema, table_name = split_name(name)
    dialect = connection.dialect
    _check_identifiers(dialect, [table_name, *contract.columns], contract)
    wanted = {name: _type_of(column, dialect.name) for name, column in contract.columns.items()} | _MARKS
    required = never_null | set(key)
    columns = (
        sa.Column(name, kind, nullable=name not in required, autoincrement=False) for name, kind in wanted.items()
    )
    table = sa.Table(table_name, sa.MetaData(), *columns, sa.PrimaryKeyConstraint(*key), schema=schema)
    is_new = not sa.inspect(connection).has_table(table_name, schema)
    if is_new:
        table.create(connection)
    existing = _columns(connection, table)
    missing = [name for name in wanted if folded(name) not in map(folded, existing)]
    preparer = dialect.identifier_preparer
    for column in missing:
        definition = f"{preparer.quote(column)} {wanted[column].compile(dialect)}"
        connection.exec_driver_sql(f"ALTER TABLE {preparer.format_table(table)} ADD {definition}", ())
    if is_new or BATCH in missing:
        sa.Index(f"contract_batch_{_digest(table_name)}", table.c[BATCH]).create(connection, checkfirst=True)
    if missing:
        existing = _columns(connection, table)
    by_folded_name = {folded(name): name for name in existing}
    names = {name: name if name in existing else by_folded_name[folded(name)] for name in wanted}
    clause = sa.table(table_name, *map(sa.column, names.values()), schema=schema)
    return Target(clause, names, {name: existing[spelling] for name, spelling in names.items()}, existing)


def _columns(connection: sa.Connection, table: sa.Table) -> dict[str, Any]:
    found = {column["name"]: column["type"] for column in sa.inspect(connection).get_columns(table.name, table.schema)}
    if connection.dialect.name != "postgresql":
        return found
    # SQLAlchemy loses the sizes of a domain, and those of the types "char" and name.
    for name, kind, length, precision, scale, digits in connection.execute(
        _SIZES, {"table": table.name, "schema": table.schema}
    ):
        sized: dict[str, Any] = {
            "varchar": sa.String(length),
            "bpchar": sa.String(length),
            "char": sa.types.NullType(),
            "name": sa.types.NullType(),
            "numeric": sa.Numeric(precision, scale),
            **{own: TIMESTAMP(own.endswith("tz"), digits) for own in ("timestamp", "timestamptz")},
        }
        found[name] = sized.get(kind, getattr(found[name], "data_type", found[name]))
    return found


def _check_identifiers(dialect: sa.Dialect, names: Sequence[str], contract: Contract) -> None:
    if too_long := [name for name in names if len(name.encode()) > dialect.max_identifier_length]:
        raise UsageError(
            f'The database would cut the name "{too_long[0]}" to {dialect.max_identifier_length} bytes. Shorten it.'
        )
    if reserved := _MARKS.keys() & map(folded, contract.columns):
        raise UsageError(f'The loader marks rows in the column "{min(reserved)}". Rename that column of the contract.')


def _type_of(column: Column, dialect: str) -> Any:
    if column.parts:
        return JSONB() if dialect == "postgresql" else sa.Text()
    # These would lose digits as numbers or times.
    if (column.type == "decimal" and dialect == "sqlite") or column.unit == "ns":
        return sa.Text()
    kinds = {
        "integer": sa.BigInteger(),
        "number": sa.Double(),
        "decimal": sa.Numeric(column.precision, column.scale),
        "boolean": sa.Boolean(),
        "date": sa.Date(),
        "timestamp": sa.DateTime(timezone=True),
    }
    return kinds.get(column.type, sa.Text())


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:15]
