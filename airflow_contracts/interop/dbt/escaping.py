"""Escapes a contract's text, names, types and values, so that dbt does not run them as Jinja or SQL."""

import re

import polars as pl

from airflow_contracts.contract.types.column import NUMERIC, Column
from airflow_contracts.interop.dbt.conditions import identifier, quoted
from airflow_contracts.interop.dbt.syntax import BARE_CALL
from airflow_contracts.interop.draft import InexactError

_TYPES = {"integer": "bigint", "number": "double precision"}
_UNSAFE_IN_A_NAME = re.compile(r"[^\w $%&()*+,./:=?@-]")


def escape_jinja(text: str) -> str:
    """Jinja renders the result as the original text."""
    escaped = re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)
    return "{{ '' }}" + escaped if BARE_CALL.fullmatch(escaped) else escaped


def escape_sql(sql: str) -> str:
    if "\\" in sql or not sql.isprintable():
        raise InexactError("warehouses disagree on what a backslash or a control character means in SQL")
    return escape_jinja(sql)


def safe_name(name: str) -> str:
    """dbt puts quotes around a name, and escapes nothing within them."""
    return _UNSAFE_IN_A_NAME.sub("_", name)


def data_type(column: Column) -> str:
    if column.type == "array":
        return f"{data_type(column.parts[0])}[]"
    if column.type == "object":
        return f"struct({', '.join(f'{identifier(safe_name(part.key))} {data_type(part)}' for part in column.parts)})"
    if column.type == "decimal":
        return f"decimal({column.precision},{column.scale})"
    return _TYPES.get(column.type, column.type)


def is_quoted(column: Column) -> bool:
    return column.type not in (*NUMERIC, "boolean")


def texts(values: pl.Series) -> list[str]:
    """From the typed values, since the contract may have written them in a format or a zone of its own."""
    in_utc = values.dt.replace_time_zone(None) if values.dtype == pl.Datetime else values
    return in_utc.cast(pl.String).to_list()


def literal(value: pl.Series, column: Column) -> str:
    (text,) = texts(value)
    return quoted(text) if is_quoted(column) else text
