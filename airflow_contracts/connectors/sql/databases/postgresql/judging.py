"""Judging in PostgreSQL."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.databases.judging import STANDARD, Judging
from airflow_contracts.connectors.sql.expressions import bound, listing, sql, statement
from airflow_contracts.contract.types.column import Column

_WRITTEN = """
    SELECT 1 FROM pg_locks LEFT JOIN pg_class ON pg_class.oid = relation
    WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode <> 'AccessShareLock' AND coalesce(
        relname <> {0} AND relnamespace NOT IN (to_regnamespace('pg_toast'), to_regnamespace('pg_catalog')), TRUE
    )
"""
"""A transaction keeps a lock on whatever it has changed or dropped."""


class PostgresJudging(Judging):
    kinds = {  # noqa: RUF012
        "text": "text",
        "character varying": "text",
        "smallint": "integer",
        "integer": "integer",
        "bigint": "integer",
        "numeric": "decimal",
        "double precision": "double",
        "real": "real",
        "boolean": "boolean",
        "date": "date",
        "timestamp without time zone": "local_time",
        "timestamp with time zone": "instant",
    }
    templates = STANDARD | {
        "as_text": "CAST({0} AS TEXT)",
        "exact_text": '{0} COLLATE "C"',
        "other_text": "CASE WHEN json_typeof(to_json({0})) = 'string' THEN to_json({0}) #>> '{{}}' END",
        "is_present": "{0} IS DISTINCT FROM NULL",  # IS NOT NULL would look inside a composite value
        "assigned": "CAST({0} AS {1})",  # it puts no text in a column of another type by itself
        "has_fraction": "date_trunc('second', {0}) <> {0}",
        # With the default frame it would look for each row's peers.
        "row_number": "row_number() OVER (ROWS UNBOUNDED PRECEDING)",
        "occurrence": "row_number() OVER (PARTITION BY {0} ORDER BY {1} ROWS UNBOUNDED PRECEDING)",
        "search": "{0} ~ {1}",
        "is_ascii": "octet_length({0}) = length({0})",
        "is_date": "{0} BETWEEN DATE '0001-01-01' AND DATE '9999-12-31'",
        "is_local_time": "{0} >= TIMESTAMP '0001-01-01' AND {0} < TIMESTAMP '10000-01-01'",
        "is_instant": "{0} >= TIMESTAMPTZ '0001-01-01 00:00Z' AND {0} < TIMESTAMPTZ '10000-01-01 00:00Z'",
        "utc": "{0} AT TIME ZONE INTERVAL '0'",
        "instant": "CAST({0} AS TIMESTAMPTZ)",
        "plus_days": "{0} + {1}",
        "plus_seconds": "{0} + {1} * INTERVAL '1 second'",
    }
    regex = "postgresql"
    row_id = "ctid"

    def set_up_session(self, *, numbering: bool) -> None:
        self.connection.exec_driver_sql("SET LOCAL DateStyle = 'ISO'")
        if numbering:
            self.connection.exec_driver_sql("SET LOCAL max_parallel_workers_per_gather = 0")
            encoding = self.connection.exec_driver_sql("SHOW server_encoding").scalar()
            if encoding != "UTF8":
                raise UsageError(f"This database's encoding is {encoding}, and not UTF8. Check it without in_place.")
        else:
            # A new table has no statistics. It would spill a hash table, sort whole rows to join, and use one process.
            for setting in ("enable_hashagg = off", "enable_mergejoin = off", "parallel_tuple_cost = 0"):
                self.connection.exec_driver_sql(f"SET LOCAL {setting}")

    def hash_of(self, key: Sequence[tuple[Any, Column]]) -> Any:
        hashed = sql("0")
        for value, column in key:
            alike = sql("{0} + 0", value) if column.type == "number" else value  # minus zero equals zero
            hashed = sql("hashtextextended(CAST({0} AS TEXT), {1})", alike, hashed)
        return hashed

    def each_of(self, values: Sequence[Any]) -> Any:
        return values[0] if len(values) == 1 else sql("unnest(ARRAY[{0}])", listing(values))

    def confirm_only_read(self, made: sa.TableClause) -> None:
        if self.connection.execute(statement(_WRITTEN, bound(made.name))).first():
            raise UsageError("The source writes to the database, through a function. Do that in an earlier task.")


ADAPTER = PostgresJudging
