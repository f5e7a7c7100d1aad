"""Keeps the account of a batch's rows.

One set of positions for each rule feeds the counts, the split and the reasons, so they cannot disagree.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from airflow_contracts.base.report import RuleResult, Sample
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import OnColumn, RowRule
from airflow_contracts.contract.rules.state import Broken, Outcome, Skipped
from airflow_contracts.contract.types.cells import no_positions
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.json import DECODER
from airflow_contracts.engine.verdict.footers import FOOTER_HINT, FooterWatch
from airflow_contracts.engine.verdict.masked_rows import RecordMask, Shape
from airflow_contracts.engine.verdict.masking import shape
from airflow_contracts.engine.verdict.results import batch_result, kept

SAMPLES = 5
_HINTS = 3
_PLACES = 5


@dataclass(frozen=True)
class Breach:
    """The rows of one chunk that break one rule."""

    rule: RowRule
    positions: pl.Series
    hints: pl.Series | None = None
    """For each position, what more there is to say, or null."""
    members: pl.Series | None = None
    """For a rule within an array: for each position, the first value that breaks it."""
    places: pl.Series | None = None
    """For a rule within an array: for each position, the items that break it, in words."""

    def without(self, positions: pl.Series) -> "Breach":
        if not len(positions):
            return self
        stays = ~self.positions.is_in(positions.implode())
        details = (None if each is None else each.filter(stays) for each in (self.hints, self.members, self.places))
        return Breach(self.rule, self.positions.filter(stays), *details)


@dataclass
class _RuleAccount:
    count: int = 0
    samples: list[Sample] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    judged_by: str | None = None

    def note(self, hints: Iterable[str]) -> None:
        self.hints = list(dict.fromkeys([*self.hints, *hints]))[:_HINTS]


@dataclass
class Account:
    """All that a ledger has counted. It is small, so a Spark task can return it."""

    rules: dict[str, _RuleAccount]
    total: int = 0
    bad: int = 0
    skipped: int = 0
    copies_of: set[str] = field(default_factory=set)
    only_limited: Counter[frozenset[str]] = field(default_factory=Counter)
    """The bad rows whose blocking rules all have tolerances of their own, by the ids of those rules."""


class Ledger:
    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._rules = contract.rules_of(RowRule)
        self.account = Account({rule.id: _RuleAccount() for rule in self._rules})
        self.footers = FooterWatch()

    @property
    def total(self) -> int:
        return self.account.total

    def merge(self, later: Account) -> None:
        """Add the account of the partition that comes next."""
        self.account.total += later.total
        self.account.bad += later.bad
        self.account.only_limited += later.only_limited
        for rule_id, account in self.account.rules.items():
            account.count += later.rules[rule_id].count
            account.samples = [*account.samples, *later.rules[rule_id].samples][:SAMPLES]
            account.note(later.rules[rule_id].hints)
            account.judged_by = account.judged_by or later.rules[rule_id].judged_by

    def take_counts(self, total: int, counts: Mapping[str, int], judged_by: Mapping[str, str | None]) -> None:
        """For an executor that counted the rows itself, and entered only the bad ones and some samples."""
        self.account.total = total
        for rule_id, account in self.account.rules.items():
            account.count = counts[rule_id]
            account.judged_by = judged_by[rule_id]

    def enter(self, chunk: Chunk, broken: Mapping[str, Broken], skipped: Skipped) -> tuple[list[Breach], pl.Series]:
        """Count a chunk. Gives its blocking breaches, and the positions of the rows that have one."""
        for rule_id, account in self.account.rules.items():
            account.judged_by = broken[rule_id].judged_by
        breaches = self._breaches(chunk, broken, skipped)
        for breach in breaches:
            account = self.account.rules[breach.rule.id]
            account.count += len(breach.positions)
            if breach.hints is not None:
                account.note(breach.hints.drop_nulls().unique(maintain_order=True).head(_HINTS))
        self._take_samples(chunk, breaches)
        blocking = [breach for breach in breaches if not self._contract.only_warns(breach.rule)]
        bad = _positions_of(blocking)
        if self._contract.dialect.footer is None:
            self.footers.see(chunk, bad)
        self.account.total += chunk.size
        self.account.bad += len(bad)
        self.account.skipped += len(skipped.positions)
        self.account.copies_of.update(skipped.batches.drop_nulls().unique())
        self._count_only_limited(blocking)
        return blocking, bad

    def bad_rows(self, chunk: Chunk, broken: Mapping[str, Broken], skipped: Skipped) -> pl.Series:
        """The positions that these rules would quarantine. It counts nothing."""
        breaches = self._breaches(chunk, broken, skipped)
        return _positions_of([breach for breach in breaches if not self._contract.only_warns(breach.rule)])

    def _breaches(self, chunk: Chunk, broken: Mapping[str, Broken], skipped: Skipped) -> list[Breach]:
        rules = (rule for rule in self._rules if rule.id in broken and len(broken[rule.id].positions))
        breaches = (_breach(rule, chunk, broken[rule.id]).without(skipped.positions) for rule in rules)
        return [breach for breach in breaches if len(breach.positions)]

    def results(self, absent: set[Column]) -> dict[str, RuleResult]:
        return {rule.id: self._result(rule, absent) for rule in self._rules}

    def _count_only_limited(self, blocking: list[Breach]) -> None:
        limited = self._contract.limits.keys()
        if any(breach.rule.id in limited for breach in blocking):
            pairs = (pl.DataFrame({"row": one.positions.cast(pl.Int64), "rule": one.rule.id}) for one in blocking)
            for rule_ids, count in pl.concat(pairs).group_by("row").agg("rule").group_by("rule").len().rows():
                if set(rule_ids) <= limited:
                    self.account.only_limited[frozenset(rule_ids)] += count

    def _result(self, rule: RowRule, absent: set[Column]) -> RuleResult:
        account = self.account.rules[rule.id]
        if account.count:
            at_an_end = any(sample.row in self.footers.bad_last_rows for sample in account.samples)
            advice = [*account.hints, FOOTER_HINT] if at_an_end else account.hints
            hints = f" ({'; '.join(advice)})" if advice else ""
            outcome = Outcome("failed", rule.summary(account.count) + hints, account.judged_by)
        elif isinstance(rule, OnColumn) and rule.column in absent:
            outcome = Outcome("not_run", "The column is absent")
        else:
            outcome = kept(rule, account.judged_by)
        result = batch_result(rule, outcome, warns=self._contract.only_warns(rule))
        return replace(result, count=account.count, samples=tuple(account.samples))

    def _take_samples(self, chunk: Chunk, breaches: list[Breach]) -> None:
        wanted = [b.positions.head(SAMPLES - len(self.account.rules[b.rule.id].samples)) for b in breaches]
        masks = self._masks(chunk, breaches, pl.concat([no_positions(), *wanted]).unique())
        for breach, positions in zip(breaches, wanted, strict=True):
            for index, row in enumerate(chunk.row_numbers(positions)):
                sample = _sample(row, breach, index, chunk, masks[positions[index]])
                self.account.rules[breach.rule.id].samples.append(sample)

    def _masks(self, chunk: Chunk, breaches: list[Breach], positions: pl.Series) -> dict[int, RecordMask]:
        if not len(positions):
            return {}
        broken: dict[int, set[str]] = {position: set() for position in positions}
        for breach in breaches:
            for position in breach.positions.filter(breach.positions.is_in(positions.implode())):
                broken[position].add(breach.rule.id)
        # Only a slip of personal data needs the whole record.
        texts = chunk.records.received(positions) if self._contract.has_pii else ["null"] * len(positions)
        return {
            position: RecordMask(DECODER.decode(text), broken[position], self._contract)
            for position, text in zip(positions, texts, strict=True)
        }


def _positions_of(breaches: Iterable[Breach]) -> pl.Series:
    return pl.concat([no_positions(), *(breach.positions for breach in breaches)]).unique().sort()


def _sample(row: int, breach: Breach, index: int, chunk: Chunk, mask: RecordMask) -> Sample:
    if breach.rule.reads_pii or any(column.parts for column in breach.rule.columns):
        return Sample(row, None)
    at = (breach.positions if breach.members is None else breach.members).slice(index, 1)
    cells: dict[str, str | None] = {}
    for column in breach.rule.columns:
        source = chunk.fields[column.name].cells
        text = source.shown(at).item() if source else None
        cells[column.name] = text and mask.shown(text, column)
        if text and cells[column.name] is None:
            return Sample(row, None)
    is_masked = any(isinstance(cell, Shape) for cell in cells.values())
    if len(cells) > 1:
        # One mark stands for the whole sample, so it is all real or all shapes.
        shown = {name: cell and (shape(cell) if is_masked else cell) for name, cell in cells.items()}
        return Sample(row, ", ".join(f"{name}={cell or 'null'}" for name, cell in shown.items()), is_masked)
    value = next(iter(cells.values()), None)
    return Sample(row, value and str(value), is_masked)


def _breach(rule: RowRule, chunk: Chunk, broken: Broken) -> Breach:
    """Within an array, the positions are of items, and are gathered into their rows."""
    positions = broken.positions
    hints = broken.hints
    field = chunk.fields[rule.columns[0].name] if rule.columns else None
    if field is None or field.level.rows is None:
        return Breach(rule, positions, hints)
    found = pl.DataFrame(
        {"row": field.level.rows.gather(positions), "member": positions, "place": field.places(positions)}
    )
    more = pl.when(pl.len() > _PLACES).then(pl.format("; and {} more", pl.len() - _PLACES)).otherwise(pl.lit(""))
    rows = (
        found.with_columns(hint=pl.lit(None, pl.String) if hints is None else hints)
        .group_by("row", maintain_order=True)
        .agg(pl.col("member", "hint").first(), place=pl.col("place").head(_PLACES).str.join("; ") + more)
    )
    positions, members, hints, places = (column.alias("") for column in rows)
    return Breach(rule, positions, hints, members, places)
