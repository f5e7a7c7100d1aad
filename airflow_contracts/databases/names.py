"""From a Table or a Query to SQL, in which names stay names."""

import re
from typing import Any

import sqlalchemy as sa

from airflow_contracts.errors import UsageError
from airflow_contracts.source import Relation, Table

_QUOTED = r'"(?:[^"]|"")+"'
_NAME = re.compile(rf"(?:({_QUOTED}|[^.]+)\.)?({_QUOTED}|[^.]+)", re.DOTALL)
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
    sql = source.sql.strip().rstrip("; \t\r\n") + "\n"  # the line break ends any last comment
    # SQLAlchemy would take the :30 of '09 :30', or the :b of '{"a" :b}', for a parameter.
    return sa.text(sql).bindparams(**source.parameters) if source.parameters else sa.text(sql.replace(":", "\\:"))


def rows_of(source: Relation) -> Any:
    """As something to select from."""
    if isinstance(source, Table):
        schema, name = split_name(source.name)
        return sa.table(name, schema=schema).alias(ALIAS)
    return statement_of(source).columns().subquery(ALIAS)


def everything_in(rows: Any) -> Any:
    return sa.select(sa.text("*")).select_from(rows)
