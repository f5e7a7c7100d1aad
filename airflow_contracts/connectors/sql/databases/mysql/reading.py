"""Reading MySQL and MariaDB. The server writes the lines, since drivers read a zero date as null, and round a FLOAT."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects.mysql import BINARY

from airflow_contracts.base.errors import SourceError
from airflow_contracts.connectors.sql.databases.mysql.order import with_outer_order
from airflow_contracts.connectors.sql.databases.reading import (
    STREAMING,
    Declared,
    Fetch,
    Reading,
    Scale,
    first_column_of,
)
from airflow_contracts.connectors.sql.names import ALIAS
from airflow_contracts.contract.types.column import TypeName, folded

_NO_LIMIT = 2**64 - 1
_SETTINGS = (
    "time_zone = '+00:00'",
    f"sql_select_limit = {_NO_LIMIT}",
    "sql_big_selects = 1",
    "sql_mode = REPLACE(@@sql_mode, 'PAD_CHAR_TO_FULL_LENGTH', '')",
    "net_write_timeout = 3600",  # the server waits while a chunk is judged
)
_CHARACTER_SETS = "SELECT @@character_set_client, @@character_set_connection, @@character_set_results"

# The protocol's numbers for types.
_INTEGERS = (1, 2, 3, 8, 9, 13, 16)  # with YEAR and BIT
_DECIMALS = (0, 246)
_FLOAT = 4
DOUBLE = 5
_TIMESTAMP = 7
_DATE = 10
_TIME = 11
_DATETIME = 12
_JSON = 245
_SCALES: dict[int, Scale] = {
    **dict.fromkeys((*_INTEGERS, *_DECIMALS, DOUBLE), "number"),
    _DATE: "date",
    _DATETIME: "local time",
    _TIMESTAMP: "instant",
}
_MARK = "\x01"
"""Stands on each side of a FLOAT. It is in no valid JSON."""
_MARKED = re.compile(f"{_MARK}([-+.0-9eE]+){_MARK}")


class MySqlReading(Reading):
    syntax = "mysql"

    def set_up_session(self) -> None:
        if set(self.connection.exec_driver_sql(_CHARACTER_SETS).one()) != {"utf8mb4"}:
            # Through the driver, which encodes by it.
            driver: Any = self.connection.connection
            (getattr(driver, "set_character_set", None) or driver.set_charset_collation)("utf8mb4")
        self.connection.exec_driver_sql(f"SET SESSION {', '.join(_SETTINGS)}")

    @contextmanager
    def read_only(self) -> Iterator[None]:
        self.connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        self.connection.exec_driver_sql("START TRANSACTION READ ONLY")
        try:
            yield
        finally:
            self._end_stream()

    def open(self, statement: Any, declared: Declared) -> tuple[tuple[str, ...], Fetch]:
        self._end_stream()
        columns = self.described(statement)
        members = ", ',', ".join(self._member(name, kind, declared.get(folded(name))) for name, kind in columns)
        line = f"CONCAT('{{', {members}, '}}')"
        # The connector's dialect can stream, and does not say so.
        self.connection.dialect.supports_server_side_cursors = True
        names = tuple(name for name, _ in columns)
        result = self.run_within(partial(self._selecting, line, names, statement), statement, **STREAMING)
        self.connection.info["stream"] = result
        fetch = first_column_of(result)
        has_floats = any(kind == _FLOAT for _, kind in columns)
        return names, lambda count: _finished(fetch(count), has_floats)

    def exactly(self, column: Any) -> Any:
        return sa.cast(column, BINARY)

    def scale_of(self, column: Any, rows: Any) -> Scale | None:
        ((_, kind),) = self.described(sa.select(column).select_from(rows))
        return _SCALES.get(kind)

    def _selecting(self, line: str, names: tuple[str, ...], statement: Any, sql: str) -> str:
        quoted = self.connection.dialect.identifier_preparer.quote_identifier
        sql, order = with_outer_order(
            sql, names, quoted, lambda trial: self.run_within(lambda _: trial, statement).all()
        )
        return f"SELECT {line} FROM ({sql}\n) AS {ALIAS} {order}"  # noqa: S608

    def _end_stream(self) -> None:
        """A connection takes no other statement until the last one's rows have been read."""
        with suppress(Exception):  # if it is lost, whatever reads next says so
            result = self.connection.info.pop("stream")
            while result.cursor.fetchmany(1000):
                pass
            result.close()

    def _member(self, name: str, kind: int, declared: TypeName | None) -> str:
        column = f"{ALIAS}.{self.connection.dialect.identifier_preparer.quote_identifier(name)}"
        is_mariadb = getattr(self.connection.dialect, "is_mariadb", False)
        value = _json(column, kind, declared, is_mariadb)
        # IS NULL can be true of a zero date.
        return f"{_literal(json.dumps(name, ensure_ascii=False) + ':')}, IF({column} <=> NULL, 'null', {value})"


def _json(column: str, kind: int, declared: TypeName | None, is_mariadb: bool) -> str:
    """SQL for the JSON text of a value that is not null."""
    if kind in _INTEGERS or kind in _DECIMALS:
        number = f"CONCAT({column} + 0)"  # without ZEROFILL's zeros
        is_flag = declared == "boolean" and kind in _INTEGERS
        return f"CASE {column} + 0 WHEN 0 THEN 'false' WHEN 1 THEN 'true' ELSE {number} END" if is_flag else number
    if kind in (_FLOAT, DOUBLE):
        # MySQL's plain text of a double can lack its last digit.
        digits = f"CONCAT({column} + 0e0)" if is_mariadb else f"CAST(CAST({column} + 0e0 AS JSON) AS CHAR)"
        return digits if kind == DOUBLE else f"CONCAT({_literal(_MARK)}, {digits}, {_literal(_MARK)})"
    if kind in (_DATE, _TIME, _DATETIME, _TIMESTAMP):
        # A cast that fails is null as text, though it is not when it is compared.
        return f"""COALESCE(CONCAT('"', {column}, '{"+00:00" if kind == _TIMESTAMP else ""}"'), 'null')"""
    text = f"CONVERT({column} USING utf8mb4) COLLATE utf8mb4_bin"
    if kind == _JSON and not is_mariadb:
        return text
    in_hex = "CONCAT(" + _literal('"\\\\x') + f""", LOWER(HEX({column})), '"')"""
    # MariaDB's JSON is text with a constraint, which a copy lacks. So the contract says which columns hold it.
    nested = f"WHEN JSON_VALID({text}) THEN {text}" if is_mariadb and declared in ("array", "object") else ""
    quoted = f"CONVERT(JSON_QUOTE({text}) USING utf8mb4) COLLATE utf8mb4_bin"
    return f"CASE WHEN CHARSET({column}) = 'binary' THEN {in_hex} {nested} ELSE {quoted} END"


def _literal(text: str) -> str:
    """It means the same under any sql_mode."""
    return f"_utf8mb4 X'{text.encode().hex()}'"


def _finished(lines: list[str], has_floats: bool) -> list[str]:
    if not all(lines):
        raise SourceError("A row is longer than the server's max_allowed_packet. Raise that, or select fewer columns.")
    if not has_floats:
        return lines
    # The server gives six digits of a FLOAT, or all of a double's. It stands for its shortest text.
    return [_MARKED.sub(lambda marked: str(np.float32(marked[1])), line) for line in lines]


ADAPTER = MySqlReading
