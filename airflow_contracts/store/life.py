"""A batch's life: its check, replays and release, with their running totals and their deliveries."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, Self, TypeAlias

from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.locations import faults_as
from airflow_contracts.base.people import refuse_placeholders
from airflow_contracts.base.report import Report
from airflow_contracts.store import layout, versioned
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.damage import noticing_damage
from airflow_contracts.store.deliveries import STORED_DELIVERIES, Deliveries, Destination, Handover, Load
from airflow_contracts.store.history import step_entry
from airflow_contracts.store.timeline import add_entries
from airflow_contracts.store.touched import touch

State: TypeAlias = Literal["observed", "purged", "discarded", "held", "partial", "published"]


@dataclass(frozen=True)
class Life:
    batch: StoredBatch
    deliveries: Deliveries

    @classmethod
    def of(cls, batch: StoredBatch) -> Self:
        return cls(batch, STORED_DELIVERIES.validate_python(versioned.latest(batch.deliveries_folder)))

    @property
    def steps(self) -> list[Report]:
        """The reports that published at least one row."""
        return [report for report in self.batch.reports if report.published_rows]

    @property
    def published(self) -> int:
        return sum(step.published_rows for step in self.steps)

    @property
    def waiting(self) -> int | None:
        """None for a held batch whose rows could not be counted."""
        return self._unpublished if self.batch.is_unresolved else 0

    @property
    def discarded(self) -> int | None:
        """The rows that someone discarded, and those that still waited when they were purged."""
        counts = [action.rows for action in self.batch.discards]
        if self.batch.is_purged and self.batch.check.mode == "enforce":
            counts.append(self._unpublished)
        return None if None in counts else sum(filter(None, counts))

    @property
    def _unpublished(self) -> int | None:
        rows = self.batch.current.rows
        return rows.quarantined + rows.held if rows else None

    @property
    def total(self) -> int | None:
        if self.batch.is_discarded:
            return self.discarded
        judged = (report.rows.total for report in self.batch.published[:1] or [self.batch.current] if report.rows)
        return next(judged, None)

    @property
    def skipped(self) -> int:
        """The records that were neither published nor set aside."""
        if self.total is None or self.batch.check.mode == "observe":
            return 0
        return self.total - self.published - (self.waiting or 0) - (self.discarded or 0)

    @property
    def state(self) -> State:
        batch = self.batch
        if batch.check.mode == "observe":
            return "observed"
        if batch.is_purged:
            return "purged"
        if batch.is_discarded:
            return "discarded"
        if batch.is_held:
            return "held"
        return "partial" if self.waiting else "published"

    @property
    def destinations(self) -> list[Destination]:
        """The tables that should hold this batch.

        If the gate has routes, a table that only an earlier check was loaded into is left out.
        """
        routes = [route for route in self.deliveries.routes.values() if route]
        loads = (load for load in self.deliveries.loads if not load.is_copy)
        loaded = [load.destination for load in loads if not routes or self.is_of_current_check(load)]
        return list({destination.place: destination for destination in (*loaded, *routes)}.values())

    def is_of_current_check(self, load: Load) -> bool:
        return any(report.attempt in load.reports for report in self.batch.reports)

    def loads_into(self, destination: Destination) -> list[Load]:
        return [load for load in self.deliveries.loads if load.destination.place == destination.place]

    def is_in(self, step: Report, destination: Destination) -> bool:
        return any(step.attempt in load.reports for load in self.loads_into(destination))

    def is_loaded(self, step: Report) -> bool:
        """Whether the step's rows are in all of the batch's tables. False if there are none, or one is unknown."""
        destinations = self.destinations
        are_known = bool(destinations) and None not in self.deliveries.routes.values()
        return are_known and all(self.is_in(step, table) for table in destinations)

    def handovers_of(self, step: Report) -> list[Handover]:
        recorded = [handover for handover in self.deliveries.handovers if step.attempt in handover.reports]
        if not is_untracked(step):
            return recorded
        taker = step.action.id if step.action else "its gate"
        return [Handover(taker, datetime.fromisoformat(step.checked_at), [step.attempt], "own task"), *recorded]

    def is_with_own_task(self, step: Report) -> bool:
        """Whether a team's own task has been handed the step's rows, or no longer needs them."""
        if any(handover.reached_own_task for handover in self.handovers_of(step)):
            return True
        if not (step.action or step.origin):
            return True  # whoever checks a batch outside a task takes the rows with the report
        # Unless the gate feeds both, a load has done that task's work, and handing the rows on would double them.
        feeds_both = self.deliveries.has_loader and self.deliveries.has_own_task
        return not feeds_both and any(self.is_in(step, table) for table in self.destinations)

    def is_delivered(self, step: Report) -> bool:
        if is_untracked(step) or any(handover.followers == "by hand" for handover in self.handovers_of(step)):
            return True
        deliveries = self.deliveries
        if not deliveries.has_loader and (deliveries.has_own_task or not (deliveries.routes or self.destinations)):
            return self.is_with_own_task(step)
        return self.is_loaded(step) and (self.is_with_own_task(step) or not deliveries.has_own_task)

    @property
    def undelivered(self) -> int:
        return (
            0
            if self.batch.is_purged
            else sum(step.published_rows for step in self.steps if not self.is_delivered(step))
        )

    def taken_by(self, task: str) -> list[Report]:
        return [step for step in self.steps if any(handover.to == task for handover in self.handovers_of(step))]

    @property
    def last_change(self) -> datetime:
        """Retention counts from here, so that rows outlast the task that was just handed them."""
        handed = (handover.at for step in self.steps for handover in self.handovers_of(step))
        return max([datetime.fromisoformat(self.batch.current.checked_at), *handed])


def is_untracked(step: Report) -> bool:
    """Store format 1 recorded no deliveries, so assume that a task's rows reached the tasks after it."""
    return step.format == 1 and step.origin is not None


def record(batch: StoredBatch, edit: Callable[[Life], None]) -> Life:
    """Change a batch's deliveries. The edit may be called several times."""

    def on_stored(stored: versioned.Document) -> tuple[versioned.Document, Life]:
        life = Life(batch, STORED_DELIVERIES.validate_python(stored))
        edit(life)
        return STORED_DELIVERIES.dump_python(life.deliveries, mode="json"), life

    touch(batch.folder.parent, layout.DELIVERIES)
    life = versioned.change(batch.deliveries_folder, on_stored)
    update_mark(life)
    return life


def update_mark(life: Life) -> None:
    """While rows wait, the history lists the batch. After that, a mark does, until its rows are delivered."""
    mark = life.batch.undelivered_mark
    if life.batch.is_unresolved:
        return
    if life.undelivered:
        layout.write_bytes(mark, b"")
    else:
        with faults_as(StoreError, f"delete {mark}"):
            layout.delete(mark)


def note_step(batch: StoredBatch) -> None:
    """After the commit of a replay, a release or a discard."""
    with noticing_damage(batch.deliveries_folder):
        update_mark(Life.of(batch))
    add_entries(batch.contract_folder, [step_entry(batch)])


def record_delivery_by_hand(batch: StoredBatch, by: str) -> Life:
    if not by.strip():
        raise UsageError("Give the name of whoever delivered the rows.")
    refuse_placeholders(by)

    def edit(life: Life) -> None:
        attempts = [step.attempt for step in life.steps]
        life.deliveries.handovers.append(Handover(by, datetime.now(UTC), attempts, "by hand"))

    return record(batch, edit)
