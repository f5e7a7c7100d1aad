"""Keeps a cell masked after a replay has mended whatever showed that a personal value slipped into it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from airflow_contracts.base.report import Report, Sample
from airflow_contracts.contract import Contract
from airflow_contracts.engine.verdict.masked_rows import mask_of
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.quarantine import QuarantinedRow, quarantined_rows


@dataclass(frozen=True)
class EarlierMasks:
    stored: StoredBatch
    personal: frozenset[str]
    copies: Mapping[str, set[str]]
    """For each path that the replay assigns to, the paths that its value comes from."""

    def on_rows(self, judged: Iterator[QuarantinedRow]) -> Iterator[QuarantinedRow]:
        contract = self.stored.contract()
        waiting = quarantined_rows(self.stored, self.stored.current)
        before = next(waiting, None)
        for entry in judged:
            while before and before.row < entry.row:
                before = next(waiting, None)
            if before is None or before.row != entry.row:
                yield entry
            elif (before.data, before.broken) == (entry.data, entry.broken):
                yield entry.with_masked(before.masked)
            else:
                yield entry.with_masked(self._paths(before, contract))

    def on_samples(self, report: Report, judged_by: Contract) -> Report:
        contract = self.stored.contract()
        sampled = {sample.row for rule in report.rules for sample in rule.samples}
        waiting = quarantined_rows(self.stored, self.stored.current)
        masked = {entry.row: self._paths(entry, contract) for entry in waiting if entry.row in sampled}
        reads = {rule.id: {column.name for column in rule.columns} for rule in judged_by.rules}

        def shown(sample: Sample, rule_id: str) -> Sample:
            is_hidden = not sample.masked and masked.get(sample.row, set()) & reads.get(rule_id, set())
            return Sample(sample.row, None) if is_hidden else sample

        rules = (replace(rule, samples=tuple(shown(one, rule.id) for one in rule.samples)) for rule in report.rules)
        return replace(report, rules=tuple(rules))

    def _paths(self, entry: QuarantinedRow, contract: Contract) -> set[str]:
        if not isinstance(entry.data, tuple):
            return set()  # a malformed record was mended by hand, and none of its cells is known to have slipped
        slipped = mask_of(entry, self.stored.current, contract, self.personal).slipped
        return slipped | {target for target, sources in self.copies.items() if sources & slipped}
