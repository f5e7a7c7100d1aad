"""One attempt at one batch. It has a folder of its own, and exists only once its report is written."""

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, replace
from functools import partial
from types import TracebackType
from typing import IO, TYPE_CHECKING, Self

import polars as pl

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import FORMAT, Report, from_stored
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.connectors.part import Provenance
from airflow_contracts.connectors.snapshot import Snapshot
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.state import Skipped
from airflow_contracts.engine.gx.result import validation_result
from airflow_contracts.engine.verdict.ledger import Breach
from airflow_contracts.store import layout
from airflow_contracts.store.accepted import AcceptedWriter
from airflow_contracts.store.batches import OvertakenError, StoredBatch
from airflow_contracts.store.history import note_abandoned, note_check, note_superseded
from airflow_contracts.store.keys import KeyStore
from airflow_contracts.store.layout import Store
from airflow_contracts.store.migration import migrate
from airflow_contracts.store.ownership import Claimant
from airflow_contracts.store.pages import IndexWriter
from airflow_contracts.store.partitions import QUARANTINE_PARTS, PartitionWriter, SharedFolder, join_quarantine
from airflow_contracts.store.personal import note_personal
from airflow_contracts.store.quarantine import quarantine_lines
from airflow_contracts.store.relations import keep_judged, keep_uploaded
from airflow_contracts.store.skipped import SkippedWriter
from airflow_contracts.store.touched import touch
from airflow_contracts.store.typed_rows import packed

if TYPE_CHECKING:
    from airflow_contracts.connectors.sql.in_place.workspace import Workspace


class Attempt:
    """The sink that is a folder."""

    def __init__(
        self, store: Store, parent: Location, contract: Contract, keys: KeyStore | None, *, publishes: bool = True
    ) -> None:
        self.id = layout.new_attempt_id()
        self.contract = contract
        self._store = store
        self.folder = parent / self.id
        self._accepted = AcceptedWriter(self.folder / layout.ACCEPTED, contract.never_null) if publishes else None
        self._skipped = SkippedWriter(self.folder, contract, keeps_rows=publishes)
        self._keys = keys
        self._keeps_typed_rows = publishes
        self._quarantine: IO[bytes] | None = None
        self._index = IndexWriter()
        self._may_be_committed = False

    def __enter__(self) -> Self:
        # Written first, so that a store that cannot be written is found before the source is read.
        self._touched = touch(self._batch_folder, self.id)
        layout.write_bytes(self.folder / layout.CONTRACT, self.contract.text.encode())
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        # A write can fail and still have happened, and then its report needs its rows.
        # One that has named its tables stays too, so that a purge finds and drops them.
        if not self._may_be_committed:
            with suppress(Exception):
                self._close_quarantine()
                self._skipped.close()
            with suppress(Exception):
                if self._keys:
                    self._keys.discard_written()
                if layout.RELATIONS not in layout.names_in(self.folder):
                    layout.delete(self.folder)
                    layout.delete(self._touched)

    @property
    def _batch_folder(self) -> Location:
        return self.folder.parent

    def write_bad(self, chunk: Chunk, breaches: Sequence[Breach], bad: pl.Series) -> None:
        if self._keeps_typed_rows and (typed := packed(chunk, bad)):
            name, data = typed
            layout.write_bytes(self.folder / layout.TYPED_ROWS / name, data)
        for lines, positions in quarantine_lines(chunk, breaches, bad):
            self._index.add(lines, positions, breaches)
            with self._writing():
                self._quarantine = self._quarantine or layout.create(self.folder / layout.QUARANTINE)
                self._quarantine.write(lines.str.join().cast(pl.Binary).item())

    def write_good(self, chunk: Chunk, bad: pl.Series, skipped: Skipped) -> None:
        with self._writing():
            self._skipped.write(chunk, skipped)
        if self._accepted:
            rows = chunk.without(pl.concat([bad, skipped.positions]), list(self.contract.columns))
            with self._writing():
                self._accepted.write(rows)

    def for_partition(self) -> PartitionWriter:
        return PartitionWriter(self.folder, publishes=self._accepted is not None)

    def gather(self, partitions: Sequence[PartitionWriter], run_remotely: Callable[[Callable[[], None]], None]) -> None:
        accepted = [name for partition in partitions for name in partition.accepted]
        quarantined = [name for partition in partitions for name in partition.quarantined]
        SharedFolder(self.folder / layout.ACCEPTED).confirm(accepted)
        SharedFolder(self.folder / QUARANTINE_PARTS).confirm(quarantined)
        for partition in partitions:
            self._index.merge(partition.index)
        if quarantined:
            run_remotely(partial(join_quarantine, self.folder, quarantined))
            with faults_as(StoreError, f"tidy {self.folder}"):
                layout.delete(self.folder / QUARANTINE_PARTS)

    def _finished(self, report: Report, batch: Batch | None, workspace: "Workspace | None", prefix: str = "") -> Report:
        """Keep what the verdict calls for, and name it in the report."""
        note_personal(self._store, self.contract)
        quarantined = bool(report.rows and report.rows.quarantined)
        published = self._accepted if batch and report.verdict != "failed" else None
        with self._writing():
            self._close_quarantine()
            if quarantined:
                self._index.finish(self.folder)
            else:
                layout.delete(self.folder / layout.QUARANTINE)
            self._skipped.finish(batch.schema() if published and batch else None)
            if published and batch:
                published.finish(batch.schema())
            else:
                layout.delete(self.folder / layout.ACCEPTED)
                layout.delete(self.folder / layout.TYPED_ROWS)  # a held batch is read from its source
        if published and batch and workspace:
            report = replace(report, accepted_table=self._publish_in(workspace, batch))
        gx_result = json.dumps(validation_result(report, self.contract), indent=1)
        layout.write_bytes(self.folder / layout.GX_RESULT, gx_result.encode())
        return replace(
            report,
            accepted=prefix + layout.ACCEPTED if published and not workspace else None,
            quarantine=prefix + layout.QUARANTINE if quarantined else None,
            gx_result=prefix + layout.GX_RESULT,
        )

    def _write_report(self, file: Location, report: Report) -> None:
        """The commit. Raises OvertakenError if another has taken its name, or one of its keys."""
        self._may_be_committed = True
        try:
            if self._keys and report.mode == "enforce":
                if report.is_published:
                    self._keys.write_taken(report)
                is_written = self._keys.commit(self.folder, file, as_stored(report))
            else:
                is_written = self._write_without_keys(file, as_stored(report))
            if not is_written:
                raise OvertakenError
        except OvertakenError:
            self._may_be_committed = False
            raise

    def _write_without_keys(self, file: Location, report: bytes) -> bool:
        return layout.write_new(file, report)

    def _publish_in(self, workspace: "Workspace", batch: Batch) -> str:
        keep = keep_judged if workspace.judged else keep_uploaded
        relations = keep(self._store, self.folder, workspace, self.contract, batch.schema())
        with self._writing():
            layout.delete(self.folder / layout.ACCEPTED)
        return workspace.written_name(str(relations.accepted))

    def _writing(self) -> AbstractContextManager[None]:
        return faults_as(StoreError, f"write to {self.folder}")

    def _close_quarantine(self) -> None:
        if self._quarantine:
            self._quarantine.close()


class CheckAttempt(Attempt):
    def __init__(self, store: Store, contract: Contract, claimant: Claimant, keys: KeyStore | None) -> None:
        claimant.refuse_anothers_batch(store)
        folder = store.batch_folder(contract.name, claimant.batch)
        super().__init__(store, folder, contract, keys, publishes=claimant.mode == "enforce")
        self._claimant = claimant

    def commit(self, report: Report, batch: Batch, snapshot: Snapshot) -> Report:
        report = self._finished(report, batch, snapshot.workspace)
        if report.verdict == "failed" and report.mode == "enforce":
            report = self._hold(report, snapshot)
        if report.quarantine or report.held_source or report.held_table:
            sources = {"format": FORMAT, "sources": list(map(asdict, batch.provenance()))}
            layout.write_bytes(self.folder / layout.SOURCES, json.dumps(sources, indent=1).encode())
        snapshot.confirm_unchanged()
        self._claimant.refuse_anothers_batch(self._store)
        stored = StoredBatch(self.folder, report)
        is_awaited = report.origin or layout.names_in(stored.deliveries_folder)
        if report.verdict == "passed" and report.published_rows and is_awaited:
            layout.write_bytes(stored.undelivered_mark, b"")
        self._may_be_committed = True  # after a fault from here on, a purge deletes it and takes it out of the history
        layout.flush(self._store, self.folder, self._touched, note_check(self._store, report))
        try:
            self._write_report(self.folder / layout.REPORT, report)
        except OvertakenError:
            note_abandoned(stored)
            raise
        layout.flush(self._store, self.folder / layout.REPORT)
        # It tells a report that was deleted from one that was never written. The check stands without it.
        with suppress(StoreError):
            layout.write_bytes(self.folder / layout.COMMITTED, b"")
        note_superseded(self.folder.parent)
        with suppress(StoreError):  # the next check goes on with it
            migrate(self._store, report.contract)
        return layout.resolved(report, self.folder)

    def _write_without_keys(self, file: Location, report: bytes) -> bool:
        """No other attempt can want this name, so the store need not be able to create a file exclusively."""
        layout.write_bytes(file, report)
        return True

    def _hold(self, report: Report, snapshot: Snapshot) -> Report:
        snapshot.keep(SharedFolder(self.folder / layout.HELD_SOURCE))
        if snapshot.workspace is None:
            return replace(report, held_source=layout.HELD_SOURCE)
        relations = keep_judged(self._store, self.folder, snapshot.workspace, self.contract, None)
        return replace(report, held_table=snapshot.workspace.written_name(str(relations.rows)))


def as_stored(report: Report) -> bytes:
    return json.dumps(report.to_dict(), indent=1).encode()


def pin_position(store: Store, contract: str, batch: str, position: str) -> str:
    """The first position that was stored for a batch, which may be this one."""
    file = store.batch_folder(contract, batch) / layout.POSITION
    layout.write_new(file, json.dumps({"format": FORMAT, "position": position}).encode())
    stored = layout.read_json(file)
    if stored is None:
        raise StoreError(f"{file} cannot be read. Restore it, or give the batch another id.")
    return str(stored["position"])


def read_sources(stored: StoredBatch) -> list[Provenance]:
    found = layout.read_json(stored.folder / layout.SOURCES) or {"sources": []}
    return [from_stored(Provenance, source) for source in found["sources"]]
