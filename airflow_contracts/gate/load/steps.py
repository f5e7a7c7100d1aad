"""Orders the steps of a load: lock the table, reconcile it with the batch, commit, and record that."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from airflow_contracts.base import connecting, locations
from airflow_contracts.base.errors import LoadError, UsageError
from airflow_contracts.base.report import Origin, Report, from_stored
from airflow_contracts.base.specs import PathOrUrl
from airflow_contracts.base.wording import printable
from airflow_contracts.connectors.sql.databases import writing_for
from airflow_contracts.connectors.sql.faults import database_faults
from airflow_contracts.connectors.sql.names import split_name
from airflow_contracts.connectors.sql.probe import prove_writing
from airflow_contracts.connectors.sql.waiting import connect_in_turn
from airflow_contracts.gate.load.destinations import recorded_partition
from airflow_contracts.gate.load.in_place import Reach
from airflow_contracts.gate.load.reconcile import define_tables, reconcile
from airflow_contracts.store.batches import StoredBatch, open_batch
from airflow_contracts.store.deliveries import Destination, Load, Partition
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life, record, record_delivery_by_hand

log = logging.getLogger(__name__)


def load(
    report: Report | Mapping[str, Any],
    *,
    store: PathOrUrl,
    conn_id: str,
    table: str,
    upsert: bool = False,
    replace_where: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    manage_schema: bool = True,
) -> int:
    """Make a table hold all that a report's batch has published so far, once. Gives the number of rows written.

    :param report: Of a check, a replay or a release, or as a gate's XCom has it.
    :param upsert: Update the rows that have the same primary key, and add the others.
    :param replace_where: A condition such as ``day = :day``. The batch replaces the table's rows that meet it.
    :param parameters: The values for that condition.
    :param manage_schema: False to take the table as it is, with no column or index added.
    """
    result_store = Store(locations.locate(store))
    batch, attempts = batch_of(result_store, report)
    partition = Partition.of(replace_where, parameters)
    loader = Loader(result_store, conn_id, table, upsert, connecting.connect, partition, manage_schema)
    done, _ = loader.load(batch, attempts)
    for note in done.notes:
        log.warning("%s", printable(f"{done.destination}: {note}"))
    return done.written


def mark_delivered(report: Report | Mapping[str, Any], *, store: PathOrUrl, by: str) -> None:
    """Record that your own code has delivered all that a report's batch has published so far."""
    batch, _ = batch_of(Store(locations.locate(store)), report)
    record_delivery_by_hand(batch, by)


def batch_of(store: Store, report: Report | Mapping[str, Any]) -> tuple[StoredBatch, list[str]]:
    """A report's batch, and the attempts whose rows it hands on. A replay that released no row is valid too."""
    given = report.to_dict() if isinstance(report, Report) else report
    if not isinstance(given, Mapping) or not given.keys() >= {"contract", "batch", "attempt", "accepted"}:
        raise UsageError("report is not one report. Pass gate.output, or after a mapped gate, expand over it.")
    subject = f'The batch "{given["batch"]}" of {given["contract"]}'
    is_replay = bool(given.get("action") and given.get("rows"))
    is_published = given["accepted"] or given.get("accepted_table")
    batch = open_batch(store, given["contract"], given["batch"]) if is_published or is_replay else None
    if batch and all(given["attempt"] != stored.attempt for stored in batch.reports):
        raise UsageError(f"{subject} has been checked again since this report. Load its current one.")
    if batch is None or not batch.published:
        reason = "failed its contract" if given["verdict"] == "failed" else "was only observed, or not stored"
        raise UsageError(f"{subject} {reason}, so it has no rows to load.")
    origin = given.get("origin")
    handed_on = Life.of(batch).taken_by(from_stored(Origin, origin).instance) if origin else []
    return batch, [given["attempt"], *(step.attempt for step in handed_on)]


@dataclass(frozen=True)
class Loader:
    store: Store
    conn_id: str
    table: str
    upsert: bool
    connect: connecting.Connector
    partition: Partition | None = None
    manage_schema: bool = True

    def __post_init__(self) -> None:
        if self.upsert and self.partition:
            raise UsageError("replace_where deletes rows, and an upsert keeps them. Use one of the two.")

    @property
    def destination(self) -> Destination:
        return Destination.of(
            self.conn_id, self.table, upsert=self.upsert, partition=self.partition, manage_schema=self.manage_schema
        )

    def load(
        self, batch: StoredBatch, asked_for: Collection[str], *, task: str | None = None, is_copy: bool = False
    ) -> tuple[Load, Life]:
        with self.connect(self.conn_id) as engine:
            if connecting.is_spark(engine):
                raise UsageError(
                    f'"{self.conn_id}" is a Spark connection. Read the accepted folder with spark.read.parquet.'
                )
            if isinstance(engine, connecting.IcebergCatalog):
                raise UsageError(
                    f'"{self.conn_id}" is an Iceberg catalog. Append the accepted folder with its own library.'
                )
            connection = connect_in_turn(engine, LoadError, str(self.destination))
            faults = database_faults(LoadError, f"load {self.destination}", permanent=UsageError)
            with faults, connection:
                writing = writing_for(connection)
                prove_writing(connection, split_name(self.table)[0])
                if not writing.defines_under_lock:
                    with connection.begin():
                        writing.confirm_loads_are_seen()
                        define_tables(writing, batch, self._destination_for(Life.of(batch)))
                        writing.define_lock(*split_name(self.table))
                with writing.locked(split_name(self.table)[1]):
                    # Read the batch again under the lock, since a replay may have published more rows meanwhile.
                    batch = self._reopened(batch)
                    life = Life.of(batch)
                    done = reconcile(
                        writing, life, self._destination_for(life), asked_for, Reach(self.conn_id, self.connect)
                    )
        done = replace(done, task=task, is_copy=is_copy)
        return done, record(batch, lambda life: life.deliveries.add_load(done))

    def _destination_for(self, life: Life) -> Destination:
        """A repair DAG's loader cannot know a batch's partition, so it takes the one on record."""
        if self.partition or self.upsert:
            return self.destination
        return replace(self.destination, partition=recorded_partition(life, self.destination))

    def _reopened(self, batch: StoredBatch) -> StoredBatch:
        check = batch.check
        now = open_batch(self.store, check.contract, check.batch)
        if now.check.attempt != check.attempt:
            raise UsageError(
                f'The batch "{check.batch}" of {check.contract} has been checked again since this load began. '
                "Load its current report."
            )
        return now
