"""Gives a task the published rows that no task has taken yet, as one folder or table, and each row to one task only."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from airflow_contracts.base import connecting
from airflow_contracts.base.connecting import Connector
from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import Origin, Report, Rows
from airflow_contracts.base.wording import counted
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.store import layout
from airflow_contracts.store.accepted import AcceptedWriter, parts_in, read_part
from airflow_contracts.store.batches import StoredBatch, find_batch
from airflow_contracts.store.deliveries import Destination, Followers, Handover
from airflow_contracts.store.late_rows import LateRows, late_rows_of, take_late_rows
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life, record
from airflow_contracts.store.relations import keep_together, required_relations


@dataclass(frozen=True)
class Taker:
    """A gate, replay or release task, and what follows it in its DAG."""

    origin: Origin
    routes: Mapping[str, Destination | None] = field(default_factory=dict)
    has_loader: bool = False
    has_own_task: bool = False
    has_own_outlets: bool = False

    @property
    def followers(self) -> Followers:
        if self.has_loader:
            return "both" if self.has_own_task else "loader"
        return "own task"


def hand_on(store: Store, report: Report, taker: Taker, connect: Connector = connecting.connect) -> Report:
    """Record the handover, and return the report that downstream tasks are to see. A retry gets the same rows."""
    batch = find_batch(store, report.contract, report.batch) if report.mode == "enforce" else None
    if batch is None or all(report.attempt != stored.attempt for stored in batch.reports):
        return report
    life = record(batch, lambda life: _record_handover(life, taker))
    steps = life.taken_by(taker.origin.instance)
    report = replace(report, origin=taker.origin)
    late = _late_rows(store, life, report, taker)
    report = replace(report, notices=(*report.notices, *late.notices))
    if late.count:
        return _with_late_rows(late, steps, report, store, batch)
    if not (steps or taker.has_loader or taker.has_own_task):
        return report
    has_only_own_rows = [step.attempt for step in steps] == ([report.attempt] if report.published_rows else [])
    # A loader must run if its table is behind, though this task has nothing new for it.
    if has_only_own_rows and (report.is_published or not (taker.has_loader and life.undelivered)):
        return report
    count = sum(step.published_rows for step in steps)
    earlier = sum(step.published_rows for step in steps if step.attempt != report.attempt)
    waiting = life.waiting or 0
    return replace(
        _with_rows_of(steps, report, store, batch, connect),
        verdict="partial" if waiting else "passed",
        rows=Rows(count + waiting, count, waiting, 0),
        quarantine=batch.current.quarantine,
        summary=report.summary + (f" Handing on {counted(earlier, 'row')} released earlier." if earlier else ""),
    )


def _late_rows(store: Store, life: Life, report: Report, taker: Taker) -> LateRows:
    batch = life.batch
    if taker.followers == "loader":
        return LateRows()
    if batch.check.origin == taker.origin and report.is_published:
        return take_late_rows(store, life, taker.followers, partial(_have_common_types, batch.data_folder(report)))
    # Whoever takes the rows of a new check that was held stands in for its gate.
    takes_first_step = any(step in life.taken_by(taker.origin.instance) for step in life.steps[:1])
    return late_rows_of(store, life) if takes_first_step and not batch.check.is_published else LateRows()


def _have_common_types(*steps: Location) -> bool:
    with faults_as(StoreError, f"read the rows in {steps[-1]}"):
        schemas = [_schema_in(step / layout.ACCEPTED) for step in steps]
    with suppress(pa.ArrowException):
        pa.unify_schemas(schemas)
        return True
    return False


def _with_late_rows(
    late: LateRows, steps: Sequence[Report], report: Report, store: Store, batch: StoredBatch
) -> Report:
    folder = batch.folder / layout.HANDED / layout.new_attempt_id()
    _merge(store, folder, [*map(batch.data_folder, steps or batch.published[:1]), *late.folders])
    rows = report.rows or Rows(0, 0, 0, 0)
    count = sum(step.published_rows for step in steps) + late.count
    return replace(
        report,
        accepted=str(folder),
        rows=replace(rows, total=rows.total - rows.accepted + count, accepted=count),
        summary=f"{report.summary} Also handing on {counted(late.count, 'row')} of earlier batches.",
    )


def _with_rows_of(
    steps: Sequence[Report], report: Report, store: Store, batch: StoredBatch, connect: Connector
) -> Report:
    if len(steps) == 1:
        return replace(report, accepted=steps[0].accepted, accepted_table=steps[0].accepted_table)
    folder = batch.folder / layout.HANDED / layout.new_attempt_id()
    if not batch.is_in_place:
        _merge(store, folder, list(map(batch.data_folder, steps or batch.published[-1:])), empty=not steps)
        return replace(report, accepted=str(folder))
    relations = [required_relations(batch.data_folder(step)) for step in steps or batch.published[-1:]]
    return replace(report, accepted_table=keep_together(store, folder, relations, connect, empty=not steps))


def untaken(life: Life, taker: Taker) -> list[Report]:
    """The steps whose rows the taker should hand on, besides those it has already taken."""
    deliveries = life.deliveries
    new = [step for step in life.steps if not life.handovers_of(step) and (step.action or step.origin)]
    if taker.has_own_task:
        # If the gate feeds only our loader, rows that went to that loader must not go to another task too.
        candidates = life.steps if deliveries.has_own_task else new
        return [step for step in candidates if not life.is_with_own_task(step)]
    # With nothing after it, a task delivers by its asset event, but only if its gate does so too.
    return new if taker.has_loader or not (deliveries.has_loader or deliveries.has_own_task) else []


def _record_handover(life: Life, taker: Taker) -> None:
    deliveries = life.deliveries
    if life.batch.check.origin == taker.origin:
        current_attempts = {step.attempt for step in life.steps}
        if life.batch.published:  # until then, a task still has the rows of the check before
            deliveries.handovers = [one for one in deliveries.handovers if current_attempts.intersection(one.reports)]
        deliveries.routes = {}
        deliveries.has_loader = taker.has_loader
        deliveries.has_own_task = taker.has_own_task
        deliveries.has_own_outlets = taker.has_own_outlets
    if attempts := [step.attempt for step in untaken(life, taker)]:
        deliveries.handovers.append(Handover(taker.origin.instance, datetime.now(UTC), attempts, taker.followers))
    deliveries.routes |= {name: route or deliveries.routes.get(name) for name, route in taker.routes.items()}


def _merge(store: Store, folder: Location, steps: Sequence[Location], *, empty: bool = False) -> None:
    """Copy the steps' accepted rows into one folder with one schema.

    The steps may have been judged by different contracts, and readers expect a folder to have one schema.
    """
    sources = [step / layout.ACCEPTED for step in steps]
    with faults_as(StoreError, f"gather the rows in {folder}"):
        schema = _common_schema([_schema_in(source) for source in sources])
        writer = AcceptedWriter(folder, never_null=set())
        for part in (part for source in sources if not empty for part in parts_in(source)):
            for rows in read_part(part):
                writer.write(pa.table([_cast_column(rows, wanted) for wanted in schema], schema=schema))
        writer.finish(schema)
    layout.flush(store, folder)


def _schema_in(folder: Location) -> pa.Schema:
    with folder.fs.open(parts_in(folder)[0].path, "rb") as raw:
        return pq.ParquetFile(raw).schema_arrow


def _common_schema(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """A column keeps its type where the steps agree on it, and is text otherwise."""
    types: dict[str, set[pa.DataType]] = {}
    for column in (column for schema in schemas for column in schema):
        types.setdefault(column.name, set()).add(column.type)
    return pa.schema((name, _common_type(kinds)) for name, kinds in types.items())


def _common_type(kinds: set[pa.DataType]) -> pa.DataType:
    try:
        return pa.unify_schemas([pa.schema([("value", kind)]) for kind in sorted(kinds, key=str)])[0].type
    except pa.ArrowException:
        return pa.large_string()


def _cast_column(rows: pa.RecordBatch, wanted: pa.Field) -> pa.Array:
    if wanted.name not in rows.schema.names:
        return pa.nulls(len(rows), wanted.type)
    values = rows.column(wanted.name)
    if wanted.type == pa.large_string() and values.type != wanted.type:
        return ArrowCells(values).shown(pl.int_range(len(rows), eager=True)).to_arrow()
    return values.cast(wanted.type)
