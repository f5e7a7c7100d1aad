"""Judging in Snowflake. Its patterns are not RE2's, so the worker judges those, and types text."""

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.databases.judging import Kind
from airflow_contracts.connectors.sql.databases.snowflake.reading import description_of
from airflow_contracts.connectors.sql.databases.snowflake.session import (
    LowerCaseName,
    our_name,
    stored_name,
    use_our_names,
)
from airflow_contracts.connectors.sql.databases.warehouse import TEMPLATES, WarehouseJudging
from airflow_contracts.connectors.sql.expressions import bound, statement

_KINDS: dict[int, Kind] = {
    0: "decimal",
    2: "text",
    3: "date",
    6: "instant",
    7: "instant",
    8: "local_time",
    13: "boolean",
}
"""By the connector's numbers. Every integer is a NUMBER(38, 0)."""
_IS_TIME = "YEAR({0}) BETWEEN 2 AND 9998 AND DATE_TRUNC('MICROSECOND', {0}) = {0}"


class SnowflakeJudging(WarehouseJudging):
    syntax = "snowflake"
    templates = TEMPLATES | {
        "row_number": "row_number() OVER (ORDER BY NULL)",
        "is_below": "ABS(CAST({0} AS DOUBLE)) < CAST({1} AS DOUBLE) * 0.999",  # no more than 38 digits are compared
        "bit_and": "BITAND({0}, {1})",
        # The session is in UTC.
        "local_time": "CAST(CAST({0} AS TIMESTAMP_LTZ) AS TIMESTAMP_NTZ)",
        "utc": "CAST({0} AS TIMESTAMP_LTZ)",
        "is_local_time": _IS_TIME,
        "is_instant": _IS_TIME,
        "has_fraction": "DATE_TRUNC('SECOND', {0}) <> {0}",
        "plus_days": "DATEADD(DAY, {1}, {0})",
        "plus_seconds": "DATEADD(SECOND, {1}, {0})",
    }
    max_scale = 12  # it rounds a product to that

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        use_our_names(connection)

    def current_schema(self) -> str | None:
        return our_name(super().current_schema())

    def table_names(self, schema: str | None) -> list[str]:
        database, _, own = (schema or self.current_schema() or "").rpartition(".")
        tables = sa.table("tables", schema=f"{database}.information_schema".lstrip("."))
        query = statement("SELECT table_name FROM {0} WHERE table_schema = {1}", tables, bound(str(stored_name(own))))
        return [our_name(name) or "" for name in self.connection.scalars(query)]

    def kinds_in(self, table: sa.TableClause) -> dict[str, Kind]:
        described = description_of(self.connection, table)
        kinds = {our_name(column[0]) or "": _KINDS.get(column[1], "other") for column in described}
        if lower := [name for name in kinds if isinstance(name, LowerCaseName)]:
            raise UsageError(
                f'Snowflake has the column "{lower[0]}" in lower case. Select it AS {str(lower[0]).upper()} in a '
                "Query, or check without in_place."
            )
        return kinds

    def rename(self, table: sa.TableClause, name: str) -> None:
        """A name with no schema would move it to the session's."""
        self.connection.execute(statement("ALTER TABLE {0} RENAME TO {1}", table, sa.table(name, schema=table.schema)))


ADAPTER = SnowflakeJudging
