"""The steps whose rows count as published, and so hold their keys."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import polars as pl

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import Report
from airflow_contracts.base.specs import File
from airflow_contracts.connectors.batch import Batch, Chunk
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.deduplicate.digests import ROW, Digester
from airflow_contracts.store import layout
from airflow_contracts.store.accepted import parts_in
from airflow_contracts.store.batches import StoredBatch, intact_check
from airflow_contracts.store.history import checks_between
from airflow_contracts.store.life import Life


@dataclass(frozen=True)
class Holder:
    attempt: str
    batch: str
    as_of: datetime
    published: int = field(compare=False)
    skipped: int = field(compare=False)
    accepted: Location | None = field(compare=False)
    """The folder of its rows, unless they are purged or in a database."""


def holders_of(check: StoredBatch) -> list[Holder]:
    as_of = datetime.fromisoformat(check.check.as_of)

    def holder(step: Report) -> Holder:
        has_folder = step.accepted and not check.is_purged
        accepted = check.data_folder(step) / layout.ACCEPTED if has_folder else None
        return Holder(step.attempt, step.batch, as_of, step.published_rows, step.skipped_rows, accepted)

    return list(map(holder, check.published))


def enforced_checks(batch_folder: Location) -> Iterator[StoredBatch]:
    """The latest first. A damaged one raises StoreError, since it may hold keys."""
    attempts = (folder for folder in reversed(layout.children(batch_folder)) if layout.started_at(folder.name))
    return (check for check in filter(None, map(intact_check, attempts)) if check.check.mode == "enforce")


def holders_in(batch_folder: Location) -> list[Holder]:
    """A check that is held or discarded replaces no row, so what an earlier one has delivered keeps its keys."""
    checks = enforced_checks(batch_folder)
    current = next(checks, None)
    if current is None or current.published:
        return holders_of(current) if current else []
    deliveries = Life.of(current).deliveries
    delivered = {attempt for load in deliveries.loads if not load.is_copy for attempt in load.reports}
    delivered |= {attempt for one in deliveries.handovers if one.reached_own_task for attempt in one.reports}
    for earlier in checks:
        if holders := [holder for holder in holders_of(earlier) if holder.attempt in delivered]:
            return holders
    return []


def holders_around(
    batch_folder: Location,
    as_of: datetime,
    span: timedelta,
    each: Callable[[Callable[[Location], list[Holder]], Sequence[Location]], Iterable[list[Holder]]],
) -> list[Holder]:
    """Of the other batches, the earliest first."""
    batches = batch_folder.parent
    names = {entry.batch for entry in checks_between(batches.parent, as_of - span, as_of + span)}
    found = each(holders_in, [batches / name for name in names - {batch_folder.name}])
    within = (holder for holders in found for holder in holders if abs(holder.as_of - as_of) <= span)
    return sorted(within, key=lambda holder: (holder.as_of, holder.attempt))


def digests_of_accepted(folder: Location, contract: Contract, digester: Digester) -> list[pl.DataFrame]:
    """Empty if a purge has taken the rows."""
    with faults_as(StoreError, f"read {folder}"):
        files = [SourceFile(part, File(part.path), part.fs.info(part.path)) for part in parts_in(folder)]
        batch = Batch(contract, files)
        batch.open()
        digests = (digester.digests(_as_typed_today(chunk, contract).rows) for chunk in batch.chunks())
        return [frame.filter("has_key").select(ROW) for frame in digests]


def _as_typed_today(chunk: Chunk, contract: Contract) -> Chunk:
    fields = dict(chunk.fields)
    for name, column in contract.columns.items():
        if not column.parts:
            typed = replace(fields[name].typed, values=chunk.retyped(column))
            fields[name] = replace(fields[name], typed=typed, unread=typed.mistyped.clear())
    return replace(chunk, fields=fields)
