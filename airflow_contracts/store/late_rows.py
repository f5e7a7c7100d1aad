"""Rows that a topic's later try released. The next run of their gate hands them on with its own.

A new check of their batch would hand them on again. So whichever comes first, that check or that run, shuts out the
other, in one change of the batch's deliveries.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Origin, Report
from airflow_contracts.store import layout, versioned
from airflow_contracts.store.batches import intact_current
from airflow_contracts.store.deliveries import Followers, Handover
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life, record


@dataclass
class LateRows:
    folders: list[Location] = field(default_factory=list)
    """Of the steps that published them."""
    count: int = 0
    notices: list[str] = field(default_factory=list)


def feeds_a_task(life: Life) -> bool:
    """Whether the batch's gate gives its rows to a task of the team's own, or names them in its asset event."""
    deliveries = life.deliveries
    has_table = deliveries.has_loader or bool(life.destinations)
    return life.batch.check.origin is not None and (deliveries.has_own_task or not has_table)


def note_late_rows(store: Store, life: Life) -> bool:
    """Spares each run a look at every batch that has rows waiting. Gives whether there are any for it to take."""
    if not (feeds_a_task(life) and _untaken(life)):
        return False
    check = life.batch.check
    latest_step = {check.batch: life.batch.current.attempt}
    versioned.change(_folder(store, check.contract), lambda noted: ({"batches": _in(noted) | latest_step}, None))
    return True


def take_late_rows(store: Store, own: Life, followers: Followers, fits: Callable[[Location], bool]) -> LateRows:
    """Gives all that the batch's gate has taken, in this try or an earlier one. ``fits`` judges a step's types."""
    check = own.batch.check
    notices = []
    folder = _folder(store, check.contract)
    for name, attempt in _in(versioned.latest(folder)).items():
        batch = intact_current(store.batch_folder(check.contract, name))
        if batch and check.origin and (steps := _untaken(Life.of(batch))):
            if name == check.batch or not _is_same_gate(batch.check, check):
                continue
            if all(fits(batch.data_folder(step)) for step in steps):
                # First, so that a retry finds what this try took.
                own = record(own.batch, partial(_add_source, name))
                record(batch, partial(_take, check.origin, followers))
            else:
                notices.append(f'The late rows of "{name}" have other types, and are not delivered. See its `status`.')
        versioned.change(folder, partial(_without, name, attempt))
    late = late_rows_of(store, own)
    late.notices += notices
    return late


def late_rows_of(store: Store, own: Life) -> LateRows:
    check = own.batch.check
    late = LateRows()
    for name in own.deliveries.late_rows_from:
        batch = intact_current(store.batch_folder(check.contract, name))
        if batch is None or batch.is_purged:
            late.notices.append(f'The late rows of "{name}", which went on with this batch before, were purged.')
        elif check.origin:
            for step in Life.of(batch).taken_by(check.origin.instance):
                late.folders.append(batch.data_folder(step))
                late.count += step.published_rows
    return late


def standing_result(store: Store, contract: str, name: str) -> Report | None:
    """The batch's check, if a later run has some of its rows. Otherwise none will take any, and a new one may begin."""
    batch = intact_current(store.batch_folder(contract, name))
    if batch is None or not record(batch, _begin_new_check).deliveries.gave_late_rows:
        return None
    if batch.is_purged:
        raise UsageError(
            f'The rows of the batch "{name}" were delivered and purged. It cannot be checked again, since a later run '
            "has handed on some of them, and they would go on twice."
        )
    return batch.check


def _begin_new_check(life: Life) -> None:
    if not life.deliveries.gave_late_rows:
        life.deliveries.being_replaced = life.batch.check.attempt


def _untaken(life: Life) -> list[Report]:
    batch = life.batch
    deliveries = life.deliveries
    attempts = {step.attempt for step in life.steps}
    has_earlier_rows = any(attempts.isdisjoint(one.reports) for one in deliveries.handovers if one.reached_own_task)
    # A held check has replaced nothing, so its gate's task still has the rows of the check before.
    would_double = not batch.check.is_published and (has_earlier_rows or bool(deliveries.late_rows_from))
    if would_double or batch.is_purged or deliveries.being_replaced == batch.check.attempt:
        return []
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


def _is_same_gate(one: Report, other: Report) -> bool:
    """A mapped gate's instances are told apart by their topics, since their indexes may change."""
    tasks = {report.origin and (report.origin.dag_id, report.origin.task_id) for report in (one, other)}
    return len(tasks) == 1 and one.sources == other.sources


def _in(noted: versioned.Document) -> dict[str, str]:
    return dict(noted.get("batches", {}))


def _folder(store: Store, contract: str) -> Location:
    return store.contract_folder(contract) / layout.TOPICS / layout.LATE_ROWS
