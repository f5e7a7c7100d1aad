"""Writing into an attempt from other processes, as Spark's executors do.

Spark may run a task twice, even at once. Both write the same files, and a file is written whole or not at all.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO

import polars as pl

from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.engine.verdict.ledger import Breach
from airflow_contracts.store import layout
from airflow_contracts.store.accepted import parquet_of
from airflow_contracts.store.pages import IndexWriter
from airflow_contracts.store.quarantine import quarantine_lines
from airflow_contracts.store.typed_rows import packed

QUARANTINE_PARTS = "quarantine-parts"


@dataclass(frozen=True)
class SharedFolder:
    location: Location

    @contextmanager
    def create(self, name: str) -> Iterator[IO[bytes]]:
        with faults_as(StoreError, f"write to {self.location}"), layout.create(self.location / name) as file:
            yield file

    def put(self, name: str, data: bytes) -> None:
        layout.write_new(self.location / name, data)

    def confirm(self, names: Sequence[str]) -> None:
        found = {name for name in layout.names_in(self.location) if not name.startswith(".")}
        if set(names) - found:
            raise UsageError(
                f"The driver cannot see what Spark's executors wrote to {self.location}. Use a store that they share."
            )
        if found - set(names):
            raise StoreError(f"{self.location} has files from a Spark task that was run twice. Try again.")


@dataclass
class PartitionWriter:
    folder: Location
    publishes: bool
    index: IndexWriter = field(default_factory=IndexWriter)
    accepted: list[str] = field(default_factory=list)
    quarantined: list[str] = field(default_factory=list)

    def write(self, batch: Batch, chunk: Chunk, breaches: Sequence[Breach], bad: pl.Series) -> None:
        name = f"part-{chunk.row_numbers(pl.Series([0])).item():015}"
        if self.publishes and len(bad) < chunk.size:
            good_rows = chunk.without(bad, list(batch.contract.columns))
            good = parquet_of([good_rows], batch.schema(), batch.contract.never_null)
            layout.write_new(self.folder / layout.ACCEPTED / f"{name}.parquet", good.to_pybytes())
            self.accepted.append(f"{name}.parquet")
        if len(bad):
            text = bytearray()
            for lines, positions in quarantine_lines(chunk, breaches, bad):
                self.index.add(lines, positions, breaches)
                text += lines.str.join().cast(pl.Binary).item()
            layout.write_new(self.folder / QUARANTINE_PARTS / name, bytes(text))
            self.quarantined.append(name)
        if self.publishes and (originals := packed(chunk, bad)):
            layout.write_new(self.folder / layout.TYPED_ROWS / originals[0], originals[1])


def join_quarantine(folder: Location, parts: Sequence[str]) -> None:
    with faults_as(StoreError, f"write to {folder}"), layout.create(folder / layout.QUARANTINE) as whole:
        for name in parts:
            with folder.fs.open((folder / QUARANTINE_PARTS / name).path, "rb") as part:
                shutil.copyfileobj(part, whole)
