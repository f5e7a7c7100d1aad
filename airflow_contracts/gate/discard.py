"""Closes rows that will never be good, on a person's word. They stay in the store until the batch is purged."""

from dataclasses import replace
from functools import partial

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.people import require_person
from airflow_contracts.base.report import Action, Report, Rows
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.specs import PathOrUrl
from airflow_contracts.base.wording import counted
from airflow_contracts.contract import Contract
from airflow_contracts.gate.choice import Choice
from airflow_contracts.gate.chosen import choose
from airflow_contracts.gate.step import Step, take_step
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.layout import new_attempt_id
from airflow_contracts.store.quarantine import quarantined_rows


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
    masked: frozenset[str] | None = None,
    discard_id: str | None = None,
    runtime: Runtime | None = None,
) -> Report:
    """Discard a batch's quarantined rows, or a held batch whole. Its arguments are as for ``replay``."""
    require_person(by, reason)
    choice = Choice.of(contract, rule, where, (), masked)
    action = choice.recorded_in(Action("discard", discard_id or new_attempt_id(), by, reason, dry_run=dry_run))
    take = partial(_discard, choice=choice)
    return take_step(store, contract.name, batch, action, runtime or Runtime(), StoredBatch.contract, take)


def _discard(step: Step, choice: Choice) -> Report:
    stored = step.stored
    rows = stored.current.rows
    if stored.is_held and not choice.is_everything:
        raise UsageError(
            f'The batch "{stored.check.batch}" is held, and can be discarded only whole. '
            "To keep its good rows, release it, and then discard the bad ones."
        )
    if stored.is_held:
        step.action = replace(step.action, rows=rows.total if rows else None)
        whole = f"the whole batch, of {counted(rows.total, 'row')}" if rows else "the whole batch"
        return step.commit(_report(step, whole, waiting=0), None)
    chosen = choose(stored, choice, {}, step.runtime.chunk_bytes)
    if not chosen.rows or not rows:
        return step.nothing_chosen(chosen.notices)
    step.action = replace(step.action, rows=len(chosen.rows))
    if step.attempt:
        step.attempt.record_discarded(row for row in quarantined_rows(stored, stored.current) if row.row in chosen.rows)
    some = f"{len(chosen.rows):,} of {counted(rows.quarantined, 'quarantined row')}"
    report = _report(step, some, waiting=rows.quarantined - len(chosen.rows))
    return step.commit(step.carry(replace(report, notices=tuple(chosen.notices)), chosen.rows), None)


def _report(step: Step, what: str, waiting: int) -> Report:
    """Its rules are those that rows still wait for, which ``carry`` adds."""
    action = step.action
    summary = f"Would discard {what}." if action.dry_run else f"{action.by} discarded {what}: {action.reason}"
    report = step.unjudged(summary, Rows(waiting, 0, waiting, 0))
    return replace(report, verdict="partial" if waiting else "passed", rules=(), notices=())
