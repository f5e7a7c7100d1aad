"""What rules may know beyond their rows, for one batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import polars as pl

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.report import Report
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.batch import Batch, Chunk
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.connectors.references import from_contract_folder, referenced_values
from airflow_contracts.connectors.snapshot import Snapshot
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.references import Referenced
from airflow_contracts.contract.types.cells import typed_text
from airflow_contracts.contract.types.column import PLAIN, Column
from airflow_contracts.engine.gx.feed import Feed
from airflow_contracts.engine.seen_keys import SeenKeys


@dataclass
class BatchContext:
    contract: Contract
    snapshot: Snapshot
    as_of: datetime
    runtime: Runtime
    earlier_reports: Callable[[], Iterable[Report]] = tuple
    published: Sequence[Part] = ()
    """The rows that this batch has already published. Their keys are taken, and a first pass sees them too."""
    _closing: ExitStack = field(default_factory=ExitStack, init=False)

    @cached_property
    def gx(self) -> Feed:
        return Feed(self.runtime.expectation_modules)

    def modified_times(self) -> list[datetime]:
        return [part.modified() for part in self.snapshot.parts]

    def referenced_values(self, referenced: Referenced, column: Column, rule_id: str) -> pl.Series:
        about = f"{rule_id} refers to {referenced.table or referenced.file}, but"
        return referenced_values(from_contract_folder(referenced, self.contract), column, about, self.runtime)

    def key_index(self, columns: Sequence[Column]) -> SeenKeys:
        index = SeenKeys()
        self._closing.callback(index.close)
        for chunk in self.published_chunks():
            index.occurrences([_as_key(chunk, column) for column in columns])
        return index

    def published_chunks(self) -> Iterator[Chunk]:
        published = Batch(self.contract, self.published)
        try:
            published.open()
            yield from published.chunks(self.runtime.chunk_bytes)
        except UnreadableError as flaw:
            raise StoreError(f"The rows that the batch has published cannot be read: {flaw}") from None

    def close(self) -> None:
        self._closing.close()


def _as_key(chunk: Chunk, column: Column) -> pl.Series:
    """A key whose type has changed since it was published is still the same key."""
    typed = chunk.fields[column.name].typed
    cells = chunk.fields[column.name].cells
    if not cells or not len(typed.mistyped):
        return typed.values
    retyped = typed_text(cells.shown(typed.mistyped), column, PLAIN, delimited=False)
    return typed.values.scatter(typed.mistyped, retyped.values)
