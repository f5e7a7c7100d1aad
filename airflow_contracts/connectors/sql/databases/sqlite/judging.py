"""Judging in SQLite. It has no decimals, times or patterns, so the worker judges those."""

import math
from typing import Any

import sqlalchemy as sa

from airflow_contracts.connectors.sql.databases.judging import STANDARD, Judging, Kind
from airflow_contracts.connectors.sql.expressions import sql, statement
from airflow_contracts.contract.rules.in_database import NotInSqlError
from airflow_contracts.contract.types.column import Column

_LEFT_OUT = ("decimal", "local_time", "like", "sum")
_TYPED = {
    # Its functions stop at a NUL.
    "string": "CASE WHEN typeof({0}) = 'text' AND instr(CAST({0} AS BLOB), x'00') = 0 THEN {0} END",
    "integer": "CASE WHEN typeof({0}) = 'integer' THEN {0} END",
    "number": (
        "CASE typeof({0}) WHEN 'real' THEN CASE WHEN abs({0}) < 1e308 THEN {0} END "
        "WHEN 'integer' THEN CASE WHEN {0} BETWEEN -9e15 AND 9e15 THEN CAST({0} AS REAL) END END"
    ),
    "boolean": "CASE WHEN typeof({0}) = 'integer' AND {0} IN (0, 1) THEN {0} END",
    "date": "CASE WHEN date({0}, '+0 days') = +{0} COLLATE BINARY AND date({0}) >= '0001' THEN date({0}) END",
}


class SqliteJudging(Judging):
    templates = {name: template for name, template in STANDARD.items() if name not in _LEFT_OUT} | {
        "boolean": "{0}",
        "date": "{0}",
        "as_text": "CAST({0} AS TEXT)",
        "exact_text": "{0} COLLATE BINARY",
        "same": "{0} IS {1}",
        "is_ascii": "length(CAST({0} AS BLOB)) = length({0})",
        "copy": "+{0}",  # with no affinity, the copy converts no value
    }

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        # Only some builds of SQLite have it.
        driver: Any = connection.connection.driver_connection
        driver.create_function("ln", 1, lambda number: None if number is None else math.log(number))

    def current_schema(self) -> None:
        return None

    def table_names(self, schema: str | None) -> list[str]:
        return list(
            self.connection.scalars(statement("SELECT name FROM {0}", sa.table("sqlite_master", schema=schema)))
        )

    def kinds_in(self, table: sa.TableClause) -> dict[str, Kind]:
        return {}

    def typed_by_own_rules(self, cell: Any, column: Column) -> Any:
        if column.type not in _TYPED:
            raise NotInSqlError
        return sql(_TYPED[column.type], cell)


ADAPTER = SqliteJudging
