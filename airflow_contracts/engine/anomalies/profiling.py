"""From a batch's sample to its profile."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from airflow_contracts.base.profile import ColumnProfile, Profile
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.allowed import Allowed
from airflow_contracts.contract.rules.group.rules import Group
from airflow_contracts.contract.rules.keys import KeyRule
from airflow_contracts.contract.rules.references import References
from airflow_contracts.contract.types.column import Column
from airflow_contracts.engine.anomalies.labels import Labels, is_among, is_masked
from airflow_contracts.engine.anomalies.sample import MAX_SEGMENTS, Sample
from airflow_contracts.engine.anomalies.summary import FEWEST_VALUES, MAX_DISTINCT, Summary, is_counted, is_sized

MAX_CATEGORIES = 10
_MAX_MIXES = 100
_MAX_LOGARITHM = 230
"""It keeps a size and its band finite."""


class Profiled:
    """A batch's profile, with the rare values that it leaves out."""

    def __init__(self, contract: Contract, sample: Sample, total: int) -> None:
        self.labels = Labels(contract)
        self.columns = {path.name: path for path in contract.paths}
        self._sample = sample
        self._sampled, self._summaries = sample.summaries()
        naming = (rule for rule in contract.rules if isinstance(rule, KeyRule | Group | References | Allowed))
        self._codes = {column.name for rule in naming for column in rule.columns}
        per = sample.per
        if per:
            self._codes.add(per.name)
        self._mixes = 0
        columns = {name: self._column(self.columns[name]) for name in self._summaries}
        self.profile = Profile(total, self._sampled, columns, per.name if per else None, self._listed_segments())

    def mix(self, column: Column) -> Counter[str]:
        return self.labels.counted(column, dict(_by_size(self._summaries[column.name].counts)))

    def segments(self, known: Collection[str] = ()) -> Counter[str]:
        """The largest, and any other that has a known label."""
        per = self._sample.per
        by_size = _by_size(self._sample.segments)
        others = [(text, rows) for text, rows in by_size[MAX_SEGMENTS:] if known and is_among(text, known)]
        return self.labels.counted(per, dict(by_size[:MAX_SEGMENTS] + others)) if per else Counter()

    def _listed_segments(self) -> Mapping[str, int]:
        counts = self.segments()
        return {label: rows for label, rows in counts.items() if rows >= FEWEST_VALUES or not is_masked(label)}

    def _column(self, column: Column) -> ColumnProfile:
        summary = self._summaries[column.name]
        profile = ColumnProfile(summary.nulls)
        filled = self._sampled - summary.nulls
        if filled < FEWEST_VALUES:
            return profile
        if self._sample.old and summary.old is not None:
            return replace(profile, old=summary.old, old_age=self._sample.old.age)
        if is_sized(column) and column.name not in self._codes:
            profile = _with_numbers(summary, filled)
        if is_counted(column) and self._mixes < _MAX_MIXES and summary.distinct <= MAX_DISTINCT:
            self._mixes += 1
            common = self.mix(column).most_common(MAX_CATEGORIES)
            profile = replace(profile, mix={label: rows for label, rows in common if rows >= FEWEST_VALUES})
        return profile


def _by_size(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _with_numbers(summary: Summary, filled: int) -> ColumnProfile:
    profile = ColumnProfile(summary.nulls, zeros=summary.zeros, negatives=summary.negatives)
    if filled - summary.zeros < FEWEST_VALUES:
        return profile
    size = math.exp(min(max(summary.mean_logarithm, -_MAX_LOGARITHM), _MAX_LOGARITHM))
    variance = max(0, summary.mean_squared_logarithm - summary.mean_logarithm**2)
    return replace(profile, size=float(f"{size:.2g}"), spread=round(math.sqrt(variance), 2))
