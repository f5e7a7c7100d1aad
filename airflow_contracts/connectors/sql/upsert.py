"""Merges rows into a table by their key, through a temporary table."""

from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.target import BATCH, LOAD, Target


def staging_for(connection: sa.Connection, target: Target, name: str) -> sa.TableClause:
    """Create a temporary table with the target's column types and none of its constraints."""
    empty_select = sa.select(target.table).where(sa.false()).compile(connection)
    connection.exec_driver_sql(f"CREATE TEMPORARY TABLE {name} AS {empty_select}", ())
    return sa.table(name, *(sa.column(column.name) for column in target.table.c))


def merge(
    connection: sa.Connection,
    target: Target,
    staging: sa.TableClause,
    key: Sequence[str],
    absent_columns: Collection[str],
    unwritten_by_later: Iterable[tuple[str, Collection[str]]],
) -> int:
    """Gives the number of rows that were updated or added."""
    old, new = (
        {name: table.c[spelling] for name, spelling in target.names.items()} for table in (target.table, staging)
    )
    same_key = sa.and_(*(old[name] == new[name] for name in key))
    # A mark starts with the time that its batch was judged as of, so a late replay does not undo a newer batch.
    not_newer = sa.or_(old[LOAD].is_(None), old[BATCH] == new[BATCH], old[LOAD] <= new[LOAD])
    # Where only some of a batch's files lack a column, the others still bring values.
    values = {
        old[column]: sa.func.coalesce(new[column], old[column]) if column in absent_columns else new[column]
        for column in old
        if column not in key
    }
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"ANALYZE {staging.name}")
    key_columns = [new[name] for name in key]
    if connection.execute(sa.select(*key_columns).group_by(*key_columns).having(sa.func.count() > 1).limit(1)).first():
        raise UsageError(
            "The table's types make one key of two, such as two spellings of a UUID. Give the key a pattern."
        )
    updated = connection.execute(target.table.update().where(same_key, not_newer).values(values)).rowcount
    new_rows = sa.select(staging).where(~sa.exists().where(same_key).correlate(staging))
    insert = target.table.insert().from_select(list(target.table.c), new_rows)
    added = connection.execute(insert, execution_options={"preserve_rowcount": True}).rowcount
    if updated + added < (connection.scalar(sa.select(sa.func.count()).select_from(staging)) or 0):
        # Had these rows come first, a later batch would have kept their values in the columns that it lacked.
        for mark, names in unwritten_by_later:
            if filled := {old[name]: values[old[name]] for name in names if name not in key}:
                connection.execute(target.table.update().where(same_key, ~not_newer, old[BATCH] == mark).values(filled))
    connection.exec_driver_sql(f"DROP TABLE {staging.name}")
    return updated + added
