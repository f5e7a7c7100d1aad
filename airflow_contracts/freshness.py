"""Looks at a source's newest time without checking the rest. It reads one column, and does not import GX."""

from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

from airflow_contracts import locations
from airflow_contracts.contract import Contract
from airflow_contracts.errors import MissingSourceError, UsageError
from airflow_contracts.rules.freshness import Freshness, Newest
from airflow_contracts.source import Source
from airflow_contracts.sources.batch import Batch
from airflow_contracts.sources.files import find_files
from airflow_contracts.sources.records import UnreadableError


@dataclass(frozen=True)
class Look:
    fresh: bool
    message: str


def promise_of(contract: Contract) -> Freshness:
    if contract.freshness is None:
        raise UsageError(
            f"{contract.file} makes no freshness promise. Add one: freshness: {{column: created_at, max_age: 24h}}."
        )
    return contract.freshness


def look(contract: Contract, source: Source, as_of: datetime, locate: locations.Locator = locations.locate) -> Look:
    """A source that does not exist, or cannot be read yet, is stale."""
    promise = promise_of(contract)
    newest = Newest(promise, as_of, datetime.now(UTC))
    try:
        batch = Batch(contract, find_files(source, locate))
        batch.open()
        if len(batch.absent.get(promise.column.name, [])) == len(batch.files):
            return Look(False, f'The source has no column "{promise.column.name}"')
        with closing(batch.chunks(only=promise.column)) as chunks:
            for chunk in chunks:
                newest.see(chunk.typed[promise.column.name].values)
    except (MissingSourceError, UnreadableError) as lack:
        return Look(False, str(lack).removesuffix("."))
    outcome = newest.outcome()
    return Look(outcome.status == "passed", outcome.message)
