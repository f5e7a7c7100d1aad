"""Looks at a source's newest time without checking the rest. It reads one column, and does not import GX."""

from contextlib import closing
from datetime import datetime

from airflow_contracts import locations
from airflow_contracts.contract import Contract
from airflow_contracts.errors import MissingSourceError, UsageError
from airflow_contracts.rules.freshness import Reading
from airflow_contracts.source import Source
from airflow_contracts.sources.batch import Batch
from airflow_contracts.sources.listing import confirm_settled, find_files
from airflow_contracts.sources.records import UnreadableError
from airflow_contracts.values.arrow import ArrowCells
from airflow_contracts.values.column import Column
from airflow_contracts.verdict.newest import Newest


def look(
    contract: Contract, source: Source, as_of: datetime, locate: locations.Locator = locations.locate, settle: float = 0
) -> Reading:
    """A source that does not exist, cannot be read yet, or has changed in the last ``settle`` seconds is stale."""
    promise = contract.freshness
    if promise is None:
        raise UsageError(f"{contract.file} makes no freshness promise. Add one: freshness: {{max_age: 24h}}.")
    try:
        batch = Batch(contract, files := find_files(source, locate))
        newest = Newest(promise, batch, as_of)
        if column := promise.column:
            batch.open()
            if len(batch.absent.get(column.name, [])) == len(batch.files):
                return Reading("stale", f'The source has no column "{column.name}"')
            if _read(batch, newest, only=column):
                # Parquet's statistics may have pointed at a value that is not of the type.
                _read(batch, newest := Newest(promise, batch, as_of), only=None)
        reading = newest.reading()
        if reading.fresh:
            confirm_settled(files, source, locate, settle)
    except (MissingSourceError, UnreadableError) as lack:
        return Reading("stale", str(lack).removesuffix("."))
    return reading


def _read(batch: Batch, newest: Newest, only: Column | None) -> bool:
    """Tells whether a source with types of its own had a value that fails ``type``."""
    doubtful = False
    with closing(batch.chunks(only=only)) as chunks:
        for chunk in chunks:
            newest.see(chunk)
            field = chunk.fields[only.name] if only else None
            doubtful |= bool(field and isinstance(field.cells, ArrowCells) and len(field.typed.faults))
    return doubtful
