"""The executor that judges in this process. Reading, judging and writing overlap."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import chain

from airflow_contracts.base.overlap import read_ahead, write_behind
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.contract.rules.state import Outcome, RuleState
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.judge import Judge
from airflow_contracts.engine.sink import Sink
from airflow_contracts.engine.verdict.ledger import Ledger

_HEAD_START_COLUMNS = 44
"""How much is read while GX is imported: eight chunks of five columns, or two wide ones."""


class LocalExecutor:
    def __init__(self, context: BatchContext) -> None:
        self._context = context

    def run(self, batch: Batch, sink: Sink, given: Mapping[str, RuleState]) -> tuple[Ledger, dict[str, Outcome]]:
        contract = batch.contract
        previewing = {
            rule.id: rule.start(self._context)
            for rule in contract.rules
            if rule.takes_first_pass and rule.id not in given
        }
        if previewing:
            self._first_pass(batch, list(previewing.values()))
        started = {**given, **previewing}
        head_start = min(8, max(2, _HEAD_START_COLUMNS // (len(contract.paths) + len(batch.undeclared))))
        with (
            read_ahead(batch.chunks(self._context.runtime.chunk_bytes), head_start) as chunks,
            write_behind() as quarantine,
            write_behind() as accept,
        ):
            self._context.gx.load()
            states = {rule.id: started.get(rule.id) or rule.start(self._context) for rule in contract.rules}
            judge = Judge(contract, states, self._context.gx)
            for chunk in chunks:
                breaches, bad = judge.split(chunk)
                quarantine(partial(sink.write_bad, chunk, breaches, bad))
                accept(partial(sink.write_good, chunk, bad))
                self._report_progress(batch)
            return judge.ledger, judge.outcomes()

    def _first_pass(self, batch: Batch, states: Sequence[RuleState]) -> None:
        with closing(batch.chunks(self._context.runtime.chunk_bytes)) as chunks:
            for chunk in chain(self._context.published_chunks(), chunks):
                for state in states:
                    state.preview(chunk.rows)
        batch.rewind()

    def _report_progress(self, batch: Batch) -> None:
        if progress := self._context.runtime.progress:
            done = sum(min(part.bytes_read, part.size) for part in batch.parts)
            progress(done, sum(part.size for part in batch.parts))
