"""The worker's share of a check in place: the cells and rules that the database could not be sure of."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts.base.spool import spooled
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.connectors.sql.expressions import sql
from airflow_contracts.connectors.sql.in_place.accepted import sendable
from airflow_contracts.connectors.sql.in_place.snapshot import InPlaceSnapshot
from airflow_contracts.connectors.sql.in_place.workspace import NUMBER
from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.state import RuleState
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.nested import published
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.database.flags import Flags
from airflow_contracts.engine.database.plan import Answers, Plan
from airflow_contracts.engine.judge import Judge

_CHUNK_BYTES = 4 * 1024 * 1024
_INTEGER = Column("", "integer")


class Worker:
    def __init__(self, context: BatchContext, snapshot: InPlaceSnapshot, batch: Batch, plan: Plan) -> None:
        self._context = context
        self._snapshot = snapshot
        self._batch = batch
        self._plan = plan
        self.judged_by: dict[str, str | None] = {}

    def chunks(self, table: sa.TableClause, names: Sequence[str], where: Any) -> Iterator[tuple[Chunk, pl.DataFrame]]:
        """Some columns of some rows, with their flags."""
        part = self._snapshot.part
        part.choose(table, names, self._plan.words, where)
        chunks = self._batch.chunks(min(_CHUNK_BYTES, self._context.runtime.chunk_bytes))
        with self._snapshot.workspace.reading(), closing(chunks):
            for chunk in chunks:
                yield chunk, part.flags.popleft()

    def corrections(self, table: sa.TableClause, states: Mapping[str, RuleState]) -> Answers | None:
        """For the rows that the database was unsure of, and had wrong. A cell may have an unusual spelling."""
        plan = self._plan
        names = list(plan.cells.in_sql)
        source_names = plan.cells.names_for([self._batch.contract.columns[name] for name in names])
        judge = self._judge(plan.own, states)

        def differing() -> Iterator[pl.DataFrame]:
            for chunk, flags in self.chunks(table, source_names, plan.is_unsure()):
                found = self._found(judge, plan.own, chunk, names)
                yield found.filter(pl.any_horizontal(pl.col(word) != flags[word] for word in plan.own.words))

        return self._uploaded(differing(), "corrected", plan.own, names)

    def answers(self, table: sa.TableClause, states: Mapping[str, RuleState]) -> Answers | None:
        """For the columns and the row rules that are the worker's altogether."""
        plan = self._plan
        names = plan.cells.on_worker
        rules = self._rules(plan.worker)
        if not rules:
            return None
        judge = self._judge(plan.worker, states)
        source_names = plan.cells.names_for([column for rule in rules for column in rule.columns])
        found = (
            self._found(judge, plan.worker, chunk, names) for chunk, _ in self.chunks(table, source_names, sql("TRUE"))
        )
        if not names:
            found = (rows.filter(pl.any_horizontal(pl.col(*plan.worker.words) != 0)) for rows in found)
        answers = self._uploaded(found, "answered", plan.worker, names, even_if_empty=bool(names))
        self.judged_by = {rule_id: account.judged_by for rule_id, account in judge.ledger.account.rules.items()}
        return answers

    def _rules(self, flags: Flags) -> tuple[Rule, ...]:
        return tuple(rule for rule in self._batch.contract.rules if rule.id in flags.rule_ids)

    def _judge(self, flags: Flags, states: Mapping[str, RuleState]) -> Judge:
        contract = replace(self._batch.contract, rules=self._rules(flags), warn=frozenset())
        return Judge(contract, {rule_id: states[rule_id] for rule_id in flags.rule_ids}, self._context.gx)

    def _found(self, judge: Judge, flags: Flags, chunk: Chunk, names: Sequence[str]) -> pl.DataFrame:
        breaches, _ = judge.split(chunk)
        words = flags.packed({breach.rule.id: breach.positions for breach in breaches}, chunk.size)
        fields = {self._plan.cells.label(name): chunk.fields[name] for name in names}
        values = {
            label: sendable(published(own, chunk.undeclared_members), own.column) for label, own in fields.items()
        }
        return pl.DataFrame({NUMBER: chunk.records.numbers, **words, **values})

    def _uploaded(
        self,
        found: Iterable[pl.DataFrame],
        prefix: str,
        flags: Flags,
        names: Sequence[str],
        *,
        even_if_empty: bool = False,
    ) -> Answers | None:
        columns = dict.fromkeys([NUMBER, *flags.words], _INTEGER)
        columns |= {self._plan.cells.label(name): self._batch.contract.columns[name] for name in names}
        labelled_columns = {f"{name}_{prefix}": column for name, column in columns.items()}
        with spooled(found, "what the worker found") as (count, chunks):
            if not count and not even_if_empty:
                return None
            table = self._snapshot.workspace.upload(labelled_columns, chunks, key=f"{NUMBER}_{prefix}")
        return Answers(table, prefix, names)
