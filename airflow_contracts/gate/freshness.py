"""Looks at a source's newest time without checking the rest. It reads a column or two, and does not import GX."""

from datetime import datetime

from airflow_contracts.base.errors import MissingSourceError, UsageError
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.specs import InMemory, Source
from airflow_contracts.base.wording import duration
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.connectors.registry import open_source
from airflow_contracts.connectors.snapshot import Request, Snapshot
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.rules.lag import Lag
from airflow_contracts.contract.rules.newest import Reading
from airflow_contracts.gate.bookkeeping import StoreBookkeeping
from airflow_contracts.store.layout import Store


def look(
    contract: Contract,
    source: Source | InMemory,
    as_of: datetime,
    runtime: Runtime | None = None,
    settle: float = 0,
    store: Store | None = None,
) -> Reading:
    """A source that does not exist, cannot be read yet, or has changed in the last ``settle`` seconds is stale.

    ``store`` tells how far a topic has been read. Without it, its consumer group does.
    """
    if contract.max_lag is None:
        raise _no_promise(contract)
    if isinstance(source, InMemory):
        raise UsageError("Rows in memory cannot get fresher by waiting. Give them to the gate, which judges that too.")
    runtime = runtime or Runtime()
    books = StoreBookkeeping(store, contract, runtime, as_of) if store else None
    try:
        with open_source(source, Request(runtime, contract, books=books)) as snapshot:
            if contract.freshness is None and not snapshot.is_stream:
                raise _no_promise(contract)
            reading = _age_of(snapshot, contract, as_of)
            if reading.fresh:
                snapshot.confirm_settled(settle)
            return _with_lag(reading, snapshot, contract, as_of)
    except (MissingSourceError, UnreadableError) as lack:
        return Reading("stale", str(lack).removesuffix("."))


def _age_of(snapshot: Snapshot, contract: Contract, as_of: datetime) -> Reading:
    promise = contract.freshness
    if promise is None:
        return Reading("fresh", "No unread message is older than the promise")
    newest = snapshot.newest(contract, promise, as_of)
    return newest.reading() if newest else Reading("stale", f'The source has no column "{promise.columns[0].name}"')


def _with_lag(reading: Reading, snapshot: Snapshot, contract: Contract, as_of: datetime) -> Reading:
    oldest = snapshot.oldest_unread()
    if oldest is None or contract.max_lag is None or as_of - oldest <= contract.max_lag:
        return reading
    lag = (
        f"The oldest unread message is {duration(as_of - oldest)} old; the promise is {duration(contract.max_lag)}. "
        "See whether its gate runs, and keeps up"
    )
    if not reading.fresh:
        return Reading("stale", f"{reading.message}. {lag}", reading.age_seconds)
    only_warns = (Lag.id if contract.rules_of(Lag) else Freshness.id) in contract.warn
    return Reading("late" if only_warns else "stale", lag, reading.age_seconds, is_only_lag=True)


def _no_promise(contract: Contract) -> UsageError:
    return UsageError(f"{contract.file} makes no freshness promise. Add one: freshness: {{max_age: 24h}}.")
