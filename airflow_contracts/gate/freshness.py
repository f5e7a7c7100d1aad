"""Looks at a source's newest time without checking the rest. It reads one column, and does not import GX."""

from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from functools import partial
from typing import Any

from airflow_contracts.base import connecting, locations
from airflow_contracts.base.errors import MissingSourceError, UsageError
from airflow_contracts.base.specs import Relation, Source
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.files.listing import confirm_settled, find_files
from airflow_contracts.connectors.part import NO_MODIFICATION_TIME, Part
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.freshness import Freshness, Reading
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.column import Column
from airflow_contracts.engine.verdict.newest import Newest, horizon_of


def look(
    contract: Contract,
    source: Source,
    as_of: datetime,
    locate: locations.Locator = locations.locate,
    settle: float = 0,
    connect: connecting.Connector = connecting.connect,
) -> Reading:
    """A source that does not exist, cannot be read yet, or has changed in the last ``settle`` seconds is stale."""
    promise = contract.freshness
    if promise is None:
        raise UsageError(f"{contract.file} makes no freshness promise. Add one: freshness: {{max_age: 24h}}.")
    try:
        if isinstance(source, Relation):
            with connect(source.conn_id) as handle:
                return _in_relation(contract, promise, source, handle, as_of)
        reading = _in_files(contract, promise, files := find_files(source, locate), as_of)
        if reading.fresh:
            confirm_settled(files, source, locate, settle)
    except (MissingSourceError, UnreadableError) as lack:
        return Reading("stale", str(lack).removesuffix("."))
    return reading


def _in_files(contract: Contract, promise: Freshness, files: Sequence[Part], as_of: datetime) -> Reading:
    batch = Batch(contract, files)
    newest = Newest(promise, files, as_of)
    if column := promise.column:
        batch.open()
        if len(batch.absent.get(column.name, [])) == len(batch.files):
            return _lacking(column)
        if _read(batch, newest, only=column):
            # Parquet's statistics may have pointed at a value that is not of the type.
            _read(batch, newest := Newest(promise, files, as_of), only=None)
    return newest.reading()


def _in_relation(contract: Contract, promise: Freshness, source: Relation, handle: Any, as_of: datetime) -> Reading:
    if promise.column is None:
        raise UsageError(NO_MODIFICATION_TIME)
    name = next(name for name, column in contract.columns.items() if promise.column in column.walk())
    if connecting.is_spark(handle):
        from airflow_contracts.engine.spark.newest import newest_in  # noqa: PLC0415 - an extra

        found = newest_in(contract, promise, name, handle, source, as_of)
        return found.reading() if found else _lacking(promise.column)
    from airflow_contracts.connectors.sql.table import one_column  # noqa: PLC0415 - SQLAlchemy is slow to import

    with one_column(handle, source, name, contract) as column:
        if column is None:
            return _lacking(promise.column)
        # The greatest value may not be of the type, such as a local time that daylight saving repeats.
        for ask in (partial(column.newest, horizon_of(as_of)), partial(column.distinct)):
            newest = Newest(promise, (), as_of)
            if selection := ask():
                (batch := Batch(contract, [selection])).open()
                _read(batch, newest, only=promise.column)
            if newest.time:
                break
    return newest.reading()


def _lacking(column: Column) -> Reading:
    return Reading("stale", f'The source has no column "{column.name}"')


def _read(batch: Batch, newest: Newest, only: Column | None) -> bool:
    """Tells whether a source with types of its own had a value that fails ``type``."""
    doubtful = False
    with closing(batch.chunks(only=only)) as chunks:
        for chunk in chunks:
            newest.see(chunk)
            field = chunk.fields[only.name] if only else None
            doubtful |= bool(field and isinstance(field.cells, ArrowCells) and len(field.typed.mistyped))
    return doubtful
