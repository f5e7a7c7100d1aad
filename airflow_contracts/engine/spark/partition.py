"""One partition's share of a check. It runs on an executor.

Spark may run a task twice, even at once. Both write the same files, and a file is written whole or not at all.
"""

import io
import shutil
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.connectors.batch import Chunk
from airflow_contracts.connectors.spark import ID, PLACE_BITS, pieces_of, typed
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.keys import KeyRule
from airflow_contracts.engine.judge import Judge
from airflow_contracts.engine.local import for_engine
from airflow_contracts.engine.verdict.ledger import Account, Ledger
from airflow_contracts.engine.verdict.newest import Newest
from airflow_contracts.store import layout
from airflow_contracts.store.accepted import parquet_of
from airflow_contracts.store.pages import IndexWriter
from airflow_contracts.store.quarantine import quarantine_lines
from airflow_contracts.store.typed_rows import packed

PARTS = "quarantine-parts"


@dataclass
class Tally:
    """What goes back to the driver: counts, a few samples, and the names of what was written."""

    account: Account
    newest: Newest | None
    shares: dict[str, tuple[int, int]] = field(default_factory=dict)
    index: IndexWriter = field(default_factory=IndexWriter)
    first_row: int = 0
    accepted: list[str] = field(default_factory=list)
    quarantined: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Partitions:
    contract: Contract
    schema: pa.Schema
    rows_before: Mapping[int, int]
    """For each partition of the snapshot."""
    newest: Newest | None
    folder: Location | None
    publishes: bool

    def judge(self, batches: Iterable[pa.RecordBatch]) -> Tally:
        judge, ledger = Judge(self.contract), Ledger(self.contract)
        tally = Tally(ledger.account, copy(self.newest))
        for rows, added in pieces_of(batches, self.schema):
            numbers = self._numbers(added)
            batch, chunk = typed(self.contract, rows, numbers)
            breaches, bad = ledger.enter(chunk, judge.failing(for_engine(chunk, self._occurrences(chunk, added))))
            tally.first_row, name = tally.first_row or numbers[0], f"part-{numbers[0]:015}"
            if tally.newest:
                tally.newest.see(chunk, bad)
            if self.folder and self.publishes and len(bad) < chunk.size:
                good_rows = chunk.without(bad, list(self.contract.columns))
                good = parquet_of([good_rows], batch.schema(), self.contract.never_null)
                layout.write_new(self.folder / layout.ACCEPTED / f"{name}.parquet", good.to_pybytes())
                tally.accepted.append(f"{name}.parquet")
            if self.folder and len(bad):
                text = bytearray()
                for lines, positions in quarantine_lines(chunk, breaches, bad):
                    tally.index.add(lines, positions, breaches)
                    text += lines.str.join().cast(pl.Binary).item()
                layout.write_new(self.folder / PARTS / name, bytes(text))
                tally.quarantined.append(name)
            if self.folder and self.publishes and (originals := packed(chunk, bad)):
                layout.write_new(self.folder / layout.TYPED_ROWS / originals[0], originals[1])
        tally.shares = judge.shares
        return tally

    def _numbers(self, added: pa.Table) -> pl.Series:
        ids = pl.Series("", added[ID])
        before = (ids // (1 << PLACE_BITS)).replace_strict(dict(self.rows_before), return_dtype=pl.Int64)
        return before + ids % (1 << PLACE_BITS) + 1

    def _occurrences(self, chunk: Chunk, added: pa.Table) -> dict[str, pl.Series]:
        found = {}
        for number, rule in enumerate(self.contract.rules_of(KeyRule)):
            complete = pl.select(pl.all_horizontal(chunk.values[part.name].is_not_null() for part in rule.columns))
            repeated = pl.Series(added[f"repeat{number}"]).fill_null(False)
            found[rule.id] = complete.to_series().alias("").cast(pl.Int8) + repeated.cast(pl.Int8)
        return found


def keep_rows(batches: Iterable[pa.RecordBatch], schema: pa.Schema, folder: Location) -> list[str]:
    names = []
    for rows, added in pieces_of(batches, schema):
        names.append(f"part-{added[ID][0].as_py():020}.parquet")
        write_rows(rows, folder / names[-1])
    return names


def write_rows(rows: pa.Table, file: Location) -> None:
    pq.write_table(rows, data := io.BytesIO())
    layout.write_new(file, data.getvalue())


def join_quarantine(folder: Location, parts: Sequence[str]) -> None:
    with faults_as(StoreError, f"write to {folder}"), layout.create(folder / layout.QUARANTINE) as whole:
        for name in parts:
            with folder.fs.open((folder / PARTS / name).path, "rb") as part:
                shutil.copyfileobj(part, whole)
