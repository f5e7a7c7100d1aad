"""Writing PostgreSQL: an advisory lock, and COPY."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.capacity import Capacity, Kind
from airflow_contracts.connectors.sql.databases.writing import Writing, digest
from airflow_contracts.contract.types.column import Column

_LOOKALIKES = re.compile("Redshift|CockroachDB")
"""They speak PostgreSQL's protocol, and lack its locks."""
# This view gives a domain the type and the sizes of what it is made from.
_COLUMNS = sa.text("""
    SELECT column_name, udt_name, character_maximum_length, numeric_precision, numeric_scale, datetime_precision,
        format_type(atttypid, atttypmod) AS declared,
        (SELECT array_agg(enumlabel::text) FROM pg_enum JOIN pg_type t ON t.oid = enumtypid
         WHERE typname = udt_name AND typnamespace = to_regnamespace(quote_ident(udt_schema))) AS choices
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_attribute ON attrelid = c.oid
    JOIN information_schema.columns ON table_schema = nspname AND table_name = relname AND column_name = attname
    WHERE relname = :table AND coalesce(nspname = :schema, pg_table_is_visible(c.oid))
    ORDER BY attnum
""")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("text", "varchar", "bpchar", "citext"), "text"),
    **dict.fromkeys(("uuid", "inet", "cidr"), "parsed text"),
    **dict.fromkeys(("int2", "int4", "int8"), "integer"),
    **dict.fromkeys(("float4", "float8"), "float"),
    **dict.fromkeys(("timestamp", "timestamptz"), "timestamp"),
    **dict.fromkeys(("json", "jsonb"), "json"),
    "numeric": "decimal",
    "bool": "boolean",
    "date": "date",
}


class PostgresWriting(Writing):
    longest_name = 63

    @contextmanager
    def locked(self, table: str) -> Iterator[None]:
        connection = self.connection
        # At a stricter level the snapshot dates from before the wait, and misses the rows of the load that went first.
        connection.execution_options(isolation_level="READ COMMITTED")
        with connection.begin():
            if other := _LOOKALIKES.search(connection.exec_driver_sql("SELECT version()").scalar_one()):
                raise UsageError(f"There is no adapter for {other[0]}, so nothing is written to it.")
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(int(digest(table), 16))))
            connection.exec_driver_sql("SET LOCAL TimeZone = 'UTC'")
            connection.exec_driver_sql("SET LOCAL extra_float_digits = 3")
            yield

    def columns(self, schema: str | None, table: str) -> dict[str, Capacity]:
        found = self.connection.execute(_COLUMNS, {"schema": schema, "table": table})
        return {row.column_name: _capacity(row) for row in found}

    def exact(self, text: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return sa.cast(text, sa.Text()).collate("C")

    def fingerprint(self, values: Sequence[sa.ColumnElement[Any]]) -> sa.ColumnElement[Any]:
        return self.exact(sa.func.row(*values))

    def column_type(self, column: Column) -> Any:
        return JSONB() if column.parts else super().column_type(column)

    def misfit(self, column: Column, values: pl.Series, capacity: Capacity) -> str | None:
        if column.type == "string" and capacity.declared == "json":
            return None  # unlike jsonb, it keeps the text
        if values.dtype == pl.String and _has_nul(values, is_json=capacity.declared == "jsonb"):
            raise UsageError(
                f'A value of "{column.name}" has the character NUL, which PostgreSQL cannot hold. Nothing was loaded. '
                r"To quarantine such rows, give its texts `pattern: '[^\x00]*'`, and check the batch again."
            )
        return super().misfit(column, values, capacity)

    def analyze(self, table: sa.TableClause) -> None:
        self.connection.exec_driver_sql(f"ANALYZE {table.name}")

    def _send(self, table: sa.TableClause, rows: pl.DataFrame) -> None:
        dialect = self.connection.dialect
        rows = rows.with_columns(pl.selectors.temporal().cast(pl.String))
        if dialect.driver not in ("psycopg", "psycopg2"):
            super()._send(table, rows)
            return
        preparer = dialect.identifier_preparer
        names = ", ".join(preparer.quote(column.name) for column in table.c)
        statement = f"COPY {preparer.format_table(table)} ({names}) FROM STDIN (FORMAT csv, ENCODING 'UTF8')"
        # The quoting doubles a percent sign for statements that have parameters, and this has none.
        statement = statement.replace("%%", "%")
        data = io.BytesIO()
        rows.write_csv(data, include_header=False, quote_style="non_numeric")
        with closing(self.connection.connection.cursor()) as cursor:
            if dialect.driver == "psycopg2":
                data.seek(0)
                cursor.copy_expert(statement, data)
            else:
                with cursor.copy(statement) as copy:
                    copy.write(data.getbuffer())


def _has_nul(texts: pl.Series, *, is_json: bool) -> bool:
    return bool(texts.str.contains(r"(?:^|[^\\])(?:\\\\)*\\u0000" if is_json else "\0", literal=not is_json).any())


def _capacity(row: sa.Row[Any]) -> Capacity:
    if row.choices:
        return Capacity(row.declared, "text", choices=tuple(row.choices))
    kind = _KINDS.get(row.udt_name, "unknown")
    if kind in ("integer", "float"):
        return Capacity(row.declared, kind, bits=8 * int(row.udt_name[-1]))
    return Capacity(
        row.declared,
        kind,
        characters=row.character_maximum_length,
        is_padded=row.udt_name == "bpchar",
        precision=row.numeric_precision,
        scale=row.datetime_precision if kind == "timestamp" else row.numeric_scale,
        has_zone=row.udt_name == "timestamptz",
    )


ADAPTER = PostgresWriting
