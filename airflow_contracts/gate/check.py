"""Checks one batch against its contract: read, judge, split, and commit."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from typing import Any

from airflow_contracts.base import connecting, locations
from airflow_contracts.base.clock import judging_time
from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.report import Mode, Origin, Report
from airflow_contracts.base.specs import InMemory, Place, Relation, Source, is_in_memory
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.listing import find_files
from airflow_contracts.connectors.memory import Frame
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.records import CHUNK_BYTES
from airflow_contracts.contract import Contract
from airflow_contracts.engine.local import Judging, Progress
from airflow_contracts.engine.verdict.results import decide
from airflow_contracts.store.attempt import CheckAttempt
from airflow_contracts.store.layout import Store, new_attempt_id
from airflow_contracts.store.mapped import is_named_by
from airflow_contracts.store.ownership import Claimant


def check(
    contract: Contract,
    source: Source | Any,
    *,
    store: "Place | None" = None,
    batch: str | None = None,
    as_of: datetime | str | None = None,
    mode: Mode = "enforce",
    origin: Origin | None = None,
    locate: locations.Locator = locations.locate,
    connect: connecting.Connector = connecting.connect,
    progress: Progress | None = None,
    chunk_bytes: int = CHUNK_BYTES,
) -> Report:
    """Judge a batch. Bad data gives a verdict; a GateError means that the batch could not be checked.

    :param source: Paths, URLs, globs or Files; a Table or a Query; a pandas, Polars or Spark DataFrame; or a list
        of dictionaries.
    :param store: Where the accepted rows, the quarantine and the report go. Without it nothing is written.
    :param batch: The batch's id, by default a new one. Checking an id again supersedes the earlier attempt.
    :param as_of: The time that freshness is judged by, by default now.
    :param mode: ``observe`` records the report and the bad rows, and publishes nothing.
    :param origin: The Airflow task that is checking.
    :param locate: Opens the source's paths, and their connections.
    :param connect: Opens the connection of a Table, a Query or a reference.
    :param progress: Called with the bytes read so far and the bytes in all.
    :param chunk_bytes: The most to read at once. It changes memory and speed, and never the result.
    """
    if not isinstance(contract, Contract):
        raise UsageError("check() takes a loaded contract. Pass load_contract(path).")
    if mode not in ("enforce", "observe"):
        raise UsageError(f'mode is {mode!r}. Choose "enforce" or "observe".')
    if batch == "" or chunk_bytes < 1:
        raise UsageError("batch must not be empty, and chunk_bytes must be above 0.")
    source = source.rows if isinstance(source, InMemory) else source
    time = judging_time(as_of, contract.timezone)
    batch_id = new_attempt_id().lower() if batch is None else str(batch)
    results = None if store is None else Store(locate(store, None))
    options: dict[str, Any] = {"progress": progress, "chunk_bytes": chunk_bytes, "locate": locate, "connect": connect}
    with ExitStack() as stack:
        handle: Any = stack.enter_context(connect(source.conn_id)) if isinstance(source, Relation) else source
        judging, keep = Judging(decide, **options), None
        if connecting.is_spark(handle):
            from airflow_contracts.engine.spark.executor import spark_judging

            judging = spark = spark_judging(contract, source, handle, **options)
            parts: Sequence[Part] = [spark.frame]
            keep = spark.keep
        elif isinstance(source, Relation):
            from airflow_contracts.connectors.sql.table import whole

            parts = [stack.enter_context(whole(handle, source, contract, keep=bool(results) and mode == "enforce"))]
        else:
            parts = [Frame(source)] if is_in_memory(source) else find_files(source, locate)
        data, attempt = Batch(contract, parts), None
        if results:
            mapped = origin if origin and origin.map_index >= 0 and isinstance(parts[0], SourceFile) else None
            named = mapped is not None and is_named_by(source, batch_id, results, contract.name, mapped, locate)
            claimant = Claimant(contract.name, batch_id, mode, origin, [part.address for part in parts], named)
            attempt = stack.enter_context(CheckAttempt(results, contract, claimant))
        report = replace(judging.report(data, batch_id, time, attempt), mode=mode, origin=origin)
        if attempt:
            return attempt.commit(report, data, keep)
        data.confirm_unchanged()
        return report
