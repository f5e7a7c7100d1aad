"""Writing Snowflake. Any DDL commits, even of a temporary table, so a second session makes those."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.capacity import Capacity, Kind
from airflow_contracts.connectors.sql.databases.snowflake.judging import SnowflakeJudging
from airflow_contracts.connectors.sql.databases.snowflake.reading import TIMESTAMPS, description_of
from airflow_contracts.connectors.sql.databases.snowflake.session import our_name, set_up, stored_name, use_our_names
from airflow_contracts.connectors.sql.databases.warehouse import DeclaredType, WarehouseWriting, with_commas
from airflow_contracts.connectors.sql.databases.writing import table_of
from airflow_contracts.connectors.sql.expressions import sql, statement
from airflow_contracts.contract.types.column import Column

_TYPES: dict[int, tuple[str, Kind]] = {
    1: ("FLOAT", "float"),
    3: ("DATE", "date"),
    5: ("VARIANT", "json"),
    9: ("OBJECT", "json"),
    10: ("ARRAY", "json"),
    13: ("BOOLEAN", "boolean"),
}
"""By the connector's numbers."""
_NUMBER = 0
_TEXT = 2
_ZONED = {6: "TIMESTAMP_LTZ", 7: "TIMESTAMP_TZ"}


class SnowflakeWriting(WarehouseWriting):
    longest_name = 255
    bytes_at_once = 500_000  # the connector puts them into the statement, which should stay below 1 MB
    cell = "CAST(sent.value:value_%d AS VARCHAR)"
    rows = "TABLE(FLATTEN(INPUT => PARSE_JSON({0}))) AS sent"

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        use_our_names(connection)
        self._staged: list[str] = []

    def confirm_loads_are_seen(self) -> None:
        found = self.connection.exec_driver_sql("SHOW PARAMETERS LIKE 'READ_CONSISTENCY_MODE' IN ACCOUNT").first()
        if found is None or str(found[1]).upper() != "GLOBAL":
            raise UsageError(
                "In this Snowflake account a load may not see the one just before it, and would double its rows. "
                "Nothing was loaded. Have an administrator run: ALTER ACCOUNT SET READ_CONSISTENCY_MODE = 'GLOBAL'"
            )

    def columns(self, schema: str | None, table: str) -> dict[str, Capacity]:
        set_up(self.connection)
        # An error could end the transaction.
        if stored_name(table) not in map(stored_name, SnowflakeJudging(self.connection).table_names(schema)):
            return {}
        described = description_of(self.connection, table_of(table, (), schema))
        return {our_name(column[0]) or "": _capacity(column) for column in described}

    def exact(self, text: sa.ColumnElement[Any]) -> Any:
        return sa.func.collate(text, sa.literal_column("''"))

    def fingerprint(self, values: Sequence[sa.ColumnElement[Any]]) -> Any:
        """A float's text lacks digits, and its hash does not."""
        parts = (sa.func.hash(own) if isinstance(own.type, sa.Float) else own for own in values)
        texts = (sa.func.hex_encode(sa.cast(part, sa.String())) for part in parts)
        return with_commas(sa.func.coalesce(text, sa.literal_column("'-'")) for text in texts)

    def column_type(self, column: Column) -> Any:
        if column.parts:
            return DeclaredType("VARIANT")
        is_time = column.type == "timestamp" and column.unit == "us"
        return DeclaredType("TIMESTAMP_LTZ(6)") if is_time else super().column_type(column)

    def assignable(self, value: Any, capacity: Capacity) -> Any:
        if capacity.kind != "timestamp":
            return value
        # By way of the session's zone, or it would keep the clock of the value's own offset.
        return sql(f"CAST(CAST({{0}} AS TIMESTAMP_LTZ) AS {capacity.declared})", value)

    @contextmanager
    def temporary(self, rows: sa.Select[Any], indexed: Sequence[str] = ()) -> Iterator[sa.TableClause]:
        name = f"{self._lock.name}_{secrets.token_hex(6)}"
        table = table_of(name, [column.name for column in rows.selected_columns], self._lock.schema)
        self._staged.append(name)
        with self.connection.engine.begin() as other:
            set_up(other)
            other.execute(statement("CREATE TRANSIENT TABLE {0} AS SELECT * FROM ({1}) WHERE FALSE", table, rows))
        self.connection.execute(statement("INSERT INTO {0} {1}", table, rows))
        yield table

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self.connection.begin():
                set_up(self.connection)
                self.connection.exec_driver_sql("BEGIN")
                yield
                # No other load has the lock, so any further ones are of loads that have ended, or were killed.
                names = SnowflakeJudging(self.connection).table_names(self._lock.schema)
                self._staged = [name for name in names if name.startswith(f"{self._lock.name}_")]
        finally:
            for name in self._staged:
                with suppress(sa.exc.SQLAlchemyError), self.connection.begin():  # the next load tries again
                    table = table_of(name, (), self._lock.schema)
                    self.connection.execute(statement("DROP TABLE IF EXISTS {0}", table))

    def _from_text(self, text: Any, capacity: Capacity) -> Any:
        if capacity.kind == "text":
            return text
        value = sql("PARSE_JSON({0})", text) if capacity.kind == "json" else text
        return value if capacity.kind == "unknown" else sql(f"CAST({{0}} AS {capacity.declared})", value)

    def _capacities(self, table: sa.TableClause) -> list[Capacity]:
        return list(map(_capacity, description_of(self.connection, table)))


def _capacity(column: Any) -> Capacity:
    _, code, _, length, precision, scale, _ = column
    if code == _NUMBER:
        return Capacity(f"NUMBER({precision}, {scale})", "decimal", precision=precision, scale=scale)
    if code == _TEXT:
        return Capacity(f"VARCHAR({length})", "text", characters=length)
    if code in TIMESTAMPS:
        declared = f"{_ZONED.get(code, 'TIMESTAMP_NTZ')}({scale})"
        return Capacity(declared, "timestamp", scale=scale, has_zone=code in _ZONED)
    return Capacity(*_TYPES.get(code, ("of a type that is not loaded", "unknown")))


ADAPTER = SnowflakeWriting
