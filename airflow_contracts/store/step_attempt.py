"""One attempt at a batch's next step: a replay, a release or a discard."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import Report
from airflow_contracts.base.scratch import scratch_faults, scratch_file
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.json import written
from airflow_contracts.store import layout
from airflow_contracts.store.attempt import Attempt
from airflow_contracts.store.batches import OvertakenError, StoredBatch, find_batch
from airflow_contracts.store.history import note_publishing
from airflow_contracts.store.keys import KeyStore
from airflow_contracts.store.layout import Store
from airflow_contracts.store.pages import IndexWriter
from airflow_contracts.store.quarantine import QuarantinedRow, quarantined_row, quarantined_rows
from airflow_contracts.store.repaired_rows import store_repairs, stored_repairs

if TYPE_CHECKING:
    from airflow_contracts.connectors.sql.in_place.workspace import Workspace

_HOLDING = "the rows that failed again"


class StepAttempt(Attempt):
    """Its report takes the next number after the check, which only one of two attempts can."""

    repairs: Mapping[int, str] = MappingProxyType({})
    """Stored while the batch stays held, since each replay starts again from its source."""

    def __init__(self, store: Store, stored: StoredBatch, contract: Contract, keys: KeyStore | None) -> None:
        super().__init__(store, stored.folder / layout.REPLAYS, contract, keys)
        self._stored = stored
        # Typed rows are stored once, by the first step that publishes.
        self._keeps_typed_rows = stored.is_held

    @property
    def _batch_folder(self) -> Location:
        return self._stored.folder.parent

    def record_changes(self, terms: Mapping[str, object], changes: Mapping[int, str]) -> None:
        """The first line has the terms with their values. Each other has a row before and after."""
        waiting = quarantined_rows(self._stored, self._stored.current)
        lines = (
            f'{{"row":{entry.row},"before":{written(entry.data)},"after":{changes[entry.row]}}}\n'.encode()
            for entry in waiting
            if entry.row in changes
        )
        with self._writing(), layout.create(self.folder / layout.CHANGES) as out:
            out.write(json.dumps(terms).encode() + b"\n")
            out.writelines(lines)

    def record_discarded(self, entries: Iterable[QuarantinedRow]) -> None:
        with self._writing(), layout.create(self.folder / layout.DISCARDED) as out:
            out.writelines(entry.line for entry in entries)

    def carry(self, amend: Callable[[Iterator[QuarantinedRow]], Iterator[QuarantinedRow]]) -> None:
        """Writes the quarantine again, as ``amend`` gives it from the rows that failed again."""
        file = self.folder / layout.QUARANTINE
        with scratch_file(_HOLDING) as judged:
            if self._quarantine:
                with self._writing():
                    self._close_quarantine()
                    with file.fs.open(file.path, "rb") as lines, scratch_faults(_HOLDING):
                        judged.writelines(lines)
                        judged.seek(0)
            self._index = IndexWriter()
            with self._writing():
                self._quarantine = layout.create(file)
                for entry in amend(map(quarantined_row, judged)):
                    self._index.add_row(entry)
                    self._quarantine.write(entry.line)

    def commit(self, report: Report, batch: Batch | None, workspace: "Workspace | None") -> Report:
        """A discard has no ``batch``, since it judges nothing."""
        stored = self._stored
        if report.rows is None:
            return report  # nothing was judged, so the quarantine stays as it is
        report = self._finished(report, batch, workspace, prefix=f"{layout.REPLAYS}/{self.id}/")
        if batch and stored.is_held and not report.is_published:
            held_table = stored.check.held_table
            report = replace(report, held_source=None if held_table else layout.HELD_SOURCE, held_table=held_table)
            store_repairs(self.folder / layout.REPAIRS, self.repairs)
        if report.is_published:
            note_publishing(self._store, stored)
        layout.flush(self._store, self.folder, self._touched)
        now = find_batch(self._store, report.contract, report.batch)
        if now is None or now.check.attempt != stored.check.attempt or now.is_purged:
            raise OvertakenError
        self._write_report(stored.next_step, report)
        return layout.resolved(report, stored.folder)


def kept_repairs(stored: StoredBatch) -> Iterator[tuple[int, str]]:
    return stored_repairs(stored.data_folder(stored.current) / layout.REPAIRS)


def assigned_rows(stored: StoredBatch, report: Report) -> tuple[list[str], set[int]]:
    """A step's assignments, and the rows that they changed."""
    if not (report.action and report.action.set and report.action.rows):
        return [], set()
    file = stored.data_folder(report) / layout.CHANGES
    with faults_as(StoreError, f"read {file}"), file.fs.open(file.path, "rb") as lines:
        terms = json.loads(lines.readline())
        return terms["set"], {int(line[len(b'{"row":') : line.index(b",")]) for line in lines}
