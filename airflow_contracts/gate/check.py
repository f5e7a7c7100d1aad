"""Checks one batch against its contract: open, judge, decide, commit, acknowledge."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from airflow_contracts.base.clock import judging_time
from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.report import Mode, Report
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.specs import PathOrUrl, Source
from airflow_contracts.connectors.batch import shown_address
from airflow_contracts.connectors.registry import open_source
from airflow_contracts.connectors.snapshot import Request
from airflow_contracts.contract import Contract
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.findings import judge_batch
from airflow_contracts.engine.sink import NoSink
from airflow_contracts.gate.bookkeeping import StoreBookkeeping
from airflow_contracts.gate.verdicts import decide_check, report_of
from airflow_contracts.store.attempt import CheckAttempt, pin_position
from airflow_contracts.store.batches import OvertakenError
from airflow_contracts.store.history import earlier_reports
from airflow_contracts.store.keys import KeyStore
from airflow_contracts.store.late_rows import standing_result
from airflow_contracts.store.layout import Store, new_attempt_id
from airflow_contracts.store.mapped import is_named_by
from airflow_contracts.store.ownership import Claimant
from airflow_contracts.store.profiles import StoredHistory, write_profile

_TRIES = 20
_STANDS = (
    "The batch was not checked again: a later run has handed on those of its rows that passed a later try, and they "
    "would go on twice. Its result stands, and its `status` shows what still waits."
)


def check(
    contract: Contract,
    source: Source | Any,
    *,
    store: PathOrUrl | None = None,
    batch: str | None = None,
    as_of: datetime | str | None = None,
    mode: Mode = "enforce",
    runtime: Runtime | None = None,
) -> Report:
    """Judge a batch. Bad data gives a verdict; a GateError means that the batch could not be checked.

    :param source: Paths, URLs, globs or Files; a Table, a Query or a Topic; a pandas, Polars or Spark DataFrame; or a
        list of dictionaries.
    :param store: Where the accepted rows, the quarantine and the report go. Without it nothing is written.
    :param batch: The batch's id, by default a new one. Checking an id again supersedes the earlier attempt.
    :param as_of: The time that freshness is judged by, by default now.
    :param mode: ``observe`` records the report and the bad rows, and publishes nothing.
    :param runtime: How operators and commands pass their connections and settings.
    """
    _refuse_misuse(contract, batch, mode)
    runtime = runtime or Runtime()
    time = judging_time(as_of, contract.timezone)
    batch_id = new_attempt_id().lower() if batch is None else str(batch)
    results = None if store is None else Store(runtime.locate(store, None))

    request = _request(contract, runtime, results, batch_id, mode, time)
    for _ in range(_TRIES):
        # Of two batches with the same key, the second to commit is judged again, and finds the key taken.
        with suppress(OvertakenError), open_source(source, request) as snapshot:
            context = BatchContext(contract, snapshot, time, runtime)
            if results is None:
                return _check_without_store(context, batch_id, mode)
            return _check_into(results, context, _claimant(context, source, results, batch_id, mode))
    raise StoreError(f'Other batches keep publishing keys that the batch "{batch_id}" has. Try again.')


def _check_into(store: Store, context: BatchContext, claimant: Claimant) -> Report:
    report = _standing_result(store, context, claimant) or _judge_into(store, context, claimant)
    if claimant.mode == "enforce":
        report = replace(report, notices=(*report.notices, *context.snapshot.acknowledge()))
    return report


def _standing_result(store: Store, context: BatchContext, claimant: Claimant) -> Report | None:
    if not context.snapshot.is_stream or claimant.mode != "enforce":
        return None
    claimant.refuse_anothers_batch(store)
    report = standing_result(store, context.contract.name, claimant.batch)
    return report and replace(report, notices=(*report.notices, _STANDS))


def _judge_into(store: Store, context: BatchContext, claimant: Claimant) -> Report:
    contract = context.contract
    keys = KeyStore.of(store, contract, claimant.batch, context.as_of)
    context.published_keys = keys
    context.earlier_reports = partial(earlier_reports, store, contract.name, claimant.batch, context.as_of)
    context.history = StoredHistory(store, contract.name, claimant.batch)
    with CheckAttempt(store, contract, claimant, keys) as attempt:
        findings = judge_batch(context, attempt)
        write_profile(attempt.folder, findings.profile)
        report = report_of(context, findings, decide_check, claimant.batch, attempt.id)
        return attempt.commit(replace(report, mode=claimant.mode), findings.batch, context.snapshot)


def _refuse_misuse(contract: object, batch: str | None, mode: str) -> None:
    if not isinstance(contract, Contract):
        raise UsageError("check() takes a loaded contract. Pass load_contract(path).")
    if mode not in ("enforce", "observe"):
        raise UsageError(f'mode is {mode!r}. Choose "enforce" or "observe".')
    if batch == "":
        raise UsageError("batch must not be empty. Give it an id, or leave it out.")


def _request(
    contract: Contract, runtime: Runtime, store: Store | None, batch_id: str, mode: Mode, as_of: datetime
) -> Request:
    books = StoreBookkeeping(store, contract, runtime, as_of, batch_id, mode == "enforce") if store else None
    if store is None or mode == "observe":
        reads_twice = any(rule.reads_batch_twice for rule in contract.rules)
        return Request(runtime, contract, reads_twice, is_check=True, books=books)
    pin = partial(pin_position, store, contract.name, batch_id)
    return Request(runtime, contract, reads_twice=True, is_check=True, pin=pin, books=books)


def _check_without_store(context: BatchContext, batch_id: str, mode: Mode) -> Report:
    findings = judge_batch(context, NoSink())
    context.snapshot.confirm_unchanged()
    return replace(report_of(context, findings, decide_check, batch_id, new_attempt_id()), mode=mode)


def _claimant(context: BatchContext, source: Any, store: Store, batch_id: str, mode: Mode) -> Claimant:
    name = context.contract.name
    origin = context.runtime.origin
    is_named = origin is not None and is_named_by(source, batch_id, store, name, origin, context.runtime.locate)
    addresses = [shown_address(part, context.contract) for part in context.snapshot.parts]
    return Claimant(name, batch_id, mode, origin, addresses, is_named, context.contract.environment)
