"""Writing DuckDB: one writer at a time, and rows by way of Arrow."""

import re
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts.connectors.sql.capacity import Capacity, Kind, choices_in
from airflow_contracts.connectors.sql.databases.duckdb.reading import DuckDbReading
from airflow_contracts.connectors.sql.databases.writing import Writing
from airflow_contracts.contract.types.column import Column

_WRITER = threading.Lock()
"""DuckDB locks its file against other processes. Within one, two transactions would not see each other's rows."""
# A name's first part may be a schema or an attached database.
_COLUMNS = sa.text("""
    SELECT column_name, data_type, numeric_precision, numeric_scale FROM duckdb_columns()
    WHERE lower(table_name) = lower(:table) AND (
        (database_name = current_database() AND lower(schema_name) = lower(coalesce(:schema, current_schema())))
        OR (lower(database_name) = lower(:schema) AND schema_name = 'main' AND database_name <> current_database())
        OR (lower(database_name) = lower(:schema) AND schema_name = current_schema())
    )
    ORDER BY column_index
""")
_KINDS: dict[str, Kind] = {
    "VARCHAR": "text",
    "UUID": "parsed text",
    "BOOLEAN": "boolean",
    "DATE": "date",
    "JSON": "json",
}
_INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64, "HUGEINT": 128}
_FLOAT_BITS = {"FLOAT": 32, "DOUBLE": 64}
_NANOSECOND_RANGE = 2**63 // 10**9
_TIME_DIGITS = {
    "TIMESTAMP_S": 0,
    "TIMESTAMP_MS": 3,
    "TIMESTAMP": 6,
    "TIMESTAMP_NS": 9,
    "TIMESTAMP WITH TIME ZONE": 6,
    "TIMESTAMPTZ_NS": 9,
}


class DuckDbWriting(Writing):
    has_indexes = False

    @contextmanager
    def locked(self, table: str) -> Iterator[None]:
        with _WRITER, self.connection.begin():
            self.connection.exec_driver_sql("SET SESSION TimeZone = 'UTC'")
            self.connection.exec_driver_sql("SET SESSION default_collation = ''")
            yield

    def columns(self, schema: str | None, table: str) -> dict[str, Capacity]:
        found = self.connection.execute(_COLUMNS, {"schema": schema, "table": table})
        return {name: _capacity(*described) for name, *described in found}

    def exact(self, text: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return sa.func.encode(sa.cast(text, sa.Text()))

    def fingerprint(self, values: Sequence[sa.ColumnElement[Any]]) -> sa.ColumnElement[Any]:
        return self.exact(sa.func.json_array(*(sa.cast(value, sa.Text()) for value in values)))

    def as_sent(self, column: Column, values: pl.Series, capacity: Capacity) -> pl.Series:
        sent = super().as_sent(column, values, capacity)
        # Its casts between floats and decimals can be off in the last digit, and those from text are not.
        is_converted = (capacity.kind, column.type) in (("float", "decimal"), ("decimal", "number"))
        return sent.cast(pl.String) if is_converted else sent

    def change(self, statement: sa.Executable) -> int:
        # Before version 2 the count is only a result, and SQLAlchemy drops that of a statement which it built.
        return int(DuckDbReading(self.connection).run_within(str, statement).scalar_one())

    def _send(self, table: sa.TableClause, rows: pl.DataFrame) -> None:
        rows = rows.with_columns(pl.selectors.datetime("ns").cast(pl.String))
        view = sa.table(f"contract_rows_{secrets.token_hex(6)}", *map(sa.column, rows.columns))
        driver: Any = self.connection.connection.driver_connection
        self.connection.exec_driver_sql("SELECT 1").all()  # it registers nothing while a result is half read
        driver.register(view.name, rows.to_arrow())
        self.connection.execute(table.insert().from_select(list(table.c), sa.select(view)))
        driver.unregister(view.name)


def _capacity(declared: str, precision: int | None, scale: int | None) -> Capacity:
    if bits := _INTEGER_BITS.get(declared.removeprefix("U")):
        return Capacity(declared, "integer", bits=bits, is_unsigned=declared.startswith("U"))
    if declared in _FLOAT_BITS:
        return Capacity(declared, "float", bits=_FLOAT_BITS[declared])
    if declared in _TIME_DIGITS:
        digits = _TIME_DIGITS[declared]
        seconds = (-_NANOSECOND_RANGE, _NANOSECOND_RANGE) if digits == 9 else None
        return Capacity(declared, "timestamp", scale=digits, has_zone="Z" in declared, seconds=seconds)
    if re.fullmatch(r"DECIMAL\([0-9, ]+\)", declared):
        return Capacity(declared, "decimal", precision=precision, scale=scale)
    if re.fullmatch(r"ENUM\(.*\)", declared, re.DOTALL):
        return Capacity(declared, "text", choices=choices_in(declared))
    return Capacity(declared, _KINDS.get(declared, "unknown"))


ADAPTER = DuckDbWriting
