"""Looks at a source's newest time without checking the rest. It reads one column, and does not import GX."""

from contextlib import closing
from datetime import datetime

from airflow_contracts import locations
from airflow_contracts.contract import Contract
from airflow_contracts.errors import MissingSourceError, UsageError
from airflow_contracts.rules.freshness import Reading
from airflow_contracts.source import Source
from airflow_contracts.sources.batch import Batch
from airflow_contracts.sources.files import find_files
from airflow_contracts.sources.records import UnreadableError
from airflow_contracts.verdict.newest import Newest


def look(contract: Contract, source: Source, as_of: datetime, locate: locations.Locator = locations.locate) -> Reading:
    """A source that does not exist, or cannot be read yet, is stale."""
    promise = contract.freshness
    if promise is None:
        raise UsageError(f"{contract.file} makes no freshness promise. Add one: freshness: {{max_age: 24h}}.")
    try:
        batch = Batch(contract, find_files(source, locate))
        newest = Newest(promise, batch, as_of)
        if column := promise.column:
            batch.open()
            if len(batch.absent.get(column.name, [])) == len(batch.files):
                return Reading("stale", f'The source has no column "{column.name}"')
            with closing(batch.chunks(only=column)) as chunks:
                for chunk in chunks:
                    newest.see(chunk)
    except (MissingSourceError, UnreadableError) as lack:
        return Reading("stale", str(lack).removesuffix("."))
    return newest.reading()
