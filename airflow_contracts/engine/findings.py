"""Judges one batch: its header, and then its rows. Every rule ends with a result, or the check is an error."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime

from airflow_contracts.base.errors import GateError
from airflow_contracts.base.profile import Profile
from airflow_contracts.base.report import RuleResult
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.contract.rules.freshness import Freshness, Lateness
from airflow_contracts.contract.rules.row_count import RowCount
from airflow_contracts.contract.rules.state import READER, Outcome, RuleState
from airflow_contracts.contract.rules.structure import Readable
from airflow_contracts.engine.anomalies.judging import judge_by_history
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.executors import executor_for
from airflow_contracts.engine.sink import Sink
from airflow_contracts.engine.verdict.results import batch_result, kept, with_those_not_run
from airflow_contracts.engine.verdict.structure import structure_results

_NOTHING_ARRIVED = Outcome("not_run", "No new record has arrived")
_BEHIND = Outcome("not_run", "Newer records have arrived, and wait for the next batch")


@dataclass(frozen=True)
class Findings:
    batch: Batch
    results: tuple[RuleResult, ...]
    """One for each rule, in the contract's order."""
    blocking: list[RuleResult]
    """The results that fail the batch whatever its tolerance."""
    total: int | None = None
    """None if the check stopped before the rows were judged."""
    bad: int = 0
    skipped: int = 0
    copies_of: tuple[str, ...] = ()
    newest: datetime | None = None
    only_limited: Mapping[frozenset[str], int] = field(default_factory=dict)
    """As in the ledger's account."""
    profile: Profile | None = None
    tombstones: int = 0
    """Among the total and the skipped. They are no records, so no tolerance is a share of them."""


def judge_batch(context: BatchContext, sink: Sink, given: Mapping[str, RuleState] | None = None) -> Findings:
    contract = context.contract
    executor = executor_for(context)
    batch = Batch(contract, context.snapshot.parts)
    readable = Readable()
    try:
        batch.open()
        if stopped := _stopped(batch, structure_results(batch)):
            return stopped
        with closing(context):
            ledger, outcomes = executor.run(batch, sink, given or {})
        ledger.footers.end_file()
        batch.totals = ledger.footers.bad_totals
    except UnreadableError as flaw:
        result = batch_result(readable, Outcome("failed", str(flaw), READER), warns=False)
        return Findings(batch, with_those_not_run(contract, {result.id: result}), [result])
    # JSON shows its columns only as it is read.
    structure = structure_results(batch) | {readable.id: batch_result(readable, kept(readable, READER), warns=False)}
    if stopped := _stopped(batch, structure):
        return stopped
    profile, by_history = judge_by_history(context, batch.addresses, ledger.total)
    outcomes = by_history | outcomes
    if context.snapshot.is_stream and not ledger.total:
        # Every contract wants one record by default, so only a higher count is a promise of a busy stream.
        promised = {rule.id for rule in contract.rules_of(RowCount) if rule.fewest > 1}
        outcomes |= dict.fromkeys(outcomes.keys() - promised, _NOTHING_ARRIVED)
    if context.snapshot.is_behind:
        for rule_id in outcomes.keys() & {Freshness.id, Lateness.id}:
            outcomes[rule_id] = replace(_BEHIND, newest=outcomes[rule_id].newest)
    whole = {
        rule.id: batch_result(rule, outcomes[rule.id], warns=contract.only_warns(rule))
        for rule in contract.rules
        if rule.id in outcomes
    }
    absent = [contract.columns[name] for name, parts in batch.absent.items() if len(parts) == len(batch.parts)]
    results = whole | structure | ledger.results({path for column in absent for path in column.walk()})
    if missing := [rule.id for rule in contract.rules if rule.id not in results]:
        raise GateError(f"A fault of ours: {missing[0]} gave no result, so the batch has no verdict.")
    return Findings(
        batch,
        results=tuple(results[rule.id] for rule in contract.rules),
        blocking=[result for result in whole.values() if result.blocks],
        total=ledger.total + batch.tombstones,
        bad=ledger.account.bad,
        skipped=ledger.account.skipped + batch.tombstones,
        copies_of=tuple(sorted(ledger.account.copies_of)),
        only_limited=ledger.account.only_limited,
        newest=next((outcome.newest for outcome in outcomes.values() if outcome.newest), None),
        profile=profile,
        tombstones=batch.tombstones,
    )


def _stopped(batch: Batch, structure: Mapping[str, RuleResult]) -> Findings | None:
    blocking = [result for result in structure.values() if result.blocks]
    return Findings(batch, with_those_not_run(batch.contract, structure), blocking) if blocking else None
