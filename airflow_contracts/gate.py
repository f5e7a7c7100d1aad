"""Checks one batch against its contract: read, judge, split, and commit."""

from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from typing import Any

from airflow_contracts import locations
from airflow_contracts.clock import judging_time
from airflow_contracts.contract import Contract
from airflow_contracts.errors import UsageError
from airflow_contracts.judging import Judging, Progress
from airflow_contracts.report import Mode, Origin, Report
from airflow_contracts.source import Place, Source
from airflow_contracts.sources.batch import Batch
from airflow_contracts.sources.frames import Frame, is_frame
from airflow_contracts.sources.listing import find_files
from airflow_contracts.sources.records import CHUNK_BYTES
from airflow_contracts.store.attempt import CheckAttempt, refuse_anothers_batch
from airflow_contracts.store.layout import Store, new_attempt_id
from airflow_contracts.verdict.results import decide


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
    progress: Progress | None = None,
    chunk_bytes: int = CHUNK_BYTES,
) -> Report:
    """Judge a batch. Bad data gives a verdict; a GateError means that the batch could not be checked.

    :param source: A path, URL, glob or File, a list of these, or a pandas or Polars DataFrame.
    :param store: Where the accepted rows, the quarantine and the report go. Without it nothing is written.
    :param batch: The batch's id, by default a new one. Checking an id again supersedes the earlier attempt.
    :param as_of: The time that freshness is judged by, by default now.
    :param mode: ``observe`` records the report and the bad rows, and publishes nothing.
    :param origin: The Airflow task that is checking.
    :param locate: Opens the source's paths, and their connections.
    :param progress: Called with the bytes read so far and the bytes in all.
    :param chunk_bytes: The most to read at once. It changes memory and speed, and never the result.
    """
    if not isinstance(contract, Contract):
        raise UsageError("check() takes a loaded contract. Pass load_contract(path).")
    if mode not in ("enforce", "observe") or batch == "" or chunk_bytes < 1:
        raise UsageError(
            'mode must be "enforce" or "observe", batch must not be empty, and chunk_bytes must be above 0.'
        )
    time = judging_time(as_of, contract.timezone)
    batch_id = new_attempt_id().lower() if batch is None else str(batch)
    data = Batch(contract, [Frame(source)] if is_frame(source) else find_files(source, locate))
    attempt = None
    if store is not None:
        results = Store(locate(store, None))
        refuse_anothers_batch(results, contract.name, batch_id, origin, [file.address for file in data.files])
        attempt = CheckAttempt(results, contract, batch_id, mode)
    with attempt or nullcontext():
        judged = Judging(decide, progress=progress, chunk_bytes=chunk_bytes).report(data, batch_id, time, attempt)
        report = replace(judged, mode=mode, origin=origin)
        if attempt:
            return attempt.commit(report, data)
        data.confirm_unchanged()
        return report
