"""A warehouse's name for a type, as the keys of a column."""

from contextlib import suppress
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError

from airflow_contracts.interop.dbt.entry import JINJA
from airflow_contracts.interop.draft import InexactError

_DIALECTS = ("postgres", "bigquery", "snowflake", "duckdb")
"""DuckDB comes last, since its parser drops the length of a varchar."""
_TYPES = {
    name: kind
    for kind, names in {
        "string": "CHAR NCHAR VARCHAR NVARCHAR BPCHAR TEXT MEDIUMTEXT LONGTEXT",
        "integer": "TINYINT SMALLINT MEDIUMINT INT BIGINT UTINYINT USMALLINT UINT SERIAL BIGSERIAL",
        "number": "FLOAT DOUBLE",
        "boolean": "BOOLEAN",
        "date": "DATE",
        "timestamp": "TIMESTAMP TIMESTAMPTZ TIMESTAMPNTZ TIMESTAMPLTZ TIMESTAMP_S TIMESTAMP_MS DATETIME DATETIME2",
        "any": "JSON JSONB VARIANT SUPER",
    }.items()
    for name in names.split()
}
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
    name, parts = getattr(kind.this, "name", ""), kind.expressions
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
    if name not in _TYPES:
        raise InexactError("contracts have no such type")
    if _TYPES[name] == "string" and sizes:
        return {"type": "string", "max_length": sizes[0]}
    return {"type": _TYPES[name]} | ({"unit": "ns"} if _TYPES[name] == "timestamp" and sizes > [6] else {})
