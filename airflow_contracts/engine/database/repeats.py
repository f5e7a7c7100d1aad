"""Flags the rows that break a key. Whole rows are never sorted for that, which would take twice as long."""

from typing import Any

import sqlalchemy as sa

from airflow_contracts.connectors.sql.expressions import any_of, named, sql
from airflow_contracts.connectors.sql.in_place.workspace import NUMBER, Workspace
from airflow_contracts.contract.rules.in_database import NotInSqlError
from airflow_contracts.engine.database.plan import Plan

_ROW_ID = "_contract_id"


def flagged_with_repeats(workspace: Workspace, plan: Plan, table: sa.TableClause) -> sa.TableClause:
    """Flags them in the work table, and gives a table that has every row with a flag."""
    row_id = workspace.judging.row_id or NUMBER
    try:
        suspects = _flagged_or_of_a_repeated_hash(workspace, plan, table, row_id)
    except NotInSqlError:
        _flag(workspace, plan, table, row_id, _repeats(workspace, plan, table, row_id))
        return workspace.create(plan.flagged(table))
    repeats = _repeats(workspace, plan, suspects, _ROW_ID)
    _flag(workspace, plan, table, row_id, repeats)
    _flag(workspace, plan, suspects, _ROW_ID, repeats)
    return suspects


def _flagged_or_of_a_repeated_hash(
    workspace: Workspace, plan: Plan, table: sa.TableClause, row_id: str
) -> sa.TableClause:
    hashes = plan.key_hashes()
    every = sa.select(workspace.judging.each_of(hashes).label("hash")).select_from(table).subquery("every_hash")
    repeated = workspace.create(sa.select(every).group_by(every.c.hash).having(sql("count(*) > 1")))
    work = sa.table(table.name, named(row_id), schema=table.schema)
    rows: Any = work
    may_break = []
    for number, own in enumerate(hashes):
        name = f"_contract_hash{number}"
        known = sa.select(named("hash").label(name)).select_from(repeated).subquery(name)
        rows = rows.outerjoin(known, known.c[name] == own)
        may_break.append(sql("{0} IS NOT NULL OR {1} IS NULL", known.c[name], own))
    return workspace.create(plan.flagged(rows, may_break).add_columns(work.c[row_id].label(_ROW_ID)))


def _repeats(workspace: Workspace, plan: Plan, table: sa.TableClause, row_id: str) -> sa.TableClause:
    keyed = sa.select(named(row_id).label(_ROW_ID), *plan.key_flags()).select_from(table).subquery("keyed")
    return workspace.create(
        sa.select(keyed).where(any_of([sql("{0} <> 0", keyed.c[name]) for name in plan.keys.words]))
    )


def _flag(workspace: Workspace, plan: Plan, table: sa.TableClause, row_id: str, repeats: sa.TableClause) -> None:
    words = plan.keys.words
    work = sa.table(table.name, *map(named, [row_id, *words]), schema=table.schema)
    columns = [named(name).label(f"{name}_found") for name in (_ROW_ID, *words)]
    found = sa.select(*columns).select_from(repeats).distinct().subquery("found")  # MySQL indexes it, as it is distinct
    update = work.update().where(work.c[row_id] == found.c[f"{_ROW_ID}_found"])
    with workspace.transaction("flag the repeated keys") as connection:
        connection.execute(update.values({work.c[name]: found.c[f"{name}_found"] for name in words}))
