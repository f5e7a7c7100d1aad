"""When a day's keys may go: once nothing that is still to be judged could be compared with them."""

from collections.abc import Container
from datetime import UTC, datetime, timedelta

from airflow_contracts.base.locations import Location
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.deduplicate.rules import Deduplicate
from airflow_contracts.store import layout
from airflow_contracts.store.entries import stamp
from airflow_contracts.store.history import confirmed
from airflow_contracts.store.timeline import Timeline


def days_of_keys(contract_folder: Location) -> list[Location]:
    return [day for day in layout.children(contract_folder / layout.KEYS) if day.name[:4].isdigit()]


def has_expired(day: Location, contract: Contract, now: datetime, being_purged: Container[Location] = ()) -> bool:
    """A batch that still has its rows may be replayed, released or checked again, and needs its neighbours' keys."""
    span = max((rule.span for rule in contract.rules_of(Deduplicate)), default=timedelta())
    start = datetime.fromisoformat(day.name).replace(tzinfo=UTC)
    end = start + timedelta(days=1) + span
    if now <= end:
        return False
    folder = day.parent.parent
    around = confirmed(folder, Timeline(folder).batches("enforced", stamp(start - span), stamp(end)))
    return all(batch.folder in being_purged or batch.is_purged for batch in around)
