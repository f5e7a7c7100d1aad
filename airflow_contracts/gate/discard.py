"""Closes rows that will never be good, on a person's word. They stay in the store until the batch is purged."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.people import require_person
from airflow_contracts.base.report import Action, Report, Rows
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.specs import PathOrUrl
from airflow_contracts.base.wording import counted, listed
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.connectors.snapshot import Snapshot
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.keys import PrimaryKey, Unique
from airflow_contracts.contract.rules.structure import Record
from airflow_contracts.engine.sink import NoSink
from airflow_contracts.engine.verdict.ledger import Breach
from airflow_contracts.gate.choice import Choice
from airflow_contracts.gate.chosen import choose
from airflow_contracts.gate.step import Step, ever_personal, take_step
from airflow_contracts.gate.verdicts import decide_replay
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.key_holders import counting_on_undelivered
from airflow_contracts.store.layout import new_attempt_id
from airflow_contracts.store.quarantine import quarantined_rows
from airflow_contracts.store.waiting import waiting_rows


def discard(
    contract: Contract,
    *,
    store: PathOrUrl,
    batch: str,
    by: str,
    reason: str,
    rule: str | None = None,
    where: str | None = None,
    dry_run: bool = False,
    after: str | None = None,
    masked: frozenset[str] | None = None,
    discard_id: str | None = None,
    runtime: Runtime | None = None,
) -> Report:
    """Discard a batch's quarantined rows, or a held batch whole. Its arguments are as for ``replay``."""
    require_person(by, reason)
    runtime = runtime or Runtime()
    choice = Choice.of(contract, rule, where, (), masked, ever_personal(store, contract, runtime))
    action = choice.recorded_in(Action("discard", discard_id or new_attempt_id(), by, reason, dry_run=dry_run))
    take = partial(_discard, choice=choice)
    return take_step(store, contract.name, batch, action, runtime, StoredBatch.contract, take, after)


def _discard(step: Step, choice: Choice) -> Report:
    stored = step.stored
    rows = stored.current.rows
    if stored.is_held and not choice.is_everything:
        raise UsageError(
            f'The batch "{stored.check.batch}" is held, and can be discarded only whole. '
            "To keep its good rows, release it, and then discard the bad ones."
        )
    if stored.is_held and (others := counting_on_undelivered(stored)):
        raise UsageError(
            f'An earlier check of the batch "{stored.check.batch}" published rows that were never delivered, and other '
            f"batches skipped their copies of them. First check those again: {listed(others)}."
        )
    if stored.is_held:
        step.action = replace(step.action, rows=rows.total if rows else None)
        whole = f"the whole batch, of {counted(rows.total, 'row')}" if rows else "the whole batch"
        return step.commit(_report(step, whole, waiting=0), None)
    chosen = choose(stored, choice, {}, step.runtime.chunk_bytes)
    notices = chosen.notices
    if spared := _no_repeats(step, choice.rule, chosen.rows):
        chosen.rows -= spared
        notices.append(f"Kept, since no published row has their key: {counted(len(spared), 'row')}. Replay them.")
    if not chosen.rows or not rows:
        return step.nothing_chosen(notices)
    step.action = replace(step.action, rows=len(chosen.rows))
    if step.attempt:
        step.attempt.record_discarded(row for row in quarantined_rows(stored, stored.current) if row.row in chosen.rows)
    some = f"{len(chosen.rows):,} of {counted(rows.quarantined, 'quarantined row')}"
    report = _report(step, some, waiting=rows.quarantined - len(chosen.rows))
    return step.commit(step.carry(replace(report, notices=tuple(notices)), chosen.rows, choice), None)


def _no_repeats(step: Step, rule_id: str | None, chosen: set[int]) -> set[int]:
    """A row also repeats a key whose first row was quarantined, and may then be the only good copy."""
    contract = step.contract
    keys = [rule for rule in contract.rules if rule.id == rule_id and isinstance(rule, PrimaryKey | Unique)]
    if not keys or not chosen:
        return set()
    only_key = replace(contract, rules=(Record(), *keys))
    repeats = _BadRows()
    decide = partial(decide_replay, not_chosen=0, dry_run=True)
    rows = waiting_rows(step.stored, {}, only_key, chosen)
    replace(step, contract=only_key).judge(Snapshot([rows]), decide, None, step.published_rows(), repeats)
    return chosen - repeats.numbers


class _BadRows(NoSink):
    def __init__(self) -> None:
        self.numbers: set[int] = set()

    def write_bad(self, chunk: Chunk, breaches: Sequence[Breach], bad: pl.Series) -> None:
        self.numbers.update(chunk.row_numbers(bad))


def _report(step: Step, what: str, waiting: int) -> Report:
    """Its rules are those that rows still wait for, which ``carry`` adds."""
    action = step.action
    summary = f"Would discard {what}." if action.dry_run else f"{action.by} discarded {what}: {action.reason}"
    report = step.unjudged(summary, Rows(waiting, 0, waiting, 0))
    return replace(report, verdict="partial" if waiting else "passed", rules=(), notices=())
