"""The values that ``references`` points to, as something to join."""

from collections.abc import Iterator
from typing import Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts.base.specs import Table
from airflow_contracts.connectors.sql.cursor import column_names
from airflow_contracts.connectors.sql.databases import reading_for
from airflow_contracts.connectors.sql.expressions import named, sql
from airflow_contracts.connectors.sql.in_place.typing import typed
from airflow_contracts.connectors.sql.in_place.workspace import Workspace
from airflow_contracts.connectors.sql.names import rows_of, split_name
from airflow_contracts.contract.rules.in_database import NotInSqlError
from airflow_contracts.contract.rules.references import Referenced
from airflow_contracts.contract.types.column import Column, folded
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.database.cells import kinds_of

_VALUES_AT_ONCE = 500_000


def referenced_rows(
    workspace: Workspace, context: BatchContext, referenced: Referenced, column: Column, rule_id: str
) -> tuple[Any, Any]:
    """Some rows, and the typed value of each.

    A table on the same connection stays where it is. Anything else, and anything amiss, is left to the usual reader.
    """
    if referenced.table and referenced.conn_id == workspace.conn_id:
        try:
            return _in_same_database(workspace, Table(referenced.table, workspace.conn_id), referenced.column, column)
        except NotInSqlError:
            pass
    values = context.referenced_values(referenced, column, rule_id)
    return workspace.upload({"value": column}, _pieces(values)), named("value")


def _in_same_database(workspace: Workspace, table: Table, wanted: str, column: Column) -> tuple[Any, Any]:
    rows = rows_of(table)
    with workspace.transaction(f"read {table.name}") as connection:
        exists = reading_for(connection).has_table(*split_name(table.name))
        names = [name for name in (column_names(connection, rows) if exists else ()) if folded(name) == folded(wanted)]
    if len(names) != 1:
        raise NotInSqlError
    cell = named(names[0])
    value = typed(workspace.judging, cell, kinds_of(workspace, rows, names)[names[0]], column)
    is_unread = sql("{0} AND {1} IS NULL", workspace.judging.function("is_present", cell), value)
    with workspace.transaction(f"read {table.name}") as connection:
        if connection.execute(sa.select(sql("1")).select_from(rows).where(is_unread).limit(1)).first():
            raise NotInSqlError
    return rows, value


def _pieces(values: pl.Series) -> Iterator[list[pl.Series]]:
    return ([values.slice(start, _VALUES_AT_ONCE)] for start in range(0, len(values), _VALUES_AT_ONCE))
