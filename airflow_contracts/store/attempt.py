"""One attempt at one batch. It has a folder of its own, and exists only once its report is written."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, replace
from types import MappingProxyType, TracebackType
from typing import IO, Self

import polars as pl
import pyarrow as pa

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import FORMAT, Action, Origin, Report, from_known_keys
from airflow_contracts.connectors.batch import Batch, Chunk
from airflow_contracts.connectors.part import Part, Provenance
from airflow_contracts.contract import Contract
from airflow_contracts.engine.verdict.ledger import Breach
from airflow_contracts.store import layout
from airflow_contracts.store.accepted import AcceptedWriter
from airflow_contracts.store.batches import StoredBatch, find_batch
from airflow_contracts.store.history import note_check
from airflow_contracts.store.layout import Store
from airflow_contracts.store.ownership import Claimant
from airflow_contracts.store.pages import IndexWriter
from airflow_contracts.store.personal import note_personal
from airflow_contracts.store.quarantine import quarantine_lines
from airflow_contracts.store.typed_rows import packed

_COPY_BYTES = 8 * 1024 * 1024


class OvertakenError(Exception):
    """Another attempt changed the batch while this replay was judging it."""


class Attempt:
    def __init__(self, store: Store, parent: Location, contract: Contract, *, publishes: bool = True) -> None:
        self.id = layout.new_attempt_id()
        self.contract = contract
        self._store = store
        self.folder = parent / self.id
        self._accepted = AcceptedWriter(self.folder / layout.ACCEPTED, contract.never_null) if publishes else None
        self.publishes = publishes
        self._keeps_typed_rows = publishes
        self._quarantine: IO[bytes] | None = None
        self.index = IndexWriter()
        self._may_be_committed = False

    def __enter__(self) -> Self:
        # Written first, so that a store that cannot be written is found before the source is read.
        layout.write_bytes(self.folder / layout.CONTRACT, self.contract.text.encode())
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        # A write can fail and still have happened, and then its report needs its rows.
        if not self._may_be_committed:
            with suppress(Exception):
                self._close_quarantine()
            with suppress(Exception):
                layout.delete(self.folder)

    def write_bad(self, chunk: Chunk, breaches: Sequence[Breach], bad: pl.Series) -> None:
        if self._keeps_typed_rows and (typed := packed(chunk, bad)):
            name, data = typed
            layout.write_bytes(self.folder / layout.TYPED_ROWS / name, data)
        for lines, positions in quarantine_lines(chunk, breaches, bad):
            self.index.add(lines, positions, breaches)
            with self._writing():
                self._quarantine = self._quarantine or layout.create(self.folder / layout.QUARANTINE)
                self._quarantine.write(lines.str.join().cast(pl.Binary).item())

    def write_good(self, rows: pa.Table) -> None:
        if self._accepted:
            with self._writing():
                self._accepted.write(rows)

    def _finished(self, report: Report, batch: Batch, prefix: str = "") -> Report:
        """Keep what the verdict calls for, and name it in the report."""
        note_personal(self._store, self.contract)
        quarantined = bool(report.rows and report.rows.quarantined)
        published = self._accepted if report.verdict != "failed" else None
        with self._writing():
            self._close_quarantine()
            if quarantined:
                self.index.finish(self.folder)
            else:
                layout.delete(self.folder / layout.QUARANTINE)
            if published:
                published.finish(batch.schema())
            else:
                layout.delete(self.folder / layout.ACCEPTED)
                layout.delete(self.folder / layout.TYPED_ROWS)  # a held batch is read from its source
        accepted = prefix + layout.ACCEPTED if published else None
        return replace(report, accepted=accepted, quarantine=prefix + layout.QUARANTINE if quarantined else None)

    def _writing(self) -> AbstractContextManager[None]:
        return faults_as(StoreError, f"write to {self.folder}")

    def _close_quarantine(self) -> None:
        if self._quarantine:
            self._quarantine.close()


class CheckAttempt(Attempt):
    def __init__(self, store: Store, contract: Contract, claimant: Claimant) -> None:
        claimant.refuse_anothers_batch(store)
        folder = store.batch_folder(contract.name, claimant.batch)
        super().__init__(store, folder, contract, publishes=claimant.mode == "enforce")
        self._claimant = claimant

    def commit(self, report: Report, batch: Batch, keep: Callable[[Location], None] | None = None) -> Report:
        """``keep`` writes a failed batch's rows into a folder, where they are not this process's to copy."""
        report = self._finished(report, batch)
        if report.verdict == "failed" and report.mode == "enforce":
            keep(self.folder / layout.HELD_SOURCE) if keep else self._keep(batch.files)
            report = replace(report, held_source=layout.HELD_SOURCE)
        if report.quarantine or report.held_source:
            sources = {"format": FORMAT, "sources": list(map(asdict, batch.provenance()))}
            layout.write_bytes(self.folder / layout.SOURCES, json.dumps(sources, indent=1).encode())
        batch.confirm_unchanged()
        self._claimant.refuse_anothers_batch(self._store)
        stored = StoredBatch(self.folder, report)
        is_awaited = report.origin or layout.names_in(stored.deliveries_folder)
        if report.verdict == "passed" and report.published_rows and is_awaited:
            layout.write_bytes(stored.undelivered_mark, b"")
        layout.flush(self._store, self.folder, note_check(self._store, report))
        self._may_be_committed = True
        layout.write_bytes(self.folder / layout.REPORT, _stored(report))
        layout.flush(self._store, self.folder / layout.REPORT)
        return layout.resolved(report, self.folder)

    def _keep(self, files: Sequence[Part]) -> None:
        for number, file in enumerate(files, 1):
            name = file.name if len(files) == 1 else f"{number:06}-{file.name[-200:]}"
            with (
                self._writing(),
                file.open() as original,
                layout.create(self.folder / layout.HELD_SOURCE / name) as copy,
            ):
                shutil.copyfileobj(original, copy, _COPY_BYTES)


class ReplayAttempt(Attempt):
    """Its report takes the next number after the check, which only one of two attempts can."""

    repairs: Mapping[int, str] = MappingProxyType({})
    """Kept while the batch stays held, since it is read from its source each time."""

    def __init__(
        self, store: Store, stored: StoredBatch, contract: Contract, action: Action, origin: Origin | None
    ) -> None:
        super().__init__(store, stored.folder / layout.REPLAYS, contract)
        self._stored, self._action, self._origin = stored, action, origin
        # The first step to publish keeps them for all that follow.
        self._keeps_typed_rows = stored.is_held

    def commit(self, report: Report, batch: Batch) -> Report:
        stored = self._stored
        report = replace(report, action=self._action, origin=self._origin)
        if report.rows is None:
            return report  # nothing was judged, so the quarantine stays as it is
        report = self._finished(report, batch, prefix=f"{layout.REPLAYS}/{self.id}/")
        if stored.is_held and not report.accepted:
            report = replace(report, held_source=layout.HELD_SOURCE)
            kept = {"format": FORMAT, "rows": dict(self.repairs)}
            layout.write_bytes(self.folder / layout.REPAIRS, json.dumps(kept).encode())
        layout.flush(self._store, self.folder)
        now = find_batch(self._store, report.contract, report.batch)
        if now is None or now.check.attempt != stored.check.attempt or now.is_purged:
            raise OvertakenError
        self._may_be_committed = True
        if not layout.write_new(stored.next_step, _stored(report)):
            self._may_be_committed = False
            raise OvertakenError
        return layout.resolved(report, stored.folder)


def _stored(report: Report) -> bytes:
    return json.dumps(report.to_dict(), indent=1).encode()


def kept_repairs(stored: StoredBatch) -> dict[int, str]:
    found = layout.read_json(stored.data_folder(stored.current) / layout.REPAIRS) or {"rows": {}}
    return {int(row): data for row, data in found["rows"].items()}


def read_sources(stored: StoredBatch) -> list[Provenance]:
    found = layout.read_json(stored.folder / layout.SOURCES) or {"sources": []}
    return [from_known_keys(Provenance, source) for source in found["sources"]]
