"""Writing MySQL and MariaDB. Whatever the server's settings, the session is strict, in UTC and in full Unicode."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from airflow_contracts.base.errors import LoadError, UsageError
from airflow_contracts.connectors.sql.capacity import Capacity, choices_in
from airflow_contracts.connectors.sql.databases.writing import Writing, digest
from airflow_contracts.connectors.sql.local_times import repeats_an_hour
from airflow_contracts.contract.types.column import Column

_STRICT = ("STRICT_ALL_TABLES", "NO_ENGINE_SUBSTITUTION", "NO_AUTO_VALUE_ON_ZERO")
_MODES_OF_SYNTAX = ("ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "PIPES_AS_CONCAT")
"""These stay as the server has them, since the driver and the team's own conditions rely on them."""
_SESSION = sa.text("""
    SET SESSION sql_mode = :modes, time_zone = '+00:00', sql_safe_updates = 0, unique_checks = 1,
        sql_select_limit = 18446744073709551615, default_storage_engine = InnoDB, default_tmp_storage_engine = InnoDB
""")
_WAIT_SECONDS = 24 * 60 * 60
_ENGINE = sa.text("""
    SELECT t.engine, e.transactions FROM information_schema.tables t
    LEFT JOIN information_schema.engines e ON e.engine = t.engine
    WHERE table_schema = coalesce(:schema, database()) AND table_name = :table
""")
_COLUMNS = sa.text("""
    SELECT column_name AS name, data_type AS base, column_type AS declared, is_nullable AS nullable, extra AS extra,
        character_maximum_length AS characters, character_octet_length AS octets, character_set_name AS character_set,
        numeric_precision AS digits, numeric_scale AS scale, datetime_precision AS time_digits
    FROM information_schema.columns
    WHERE table_schema = coalesce(:schema, database()) AND table_name = :table
    ORDER BY ordinal_position
""")
_INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
_FLOAT_BITS = {"float": 32, "double": 64}
_LARGEST_SCALE = 30
_KEY_CHARACTERS = 700
"""An index takes 3,072 bytes, and a character up to four."""
_DOUBLE_DIGITS = 15


class MySqlWriting(Writing):
    longest_name = 64
    drop_temporary = "DROP TEMPORARY TABLE"  # without that word, it commits

    @property
    def _is_mariadb(self) -> bool:
        return bool(getattr(self.connection.dialect, "is_mariadb", False))

    @contextmanager
    def locked(self, table: str) -> Iterator[None]:
        connection = self.connection
        connection.execution_options(isolation_level="READ COMMITTED")
        # This lock is the session's, so it outlasts the commit that DDL makes.
        lock = f"airflow_contracts_{digest(table.lower())}"
        try:
            with connection.begin():
                self._set_up_session()
                if not connection.scalar(sa.select(sa.func.get_lock(lock, _WAIT_SECONDS))):
                    raise LoadError(f"Another load into {table} has not ended. Try again once it has.")
                yield
        finally:
            with suppress(sa.exc.SQLAlchemyError):  # a lost session has lost its lock too
                connection.execute(sa.select(sa.func.release_lock(lock)))

    def _set_up_session(self) -> None:
        driver: Any = self.connection.connection.driver_connection
        # The driver must know too, since it encodes the statements.
        (getattr(driver, "set_character_set", None) or driver.set_charset_collation)("utf8mb4")
        modes = self.connection.exec_driver_sql("SELECT @@sql_mode LIMIT 1").scalar_one().split(",")
        kept = [mode for mode in modes if mode in _MODES_OF_SYNTAX]
        self.connection.execute(_SESSION, {"modes": ",".join([*_STRICT, *kept])})

    def columns(self, schema: str | None, table: str) -> dict[str, Capacity]:
        name = {"schema": schema, "table": table}
        for engine, transactions in self.connection.execute(_ENGINE, name).all():
            if engine is None:
                raise UsageError(f"{table} is a view, so a failed load might not be undone. Load its table.")
            if transactions != "YES":
                raise UsageError(
                    f"{table} is a {engine} table, which has no transactions, so a failed load could not be undone. "
                    f"Run: ALTER TABLE {table} ENGINE = InnoDB"
                )
        return {row.name: _capacity(row) for row in self.connection.execute(_COLUMNS, name)}

    def exact(self, text: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return sa.cast(sa.cast(text, mysql.CHAR(charset="utf8mb4")), sa.LargeBinary())

    def fingerprint(self, values: Sequence[sa.ColumnElement[Any]]) -> sa.ColumnElement[Any]:
        # As text a FLOAT has only six digits.
        whole = (value + sa.literal_column("0e0") if isinstance(value.type, sa.Float) else value for value in values)
        joined = sa.func.concat_ws(sa.literal_column("','"), *(sa.func.quote(self.exact(value)) for value in whole))
        return sa.func.unhex(sa.func.sha2(joined, sa.literal_column("256")))

    def text_type(self, length: int | None = None) -> Any:
        # utf8mb4_bin would ignore spaces at the end.
        collation = "utf8mb4_nopad_bin" if self._is_mariadb else "utf8mb4_0900_bin"
        if length:
            return mysql.VARCHAR(length, charset="utf8mb4", collation=collation)
        return mysql.LONGTEXT(charset="utf8mb4", collation=collation)

    def column_type(self, column: Column) -> Any:
        if (column.type == "decimal" and column.scale > _LARGEST_SCALE) or self._json_would_round(column):
            return self.text_type()
        if column.type == "timestamp" and column.unit == "us":
            return mysql.DATETIME(fsp=6)  # TIMESTAMP ends in 2038
        return super().column_type(column)

    def target_type(self, column: Column, key: Sequence[str]) -> Any:
        # There a DATETIME has local times, and could not tell apart the two hours that daylight saving repeats.
        if column.type == "timestamp" and repeats_an_hour(column.timezone):
            return self.text_type(40)
        own = self.column_type(column)
        return self.text_type(_KEY_CHARACTERS // len(key)) if column.name in key and isinstance(own, sa.String) else own

    def _json_would_round(self, column: Column) -> bool:
        """MySQL's JSON keeps a fraction as a double. MariaDB's is text."""
        decimals = (part for part in column.walk() if part.type == "decimal" and part is not column)
        return not self._is_mariadb and any(part.precision > _DOUBLE_DIGITS for part in decimals)

    def misfit(self, column: Column, values: pl.Series, capacity: Capacity) -> str | None:
        if column.type == "boolean" and capacity.kind == "integer":
            return None  # its BOOLEAN is a TINYINT
        if capacity.kind == "json" and self._json_would_round(column):
            return "round" if values.str.contains(r"[:,\[] ?-?([0-9]\.?){15,}[1-9]").any() else None
        if capacity.character_set and values.dtype == pl.String and not self._has_characters(values, capacity):
            return f"lose, in the character set {capacity.character_set}, a character of"
        return super().misfit(column, values, capacity)

    def _has_characters(self, texts: pl.Series, capacity: Capacity) -> bool:
        beyond_ascii = texts.str.replace_all(r"[\x00-\x7f]+", "").unique().drop_nulls()
        characters = "".join(set("".join(beyond_ascii)))
        converted = sa.cast(sa.literal(characters), mysql.CHAR(charset=capacity.character_set))
        return not characters or self.connection.scalar(sa.select(converted)) == characters

    def _send(self, table: sa.TableClause, rows: pl.DataFrame) -> None:
        in_utc = pl.selectors.datetime("us").dt.replace_time_zone(None).cast(pl.String)
        super()._send(table, rows.with_columns(in_utc, pl.selectors.datetime("ns").cast(pl.String)))

    def _index_clause(self, columns: Sequence[str]) -> str:
        return f"(INDEX ({', '.join(columns)}))" if columns else ""


def _capacity(row: sa.Row[Any]) -> Capacity:
    base = row.base.lower()
    fills_nulls = "auto_increment" in row.extra or (base == "timestamp" and row.nullable == "NO")
    found = Capacity(row.declared, "unknown", is_unsigned=" unsigned" in row.declared, fills_nulls=fills_nulls)
    if base in _INTEGER_BITS:
        return replace(found, kind="integer", bits=_INTEGER_BITS[base])
    if base in _FLOAT_BITS:
        precision = None if row.scale is None else row.digits
        return replace(found, kind="float", bits=_FLOAT_BITS[base], precision=precision, scale=row.scale)
    if base == "decimal":
        return replace(found, kind="decimal", precision=row.digits, scale=row.scale)
    if base == "datetime":
        return replace(found, kind="timestamp", scale=row.time_digits)
    if base == "timestamp":
        return replace(found, kind="timestamp", scale=row.time_digits, has_zone=True, seconds=(1, 2**31 - 1))
    if base == "enum":
        return replace(found, kind="text", choices=choices_in(row.declared.replace("\\\\", "\\")))
    if base.endswith(("char", "text")):
        return replace(
            found,
            kind="text",
            characters=row.characters,
            octets=row.octets if row.character_set.startswith("utf8") else None,
            is_padded=base == "char",
            character_set=None if row.character_set == "utf8mb4" else row.character_set,
        )
    if base in ("date", "json"):
        return replace(found, kind=base)
    if base == "uuid":
        return replace(found, kind="parsed text")
    return replace(found, kind="boolean") if row.declared == "bit(1)" else found


ADAPTER = MySqlWriting
