"""Shows each chunk to every rule's state, and splits the chunk by what they find. Every executor uses it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from airflow_contracts.base.errors import GateError
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import RowRule
from airflow_contracts.contract.rules.questions import Question
from airflow_contracts.contract.rules.state import NONE_SKIPPED, Broken, ChunkRows, Outcome, RuleState, Skipped
from airflow_contracts.engine.gx.feed import Feed
from airflow_contracts.engine.verdict.ledger import Breach, Ledger


class Found(NamedTuple):
    """What some rules found in one chunk."""

    broken: Mapping[str, Broken]
    skipped: Skipped = NONE_SKIPPED


class Judge:
    def __init__(self, contract: Contract, states: Mapping[str, RuleState], gx: Feed) -> None:
        self.states = states
        self.ledger = Ledger(contract)
        self._row_rules = {rule.id: rule for rule in contract.rules_of(RowRule)}
        self._gx = gx

    def split(self, chunk: Chunk, decided: Mapping[str, Broken] | None = None) -> tuple[list[Breach], pl.Series]:
        """Gives the blocking breaches, and the positions to quarantine. ``decided`` is what the executor judged."""
        found = self.find(chunk.rows, self.states)
        return self.enter(chunk, Found({**found.broken, **(decided or {})}, found.skipped))

    def find(self, rows: ChunkRows, rule_ids: Iterable[str]) -> Found:
        states = {rule_id: self.states[rule_id] for rule_id in rule_ids}
        seen = {rule_id: finding for rule_id, state in states.items() if (finding := state.see(rows))}
        if odd := seen.keys() - self._row_rules.keys():
            raise _misjudged(odd)
        questions = {rule_id: finding for rule_id, finding in seen.items() if isinstance(finding, Question)}
        broken = {rule_id: finding for rule_id, finding in seen.items() if isinstance(finding, Broken)}
        for rule_id, named in self._gx.unexpected(questions).items():
            broken[rule_id] = without_exempt(
                Broken(named, questions[rule_id].expectation.type), self._row_rules[rule_id], rows
            )
        skipped = (state.skipped(rows) for state in states.values())
        return Found(broken, next(filter(None, skipped), NONE_SKIPPED))

    def enter(self, chunk: Chunk, found: Found) -> tuple[list[Breach], pl.Series]:
        """As ``split``, given what every rule found."""
        if odd := found.broken.keys() ^ self._row_rules.keys():
            raise _misjudged(odd)
        breaches, bad = self.ledger.enter(chunk, found.broken, found.skipped)
        rows = chunk.rows
        for state in self.states.values():
            state.see_split(rows, bad)
        return breaches, bad

    def outcomes(self) -> dict[str, Outcome]:
        """Of the rules about the whole batch, once every chunk has been seen."""
        finished = {rule_id: state.finish(self.ledger.total) for rule_id, state in self.states.items()}
        if odd := [rule_id for rule_id in self._row_rules if finished[rule_id]]:
            raise GateError(f"A fault of ours: {odd[0]} is a row rule, and cannot judge the whole batch too.")
        return {rule_id: outcome for rule_id, outcome in finished.items() if outcome}


def _misjudged(rule_ids: Iterable[str]) -> GateError:
    return GateError(f"A fault of ours: {min(rule_ids)} must judge rows exactly if it is a row rule.")


def without_exempt(broken: Broken, rule: RowRule, rows: ChunkRows) -> Broken:
    """A cell that could not be read looks like a null, and is left to ``type`` and ``record``."""
    if not len(broken.positions) or not len(exempt := rule.exempt(rows)):
        return broken
    return replace(broken, positions=broken.positions.filter(~broken.positions.is_in(exempt.implode())))
