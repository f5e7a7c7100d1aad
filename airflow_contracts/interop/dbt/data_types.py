"""A warehouse's name for a type, as the keys of a column."""

from contextlib import suppress
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError

from airflow_contracts.interop.dbt.syntax import JINJA
from airflow_contracts.interop.draft import InexactError
from airflow_contracts.interop.warehouse_types import contract_type

_DIALECTS = ("postgres", "bigquery", "snowflake", "duckdb")
"""DuckDB comes last, since its parser drops the length of a varchar."""
_SQLGLOT_NAMES = {"mediumtext": "text", "longtext": "text", "utinyint": "int", "usmallint": "int", "uint": "int"}
_UNTYPED = ("JSON", "JSONB", "VARIANT", "SUPER")
_NOT_READ = ("STRUCT", "LIST", "SMALLSERIAL", "TIMESTAMP_NS", "DATETIME64")
UNSIZED_DECIMAL = {"type": "decimal", "scale": 9}
"""Warehouses disagree on a bare NUMERIC. This is BigQuery's scale, which holds all that most others would keep."""


def column_keys(data_type: str) -> dict[str, Any]:
    if JINJA.search(data_type):
        raise InexactError("Jinja is not run")
    if data_type.strip().lower() in ("numeric", "decimal", "number"):
        return dict(UNSIZED_DECIMAL)
    for dialect in _DIALECTS:
        with suppress(SqlglotError, ValueError, RecursionError):
            return _keys(exp.DataType.build(data_type, dialect=dialect))
    raise InexactError("contracts have no such type")


def _keys(kind: Any) -> dict[str, Any]:
    name = getattr(kind.this, "name", "")
    parts = kind.expressions
    sizes = [int(part.name) for part in parts if part.name.isdecimal()]
    match name:
        case "ARRAY":
            return {"type": "array", "items": _keys(parts[0]) if parts else {"type": "any"}}
        case "STRUCT" if parts and all(isinstance(part, exp.ColumnDef) and part.kind for part in parts):
            return {"type": "object", "columns": {part.name: _keys(part.kind) for part in parts}}
        case "DECIMAL" if sizes:
            return {"type": "decimal", "precision": sizes[0], "scale": sum(sizes[1:2])}
        case "DECIMAL":
            return dict(UNSIZED_DECIMAL)
        case "UUID":
            return {"type": "string", "format": "uuid"}
    column_type = "any" if name in _UNTYPED else contract_type(_SQLGLOT_NAMES.get(name.lower(), name.lower()))
    if column_type is None or name in _NOT_READ:
        raise InexactError("contracts have no such type")
    if column_type == "string" and sizes:
        return {"type": "string", "max_length": sizes[0]}
    return {"type": column_type} | ({"unit": "ns"} if column_type == "timestamp" and sizes > [6] else {})
