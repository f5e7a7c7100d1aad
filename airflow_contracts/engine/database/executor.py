"""The executor that judges inside a database: one statement copies and flags the rows, and a few read the flags."""

from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import cast

import polars as pl
import sqlalchemy as sa

from airflow_contracts.base.errors import GateError, UsageError
from airflow_contracts.base.wording import listed
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.sql.expressions import sql
from airflow_contracts.connectors.sql.in_place.snapshot import InPlaceSnapshot
from airflow_contracts.connectors.sql.in_place.workspace import Judged
from airflow_contracts.contract.rules.base import RowRule
from airflow_contracts.contract.rules.in_database import DATABASE
from airflow_contracts.contract.rules.state import Broken, Outcome, RuleState, Settled
from airflow_contracts.contract.rules.structure import Type
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.database.plan import Plan
from airflow_contracts.engine.database.repeats import flagged_with_repeats
from airflow_contracts.engine.database.sampling import Sampler
from airflow_contracts.engine.database.worker import Worker
from airflow_contracts.engine.judge import Judge
from airflow_contracts.engine.sink import Sink
from airflow_contracts.engine.verdict.ledger import Ledger

_BAD = "bad rows"
_UNSURE = "unsure rows"
"""Two counts that stand among those by rule id."""


class DatabaseExecutor:
    def __init__(self, context: BatchContext) -> None:
        self._context = context
        if refused := [rule.id for rule in context.contract.rules if rule.reads_batch_twice]:
            raise UsageError(
                f"These rules need the whole batch twice, and cannot run in place: {listed(refused)}. "
                "Remove them, or check without in_place."
            )

    def run(self, batch: Batch, sink: Sink, given: Mapping[str, RuleState]) -> tuple[Ledger, dict[str, Outcome]]:
        return _Check(self._context, batch, given).run(sink)


class _Check:
    def __init__(self, context: BatchContext, batch: Batch, given: Mapping[str, RuleState]) -> None:
        self._context = context
        self._contract = context.contract
        self._snapshot = cast("InPlaceSnapshot", context.snapshot)
        self._workspace = self._snapshot.workspace
        self._plan = plan = Plan(context, self._snapshot, given)
        self._worker = Worker(context, self._snapshot, batch, plan)
        needed = (rule for rule in self._contract.rules if rule in plan.worker_rules or rule.id in plan.own.rule_ids)
        self._states = {rule.id: given.get(rule.id) or rule.start(context) for rule in needed}

    def run(self, sink: Sink) -> tuple[Ledger, dict[str, Outcome]]:
        plan = self._plan
        workspace = self._workspace
        with ThreadPoolExecutor(1) as meanwhile:
            if plan.is_likely_to_need_gx:
                meanwhile.submit(self._context.gx.load)
            table = workspace.create(plan.judged(), numbering=True)
            flagged = self._flagged(table)
        counts = self._counts(flagged)
        corrections = self._worker.corrections(flagged, self._states) if counts[_UNSURE] else None
        answers = self._worker.answers(table, self._states)
        if corrections or answers:
            table = workspace.create(plan.judged_again(table, corrections, answers))
            flagged = self._flagged(table)
            counts = self._counts(flagged)
        workspace.judged = Judged(table, self._snapshot.names, plan.accepted())
        total, outcomes = self._figures(table)
        ledger = self._quarantine(flagged, counts, sink)
        ledger.take_counts(total, counts, dict.fromkeys(ledger.account.rules, DATABASE) | self._worker.judged_by)
        if self._context.sample:
            Sampler(workspace, plan).fill(self._context.sample, table, total)
        return ledger, outcomes | self._outcomes_on_worker(table, total)

    def _flagged(self, table: sa.TableClause) -> sa.TableClause:
        if self._plan.keys.rule_ids:
            return flagged_with_repeats(self._workspace, self._plan, table)
        return self._workspace.create(self._plan.flagged(table))

    def _counts(self, table: sa.TableClause) -> Counter[str]:
        plan = self._plan
        counts: Counter[str] = Counter()
        with self._workspace.transaction("count the bad rows") as connection:
            found = connection.execute(plan.counts(table))
            while some := found.fetchmany(50_000):
                sets = pl.DataFrame(
                    list(map(tuple, some)), dict.fromkeys([*plan.words, "rows", _UNSURE], pl.Int64), orient="row"
                )
                chosen = {**self._breaking(sets), _BAD: self._is_bad(sets)}
                counts[_UNSURE] += int(sets[_UNSURE].sum())
                counts.update({name: int(sets["rows"].filter(is_chosen).sum()) for name, is_chosen in chosen.items()})
        return counts

    def _breaking(self, words: pl.DataFrame) -> dict[str, pl.Series]:
        return {rule_id: breaks for flags in self._plan.flags for rule_id, breaks in flags.unpacked(words)}

    def _is_bad(self, words: pl.DataFrame) -> pl.Series:
        breaking = self._breaking(words)
        return pl.select(pl.any_horizontal(breaking[rule_id] for rule_id in self._plan.blocking)).to_series()

    def _figures(self, table: sa.TableClause) -> tuple[int, dict[str, Outcome]]:
        figures = self._plan.figures()
        aggregates = [sql("count(*)"), *(aggregate for own in figures.values() for aggregate in own.aggregates)]
        with self._workspace.transaction("work out the batch's figures") as connection:
            total, *found = connection.execute(sa.select(*aggregates).select_from(table)).one()
        outcomes = {}
        for rule_id, own in figures.items():
            outcome = own.outcome(self._context, [found.pop(0) for _ in own.aggregates], total)
            outcomes[rule_id] = replace(outcome, judged_by=outcome.judged_by and DATABASE)
        return total, outcomes

    def _quarantine(self, table: sa.TableClause, counts: Counter[str], sink: Sink) -> Ledger:
        """The flags say which rules a row breaks. A rule is asked again only where its reason has more to say."""
        detailed = (
            rule
            for rule in self._contract.rules_of(RowRule)
            if isinstance(rule, Type) or any(column.in_array for column in rule.columns)
        )
        judge = Judge(self._contract, {rule.id: self._states[rule.id] for rule in detailed}, self._context.gx)
        warnings = [rule_id for rule_id in self._plan.warning if counts[rule_id]]
        if counts[_BAD] or warnings:
            for chunk, words in self._worker.chunks(table, self._snapshot.names, self._plan.is_shown(table, warnings)):
                flagged = (found for found in self._breaking(words).items() if found[0] not in judge.states)
                breaches, bad = judge.split(
                    chunk, {own: Broken(breaks.arg_true(), DATABASE) for own, breaks in flagged}
                )
                sink.write_bad(chunk, breaches, bad)
        if judge.ledger.account.bad != counts[_BAD]:
            raise GateError(
                "A fault of ours: the database and the worker found different bad rows. Check without in_place."
            )
        return judge.ledger

    def _outcomes_on_worker(self, table: sa.TableClause, total: int) -> dict[str, Outcome]:
        rules = [rule for rule in self._plan.worker_rules if not isinstance(rule, RowRule)]
        reading = [rule for rule in rules if rule.columns and not isinstance(self._states[rule.id], Settled)]
        if reading:
            names = self._plan.cells.names_for([column for rule in reading for column in rule.columns])
            for chunk, words in self._worker.chunks(table, names, sql("TRUE")):
                bad = self._is_bad(words).arg_true()
                for rule in reading:
                    self._states[rule.id].see(chunk.rows)
                    self._states[rule.id].see_split(chunk.rows, bad)
        return {rule.id: outcome for rule in rules if (outcome := self._states[rule.id].finish(total))}
