"""Orders the steps of a load, in one transaction."""

import logging
import secrets
from collections.abc import Mapping
from typing import Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts import connecting, locations
from airflow_contracts.contract import Contract
from airflow_contracts.databases.faults import database_faults
from airflow_contracts.errors import LoadError, StoreError, UsageError
from airflow_contracts.report import Report
from airflow_contracts.rules.keys import PrimaryKey
from airflow_contracts.source import Place
from airflow_contracts.store import layout
from airflow_contracts.store.batches import StoredBatch, open_batch
from airflow_contracts.store.layout import Store, folder_name
from airflow_contracts.warehouse.fit import as_sent, misfit
from airflow_contracts.warehouse.rows import AcceptedRows
from airflow_contracts.warehouse.target import BATCH, LOAD, Target, prepared
from airflow_contracts.warehouse.upsert import merge, staging_for
from airflow_contracts.warehouse.writing import send
from airflow_contracts.wording import counted

log = logging.getLogger(__name__)


def load(
    report: Report | Mapping[str, Any],
    *,
    store: Place,
    conn_id: str,
    table: str,
    upsert: bool = False,
    locate: locations.Locator = locations.locate,
    connect: connecting.Connector = connecting.connect,
) -> int:
    """Put a report's accepted rows into a table, in place of any that its batch put there before. Gives their number.

    :param report: Of a check, a replay or a release, or as a gate's XCom has it.
    :param upsert: Update the rows that have the same primary key, and add the others.
    """
    results = Store(locate(store, None))
    batch, published = _published(results, report.to_dict() if isinstance(report, Report) else report)
    contract, place = batch.contract(published), f"{connecting.connection_name(conn_id)}/{table}"
    key = _key_of(contract) if upsert else []
    rows = AcceptedRows.of(batch.data_folder(published) / layout.ACCEPTED, contract, published)
    with connect(conn_id) as engine:
        if connecting.is_spark(engine):
            raise UsageError(f'"{conn_id}" is a Spark connection. Read the accepted folder with spark.read.parquet.')
        with database_faults(LoadError, f"connect to {place}", connecting=True):
            connection = engine.connect()
        with database_faults(LoadError, f"load {place}", lasting=UsageError), connection, connection.begin():
            target = prepared(connection, table, contract, key).without(contract.columns.keys() - rows.columns.keys())
            # Now that other loads wait, it is known for certain which check is current.
            batch, _ = _published(results, published.to_dict())
            if not upsert:
                _delete_earlier(connection, target, batch, published)
                return _send_all(connection, target, target.table, rows, published, place)
            staging = staging_for(connection, target, f"contract_load_{secrets.token_hex(6)}")
            sent = _send_all(connection, target, staging, rows, published, place)
            if (merged := merge(connection, target, staging, key, published.absent_columns)) < sent:
                log.warning("Left alone, since a later batch has written there: %s.", counted(sent - merged, "row"))
            return merged


def _published(store: Store, given: Mapping[str, Any]) -> tuple[StoredBatch, Report]:
    if not isinstance(given, Mapping) or not given.keys() >= {"contract", "batch", "attempt", "accepted"}:
        raise UsageError("report is not one report. Pass gate.output, or after a mapped gate, expand over it.")
    about = f'The batch "{given["batch"]}" of {given["contract"]}'
    if not given["accepted"]:
        why = "failed its contract" if given["verdict"] == "failed" else "was only observed, or not stored"
        raise UsageError(f"{about} {why}, so it has no rows to load.")
    batch = open_batch(store, given["contract"], given["batch"])
    if found := next((report for report in batch.published if report.attempt == given["attempt"]), None):
        return batch, found
    raise UsageError(f"{about} has been checked again since this report. Load its current one.")


def _key_of(contract: Contract) -> list[str]:
    key = [part.name for rule in contract.rules_of(PrimaryKey) if not contract.only_warns(rule) for part in rule.parts]
    if not key or not contract.columns.keys() >= set(key):
        raise UsageError(f"An upsert needs a primary_key that blocks, of plain columns. Give {contract.name} one.")
    return key


def _marks(report: Report) -> dict[str, str]:
    batch = f"{report.contract}/{report.batch}"
    return {BATCH: batch if len(batch) <= 200 else folder_name(batch), LOAD: f"{report.as_of[:19]}/{report.attempt}"}


def _delete_earlier(connection: sa.Connection, target: Target, batch: StoredBatch, report: Report) -> None:
    """What this report loaded before, and what a superseded check did. Its batch's other reports keep their rows."""
    others = [_marks(other)[LOAD] for other in batch.published if other.attempt != report.attempt]
    of_batch, of_load = (target.table.c[target.names[name]] for name in (BATCH, LOAD))
    connection.execute(target.table.delete().where(of_batch == _marks(report)[BATCH], of_load.not_in(others)))


def _send_all(
    connection: sa.Connection, target: Target, into: sa.TableClause, rows: AcceptedRows, report: Report, place: str
) -> int:
    count = 0
    for columns in rows.chunks():
        for (name, column), values in zip(rows.columns.items(), columns, strict=True):
            if harm := misfit(column, values, kind := target.types[name], connection.dialect.name):
                own = "of an unknown type" if isinstance(kind, sa.types.NullType) else kind.compile(connection.dialect)
                raise UsageError(
                    f'{place} would {harm} a value of "{name}", which is {column.noun}: its column is {own}. '
                    "Nothing was loaded. Change that column's type."
                )
        size, sent = len(columns[0]), map(as_sent, rows.columns.values(), columns, target.types.values())
        send(connection, into, [*sent, *(pl.repeat(mark, size, eager=True) for mark in _marks(report).values())])
        count += size
    if report.rows and count != report.rows.accepted:
        raise StoreError(f"{rows.folder} has {count:,} rows, and its report says {report.rows.accepted:,}. Restore it.")
    return count
