"""One attempt at one batch. It has a folder of its own, and exists only once its report is written."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from types import TracebackType
from typing import IO, Self

import polars as pl
import pyarrow as pa

from airflow_contracts.contract import Contract
from airflow_contracts.errors import StoreError, UsageError
from airflow_contracts.locations import faults_as
from airflow_contracts.report import Mode, Origin, Report
from airflow_contracts.sources.batch import Batch, Chunk
from airflow_contracts.sources.part import Part
from airflow_contracts.store import layout
from airflow_contracts.store.accepted import AcceptedWriter
from airflow_contracts.store.history import entry_for
from airflow_contracts.store.layout import Store
from airflow_contracts.store.quarantine import quarantine_lines
from airflow_contracts.verdict.ledger import Breach

_COPY_BYTES = 8 * 1024 * 1024


class Attempt:
    def __init__(self, store: Store, contract: Contract, batch_id: str, mode: Mode) -> None:
        self._store = store
        self._contract = contract
        self._folder = store.batch_folder(contract.name, batch_id) / layout.new_attempt_id()
        self._accepted = AcceptedWriter(self._folder / layout.ACCEPTED, contract) if mode == "enforce" else None
        self._quarantine: IO[bytes] | None = None

    def __enter__(self) -> Self:
        # Written first, so that a store that cannot be written is found before the source is read.
        layout.write_bytes(self._folder / layout.CONTRACT, self._contract.text.encode())
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if error is not None:
            with suppress(Exception):
                self._close_quarantine()
            with suppress(Exception):
                self._folder.fs.rm(self._folder.path, recursive=True)

    def write_bad(self, chunk: Chunk, breaches: Sequence[Breach], bad: pl.Series) -> None:
        for lines in quarantine_lines(chunk, breaches, bad):
            with faults_as(StoreError, f"write to {self._folder}"):
                self._quarantine = self._quarantine or layout.create(self._folder / layout.QUARANTINE)
                self._quarantine.write(lines)

    def write_good(self, rows: pa.Table) -> None:
        if self._accepted:
            with faults_as(StoreError, f"write to {self._folder}"):
                self._accepted.write(rows)

    def commit(self, report: Report, batch: Batch) -> Report:
        quarantined = bool(report.rows and report.rows.quarantined)
        published = self._accepted if report.verdict != "failed" else None
        held = report.verdict == "failed" and report.mode == "enforce"
        with faults_as(StoreError, f"write to {self._folder}"):
            self._close_quarantine()
            if not quarantined:
                self._remove(layout.QUARANTINE)
            if published:
                published.finish(batch.schema())
            else:
                self._remove(layout.ACCEPTED)
            if held:
                self._keep(batch.files)
        batch.confirm_unchanged()
        refuse_anothers_batch(self._store, report.contract, report.batch, report.origin, report.sources)
        report = replace(
            report,
            accepted=layout.ACCEPTED if published else None,
            quarantine=layout.QUARANTINE if quarantined else None,
            held_source=layout.HELD_SOURCE if held else None,
        )
        layout.write_bytes(entry_for(self._store, report, self._folder), b"")
        layout.write_bytes(self._folder / layout.REPORT, json.dumps(report.to_dict(), indent=1).encode())
        return layout.resolved(report, self._folder)

    def _close_quarantine(self) -> None:
        if self._quarantine:
            self._quarantine.close()

    def _remove(self, name: str) -> None:
        place = self._folder / name
        place.fs.invalidate_cache()
        if place.fs.exists(place.path):
            place.fs.rm(place.path, recursive=True)

    def _keep(self, files: Sequence[Part]) -> None:
        for number, file in enumerate(files, 1):
            name = file.name if len(files) == 1 else f"{number:05}-{file.name}"
            with file.open() as original, layout.create(self._folder / layout.HELD_SOURCE / name) as copy:
                shutil.copyfileobj(original, copy, _COPY_BYTES)


def refuse_anothers_batch(
    store: Store, contract: str, batch: str, origin: Origin | None, sources: Sequence[str]
) -> None:
    if origin is None:
        return
    earlier = next((report for report in store.reports(contract, batch) if report.origin), None)
    if earlier is None or earlier.origin is None:
        return
    owner = earlier.origin
    # A later run may map the same batch to another index. Within a run, indexes are different tasks.
    sibling = (
        owner.run_id == origin.run_id and owner.map_index != origin.map_index and earlier.sources != tuple(sources)
    )
    if (owner.dag_id, owner.task_id) != (origin.dag_id, origin.task_id) or sibling:
        index = f"[{owner.map_index}]" if owner.map_index >= 0 else ""
        raise UsageError(
            f'The batch "{batch}" of {contract} belongs to the task {owner.dag_id}.{owner.task_id}{index}, and '
            "checking it here would supersede that task's result. Give this task its own batch, or leave batch out."
        )
