"""Checks one batch against its contract: read, judge, split, and commit."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from airflow_contracts import locations
from airflow_contracts.clock import judging_time
from airflow_contracts.contract import Contract
from airflow_contracts.engine.rows import Occurrences
from airflow_contracts.engine.rows import Rows as EngineRows
from airflow_contracts.errors import UsageError
from airflow_contracts.overlap import read_ahead, sharing_the_interpreter, without_collection, write_behind
from airflow_contracts.report import Mode, Origin, Report, Rows, RuleResult, Verdict
from airflow_contracts.rules.base import Outcome
from airflow_contracts.rules.structure import Readable
from airflow_contracts.source import Place, Source
from airflow_contracts.sources.batch import Batch, Chunk
from airflow_contracts.sources.frames import Frame, is_frame
from airflow_contracts.sources.listing import find_files
from airflow_contracts.sources.records import CHUNK_BYTES, UnreadableError
from airflow_contracts.store.attempt import Attempt, refuse_anothers_batch
from airflow_contracts.store.layout import Store, new_attempt_id
from airflow_contracts.verdict.ledger import Ledger
from airflow_contracts.verdict.newest import Newest
from airflow_contracts.verdict.results import all_results, batch_result, decide, kept, summary_of
from airflow_contracts.verdict.structure import structure_results

Progress = Callable[[int, int], None]

_HEAD_START_COLUMNS = 45
"""How much is read while GX is imported: nine chunks of five, or two wide ones."""


@dataclass(frozen=True)
class _Judgement:
    verdict: Verdict
    rows: Rows | None
    summary: str
    results: dict[str, RuleResult]
    newest: datetime | None = None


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
    sources = tuple(file.address for file in data.files)
    attempt = None
    if store is not None:
        results = Store(locate(store, None))
        refuse_anothers_batch(results, contract.name, batch_id, origin, sources)
        attempt = Attempt(results, contract, batch_id, mode)
    with attempt or nullcontext():
        judgement = _judge(data, time, attempt, progress, chunk_bytes)
        report = Report(
            contract=contract.name,
            version=contract.version,
            owner=contract.owner,
            consumers=contract.consumers,
            batch=batch_id,
            verdict=judgement.verdict,
            summary=judgement.summary,
            mode=mode,
            rows=judgement.rows,
            rules=all_results(contract, judgement.results),
            sources=sources,
            title_lines=data.title_lines,
            columns_digest=data.columns_digest(),
            newest=judgement.newest.isoformat() if judgement.newest else None,
            as_of=time.isoformat(),
            checked_at=datetime.now(UTC).isoformat(),
            origin=origin,
        )
        if attempt:
            return attempt.commit(report, data)
        data.confirm_unchanged()
        return report


def _judge(data: Batch, as_of: datetime, attempt: Attempt | None, progress: Progress | None, size: int) -> _Judgement:
    contract, readable = data.contract, Readable()
    ledger = Ledger(contract)
    promise = contract.freshness
    newest = Newest(promise, data, as_of) if promise else None
    try:
        data.open()
        if stopped := _stopped(structure_results(data)):
            return stopped
        outcomes = _judge_rows(data, newest, ledger, attempt, progress, size)
    except UnreadableError as flaw:
        result = batch_result(readable, Outcome("failed", str(flaw)), warns=False)
        return _Judgement("failed", None, summary_of([result.message]), {readable.id: result})
    # JSON shows its columns only as it is read.
    results = structure_results(data) | {readable.id: batch_result(readable, kept(readable), warns=False)}
    if stopped := _stopped(results):
        return stopped
    whole = [batch_result(r, outcomes[r.id], warns=contract.only_warns(r)) for r in contract.rules if r.id in outcomes]
    lacking = (contract.columns[name] for name, files in data.absent.items() if len(files) == len(data.files))
    absent = {path for column in lacking for path in column.walk()}
    results |= ledger.results(absent) | {result.id: result for result in whole}
    time = newest.of_good_rows if newest and promise and not promise.reads_pii else None
    return _Judgement(*decide(contract, whole, ledger.total, ledger.bad), results, time)


def _stopped(structure: dict[str, RuleResult]) -> _Judgement | None:
    causes = [result.message for result in structure.values() if result.blocks]
    return _Judgement("failed", None, summary_of(causes), structure) if causes else None


def _judge_rows(
    data: Batch, newest: Newest | None, ledger: Ledger, attempt: Attempt | None, progress: Progress | None, size: int
) -> dict[str, Outcome]:
    head_start = min(9, max(2, _HEAD_START_COLUMNS // (len(data.contract.paths) + len(data.undeclared))))
    with (
        sharing_the_interpreter(),
        closing(Occurrences(data.contract)) as occurrences,
        read_ahead(data.chunks(size)) as chunks,
        read_ahead(((chunk, _for_engine(chunk, occurrences)) for chunk in chunks), head_start) as prepared,
        write_behind() as quarantine,
        write_behind() as accept,
    ):
        # GX takes seconds to import, in which the first chunks are read.
        with without_collection():
            from airflow_contracts.engine.judge import Judge  # noqa: PLC0415

        judge = Judge(data.contract)
        for chunk, rows in prepared:
            breaches, bad = ledger.enter(chunk, judge.failing(rows))
            if attempt:
                quarantine(partial(attempt.write_bad, chunk, breaches, bad))
                accept(partial(attempt.write_good, chunk.without(bad, list(data.contract.columns))))
            if newest:
                newest.see(chunk, bad)
            if progress:
                progress(sum(min(f.bytes_read, f.size) for f in data.files), sum(f.size for f in data.files))
        outcomes = judge.outcomes(ledger.total)
    for rule_id, outcome in newest.outcomes().items() if newest else ():
        outcomes[rule_id] = outcome if ledger.total else Outcome("not_run", "There are no records to judge")
    return outcomes


def _for_engine(chunk: Chunk, occurrences: Occurrences) -> EngineRows:
    unread = {name: chunk.unread(field) for name, field in chunk.fields.items()}
    orphaned = {name: field.orphaned for name, field in chunk.fields.items()}
    return EngineRows(chunk.size, chunk.values, unread, orphaned, occurrences.of(chunk.values))
