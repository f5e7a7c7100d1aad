"""A table or a query as a snapshot. The database narrows a column down where only that is needed."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from airflow_contracts.base.connecting import IcebergCatalog, is_spark
from airflow_contracts.base.errors import SourceError, UsageError
from airflow_contracts.base.scratch import scratch_file
from airflow_contracts.base.specs import Relation, Table
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.lakehouse.source import open_in_catalog
from airflow_contracts.connectors.part import NO_MODIFICATION_TIME, Part
from airflow_contracts.connectors.snapshot import Request, Snapshot, read_times
from airflow_contracts.connectors.sql.cursor import column_names, reading
from airflow_contracts.connectors.sql.databases import reading_for
from airflow_contracts.connectors.sql.databases.reading import Scale
from airflow_contracts.connectors.sql.faults import database_faults
from airflow_contracts.connectors.sql.in_place.snapshot import open_in_place
from airflow_contracts.connectors.sql.names import rows_of, statement_of
from airflow_contracts.connectors.sql.table import HOLDING, Selection
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.rules.newest import Newest, horizon_of
from airflow_contracts.contract.types.column import Column, folded
from airflow_contracts.contract.types.epochs import latest_count
from airflow_contracts.contract.types.time_formats import EPOCH_UNITS


@contextmanager
def open_relation(source: Relation, request: Request) -> Iterator[Snapshot]:
    with request.runtime.connect(source.conn_id) as engine, ExitStack() as stack:
        if source.work_schema and not source.in_place:
            raise UsageError("work_schema is for a check in place. Add in_place=True or --in-place, or leave it out.")
        if source.in_place and (isinstance(engine, IcebergCatalog) or is_spark(engine)):
            raise UsageError(f"{source.address} is in no SQL database, and so takes no in_place. Leave it out.")
        if isinstance(engine, IcebergCatalog):
            yield open_in_catalog(engine, source, request)
        elif isinstance(source, Table) and source.version is not None:
            raise UsageError(f"{source.name} is in no Iceberg catalog, and so takes no version. Leave it out.")
        elif is_spark(engine):
            from airflow_contracts.connectors.spark import SparkSnapshot, frame_of  # noqa: PLC0415 - an extra

            yield SparkSnapshot(frame_of(engine, source))
        elif source.in_place and request.is_check and request.contract:
            yield stack.enter_context(open_in_place(engine, source, request.contract))
        else:
            connection = stack.enter_context(reading(engine, source, source.address))
            yield SqlSnapshot(connection, source, request, stack)


class SqlSnapshot(Snapshot):
    def __init__(self, connection: sa.Connection, source: Relation, request: Request, stack: ExitStack) -> None:
        super().__init__()
        self._connection = connection
        self._database = reading_for(connection)
        self._source = source
        self._request = request
        self._stack = stack

    @cached_property
    def parts(self) -> Sequence[Part]:
        spool = self._stack.enter_context(scratch_file(HOLDING)) if self._request.reads_twice else None
        with database_faults(SourceError, f"read {self._source.address}"):
            statement = statement_of(self._source)
        return [Selection(self._connection, statement, self._source.address, self._request.contract, spool)]

    def parts_with_values_of(self, name: str) -> Sequence[Part]:
        column = self._column([folded(name)])
        return [] if column is None else [self._selection(self._distinct(column))]

    def newest(self, contract: Contract, promise: Freshness, as_of: datetime) -> Newest | None:
        if promise.column is None:
            raise UsageError(NO_MODIFICATION_TIME)
        column = self._column(contract.column_holding(promise.column).source_keys)
        if column is None:
            return None
        segment = self._column(contract.column_holding(promise.per.column).source_keys) if promise.per else None
        horizon = horizon_of(as_of).astimezone(ZoneInfo(contract.timezone))
        if segment is None:
            statements = [*self._greatest(column, promise.column, horizon), self._distinct(column)]
        else:
            both = {own.name: own for own in (column, segment)}
            is_nested = any(own.name not in contract.columns for own in promise.columns)
            greatest = [] if is_nested else self._greatest(column, promise.column, horizon, segment)
            statements = [*greatest, sa.select(*both.values()).select_from(rows_of(self._source))]
        # The greatest value may not be of the type, such as a local time that daylight saving repeats.
        for statement in statements:
            newest = Newest(promise, as_of)
            batch = Batch(contract, [self._selection(statement)])
            batch.open()
            read_times(batch, newest, only=promise.columns)
            if newest.time and not (promise.per and newest.has_mistyped):
                break
        return newest

    def _column(self, keys: Sequence[str]) -> Any:
        """Under the database's own spelling, or None."""
        with database_faults(SourceError, f"read {self._source.address}"):
            names = column_names(self._connection, rows_of(self._source))
        return next((sa.column(sa.quoted_name(own, True)) for own in names if folded(own) in keys), None)

    def _distinct(self, column: Any) -> Any:
        """DISTINCT alone would take "us" and "US" for one value, under a collation that does."""
        rows = rows_of(self._source)
        exactly = self._database.exactly(column)
        if exactly is None:
            return sa.select(column).select_from(rows)
        pairs = sa.select(column.label("given"), exactly.label("exact")).select_from(rows).distinct().subquery("pairs")
        return sa.select(pairs.c.given.label(column.name))

    def _greatest(self, column: Any, declared: Column, horizon: datetime, segment: Any = None) -> list[Any]:
        """A statement for each segment's greatest time, and its greatest up to the horizon. None for text."""
        rows = rows_of(self._source)
        with database_faults(SourceError, f"read {self._source.address}"):
            scale = self._database.scale_of(column, rows)
        limits: dict[Scale | None, object] = {
            "date": horizon.date(),
            "local time": horizon.replace(tzinfo=None),
            "instant": horizon.astimezone(UTC),
        }
        if declared.time_format in EPOCH_UNITS:
            limits["number"] = latest_count(horizon, declared)
        if scale not in limits:
            return []
        greatest = sa.select(sa.func.max(column).label(column.name)).select_from(rows)
        if segment is not None:
            exactly = self._database.exactly(segment)
            if exactly is None:
                return []
            greatest = greatest.add_columns(segment).group_by(segment, exactly)
        # Segments that a collation takes for equal must not be merged.
        union = sa.union if segment is None else sa.union_all
        return [union(greatest, greatest.where(column <= limits[scale]))]

    def _selection(self, statement: Any) -> Selection:
        return Selection(self._connection, statement, self._source.address, self._request.contract)
