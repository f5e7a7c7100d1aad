"""Keeps the account of a batch's rows.

One set of positions for each rule feeds the counts, the split and the reasons, so they cannot disagree.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from airflow_contracts.contract import Contract
from airflow_contracts.report import RuleResult, Sample
from airflow_contracts.rules.base import OnColumn, Outcome, RowRule
from airflow_contracts.rules.structure import Record, Type
from airflow_contracts.sources.batch import Chunk
from airflow_contracts.verdict.masking import SAMPLE_CHARACTERS, looks_personal, shape
from airflow_contracts.verdict.results import batch_result, kept
from airflow_contracts.wording import shortened

SAMPLES = 5
_HINTS = 3


@dataclass(frozen=True)
class Breach:
    """The rows of one chunk that break one rule."""

    rule: RowRule
    positions: pl.Series
    hints: pl.Series | None = None
    """For each position, what more there is to say, or null."""


@dataclass
class _Account:
    count: int = 0
    samples: list[Sample] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)


class Ledger:
    def __init__(self, contract: Contract) -> None:
        self.total = 0
        self.bad = 0
        self._contract = contract
        self._rules = contract.rules_of(RowRule)
        self._accounts = {rule.id: _Account() for rule in self._rules}

    def enter(self, chunk: Chunk, failing: Mapping[str, pl.Series]) -> tuple[list[Breach], pl.Series]:
        """Count a chunk. Gives its blocking breaches, and the positions of the rows that have one."""
        breaches = [found for rule in self._rules if len((found := _breach(rule, chunk, failing)).positions)]
        for breach in breaches:
            account = self._accounts[breach.rule.id]
            account.count += len(breach.positions)
            for position in breach.positions.head(SAMPLES - len(account.samples)):
                account.samples.append(
                    Sample(chunk.first_row + position, self._shown(breach, position, chunk, breaches))
                )
            if breach.hints is not None:
                hints = breach.hints.drop_nulls().unique(maintain_order=True).head(_HINTS)
                account.hints = list(dict.fromkeys([*account.hints, *hints]))[:_HINTS]
        blocking = [breach for breach in breaches if not self._contract.only_warns(breach.rule)]
        bad = pl.concat([pl.Series(dtype=pl.UInt32), *(breach.positions for breach in blocking)]).unique().sort()
        self.total += chunk.size
        self.bad += len(bad)
        return blocking, bad

    def results(self, absent: set[str]) -> dict[str, RuleResult]:
        return {rule.id: self._result(rule, absent) for rule in self._rules}

    def _result(self, rule: RowRule, absent: set[str]) -> RuleResult:
        account = self._accounts[rule.id]
        if account.count:
            hints = f" ({'; '.join(account.hints)})" if account.hints else ""
            outcome = Outcome("failed", rule.summary(account.count) + hints)
        elif isinstance(rule, OnColumn) and rule.column.name in absent:
            outcome = Outcome("not_run", "The column is absent")
        else:
            outcome = kept(rule)
        result = batch_result(rule, outcome, warns=self._contract.only_warns(rule))
        return replace(result, count=account.count, samples=tuple(account.samples))

    def _shown(self, breach: Breach, position: int, chunk: Chunk, breaches: list[Breach]) -> str | None:
        rule = breach.rule
        if rule.reads_pii:
            return None
        at = pl.Series([position], dtype=pl.UInt32)
        cells = {c.name: chunk.cells[c.name].shown(at).item() if c.name in chunk.cells else None for c in rule.columns}
        # A row with a wrong type or a wrong personal value may have slipped sideways, into any of its cells.
        slipped = any((isinstance(b.rule, Type) or b.rule.reads_pii) and position in b.positions for b in breaches)
        texts = (cells[column.name] or "" for column in rule.columns if column.type == "string")
        if self._contract.has_pii and (slipped or any(map(looks_personal, texts))):
            cells = {name: cell and shape(cell[: SAMPLE_CHARACTERS + 1]) for name, cell in cells.items()}
        cells = {name: cell and shortened(cell, SAMPLE_CHARACTERS) for name, cell in cells.items()}
        if len(cells) > 1:
            return ", ".join(f"{name}={cell or 'null'}" for name, cell in cells.items())
        return next(iter(cells.values()), None)


def _breach(rule: RowRule, chunk: Chunk, failing: Mapping[str, pl.Series]) -> Breach:
    if isinstance(rule, Record):
        return Breach(rule, chunk.records.malformed, chunk.records.flaws)
    if isinstance(rule, Type):
        typed = chunk.typed[rule.column.name]
        return Breach(rule, typed.faults, typed.hints)
    return Breach(rule, failing[rule.id])
