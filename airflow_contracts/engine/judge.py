"""Runs a contract's value rules over the chunks of one batch."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from airflow_contracts.contract import Contract
from airflow_contracts.engine import gx
from airflow_contracts.engine.seen import SeenKeys
from airflow_contracts.rules.base import Outcome, Question, Rule, ValueRule, Values
from airflow_contracts.rules.expectation import BatchExpectation, ShareExpectation
from airflow_contracts.rules.keys import KeyRule
from airflow_contracts.rules.required import Required
from airflow_contracts.rules.row_count import RowCount


@dataclass(frozen=True)
class Rows:
    """A chunk as the engine sees it."""

    size: int
    values: Values
    unread: Mapping[str, pl.Series]
    """For each column, the positions that have no typed value to judge: type faults and malformed records."""
    orphaned: Mapping[str, pl.Series]
    """For each member, the positions at which its object is null, and so cannot lack it."""

    def unread_by(self, rule: Rule) -> pl.Series:
        exempt = [self.orphaned[rule.column.name]] if isinstance(rule, Required) else []
        return pl.concat([*exempt, *(self.unread[column.name] for column in rule.columns)])

    def read_by(self, rule: Rule) -> Values:
        if not rule.columns:
            return {}
        kept = pl.repeat(True, self.size, eager=True).scatter(self.unread_by(rule), False)
        return {column.name: self.values[column.name].filter(kept) for column in rule.columns}


class Judge:
    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._seen = {rule.id: SeenKeys() for rule in contract.rules_of(KeyRule)}
        self._shares = {rule.id: (0, 0) for rule in contract.rules_of(ShareExpectation)}
        self._held: dict[str, list[Values]] = {rule.id: [] for rule in contract.rules_of(BatchExpectation)}

    def failing(self, rows: Rows) -> dict[str, pl.Series]:
        """For each row rule, the positions in this chunk that GX says break it."""
        failing = {}
        for rule in self._contract.rules:
            if isinstance(rule, ShareExpectation):
                self._count_share(rule, rows.read_by(rule))
            elif isinstance(rule, BatchExpectation):
                self._held[rule.id].append(rows.read_by(rule))
            elif isinstance(rule, ValueRule | KeyRule):
                named = self._named(rule, rows.values)
                failing[rule.id] = named.filter(~named.is_in(rows.unread_by(rule).implode())) if len(named) else named
        return failing

    def outcomes(self, total: int) -> dict[str, Outcome]:
        """The results of the rules about the whole batch, once every chunk has been seen."""
        outcomes = {}
        for rule in self._contract.rules:
            if isinstance(rule, RowCount):
                outcomes[rule.id] = _outcome(rule, rule.question(total), rule.summary(total))
            elif isinstance(rule, ShareExpectation):
                unexpected, judged = self._shares[rule.id]
                found = f"{unexpected:,} of {judged:,} rows are unexpected; the promise is that {rule.sentence}"
                outcomes[rule.id] = _outcome(rule, rule.question_about_share(unexpected, judged), found)
            elif isinstance(rule, BatchExpectation):
                outcomes[rule.id] = self._whole(rule, total)
        return outcomes

    def close(self) -> None:
        for seen in self._seen.values():
            seen.close()

    def _named(self, rule: ValueRule | KeyRule, values: Values) -> pl.Series:
        if isinstance(rule, KeyRule):
            occurrences = self._seen[rule.id].occurrences([values[column.name] for column in rule.columns])
            return gx.ask_about_rows(rule.question(occurrences), rule.id).unexpected
        if not rule.on_distinct_values:
            return gx.ask_about_rows(rule.question(values), rule.id).unexpected
        (column,) = rule.columns
        distinct = values[column.name].unique(maintain_order=True)
        named = gx.ask_about_rows(rule.question({column.name: distinct}), rule.id).unexpected
        return values[column.name].is_in(distinct.gather(named).implode()).arg_true() if len(named) else named

    def _count_share(self, rule: ShareExpectation, values: Values) -> None:
        answer = gx.ask_about_rows(rule.question(values), rule.id)
        unexpected, judged = self._shares[rule.id]
        self._shares[rule.id] = (unexpected + len(answer.unexpected), judged + answer.judged)

    def _whole(self, rule: BatchExpectation, total: int) -> Outcome:
        if rule.columns and not total:
            return Outcome("not_run", "There are no records to judge")
        chunks = self._held.pop(rule.id)
        values = {column.name: pl.concat(chunk[column.name] for chunk in chunks) for column in rule.columns}
        question = rule.question(values)
        if not rule.columns:
            question = Question(question.expectation, {"row": pl.zeros(total, pl.Int8, eager=True)})
        answer = gx.ask_about_batch(question, rule.id)
        observed = rule.observation(answer.observed, values)
        kept = "keeps" if answer.success else "breaks"
        message = f"The batch {kept} the promise that {rule.sentence}" + (f": found {observed}" if observed else "")
        return Outcome("passed" if answer.success else "failed", message)


def _outcome(rule: Rule, question: Question, message: str) -> Outcome:
    return Outcome("passed" if gx.ask_about_batch(question, rule.id).success else "failed", message)
