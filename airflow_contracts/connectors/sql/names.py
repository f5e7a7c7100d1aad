"""Turns a Table or a Query into SQL. A table's name is always treated as an identifier, never as SQL."""

import re
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.specs import Query, Relation, Table

_QUOTED = r'"(?:[^"]|"")+"'
_NAME = re.compile(rf"(?:({_QUOTED}|[^.]+)\.)?({_QUOTED}|[^.]+)", re.DOTALL)
_ENDING = re.compile(r";[\s;]*(?:--[^\n']*\s*)?\Z")
ALIAS = "batch"


def split_name(name: str) -> tuple[str | None, str]:
    """The schema and the table. Double quotes are needed only around a part that has a dot."""
    parts = _NAME.fullmatch(name)
    if parts is None or "\0" in name:
        raise UsageError(
            f'"{name}" is not a table\'s name. Write table or schema.table, and quote a part that has a dot.'
        )
    schema, table = (p[1:-1].replace('""', '"') if p and re.fullmatch(_QUOTED, p) else p for p in parts.groups())
    return schema, table


def statement_of(source: Relation) -> Any:
    if isinstance(source, Query):
        return _bound(without_ending(source.sql) + "\n", source.parameters, "query")  # the break ends a last comment
    schema, name = split_name(source.name)
    everything = everything_in(sa.table(name, schema=schema))
    if source.where is None and source.parameters:
        raise UsageError(f"{source.name} has parameters and no where. Add the condition, or remove them.")
    return everything if source.where is None else everything.where(condition_of(source.where, source.parameters))


def without_ending(sql: str) -> str:
    return _ENDING.sub("", sql)


def condition_of(where: str, parameters: Mapping[str, Any] | None) -> sa.TextClause:
    """A condition in the database's own SQL. It is in brackets, so that its OR stays within it."""
    if not where.strip():
        raise UsageError("The condition is empty. Write one such as day = :day, or leave it out.")
    return _bound(f"({where}\n)", parameters, "condition")


def _bound(sql: str, parameters: Mapping[str, Any] | None, noun: str) -> sa.TextClause:
    if not parameters:
        return sa.text(sql.replace(":", "\\:"))  # or the :30 of '09 :30' is taken for a parameter
    used = sa.text(sql).compile().params.keys()
    if name := min(parameters.keys() - used, default=None):
        raise UsageError(f"The {noun} has no :{name}. Use it or remove it. To cast it, write CAST(:{name} AS date).")
    if name := min(used - parameters.keys(), default=None):
        raise UsageError(f"The {noun} has :{name}, and parameters has no {name}. Add it, or write \\: for a colon.")
    # Untyped parameters take the column's type. That matters because a template gives only text.
    untyped = sa.types.NullType()
    return sa.text(sql).bindparams(
        *(sa.bindparam(n, v, untyped, expanding=isinstance(v, list | tuple)) for n, v in parameters.items())
    )


def rows_of(source: Relation) -> Any:
    """The source as an aliased table or subquery, for a FROM clause."""
    statement = statement_of(source)
    if isinstance(source, Table) and source.where is None:
        schema, name = split_name(source.name)
        return sa.table(name, schema=schema).alias(ALIAS)
    return as_subquery(statement)


def as_subquery(statement: Any) -> Any:
    return (statement.columns() if isinstance(statement, sa.TextClause) else statement).subquery(ALIAS)


def everything_in(rows: Any) -> Any:
    return sa.select(sa.text("*")).select_from(rows)
