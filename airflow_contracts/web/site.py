"""The store as one viewer may see it. Every page reads through this."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from airflow_contracts.alerts.cases import Trouble, open_incidents
from airflow_contracts.alerts.incident import Incident
from airflow_contracts.base.locations import Location
from airflow_contracts.interop.contract_files import loadable
from airflow_contracts.store.batches import StoredBatch, current_in
from airflow_contracts.store.history import ListedBatch, listed_batches
from airflow_contracts.store.layout import BATCHES, Store
from airflow_contracts.store.personal import personal_paths
from airflow_contracts.web.viewer import Viewer

T = TypeVar("T")
R = TypeVar("R")

_REQUESTS_AT_ONCE = 32


@dataclass(frozen=True)
class Site:
    store: Store
    viewer: Viewer
    now: datetime
    contract_folders: Sequence[Path] = ()

    def batches(self, folder: Location) -> list[ListedBatch]:
        return [batch for batch in listed_batches(folder) if self.viewer.sees_key(batch.check.dag)]

    def opened(self, folder: Location, listed: ListedBatch) -> StoredBatch | None:
        stored = current_in(folder / BATCHES / listed.check.batch)
        return stored if stored and self.viewer.sees(stored.check.origin) else None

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
