"""The executor that judges in this process. Reading, judging and writing overlap."""

from collections.abc import Mapping
from functools import partial

from airflow_contracts.base.overlap import read_ahead, write_behind
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.contract.rules.state import Outcome, RuleState
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.judge import Judge
from airflow_contracts.engine.passes import first_pass, judging_pass
from airflow_contracts.engine.sink import Sink
from airflow_contracts.engine.verdict.ledger import Ledger

_HEAD_START_COLUMNS = 33
"""How much is read while GX is imported: five narrow chunks, or two wide ones."""
_PARTS_PER_REPORT = 1000
"""Progress adds up all parts, so with many it is told less often."""


class LocalExecutor:
    def __init__(self, context: BatchContext) -> None:
        self._context = context

    def run(self, batch: Batch, sink: Sink, given: Mapping[str, RuleState]) -> tuple[Ledger, dict[str, Outcome]]:
        context = self._context
        contract = batch.contract
        own_rules = [rule for rule in contract.rules if rule.id not in given]
        previewing = {rule.id: rule.start(context) for rule in own_rules if rule.takes_first_pass}
        if previewing:
            first_pass(context, batch, list(previewing.values()))
        started = {**given, **previewing}
        judge = find = None
        if followers := [rule.id for rule in own_rules if rule.follows_other_rules]:
            judge = self._judge(started)
            find = judging_pass(context, batch, judge, followers)
        head_start = min(5, max(2, _HEAD_START_COLUMNS // (len(contract.paths) + len(batch.undeclared))))
        with (
            read_ahead(batch.chunks(context.runtime.chunk_bytes, joins_files=not followers), head_start) as chunks,
            write_behind() as quarantine,
            write_behind() as accept,
        ):
            judge = judge or self._judge(started)
            for number, chunk in enumerate(chunks):
                found = find(chunk) if find else judge.find(chunk.rows, judge.states)
                breaches, bad = judge.enter(chunk, found)
                if contract.dialect.footer is None:
                    for of_one_file, its_bad in chunk.by_file(bad):
                        judge.ledger.footers.see(of_one_file, its_bad)
                quarantine(partial(sink.write_bad, chunk, breaches, bad))
                accept(partial(sink.write_good, chunk, bad, found.skipped))
                if context.sample:
                    context.sample.see(chunk.rows, bad)
                if number % (len(batch.parts) // _PARTS_PER_REPORT + 1) == 0:
                    self._report_progress(batch)
            return judge.ledger, judge.outcomes()

    def _judge(self, started: Mapping[str, RuleState]) -> Judge:
        context = self._context
        context.gx.load()
        states = {rule.id: started.get(rule.id) or rule.start(context) for rule in context.contract.rules}
        return Judge(context.contract, states, context.gx)

    def _report_progress(self, batch: Batch) -> None:
        if progress := self._context.runtime.progress:
            done = sum(min(part.bytes_read, part.size) for part in batch.parts)
            progress(done, sum(part.size for part in batch.parts))
