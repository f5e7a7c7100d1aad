"""Runs a contract's value rules over the chunks of one batch."""

from collections.abc import Mapping
from fractions import Fraction

import polars as pl

from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import Outcome, Question, Rule, ValueRule, Values
from airflow_contracts.contract.rules.expectation import BatchExpectation, ShareExpectation
from airflow_contracts.contract.rules.keys import KeyRule
from airflow_contracts.contract.rules.row_count import RowCount
from airflow_contracts.engine import gx
from airflow_contracts.engine.feed import Feed
from airflow_contracts.engine.rows import Rows


class Judge:
    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._feed = Feed()
        self.shares = {rule.id: (0, 0) for rule in contract.rules_of(ShareExpectation)}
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
                unexpected, judged = self.shares[rule.id]
                found = f"{unexpected:,} of {judged:,} rows are unexpected; the promise is that {rule.sentence}"
                outcomes[rule.id] = _outcome(rule, rule.question_about_share(unexpected, judged), found)
            elif isinstance(rule, BatchExpectation):
                chunks = self._held.pop(rule.id)
                values = {c.name: pl.concat(chunk[c.name] for chunk in chunks) for c in rule.columns if total}
                outcomes[rule.id] = judge_whole(rule, values, total)
        return outcomes

    def _count_share(self, rule: ShareExpectation, values: Values) -> None:
        answer = self._feed.answer(rule.question(values), rule.id)
        self.absorb({rule.id: (len(answer.unexpected), answer.judged)})

    def absorb(self, shares: Mapping[str, tuple[int, int]]) -> None:
        """More rows that were unexpected, and that were judged, for rules with ``mostly``."""
        for rule_id, (unexpected, judged) in shares.items():
            self.shares[rule_id] = (self.shares[rule_id][0] + unexpected, self.shares[rule_id][1] + judged)


def judge_whole(rule: BatchExpectation, values: Values, total: int) -> Outcome:
    if rule.columns and not total:
        return Outcome("not_run", "There are no records to judge")
    question = rule.question(values)
    if not rule.columns:
        question = Question(question.expectation, {"row": pl.zeros(total, pl.Int8, eager=True)})
    answer = gx.ask_about_batch(question, rule.id)
    return _about_batch(rule, rule.observation(answer.observed, values), success=answer.success)


def judge_figure(rule: BatchExpectation, figure: Fraction | None) -> Outcome:
    """For an aggregate that was worked out elsewhere."""
    success = figure is not None and gx.ask_about_batch(rule.question_about_figure(figure), rule.id).success
    return _about_batch(rule, None if figure is None or rule.reads_pii else f"{float(figure):.12g}", success=success)


def _about_batch(rule: Rule, observed: str | None, *, success: bool) -> Outcome:
    message = f"The batch {'keeps' if success else 'breaks'} the promise that {rule.sentence}"
    return Outcome("passed" if success else "failed", message + (f": found {observed}" if observed else ""))


def _outcome(rule: Rule, question: Question, message: str) -> Outcome:
    return Outcome("passed" if gx.ask_about_batch(question, rule.id).success else "failed", message)
