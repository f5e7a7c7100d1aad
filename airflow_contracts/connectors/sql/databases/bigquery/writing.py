"""Writing BigQuery. Its driver commits each statement, so a load has a session and a transaction of its own."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.capacity import Capacity, Kind
from airflow_contracts.connectors.sql.databases.bigquery.reading import client_of, dataset_of, fields_of
from airflow_contracts.connectors.sql.databases.warehouse import DeclaredType, WarehouseWriting, with_commas
from airflow_contracts.connectors.sql.expressions import sql
from airflow_contracts.contract.types.column import Column

_TYPES: dict[str, tuple[str, Kind]] = {
    **dict.fromkeys(("INTEGER", "INT64"), ("INT64", "integer")),
    **dict.fromkeys(("FLOAT", "FLOAT64"), ("FLOAT64", "float")),
    **dict.fromkeys(("BOOLEAN", "BOOL"), ("BOOL", "boolean")),
    "STRING": ("STRING", "text"),
    "DATE": ("DATE", "date"),
    "JSON": ("JSON", "json"),
}
_DECIMALS = {"NUMERIC": (38, 9), "BIGNUMERIC": (76, 38)}


class BigQueryWriting(WarehouseWriting):
    bytes_at_once = 4_000_000  # a request may have 10 MB, with its quotes escaped
    cell = "JSON_VALUE(sent, '$.value_%d')"
    rows = "UNNEST(JSON_QUERY_ARRAY({0})) AS sent"

    def columns(self, schema: str | None, table: str) -> dict[str, Capacity]:
        capacities = {}
        for field in fields_of(self.connection, schema, table):
            kind = "ARRAY" if field.mode == "REPEATED" else field.field_type
            capacities[field.name] = _capacity(kind, field.max_length, field.precision, field.scale)
        return capacities

    def exact(self, text: sa.ColumnElement[Any]) -> Any:
        return sa.cast(text, sa.LargeBinary())

    def fingerprint(self, values: Sequence[sa.ColumnElement[Any]]) -> Any:
        return sa.func.sha256(with_commas(map(sa.func.to_json_string, values)))

    def column_type(self, column: Column) -> Any:
        if column.parts:
            return DeclaredType("JSON")
        if column.type == "decimal":
            is_small = column.scale <= 9 and column.precision - column.scale <= 29
            return DeclaredType(f"{'NUMERIC' if is_small else 'BIGNUMERIC'}({column.precision}, {column.scale})")
        is_time = column.type == "timestamp" and column.unit == "us"
        return sa.TIMESTAMP(timezone=True) if is_time else super().column_type(column)

    def assignable(self, value: Any, capacity: Capacity) -> Any:
        if capacity.kind in ("json", "unknown"):
            return value
        return sql(f"CAST({{0}} AS {capacity.declared.partition('(')[0]})", value)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self.connection.begin(), self._session():
            self.connection.exec_driver_sql("BEGIN TRANSACTION")
            yield
            self.connection.exec_driver_sql("COMMIT TRANSACTION")

    @contextmanager
    def _session(self) -> Iterator[None]:
        """Ending it rolls back what it has not committed."""
        bigquery = import_module("google.cloud.bigquery")
        client = client_of(self.connection)
        location = client.get_dataset(dataset_of(self.connection, self._lock.schema)).location
        if location.lower() != (client.location or "US").lower():
            raise UsageError(f"The dataset is in {location}. Give the connection that location.")
        first = client.query("SELECT 1", bigquery.QueryJobConfig(create_session=True), location=location)
        first.result()
        properties = list(getattr(client.default_query_job_config, "connection_properties", None) or ())
        properties.append(bigquery.ConnectionProperty("session_id", first.session_info.session_id))

        def execute(cursor: Any, text: str, parameters: Any, context: Any) -> bool | None:
            if context.root_connection is not self.connection:
                return None
            # With an id, the client does not run a failed job again, which could be outside the transaction.
            config = bigquery.QueryJobConfig(connection_properties=properties)
            cursor.execute(text, parameters or None, job_id=f"contract_{uuid.uuid4().hex}", job_config=config)
            return True

        sa.event.listen(self.connection.engine, "do_execute", execute)
        try:
            yield
        finally:
            with suppress(Exception):  # it must not hide the first error, and the session expires anyway
                self.connection.exec_driver_sql("CALL BQ.ABORT_SESSION()")
            sa.event.remove(self.connection.engine, "do_execute", execute)

    def _from_text(self, text: Any, capacity: Capacity) -> Any:
        if capacity.kind == "unknown":
            return sa.null()  # only nulls fit it
        return sql("PARSE_JSON({0})", text) if capacity.kind == "json" else self.assignable(text, capacity)

    def _capacities(self, table: sa.TableClause) -> list[Capacity]:
        with self.connection.execute(sa.select(table).where(sa.false())) as result:
            return [_capacity(str(column[1])) for column in result.cursor.description or ()]


def _capacity(kind: str, length: int | None = None, precision: int | None = None, scale: int | None = None) -> Capacity:
    if kind in _DECIMALS:
        precision, scale = (precision, scale or 0) if precision else _DECIMALS[kind]
        return Capacity(f"{kind}({precision}, {scale})", "decimal", precision=precision, scale=scale)
    if kind in ("TIMESTAMP", "DATETIME"):
        return Capacity(kind, "timestamp", scale=6, has_zone=kind == "TIMESTAMP")
    declared, own = _TYPES.get(kind, (kind, "unknown"))
    return Capacity(f"{declared}({length})" if length else declared, own, characters=length)


ADAPTER = BigQueryWriting
