"""The store, as a source that moves on from batch to batch sees it."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce
from operator import truediv

from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Report
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.wording import counted
from airflow_contracts.connectors.bookkeeping import Document, Refused, T
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.references import References
from airflow_contracts.store import versioned
from airflow_contracts.store.batches import StoredBatch, intact_current, open_batch
from airflow_contracts.store.layout import TOPICS, Store, folder_name
from airflow_contracts.store.life import Life
from airflow_contracts.store.quarantine import quarantined_rows


@dataclass(frozen=True)
class StoreBookkeeping:
    store: Store
    contract: Contract
    runtime: Runtime
    as_of: datetime
    batch: str = ""
    is_enforced: bool = False

    def read(self, names: Sequence[str]) -> Document:
        return versioned.latest(self._folder(names))

    def change(self, names: Sequence[str], edit: Callable[[Document], T]) -> T:
        def on_a_copy(stored: Document) -> tuple[Document, T]:
            document = deepcopy(stored)
            return document, edit(document)

        return versioned.change(self._folder(names), on_a_copy)

    def result(self, batch: str) -> Report | None:
        stored = self._current(batch)
        return stored.check if stored else None

    def refused(self, batch: str) -> Iterator[Refused]:
        stored = self._current(batch)
        if stored is None or not stored.is_unresolved:
            return
        references = {rule.id for rule in stored.contract().rules_of(References)}
        for entry in quarantined_rows(stored, stored.current):
            if entry.partition is not None and entry.place:
                kind = "schema" if any(reason["kind"] == "schema" for reason in entry.reasons) else "business"
                yield Refused(entry.partition, entry.place[1], entry.broken, kind, references >= set(entry.broken))

    def try_again(self, batch: str, number: int) -> list[str]:
        # Slow to import, and few checks need them.
        from airflow_contracts.gate.load.delivery import deliver  # noqa: PLC0415
        from airflow_contracts.gate.replay import replay  # noqa: PLC0415

        stored = self._current(batch)
        if stored is None or stored.is_purged or stored.is_discarded:
            return []
        early = {rule for one in self.refused(batch) if one.may_be_early for rule in one.rules}
        released = 0
        for rule in sorted(early):
            replay_id = f"retry {number} of {rule}"
            report = replay(
                self.contract, store=self.store.root, batch=batch, rule=rule, replay_id=replay_id, runtime=self._runtime
            )
            released += report.published_rows
        lines = [f'Tried the early messages of "{batch}" again, and released {counted(released, "row")}.']
        lines += deliver(self.store, self.contract.name, batch, self._runtime)
        if undelivered := Life.of(open_batch(self.store, self.contract.name, batch)).undelivered:
            lines.append(f"Not delivered: {counted(undelivered, 'row')}. That batch's `status` says how to.")
        return lines

    @property
    def _runtime(self) -> Runtime:
        return replace(self.runtime, progress=None)

    def _current(self, batch: str) -> StoredBatch | None:
        return intact_current(self.store.batch_folder(self.contract.name, batch))

    def _folder(self, names: Sequence[str]) -> Location:
        return reduce(truediv, map(folder_name, names), self.store.contract_folder(self.contract.name) / TOPICS)
