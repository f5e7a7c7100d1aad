"""Looks at a source's newest time without checking the rest. It reads a column or two, and does not import GX."""

from datetime import datetime

from airflow_contracts.base.errors import MissingSourceError, UsageError
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.specs import InMemory, Source
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.connectors.registry import open_source
from airflow_contracts.connectors.snapshot import Request
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.newest import Reading


def look(
    contract: Contract, source: Source | InMemory, as_of: datetime, runtime: Runtime | None = None, settle: float = 0
) -> Reading:
    """A source that does not exist, cannot be read yet, or has changed in the last ``settle`` seconds is stale."""
    promise = contract.freshness
    if promise is None:
        raise UsageError(f"{contract.file} makes no freshness promise. Add one: freshness: {{max_age: 24h}}.")
    if isinstance(source, InMemory):
        raise UsageError("Rows in memory cannot get fresher by waiting. Give them to the gate, which judges that too.")
    try:
        with open_source(source, Request(runtime or Runtime(), contract)) as snapshot:
            newest = snapshot.newest(contract, promise, as_of)
            if newest is None:
                return Reading("stale", f'The source has no column "{promise.columns[0].name}"')
            reading = newest.reading()
            if reading.fresh:
                snapshot.confirm_settled(settle)
            return reading
    except (MissingSourceError, UnreadableError) as lack:
        return Reading("stale", str(lack).removesuffix("."))
