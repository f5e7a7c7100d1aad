"""Turns a Table or a Query into SQL. A table's name is always treated as an identifier, never as SQL."""

import re
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.specs import Relation, Table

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
    if isinstance(source, Table):
        return everything_in(rows_of(source))
    sql = _ENDING.sub("", source.sql) + "\n"  # the line break ends any last comment
    if not source.parameters:
        return sa.text(sql.replace(":", "\\:"))  # or the :30 of '09 :30' is taken for a parameter
    # Untyped parameters take the column's type. That matters because a template gives only text.
    given = source.parameters.items()
    parameters = (sa.bindparam(n, v, sa.types.NullType(), expanding=isinstance(v, list | tuple)) for n, v in given)
    if unused := source.parameters.keys() - sa.text(sql).compile().params.keys():
        name = min(unused)
        raise UsageError(f"The query has no :{name}. Use it or remove it. To cast it, write CAST(:{name} AS date).")
    return sa.text(sql).bindparams(*parameters)


def rows_of(source: Relation) -> Any:
    """The source as an aliased table or subquery, for a FROM clause."""
    if isinstance(source, Table):
        schema, name = split_name(source.name)
        return sa.table(name, schema=schema).alias(ALIAS)
    return statement_of(source).columns().subquery(ALIAS)


def everything_in(rows: Any) -> Any:
    return sa.select(sa.text("*")).select_from(rows)
