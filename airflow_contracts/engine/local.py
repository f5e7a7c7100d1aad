"""Takes a batch through reading, judging and splitting, for a check and a replay alike."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

import polars as pl

from airflow_contracts.base import connecting, locations
from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.overlap import read_ahead, sharing_the_interpreter, without_collection, write_behind
from airflow_contracts.base.report import Report, Rows, RuleResult, Verdict
from airflow_contracts.connectors.batch import Batch, Chunk
from airflow_contracts.connectors.records import CHUNK_BYTES, UnreadableError
from airflow_contracts.connectors.references import with_references
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import Outcome, RowRule
from airflow_contracts.contract.rules.structure import Readable
from airflow_contracts.contract.types.cells import typed_text
from airflow_contracts.contract.types.column import PLAIN
from airflow_contracts.engine import rows as engine
from airflow_contracts.engine.verdict.ledger import Ledger
from airflow_contracts.engine.verdict.newest import Newest
from airflow_contracts.engine.verdict.results import all_results, batch_result, kept, notices, summary_of
from airflow_contracts.engine.verdict.structure import structure_results
from airflow_contracts.store.attempt import Attempt
from airflow_contracts.store.layout import new_attempt_id

Progress = Callable[[int, int], None]
Decide = Callable[[Contract, Sequence[RuleResult], int, int], tuple[Verdict, Rows, str]]

_HEAD_START_COLUMNS = 44
"""How much is read while GX is imported: eight chunks of five columns, or two wide ones."""


@dataclass(frozen=True)
class _Judgement:
    verdict: Verdict
    rows: Rows | None
    summary: str
    results: dict[str, RuleResult]
    newest: datetime | None = None


@dataclass(frozen=True)
class Judging:
    decide: Decide
    published: Batch | None = None
    """Where only a batch's quarantined rows are judged: its other rows, whose keys are taken."""
    progress: Progress | None = None
    chunk_bytes: int = CHUNK_BYTES
    locate: locations.Locator = locations.locate
    connect: connecting.Connector = connecting.connect
    orphans: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """For a release: by rule, the rows that referred to nothing when they were last judged. They still do."""

    def referenced(self, contract: Contract) -> Contract:
        return with_references(contract, self.locate, self.connect, leaving=self.orphans)

    def report(self, data: Batch, batch_id: str, as_of: datetime, attempt: Attempt | None) -> Report:
        contract, judgement = data.contract, self._judge(data, as_of, attempt)
        return Report(
            contract=contract.name,
            version=contract.version,
            owner=contract.owner,
            consumers=contract.consumers,
            batch=batch_id,
            attempt=attempt.id if attempt else new_attempt_id(),
            verdict=judgement.verdict,
            summary=judgement.summary,
            rows=judgement.rows,
            rules=all_results(contract, judgement.results),
            sources=tuple(file.address for file in data.files),
            title_lines=data.title_lines,
            columns_digest=data.columns_digest(),
            absent_columns=tuple(data.lacking),
            newest=judgement.newest.isoformat() if judgement.newest else None,
            as_of=as_of.isoformat(),
            checked_at=datetime.now(UTC).isoformat(),
            notices=notices(contract, as_of),
        )

    def _judge(self, data: Batch, as_of: datetime, attempt: Attempt | None) -> _Judgement:
        contract, readable, ledger = data.contract, Readable(), Ledger(data.contract)
        promise = None if self.published else contract.freshness
        newest = Newest(promise, data.files, as_of) if promise else None
        try:
            data.open()
            if stopped := _stopped(structure_results(data)):
                return stopped
            outcomes = self.judge_rows(data, newest, ledger, attempt)
        except UnreadableError as flaw:
            result = batch_result(readable, Outcome("failed", str(flaw)), warns=False)
            return _Judgement("failed", None, summary_of([result.message]), {readable.id: result})
        # JSON shows its columns only as it is read.
        results = structure_results(data) | {readable.id: batch_result(readable, kept(readable), warns=False)}
        if stopped := _stopped(results):
            return stopped
        for rule_id, outcome in newest.outcomes().items() if newest else ():
            outcomes[rule_id] = outcome if ledger.total else Outcome("not_run", "There are no records to judge")
        if self.published:
            skipped = Outcome("not_run", "It is about the whole batch, and only its quarantined rows were judged")
            outcomes = {r.id: skipped for r in contract.rules if r.id not in results and not isinstance(r, RowRule)}
        whole = [
            batch_result(r, outcomes[r.id], warns=contract.only_warns(r)) for r in contract.rules if r.id in outcomes
        ]
        lacking = (contract.columns[name] for name, files in data.absent.items() if len(files) == len(data.files))
        results |= ledger.results({path for column in lacking for path in column.walk()}) | {r.id: r for r in whole}
        time = newest.of_good_rows if newest and promise and not promise.reads_pii else None
        return _Judgement(*self.decide(contract, whole, ledger.total, ledger.account.bad), results, time)

    def judge_rows(
        self, data: Batch, newest: Newest | None, ledger: Ledger, attempt: Attempt | None
    ) -> dict[str, Outcome]:
        head_start = min(8, max(2, _HEAD_START_COLUMNS // (len(data.contract.paths) + len(data.undeclared))))
        with (
            sharing_the_interpreter(),
            closing(self._occurrences(data.contract)) as occurrences,
            read_ahead(data.chunks(self.chunk_bytes)) as chunks,
            read_ahead(
                ((chunk, for_engine(chunk, occurrences.of(chunk.values))) for chunk in chunks), head_start
            ) as prepared,
            write_behind() as quarantine,
            write_behind() as accept,
        ):
            # GX takes seconds to import, in which the first chunks are read.
            with without_collection():
                from airflow_contracts.engine.judge import Judge  # noqa: PLC0415

            judge = Judge(self.referenced(data.contract))
            for chunk, rows in prepared:
                breaches, bad = ledger.enter(chunk, self._as_before(judge.failing(rows), chunk))
                if attempt:
                    quarantine(partial(attempt.write_bad, chunk, breaches, bad))
                    accept(partial(attempt.write_good, chunk.without(bad, list(data.contract.columns))))
                if newest:
                    newest.see(chunk, bad)
                if self.progress:
                    self.progress(sum(min(f.bytes_read, f.size) for f in data.files), sum(f.size for f in data.files))
            return judge.outcomes(ledger.total)

    def _as_before(self, failing: dict[str, pl.Series], chunk: Chunk) -> dict[str, pl.Series]:
        """With nothing fetched to refer to, every value was named."""
        for rule_id, numbers in self.orphans.items():
            named, rows = failing[rule_id], chunk.fields[rule_id.removesuffix(".references")].level.rows
            failing[rule_id] = named.filter(
                chunk.row_numbers(named if rows is None else rows.gather(named)).is_in(numbers)
            )
        return failing

    def _occurrences(self, contract: Contract) -> engine.Occurrences:
        occurrences = engine.Occurrences(contract)
        if self.published and occurrences.columns:
            try:
                self.published.open()
                for chunk in self.published.chunks(self.chunk_bytes):
                    occurrences.of({name: _as_key(chunk, name) for name in occurrences.columns})
            except UnreadableError as flaw:
                raise StoreError(f"The keys that the batch has published cannot be read: {flaw}") from None
        return occurrences


def _as_key(chunk: Chunk, name: str) -> pl.Series:
    """A key whose type has changed since it was published is still the same key."""
    field = chunk.fields[name]
    if not field.cells or not len(field.typed.mistyped):
        return field.typed.values
    retyped = typed_text(field.cells.shown(field.typed.mistyped), field.column, PLAIN, delimited=False)
    return field.typed.values.scatter(field.typed.mistyped, retyped.values)


def _stopped(structure: dict[str, RuleResult]) -> _Judgement | None:
    causes = [result.message for result in structure.values() if result.blocks]
    return _Judgement("failed", None, summary_of(causes), structure) if causes else None


def for_engine(chunk: Chunk, occurrences: Mapping[str, pl.Series]) -> engine.Rows:
    unread = {name: chunk.unread(field) for name, field in chunk.fields.items()}
    orphaned = {name: field.orphaned for name, field in chunk.fields.items()}
    return engine.Rows(chunk.size, chunk.values, unread, orphaned, occurrences)
