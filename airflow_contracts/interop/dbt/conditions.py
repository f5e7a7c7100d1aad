"""Helpers for the SQL fragments in dbt tests and in checks."""

import re
from collections.abc import Collection
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from airflow_contracts.contract.types.column import folded
from airflow_contracts.interop.draft import InexactError, quoted_name

PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_CONSTANT = re.compile(r"(?i)([-+]?[0-9.]+(?:e[-+]?[0-9]+)?|true|false)|'((?:[^']|'')*)'")
_TEXT_OPERATIONS = (exp.Is, exp.Like, exp.ILike, exp.Length, exp.Lower, exp.Upper, exp.Trim)


def identifier(name: str) -> str:
    is_plain = PLAIN_NAME.fullmatch(name) and name.lower() not in DuckDB.generator_class.RESERVED_KEYWORDS
    return name if is_plain else quoted_name(name)


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def constant(sql: str) -> str:
    """The value of a SQL literal."""
    if not (match := _CONSTANT.fullmatch(sql.strip())):
        raise InexactError(f"{sql} is SQL and not a plain value")
    return match[1] or match[2].replace("''", "'")


def without_comments(sql: str) -> str:
    """A line comment would hide any SQL that is appended to it."""
    return str(_parsed(sql).sql(comments=False))


def refuse_guessed_types(sql: str, untyped: Collection[str]) -> None:
    """A column with no type is held as text, in which 10 is below 9. So it may be used only as text is."""
    for column in _parsed(sql).find_all(exp.Column):
        use = column.parent
        others = (other for other in use.iter_expressions() if other is not column) if use else ()
        equals_text = isinstance(use, exp.EQ | exp.NEQ | exp.In) and all(other.is_string for other in others)
        if folded(column.name) in untyped and not (equals_text or isinstance(use, _TEXT_OPERATIONS)):
            raise InexactError(f"{column.name} needs a data_type to be compared")


def _parsed(sql: str) -> Any:
    try:
        (tree,) = filter(None, sqlglot.parse(sql))
    except (sqlglot.errors.SqlglotError, RecursionError, ValueError):
        raise InexactError("it is not in the SQL that checks support") from None
    return tree
