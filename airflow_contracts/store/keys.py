"""The keys that a contract's batches have published, as one step of one batch sees them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import Report
from airflow_contracts.contract import Contract
from airflow_contracts.contract.environment_names import share_a_table
from airflow_contracts.contract.rules.deduplicate.digests import DIGESTS
from airflow_contracts.contract.rules.deduplicate.keys import Fate
from airflow_contracts.contract.rules.deduplicate.rules import Deduplicate
from airflow_contracts.store import key_holders, layout, turns, versioned
from airflow_contracts.store.batches import OvertakenError, StoredBatch
from airflow_contracts.store.key_files import KeyFiles, read_keys, write_keys
from airflow_contracts.store.key_holders import Holder
from airflow_contracts.store.layout import Store


@dataclass
class _Lookup:
    """A question that was put to the store, so that the commit can tell whether its answer still holds."""

    holders: Callable[[], list[Holder]]
    fate: Fate
    wanted: np.ndarray | None
    answered_from: list[Holder]


class KeyStore:
    """It answers as ``PublishedKeys`` says, and commits the step."""

    def __init__(self, store: Store, contract: Contract, batch: str, as_of: datetime, own: StoredBatch | None) -> None:
        """``own`` is the batch's check, where this is for one of its later steps."""
        (self._rule,) = contract.rules_of(Deduplicate)
        self._store = store
        self._folder = store.contract_folder(contract.name)
        self._batch_folder = store.batch_folder(contract.name, batch)
        self._batch = batch
        self._as_of = as_of
        self._own = own
        self._environment = own.check.environment if own else contract.environment
        self._files = KeyFiles(self._folder, contract)
        self._turn = turns.settled_turn(self._folder)
        self._lookups: list[_Lookup] = []
        self._last_wanted: tuple[pl.DataFrame | None, np.ndarray | None] = None, None
        self._taken: dict[Fate, list[pl.LazyFrame]] = {"published": [], "skipped": []}
        self._written: list[Location] = []
        self.secret = self._files.secret
        self.uncompared: list[str] = []

    @classmethod
    def of(
        cls, store: Store, contract: Contract, batch: str, as_of: datetime, own: StoredBatch | None = None
    ) -> "KeyStore | None":
        return cls(store, contract, batch, as_of, own) if contract.rules_of(Deduplicate) else None

    def published_by_others(self, keys: pl.DataFrame) -> pl.DataFrame:
        found = self._looked_up(self._others, "published", keys)
        if not keys.is_empty():
            self.uncompared = self._incomplete(self._lookups[-1].answered_from, "published")
        return found

    def skipped_by_others(self, keys: pl.DataFrame) -> pl.DataFrame:
        return self._looked_up(self._with_copies, "skipped", keys)

    def published_so_far(self, keys: pl.DataFrame) -> pl.DataFrame:
        return self._looked_up(self._own_steps, "published", keys).drop("batch")

    def skipped_so_far(self, keys: pl.DataFrame) -> pl.DataFrame:
        return self._looked_up(self._own_steps, "skipped", keys).drop("batch")

    def replaced(self) -> pl.DataFrame:
        return self._looked_up(self._replaced, "published", None).drop("batch")

    def unverifiable(self) -> list[str]:
        with_copies = self._with_copies()
        is_own_unknown = with_copies and self._incomplete(self._replaced(), "published")
        theirs = [one.batch for one in with_copies] if is_own_unknown else self._incomplete(with_copies, "skipped")
        return sorted({*theirs, *self._copied_from().intersection(self.uncompared)})

    def take(self, fate: Fate, digests: pl.LazyFrame) -> None:
        self._taken[fate].append(digests)

    def write_taken(self, report: Report) -> None:
        for fate, frames in self._taken.items():
            if frames:
                file = self._files.place(report.attempt, self._as_of, fate)
                self._written.append(file)
                with faults_as(StoreError, f"write {file}"), layout.create(file) as out:
                    write_keys(out, (frame.collect() for frame in frames))
        if written := [*self._written, *key_holders.note_copies(self._batch_folder, report)]:
            layout.flush(self._store, *written)

    def commit(self, attempt: Location, file: Location, report: bytes) -> bool:
        """As ``write_new``. Raises OvertakenError if a question that this step asked now has another answer."""
        return turns.commit_in_turn(self._folder, attempt, file, report, self._confirm)

    def discard_written(self) -> None:
        for file in self._written:
            layout.delete(file)

    def _confirm(self, latest: versioned.Document) -> None:
        if latest == self._turn:
            return
        self._files.list_again()
        for lookup in self._lookups:
            holders = lookup.holders()
            changed = set(holders) ^ set(lookup.answered_from)
            if len(self._read(changed, lookup.fate, lookup.wanted)):
                raise OvertakenError
            lookup.answered_from = holders
        self._turn = latest

    def _others(self) -> list[Holder]:
        """A batch that is checked again as of another time still meets those whose rows it skipped."""
        around = key_holders.holders_around(self._batch_folder, self._as_of, self._rule.span, self._copied_from())
        return [holder for holder in around if share_a_table(holder.environment, self._environment)]

    def _copied_from(self) -> set[str]:
        return {batch for holder in (*self._replaced(), *self._own_steps()) for batch in holder.copies_of}

    def _with_copies(self) -> list[Holder]:
        return key_holders.holders_with_copies(self._batch_folder, self._batch)

    def _own_steps(self) -> list[Holder]:
        return key_holders.holders_of(self._own) if self._own else []

    def _replaced(self) -> list[Holder]:
        return key_holders.replaced_holders(self._batch_folder, self._own)

    def _incomplete(self, holders: Iterable[Holder], fate: Fate) -> list[str]:
        return list(dict.fromkeys(one.batch for one in holders if not self._files.of(one, fate).is_complete))

    def _looked_up(self, holders: Callable[[], list[Holder]], fate: Fate, keys: pl.DataFrame | None) -> pl.DataFrame:
        if keys is not None and keys.is_empty():
            return self._read([], fate, None)
        if keys is not None and keys is not self._last_wanted[0]:
            self._last_wanted = keys, keys["high"].sort().to_numpy()
        wanted = None if keys is None else self._last_wanted[1]
        self._lookups.append(_Lookup(holders, fate, wanted, holders()))
        return self._read(self._lookups[-1].answered_from, fate, wanted)

    def _read(self, holders: Iterable[Holder], fate: Fate, wanted: np.ndarray | None) -> pl.DataFrame:
        batches = {file: holder.batch for holder in holders if (file := self._files.of(holder, fate).file)}
        found = key_holders.each(self._folder, lambda file: read_keys(file, wanted), batches)
        named = (
            keys.with_columns(batch=pl.lit(batch, pl.Categorical))
            for keys, batch in zip(found, batches.values(), strict=True)
            if len(keys)
        )
        return pl.concat([pl.DataFrame(schema={**DIGESTS, "batch": pl.Categorical}), *named])
