"""What has become of a batch, as the overview and a contract's page show it."""

from dataclasses import dataclass
from typing import ClassVar

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Report
from airflow_contracts.contract import Contract
from airflow_contracts.gate.tolerances import was_over_tolerance
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.deliveries import Deliveries
from airflow_contracts.store.entries import PURGED, ListedBatch
from airflow_contracts.store.life import Life
from airflow_contracts.web.site import Site


@dataclass(frozen=True)
class Outcome:
    batch: StoredBatch
    contract: Contract
    """The one that its check was judged by."""

    @property
    def report(self) -> Report:
        return self.batch.check

    @property
    def as_of(self) -> str:
        return self.report.as_of

    @property
    def life(self) -> Life:
        return Life(self.batch, Deliveries())  # no total that is shown here depends on deliveries

    @property
    def state(self) -> str:
        """A verdict, or "observed", "discarded", "purged" or "resolved", which is for rows that no longer wait."""
        batch = self.batch
        if self.report.mode == "observe":
            return "observed"
        if self.report.verdict == "passed":
            return "passed"
        if batch.is_unresolved:
            return "failed" if batch.is_held else "partial"
        if batch.is_purged and (batch.is_held or batch.current.quarantine):
            return "purged"
        return "resolved" if batch.published else "discarded"

    @property
    def release(self) -> Report | None:
        return next((step for step in self.batch.published if step.action and step.action.kind == "release"), None)

    @property
    def label(self) -> str:
        state = self.state
        if state == "observed":
            return f"Observed: {self.report.verdict}"
        if self.release:
            return "Released"
        if state == "resolved":
            return "Resolved" if self.life.discarded else "Repaired"
        return state.capitalize()

    @property
    def broken_rules(self) -> list[str]:
        """Those that rows still wait for, and then those that only warned."""
        waits = self.batch.is_unresolved or self.report.mode == "observe"
        blocking = [rule.id for rule in self.batch.current.failures if rule.blocks and waits]
        return blocking + [rule.id for rule in self.report.failures if not rule.blocks and rule.id not in blocking]

    @property
    def shares(self) -> list[tuple[str, int]]:
        """Where its rows are now, by the name of each place's colour."""
        life = self.life
        if self.report.mode == "observe":
            return [("watched", life.total or 0)]
        rows = self.batch.current.rows
        held = rows.held if rows and life.waiting else 0
        return [
            ("accepted", life.published),
            ("held", held),
            ("dropped", life.discarded or 0),
            ("quarantined", (life.waiting or 0) - held),
            ("skipped", life.skipped),
        ]

    @property
    def bad_share(self) -> float | None:
        rows = self.report.rows
        return rows.quarantined / rows.total if rows and rows.total else None

    @property
    def was_over_tolerance(self) -> bool:
        return was_over_tolerance(self.report, self.contract)

    @property
    def tolerated_share(self) -> float | None:
        tolerance = self.contract.tolerance
        rows = self.report.rows
        if tolerance.percent:
            return float(tolerance.amount) / 100
        return min(1, float(tolerance.amount) / rows.total) if rows and rows.total else None


@dataclass(frozen=True)
class Unreadable:
    as_of: str
    why: str
    state: ClassVar[str] = "unreadable"
    label: ClassVar[str] = "Unreadable"


def outcome_of(site: Site, folder: Location, listed: ListedBatch) -> Outcome | Unreadable | None:
    """None for a batch that is not committed."""
    try:
        stored = site.opened(folder, listed)
        return Outcome(stored, stored.contract(stored.check)) if stored else None
    except StoreError as error:
        return Unreadable(listed.check.as_of, str(error))


def listed_state(listed: ListedBatch) -> tuple[str, str]:
    """A state and its words, from the history's names alone."""
    verdict = listed.check.standing
    if listed.last.is_check or verdict == "passed":
        return verdict, verdict
    if listed.held:
        return "failed", "failed"
    if listed.last.standing == "discarded":
        return "discarded", f"{verdict}, then discarded"
    if listed.last.step == PURGED:
        return "purged", f"{verdict}, since purged"
    if listed.rows:
        return "partial", "partial" if verdict == "partial" else "failed, then published in part"
    return "resolved", f"{verdict}, then resolved"
