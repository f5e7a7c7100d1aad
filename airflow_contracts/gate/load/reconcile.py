"""Makes a table hold what a batch has published so far, within a transaction that has the table's lock."""

from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime

from airflow_contracts.connectors.sql.databases.writing import Writing
from airflow_contracts.connectors.sql.ledger import LoadLedger
from airflow_contracts.connectors.sql.names import condition_of
from airflow_contracts.connectors.sql.target import Target, existing_table, managed_table
from airflow_contracts.gate.load.by_ledger import enter_unrecorded_loads, load_by_ledger
from airflow_contracts.gate.load.by_marks import load_by_marks
from airflow_contracts.gate.load.in_place import Reach
from airflow_contracts.gate.load.keys import upsert_key
from airflow_contracts.gate.load.loading import Loading
from airflow_contracts.gate.load.replacing import Replacement, refuse_changing_condition, refuse_deduplication
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.deliveries import Destination, Load, Partition
from airflow_contracts.store.life import Life


def reconcile(writing: Writing, life: Life, destination: Destination, asked_for: Collection[str], reach: Reach) -> Load:
    """The reports whose attempts are ``asked_for`` are written again even if the table has their rows."""
    target, ledger = define_tables(writing, life.batch, destination)
    # On MySQL the DDL above has committed. No row may be changed before here, and no table after.
    ledger.forget_rows_if_emptied()
    loading = Loading(life, destination, target, ledger, reach, asked_for)
    if not target.has_marks:
        enter_unrecorded_loads(loading)
    if not (destination.partition or destination.upsert):
        loading.destination = replace(destination, partition=_partition_in_ledger(loading))
    if loading.destination.partition:
        Replacement(loading, loading.destination.partition).run()
    elif target.has_marks and not loading.entries:
        load_by_marks(loading)
    else:
        load_by_ledger(loading)
    loading.note_left_out()
    reports = [report.attempt for report in life.batch.published]
    return Load(loading.destination, datetime.now(UTC), reports, loading.written, loading.removed, loading.notes)


def define_tables(writing: Writing, batch: StoredBatch, destination: Destination) -> tuple[Target, LoadLedger]:
    target = _prepared_table(writing, batch, destination)
    ledger = LoadLedger(target)
    if destination.partition or not target.has_marks:
        ledger.create()
    return target, ledger


def _prepared_table(writing: Writing, batch: StoredBatch, destination: Destination) -> Target:
    contracts = [batch.contract(step) for step in batch.published]
    key = upsert_key(batch, contracts[-1]) if destination.upsert else []
    if destination.partition:
        condition_of(destination.partition.where, destination.partition.parameters)  # refuse it before any DDL
        refuse_changing_condition(destination.partition.where)
        refuse_deduplication(contracts)
    if destination.manage_schema:
        return managed_table(writing, destination.table, contracts, key)
    return existing_table(writing, destination.table, contracts)


def _partition_in_ledger(loading: Loading) -> Partition | None:
    """The store lacks it if the load was killed just after its commit, or named the table in another way."""
    entry = loading.entry_of(loading.batch.published[0])
    return Partition.from_json(entry.replaced) if entry and entry.replaced else None
