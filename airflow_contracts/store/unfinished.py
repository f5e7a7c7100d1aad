"""The batches of a contract that have rows waiting, or rows that are not delivered."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

from airflow_contracts.base.locations import Location
from airflow_contracts.store.batches import StoredBatch, current_in
from airflow_contracts.store.entries import batches_in
from airflow_contracts.store.history import confirmed
from airflow_contracts.store.layout import BATCHES, UNDELIVERED, names_in
from airflow_contracts.store.life import Life
from airflow_contracts.store.timeline import Timeline


class Unfinished:
    def __init__(self, contract_folder: Location) -> None:
        self._folder = contract_folder
        self._timeline = Timeline(contract_folder)

    def count(self) -> int:
        """From names alone."""
        return self._timeline.total("unresolved") + len(self._marked)

    def lives(self) -> Iterator[Life]:
        """Those with rows waiting come first, the latest first. Each is opened only when it is taken."""
        seen = set()
        for batch in chain(confirmed(self._folder, self._timeline.batches("unresolved")), self._opened(self._marked)):
            if batch.folder.path in seen or batch.is_purged:
                continue
            seen.add(batch.folder.path)
            life = Life.of(batch)
            if life.undelivered or batch.is_unresolved:
                yield life

    @cached_property
    def _marked(self) -> list[str]:
        marked = {name.partition("~")[2] for name in names_in(self._folder / UNDELIVERED)}
        # Format 1 wrote no marks. Only a later step can have left its rows undelivered.
        flat = batches_in(self._timeline.flat)
        repaired = {listed.check.batch for listed in flat if listed.repaired and not listed.unresolved}
        resolved = (batch for batch in self._opened(repaired) if not batch.is_unresolved)
        return sorted(marked | {batch.folder.parent.name for batch in resolved if Life.of(batch).undelivered})

    def _opened(self, batches: Iterable[str]) -> Iterator[StoredBatch]:
        return filter(None, (current_in(self._folder / BATCHES / name) for name in batches))
