"""The store as one viewer may see it. Every page reads through this."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TypeVar

from airflow_contracts.alerts.cases import Trouble, open_incidents
from airflow_contracts.alerts.incident import Incident
from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Origin
from airflow_contracts.interop.contract_files import loadable
from airflow_contracts.store.batches import StoredBatch, current_in, intact_check
from airflow_contracts.store.damage import noticing_damage
from airflow_contracts.store.entries import Count, ListedBatch, stamp
from airflow_contracts.store.layout import BATCHES, Store, children, started_at
from airflow_contracts.store.personal import personal_paths
from airflow_contracts.store.timeline import Timeline, attempt_folder
from airflow_contracts.web.viewer import NotShownError, Viewer

T = TypeVar("T")
R = TypeVar("R")

_REQUESTS_AT_ONCE = 32
_LEEWAY = timedelta(days=1)
"""A run may be as of the end of today, and a date counts as the end of its day."""


@dataclass(frozen=True)
class Site:
    store: Store
    viewer: Viewer
    now: datetime
    contract_folders: Sequence[Path] = ()

    def timeline(self, folder: Location) -> Timeline:
        return Timeline(folder, self.viewer.sees_key)

    @property
    def horizon(self) -> str:
        """The latest time that is not in the future, as the history's names spell it."""
        return stamp(self.now + _LEEWAY)

    def due(self, timeline: Timeline, count: Count) -> Iterator[ListedBatch]:
        """The latest first, without those that were judged as of the future, unless there are no others.

        One that was judged as of a time still to come stands at the time of its check.
        """
        return (
            timeline.ranked(count, min, self.horizon) if self._has_due(timeline, count) else timeline.ranked(count, min)
        )

    def ahead(self, timeline: Timeline, count: Count) -> list[ListedBatch]:
        """Those that ``due`` leaves out."""
        if not self._has_due(timeline, count):
            return []
        horizon = self.horizon
        return [batch for batch in timeline.batches(count, first=horizon) if batch.check.as_of > horizon]

    def _has_due(self, timeline: Timeline, count: Count) -> bool:
        return any(timeline.batches(count, last=self.horizon))

    def opened(self, folder: Location, listed: ListedBatch) -> StoredBatch | None:
        """Raises StoreError if it is damaged. An attempt with no report yet gives way to the one before it."""
        with noticing_damage(folder / BATCHES / listed.check.batch):
            stored = intact_check(attempt_folder(folder, listed.check))
            if stored is None and (earlier := current_in(folder / BATCHES / listed.check.batch)):
                stored = intact_check(earlier.folder)
        return stored if stored and self.viewer.sees(stored.check.origin) else None

    def require_intact(self, contract: str, batch: str) -> None:
        """Raises if the batch's current check is damaged, so that an earlier one is not shown in its place."""
        for attempt in reversed(children(self.store.batch_folder(contract, batch))):
            try:
                stored = intact_check(attempt) if started_at(attempt.name) else None
            except StoreError:
                if self.timeline(self.store.contract_folder(contract)).entries_of_attempt(attempt.name):
                    raise
                raise NotShownError from None
            if stored and stored.check.mode == "enforce":
                return

    def mutes(self, name: str, incidents: Iterable[Origin]) -> bool:
        """By every DAG that enforces the contract, whether or not the viewer sees it."""
        tallies = Timeline(self.store.contract_folder(name)).tallies
        return self.viewer.mutes({tally.dag for tally in tallies if tally.enforced}, incidents)

    def incidents(self, folder: Location) -> list[tuple[Incident, Trouble]]:
        found = (found for found in open_incidents(folder) if self.viewer.sees(found[1].origin))
        return sorted(found, key=lambda found: -found[0].level)

    def personal(self, name: str) -> frozenset[str]:
        """A column that is marked as personal today is masked in earlier batches too."""
        return personal_paths(self.store, name, loadable(name, self.contract_folders))

    def each(self, read: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Map ``read`` over the items. On object storage, where each request is slow, they run in parallel."""
        if self.store.root.is_local:
            return list(map(read, items))
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(read, items))
