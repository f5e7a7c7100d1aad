"""Reading DuckDB. Its own to_json widens a FLOAT, rounds the numbers within JSON, and writes NaN bare."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from airflow_contracts.connectors.sql.databases.reading import Declared, Fetch, Reading, Scale, first_column_of
from airflow_contracts.connectors.sql.names import ALIAS

_INTEGERS = [sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")]
_SCALES: dict[str, Scale] = {
    **dict.fromkeys((*_INTEGERS, "float", "double", "decimal"), "number"),
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), "local time"),
    "date": "date",
    "timestamp with time zone": "instant",
}
# As in a query, names are matched in any letter case, and the schema may be the name of an attached database.
_HAS_TABLE = sa.text("""
    SELECT count(*) FROM information_schema.tables
    WHERE lower(table_name) = lower(:name) AND CASE
        WHEN CAST(:schema AS VARCHAR) IS NULL THEN in_search_path(table_catalog, table_schema)
        ELSE lower(:schema) = lower(table_catalog || '.' || table_schema)
            OR (lower(:schema) = lower(table_schema) AND table_catalog IN (current_database(), 'temp', 'system'))
            OR (lower(:schema) = lower(table_catalog) AND table_schema = 'main')
    END
""")


class DuckDbReading(Reading):
    syntax = "duckdb"

    def set_up_session(self) -> None:
        # Both follow the machine's locale.
        self.connection.exec_driver_sql("SET SESSION TimeZone = 'UTC'")
        self.connection.exec_driver_sql("SET SESSION Calendar = 'gregorian'")

    @contextmanager
    def read_only(self) -> Iterator[None]:
        self.connection.exec_driver_sql("ROLLBACK")  # the dialect has begun one that can write
        self.connection.exec_driver_sql("BEGIN TRANSACTION READ ONLY")
        yield

    def has_table(self, schema: str | None, name: str) -> bool:
        return bool(self.connection.scalar(_HAS_TABLE, {"schema": schema, "name": name}))

    def open(self, statement: Any, declared: Declared) -> tuple[tuple[str, ...], Fetch]:
        kinds = [kind for _, kind in self.described(statement)]
        # A subquery would rename a column whose name is repeated.
        names = tuple(self.run_within(lambda sql: f"DESCRIBE {sql}", statement).scalars())
        columns = [f"c{number}" for number in range(len(names))]
        line = _object(zip(names, map(_json, columns, kinds), strict=True))
        aliases = f"{ALIAS}({', '.join(columns)})"
        result = self.run_within(lambda sql: f"SELECT {line} FROM ({sql}) AS {aliases}", statement)  # noqa: S608
        return names, first_column_of(result)

    def exactly(self, column: Any) -> Any:
        return sa.func.encode(sa.cast(column, sa.String))

    def scale_of(self, column: Any, rows: Any) -> Scale | None:
        ((_, kind),) = self.described(sa.select(column).select_from(rows))
        return _SCALES.get(kind.id)


def _json(value: str, kind: Any, depth: int = 0) -> str:
    """SQL for a value's JSON text."""
    return f"CASE WHEN {value} IS NULL THEN 'null' ELSE {_json_unless_null(value, kind, depth)} END"


def _json_unless_null(value: str, kind: Any, depth: int) -> str:
    text = f"CAST({value} AS VARCHAR)"
    item = f"item{depth}"
    match "json" if str(kind) == "JSON" else kind.id:
        case own if own in (*_INTEGERS, "bignum", "boolean", "json"):
            return text
        case "decimal":
            sizes = dict(kind.children)  # with no place before the point, it writes .5
            return text if sizes["precision"] > sizes["scale"] else f"regexp_replace({text}, '^(-?)[.]', '\\10.')"
        case "float" | "double":
            odd = f"""WHEN isnan({value}) THEN '"NaN"' WHEN {value} > 0 THEN '"Infinity"' ELSE '"-Infinity"'"""
            return f"CASE WHEN isfinite({value}) THEN {text} {odd} END"
        case "blob":
            return f"""concat('"\\\\x', lower(hex({value})), '"')"""
        case "list" | "array":
            each = _json(item, kind.children[0][1], depth + 1)
            return f"concat('[', array_to_string([{each} FOR {item} IN {value}], ','), ']')"
        case "map":
            key = f"CAST(to_json(CAST({item}['key'] AS VARCHAR)) AS VARCHAR)"
            each = f"""concat({key}, ':', {_json(f"{item}['value']", kind.children[1][1], depth + 1)})"""
            return f"concat('{{', array_to_string([{each} FOR {item} IN map_entries({value})], ','), '}}')"
        case "struct" if all(name for name, _ in kind.children):
            return _object((name, _json(f"{value}[{_literal(name)}]", own, depth)) for name, own in kind.children)
    return f"CAST(to_json({value}) AS VARCHAR)"


def _object(members: Iterable[tuple[str, str]]) -> str:
    pairs = (f"{_literal(json.dumps(name, ensure_ascii=False) + ':')}, {value}" for name, value in members)
    return "concat('{', " + ", ',', ".join(pairs) + ", '}')"


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


ADAPTER = DuckDbReading
