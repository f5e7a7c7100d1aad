"""What a step takes over from the quarantine before it: the rows that it did not choose, and which cells are masked.

A cell stays masked after a replay has mended whatever showed that a personal value slipped into it.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from airflow_contracts.base.report import Report, RuleResult, Sample
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import RowRule
from airflow_contracts.engine.verdict.ledger import SAMPLES
from airflow_contracts.engine.verdict.masked_rows import mask_of, masked_report
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.quarantine import QuarantinedRow, quarantined_rows


class Carry:
    """Reads that quarantine once, in ``rows``, which must be run to its end before ``report``."""

    def __init__(
        self,
        stored: StoredBatch,
        judged: Report,
        chosen: Container[int] | None,
        personal: frozenset[str],
        copies: Mapping[str, set[str]],
    ) -> None:
        """``copies`` has, for each path that the step assigns to, the paths that its value comes from."""
        self._stored = stored
        self._earlier_contract = stored.contract()
        self._judged = judged
        self._chosen = chosen
        self._personal = personal
        self._copies = copies
        self._masked_in_samples = {sample.row: set[str]() for rule in judged.rules for sample in rule.samples}
        self._counts: Counter[str] = Counter()
        self._first_rows: defaultdict[str, list[int]] = defaultdict(list)

    def rows(self, failed_again: Iterator[QuarantinedRow]) -> Iterator[QuarantinedRow]:
        """The step's own quarantine, in the order of its rows."""
        for before, now in _paired(quarantined_rows(self._stored, self._stored.current), failed_again):
            if before and before.row in self._masked_in_samples:
                self._masked_in_samples[before.row] = self._masked_paths(before)
            if now:
                yield self._still_masked(before, now) if before else now
            elif before and self._chosen is not None and before.row not in self._chosen:
                self._count(before)
                yield before

    def report(self, contract: Contract) -> Report:
        """``contract`` is the one that the step judged by."""
        reads = {rule.id: {column.name for column in rule.columns} for rule in contract.rules}

        def shown(sample: Sample, rule_id: str) -> Sample:
            is_hidden = not sample.masked and self._masked_in_samples[sample.row] & reads.get(rule_id, set())
            return Sample(sample.row, None) if is_hidden else sample

        results = {
            rule.id: replace(rule, samples=tuple(shown(sample, rule.id) for sample in rule.samples))
            for rule in self._judged.rules
        }
        return replace(self._judged, rules=self._with_carried(results, contract))

    def _still_masked(self, before: QuarantinedRow, now: QuarantinedRow) -> QuarantinedRow:
        is_unchanged = (before.data, before.broken) == (now.data, now.broken)
        return now.with_masked(before.masked if is_unchanged else self._masked_paths(before))

    def _masked_paths(self, entry: QuarantinedRow) -> set[str]:
        # A malformed record was mended by hand, and none of its cells is known to have slipped.
        if not self._personal or not isinstance(entry.data, tuple):
            return set()
        masked = mask_of(entry, self._stored.current, self._earlier_contract, self._personal).paths
        return masked | {target for target, sources in self._copies.items() if sources & masked}

    def _count(self, entry: QuarantinedRow) -> None:
        for rule_id in entry.broken:
            self._counts[rule_id] += 1
            if self._counts[rule_id] <= SAMPLES:
                self._first_rows[rule_id].append(entry.row)

    def _with_carried(self, results: dict[str, RuleResult], contract: Contract) -> tuple[RuleResult, ...]:
        """So that each rule counts the rows that wait because of it."""
        before = masked_report(self._stored.current, self._earlier_contract, self._personal)
        rules = {rule.id: rule for rule in contract.rules_of(RowRule)}
        for earlier in (result for result in before.rules if result.id in self._counts):
            own = results.get(earlier.id)
            count = self._counts[earlier.id] + (own.count if own and own.blocks else 0)
            known = {sample.row: sample for sample in earlier.samples}
            samples = [known.get(row, Sample(row, None)) for row in self._first_rows[earlier.id]]
            samples += own.samples if own and own.blocks else ()
            results[earlier.id] = replace(
                earlier,
                count=count,
                message=rules[earlier.id].summary(count) if earlier.id in rules else earlier.message,
                samples=tuple(sorted(samples, key=lambda sample: sample.row)[:SAMPLES]),
            )
        # A row's reasons leave out the rules that only warn, and its masking depends on whether one failed.
        for warning in (result for result in before.rules if not result.blocks and result.samples and self._counts):
            if warning.id not in results or not results[warning.id].count:
                results[warning.id] = warning
        return tuple(results.values())


def _paired(
    earlier: Iterator[QuarantinedRow], later: Iterator[QuarantinedRow]
) -> Iterator[tuple[QuarantinedRow | None, QuarantinedRow | None]]:
    """Each row as the two quarantines have it. Both are in the order of their rows."""
    both = heapq.merge(((one.row, "earlier", one) for one in earlier), ((one.row, "later", one) for one in later))
    for _, group in groupby(both, key=lambda item: item[0]):
        found = {side: entry for _, side, entry in group}
        yield found.get("earlier"), found.get("later")
