"""What rules may know beyond their rows, for one batch."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from typing import Any, TypeVar, cast

import polars as pl

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.report import Report
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.connectors.references import from_contract_folder, referenced_values
from airflow_contracts.connectors.snapshot import Snapshot
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.deduplicate.keys import PublishedKeys
from airflow_contracts.contract.rules.references import Referenced
from airflow_contracts.contract.types.column import Column, Dialect
from airflow_contracts.engine.anomalies.earlier import History
from airflow_contracts.engine.anomalies.sample import Sample
from airflow_contracts.engine.gx.feed import Feed
from airflow_contracts.engine.seen_keys import SeenKeys
from airflow_contracts.engine.verdict.slips import personal_value_test

T = TypeVar("T")


@dataclass
class BatchContext:
    contract: Contract
    snapshot: Snapshot
    as_of: datetime
    runtime: Runtime
    earlier_reports: Callable[[], Iterable[Report]] = tuple
    published: Sequence[Part] = ()
    """The rows that this batch has already published, or found published. Their keys are taken."""
    discarded: Sequence[Part] = ()
    published_keys: PublishedKeys | None = None
    history: History | None = None
    """Given where a whole batch is judged into a store. It is then profiled."""
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False)
    _closing: ExitStack = field(default_factory=ExitStack, init=False)

    @cached_property
    def sample(self) -> Sample | None:
        """The executor fills it."""
        return Sample(self.contract, self.as_of) if self.history else None

    @cached_property
    def gx(self) -> Feed:
        return Feed(self.runtime.expectation_modules)

    @property
    def dialect(self) -> Dialect:
        return self.contract.dialect

    @property
    def could_be_personal(self) -> Callable[[str, str], bool]:
        return partial(_could_be_personal, self.contract)  # unlike the test itself, this can be pickled

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._shared:
            self._shared[key] = make()
        return cast("T", self._shared[key])

    def entered(self, resource: AbstractContextManager[T]) -> T:
        return self._closing.enter_context(resource)

    def modified_times(self) -> list[datetime]:
        return [part.modified() for part in self.snapshot.parts]

    def referenced_values(self, referenced: Referenced, column: Column, rule_id: str) -> pl.Series:
        about = f"{rule_id} refers to {referenced.table or referenced.file}, but"
        return referenced_values(from_contract_folder(referenced, self.contract), column, about, self.runtime)

    def key_index(self, columns: Sequence[Column]) -> SeenKeys:
        index = SeenKeys()
        self._closing.callback(index.close)
        for chunk in self.published_chunks():
            index.occurrences([chunk.retyped(column) for column in columns])
        return index

    def published_chunks(self) -> Iterator[Chunk]:
        return self._stored_chunks(self.published, "published")

    def discarded_chunks(self) -> Iterator[Chunk]:
        return self._stored_chunks(self.discarded, "discarded")

    def _stored_chunks(self, parts: Sequence[Part], fate: str) -> Iterator[Chunk]:
        stored = Batch(self.contract, parts)
        try:
            stored.open()
            yield from stored.chunks(self.runtime.chunk_bytes)
        except UnreadableError as flaw:
            raise StoreError(f"The rows that the batch has {fate} cannot be read: {flaw}") from None

    def close(self) -> None:
        self._closing.close()


def _could_be_personal(contract: Contract, column: str, text: str) -> bool:
    return personal_value_test(contract)(column, text)
