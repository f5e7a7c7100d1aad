"""Runs a contract's value rules over the chunks of one batch."""

import polars as pl

from airflow_contracts.contract import Contract
from airflow_contracts.engine import gx
from airflow_contracts.engine.feed import Feed
from airflow_contracts.engine.rows import Rows
from airflow_contracts.rules.base import Outcome, Question, Rule, ValueRule, Values
from airflow_contracts.rules.expectation import BatchExpectation, ShareExpectation
from airflow_contracts.rules.keys import KeyRule
from airflow_contracts.rules.row_count import RowCount


class Judge:
    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._feed = Feed()
        self._shares = {rule.id: (0, 0) for rule in contract.rules_of(ShareExpectation)}
        self._held: dict[str, list[Values]] = {rule.id: [] for rule in contract.rules_of(BatchExpectation)}

    def failing(self, rows: Rows) -> dict[str, pl.Series]:
        """For each row rule, the positions in this chunk that GX says break it."""
        asked: list[tuple[Rule, Question]] = []
        for rule in self._contract.rules:
            if isinstance(rule, ShareExpectation):
                self._count_share(rule, rows.read_by(rule))
            elif isinstance(rule, BatchExpectation):
                self._held[rule.id].append(rows.read_by(rule))
            elif isinstance(rule, KeyRule):
                asked.append((rule, rule.question(rows.occurrences[rule.id])))
            elif isinstance(rule, ValueRule):
                asked.append((rule, rule.question(rows.values)))
        named = self._feed.unexpected({rule.id: question for rule, question in asked})
        return {rule.id: rows.judged_among(named[rule.id], rule) for rule, _ in asked}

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

    def _count_share(self, rule: ShareExpectation, values: Values) -> None:
        answer = self._feed.answer(rule.question(values), rule.id)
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
