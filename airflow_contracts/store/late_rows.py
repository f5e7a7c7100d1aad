"""Rows that a topic's later try released. The next run of their gate hands them on with its own."""

from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Origin, Report
from airflow_contracts.store import layout, versioned
from airflow_contracts.store.batches import StoredBatch, intact_current, open_batch
from airflow_contracts.store.deliveries import Followers, Handover
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life, record


class LateRows(NamedTuple):
    folder: Location
    """Of the step that published them."""
    rows: int


def note_late_rows(store: Store, batch: StoredBatch) -> None:
    """Spares each run a look at every batch that has rows waiting."""
    latest_step = {batch.check.batch: batch.current.attempt}
    versioned.change(_folder(store, batch.check.contract), lambda noted: ({"batches": _in(noted) | latest_step}, None))


def take_late_rows(store: Store, own: Life, followers: Followers) -> list[LateRows]:
    """The same task instance gets the same again, and no other gets them."""
    check = own.batch.check
    gate = check.origin
    if gate is None:
        return []
    folder = _folder(store, check.contract)
    for name, attempt in _in(versioned.latest(folder)).items():
        batch = intact_current(store.batch_folder(check.contract, name))
        if batch and batch.check.origin and not batch.is_purged:
            if name == check.batch or not _is_same_task(batch.check.origin, gate):
                continue
            if _untaken(Life.of(batch)):
                # First, so that a retry finds what this try took.
                own = record(own.batch, partial(_add_source, name))
                record(batch, partial(_take, gate, followers))
        versioned.change(folder, partial(_without, name, attempt))
    lives = (Life.of(open_batch(store, check.contract, name)) for name in own.deliveries.late_rows_from)
    taken = ((life.batch, step) for life in lives for step in life.taken_by(gate.instance))
    return [LateRows(batch.data_folder(step), step.published_rows) for batch, step in taken]


def standing_result(store: Store, contract: str, name: str) -> Report | None:
    """The batch's check, if a later run has some of its rows. A new check would hand those on again."""
    batch = intact_current(store.batch_folder(contract, name))
    return batch.check if batch and Life.of(batch).deliveries.gave_late_rows else None


def _untaken(life: Life) -> list[Report]:
    return [step for step in life.steps if step.action and not life.is_with_own_task(step)]


def _add_source(name: str, own: Life) -> None:
    if name not in own.deliveries.late_rows_from:
        own.deliveries.late_rows_from.append(name)


def _take(gate: Origin, followers: Followers, life: Life) -> None:
    if attempts := [step.attempt for step in _untaken(life)]:
        life.deliveries.handovers.append(Handover(gate.instance, datetime.now(UTC), attempts, followers))
        life.deliveries.gave_late_rows = True


def _without(name: str, attempt: str, noted: versioned.Document) -> tuple[versioned.Document, None]:
    """It stays if another try has released more meanwhile."""
    return {"batches": dict(_in(noted).items() - {(name, attempt)})}, None


def _is_same_task(one: Origin, other: Origin) -> bool:
    return (one.dag_id, one.task_id) == (other.dag_id, other.task_id)


def _in(noted: versioned.Document) -> dict[str, str]:
    return dict(noted.get("batches", {}))


def _folder(store: Store, contract: str) -> Location:
    return store.contract_folder(contract) / layout.TOPICS / layout.LATE_ROWS
