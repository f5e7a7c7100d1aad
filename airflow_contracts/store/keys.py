"""The keys that a contract's batches have published, as one step of one batch sees them."""

import io
import json
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import polars as pl

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import FORMAT
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.deduplicate.digests import DIGESTS, KEY, Digester
from airflow_contracts.contract.rules.deduplicate.keys import Fate
from airflow_contracts.contract.rules.deduplicate.rules import Deduplicate
from airflow_contracts.store import layout, turns, versioned
from airflow_contracts.store.batches import OvertakenError, StoredBatch
from airflow_contracts.store.key_files import KeyFileName, day_folder, names_in_day, read_keys, write_keys
from airflow_contracts.store.key_holders import (
    Holder,
    digests_of_accepted,
    enforced_checks,
    holders_around,
    holders_in,
    holders_of,
)
from airflow_contracts.store.layout import Store

T = TypeVar("T")
R = TypeVar("R")

_READERS = 8
"""For object storage, where a small file's time is its round trip."""


@dataclass
class _Lookup:
    """A question that was put to the store, so that the commit can tell whether its answer still holds."""

    holders: Callable[[], list[Holder]]
    fate: Fate
    wanted: np.ndarray | None
    answered_from: list[Holder]


class KeyStore:
    def __init__(self, store: Store, contract: Contract, batch: str, as_of: datetime, own: StoredBatch | None) -> None:
        """``own`` is the batch's check, where this is for one of its later steps."""
        (self._rule,) = contract.rules_of(Deduplicate)
        self._store = store
        self._contract = contract
        self._folder = store.contract_folder(contract.name)
        self._batch_folder = store.batch_folder(contract.name, batch)
        self._batch = batch
        self._as_of = as_of
        self._own = own
        self._turn = turns.settled_turn(self._folder)
        self._lookups: list[_Lookup] = []
        self._last_wanted: tuple[pl.DataFrame | None, np.ndarray | None] = None, None
        self._names: dict[Location, dict[str, list[KeyFileName]]] = {}
        self._taken: dict[Fate, list[pl.LazyFrame]] = {"published": [], "skipped": []}
        self._written: list[Location] = []
        self._uncompared: dict[str, None] = {}

    @classmethod
    def of(
        cls, store: Store, contract: Contract, batch: str, as_of: datetime, own: StoredBatch | None = None
    ) -> "KeyStore | None":
        return cls(store, contract, batch, as_of, own) if contract.rules_of(Deduplicate) else None

    @cached_property
    def secret(self) -> str:
        file = self._folder / layout.KEYS / layout.SECRET
        if (stored := layout.read_json(file)) is None:
            layout.write_new(file, json.dumps({"format": FORMAT, "secret": secrets.token_hex(16)}).encode())
            stored = layout.read_json(file)
        if stored is None:
            raise StoreError(f"{file} is damaged. Restore it, or delete it to have the keys made again.")
        return str(stored["secret"])

    @property
    def uncompared(self) -> list[str]:
        return [batch for batch in self._uncompared if batch != self._batch]

    @property
    def has_skipped_before(self) -> bool:
        return any(holder.skipped for holder in self._replaced_holders())

    def published_by_others(self, keys: pl.DataFrame) -> pl.DataFrame:
        return self._looked_up(partial(self._others_around, self._as_of), "published", keys)

    def skipped_by_others(self, keys: pl.DataFrame) -> pl.DataFrame:
        replaced = self._replaced_holders()
        as_of = replaced[0].as_of if replaced else self._as_of
        return self._looked_up(partial(self._others_around, as_of), "skipped", keys)

    def published_so_far(self, keys: pl.DataFrame) -> pl.DataFrame:
        return self._looked_up(self._own_holders, "published", keys).drop("batch")

    def skipped_so_far(self, keys: pl.DataFrame) -> pl.DataFrame:
        return self._looked_up(self._own_holders, "skipped", keys).drop("batch")

    def replaced(self) -> pl.DataFrame:
        return self._looked_up(self._replaced_holders, "published", None).drop("batch")

    def take(self, fate: Fate, digests: pl.LazyFrame) -> None:
        self._taken[fate].append(digests)

    def counting_on_undelivered(self) -> list[str]:
        """For a held batch: the others that skipped rows which its earlier check published, and never delivered."""
        delivered = holders_in(self._batch_folder)
        keys = self._read((one for one in self._replaced_holders() if one not in delivered), "published", None)
        return sorted(self.skipped_by_others(keys).join(keys, KEY, "semi")["batch"].unique())

    def write_taken(self, attempt: str) -> None:
        for fate, frames in self._taken.items():
            if frames:
                file = day_folder(self._folder, self._as_of) / str(self._name(attempt, fate))
                self._written.append(file)
                with faults_as(StoreError, f"write {file}"), layout.create(file) as out:
                    write_keys(out, (frame.collect() for frame in frames))
                layout.flush(self._store, file)

    def commit(self, attempt: Location, file: Location, report: bytes) -> bool:
        """As ``write_new``. Raises OvertakenError if a question that this step asked now has another answer."""
        return turns.commit_in_turn(self._folder, attempt, file, report, self._confirm)

    def discard_written(self) -> None:
        for file in self._written:
            layout.delete(file)

    def _confirm(self, latest: versioned.Document) -> None:
        if latest == self._turn:
            return
        self._names.clear()
        for lookup in self._lookups:
            holders = lookup.holders()
            changed = set(holders) ^ set(lookup.answered_from)
            if len(self._read(changed, lookup.fate, lookup.wanted)):
                raise OvertakenError
            lookup.answered_from = holders
        self._turn = latest

    def _others_around(self, as_of: datetime) -> list[Holder]:
        return holders_around(self._batch_folder, as_of, self._rule.span, self._each)

    def _own_holders(self) -> list[Holder]:
        return holders_of(self._own) if self._own else []

    def _replaced_holders(self) -> list[Holder]:
        earlier = (check for check in enforced_checks(self._batch_folder) if check != self._own)
        return next(filter(None, map(holders_of, earlier)), [])

    def _looked_up(self, holders: Callable[[], list[Holder]], fate: Fate, keys: pl.DataFrame | None) -> pl.DataFrame:
        if keys is not None and keys.is_empty():
            return self._read([], fate, None)
        if keys is not None and keys is not self._last_wanted[0]:
            self._last_wanted = keys, keys["high"].sort().to_numpy()
        wanted = None if keys is None else self._last_wanted[1]
        self._lookups.append(_Lookup(holders, fate, wanted, holders()))
        return self._read(self._lookups[-1].answered_from, fate, wanted)

    def _read(self, holders: Iterable[Holder], fate: Fate, wanted: np.ndarray | None) -> pl.DataFrame:
        files = [(file, holder.batch) for holder in holders if (file := self._file_of(holder, fate))]

        def read(file_and_batch: tuple[Location, str]) -> pl.DataFrame | None:
            found = read_keys(file_and_batch[0], wanted)
            return found.with_columns(batch=pl.lit(file_and_batch[1], pl.Categorical)) if len(found) else None

        none = pl.DataFrame(schema={**DIGESTS, "batch": pl.Categorical})
        return pl.concat([none, *(found for found in self._each(read, files) if found is not None)])

    def _file_of(self, holder: Holder, fate: Fate) -> Location | None:
        """Keys that are missing, or were made under other columns, are made again from the published rows."""
        if not (holder.published if fate == "published" else holder.skipped):
            return None
        folder = day_folder(self._folder, holder.as_of)
        exact = self._name(holder.attempt, fate)
        names = self._names_in(folder).setdefault(holder.attempt, [])
        if exact not in names and fate == "published" and self._made_again(holder, folder / str(exact)):
            names.append(exact)
        if exact in names:
            return folder / str(exact)
        # Without the rows, keys from before a column was added still serve.
        comparable = [name for name in names if (name.fate, name.key_form) == (fate, exact.key_form)]
        if not comparable and fate == "published":
            self._uncompared[holder.batch] = None
        return folder / str(comparable[0]) if comparable else None

    def _made_again(self, holder: Holder, file: Location) -> bool:
        digests = holder.accepted and digests_of_accepted(holder.accepted, self._contract, self._digester)
        if not digests:
            return False
        data = io.BytesIO()
        write_keys(data, digests)
        layout.write_new(file, data.getvalue())  # whole, since others may read it at once
        return True

    def _names_in(self, folder: Location) -> dict[str, list[KeyFileName]]:
        if folder not in self._names:
            self._names[folder] = {}
            for name in names_in_day(folder):
                self._names[folder].setdefault(name.attempt, []).append(name)
        return self._names[folder]

    @cached_property
    def _digester(self) -> Digester:
        return Digester(self._rule.key, self._rule.compared, self.secret)

    def _name(self, attempt: str, fate: Fate) -> KeyFileName:
        return KeyFileName(attempt, fate, self._digester.key_form, self._digester.row_form)

    def _each(self, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        with ThreadPoolExecutor(1 if self._folder.is_local else _READERS) as pool:
            yield from pool.map(work, items)
