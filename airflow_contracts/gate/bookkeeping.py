"""The store, as a source that moves on from batch to batch sees it."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial, reduce
from operator import truediv

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Report
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.wording import counted
from airflow_contracts.connectors.bookkeeping import Document, Kind, Refused, T
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.group.rules import Group
from airflow_contracts.contract.rules.references import References
from airflow_contracts.store import versioned
from airflow_contracts.store.batches import StoredBatch, enforced_checks, intact_current, open_batch
from airflow_contracts.store.late_rows import feeds_a_task, note_late_rows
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
        return versioned.latest(self._folder(names), strict=True)

    def change(self, names: Sequence[str], edit: Callable[[Document], T]) -> T:
        def on_a_copy(stored: Document) -> tuple[Document, T]:
            document = deepcopy(stored)
            return document, edit(document)

        return versioned.change(self._folder(names), on_a_copy, strict=True)

    def result(self, batch: str) -> Report | None:
        stored = self._current(batch)
        return stored.check if stored else None

    def refused(self, batch: str, *, only_early: bool) -> Iterator[Refused]:
        stored = self._current(batch)
        if stored is None or not stored.is_unresolved:
            return
        references = _broken_references(stored)
        if only_early and not references:
            return
        may_pass_later = {*references, Group.id} if references else set()
        published = self._published_before(stored)
        for entry in quarantined_rows(stored, stored.current):
            may_be_early = may_pass_later >= set(entry.broken)
            if entry.partition is not None and entry.place and (may_be_early or not only_early):
                origin = (entry.partition, entry.place[1])
                is_schema = any(reason["kind"] == "schema" for reason in entry.reasons)
                kind: Kind = "schema" if is_schema else "business"
                yield Refused(*origin, entry.broken, kind, may_be_early, published(origin))

    def try_again(self, batch: str, number: int) -> list[str]:
        # Slow to import, and few checks need them.
        from airflow_contracts.gate.load.delivery import deliver  # noqa: PLC0415
        from airflow_contracts.gate.replay import replay  # noqa: PLC0415

        stored = self._current(batch)
        if stored is None or stored.is_purged or stored.is_discarded:
            return []
        # Under a looser contract, it would publish what nobody has released. References are relative to today's file.
        contract = replace(stored.contract(), file=self.contract.file)
        take = partial(replay, contract, store=self.store.root, batch=batch, runtime=self._runtime)
        try:
            reports = [take(rule=rule, replay_id=f"try {number} of {rule}") for rule in _broken_references(stored)]
            released = counted(sum(report.published_rows for report in reports), "row")
            lines = [f'Tried the early messages of "{batch}" again, and released {released}.']
        except UsageError as error:  # it counts as a try, since the next would end the same way
            lines = [f'Could not try the early messages of "{batch}" again: {error}']
        life = Life.of(open_batch(self.store, self.contract.name, batch))
        waits_for_a_run = note_late_rows(self.store, life)
        if life.deliveries.has_loader or not feeds_a_task(life):
            lines += deliver(self.store, self.contract.name, batch, self._runtime)
        if not waits_for_a_run and (undelivered := Life.of(life.batch).undelivered):
            lines.append(f"Not delivered: {counted(undelivered, 'row')}. That batch's `status` says how to.")
        return lines

    def _published_before(self, stored: StoredBatch) -> Callable[[tuple[int, int]], bool]:
        """While a new check is held, the table still has the rows of the one before."""
        checks = enforced_checks(stored.folder.parent) if stored.is_held else ()
        earlier = next((check for check in checks if check.published), None)
        if earlier is None:
            return lambda _: False
        waiting = quarantined_rows(earlier, earlier.current) if earlier.is_unresolved else ()
        refused = {(entry.partition, entry.place[1]) for entry in waiting if entry.place}
        return lambda origin: origin not in refused

    @property
    def _runtime(self) -> Runtime:
        return replace(self.runtime, progress=None)

    def _current(self, batch: str) -> StoredBatch | None:
        return intact_current(self.store.batch_folder(self.contract.name, batch))

    def _folder(self, names: Sequence[str]) -> Location:
        return reduce(truediv, map(folder_name, names), self.store.contract_folder(self.contract.name) / TOPICS)


def _broken_references(stored: StoredBatch) -> list[str]:
    blocking = {rule.id for rule in stored.current.failures if rule.blocks}
    return [rule.id for rule in stored.contract().rules_of(References) if rule.id in blocking]
