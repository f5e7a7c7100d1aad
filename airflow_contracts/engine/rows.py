"""A chunk as the engine sees it. Making it needs no GX, so it goes on while GX is imported."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import Rule, Values
from airflow_contracts.contract.rules.keys import KeyRule
from airflow_contracts.contract.rules.required import Required
from airflow_contracts.contract.types.series import all_but
from airflow_contracts.engine.seen_keys import SeenKeys


class Occurrences:
    """Numbers the occurrences of each key through a batch."""

    def __init__(self, contract: Contract) -> None:
        self._keys = [(rule, SeenKeys()) for rule in contract.rules_of(KeyRule)]
        self.columns = {column.name for rule, _ in self._keys for column in rule.columns}

    def of(self, values: Values) -> dict[str, pl.Series]:
        return {rule.id: seen.occurrences([values[part.name] for part in rule.columns]) for rule, seen in self._keys}

    def close(self) -> None:
        for _, seen in self._keys:
            seen.close()


@dataclass(frozen=True)
class Rows:
    size: int
    values: Values
    unread: Mapping[str, pl.Series]
    """For each column, the positions that have no typed value to judge: type faults and malformed records."""
    orphaned: Mapping[str, pl.Series]
    """For each member, the positions at which its object is null, and so cannot lack it."""
    occurrences: Mapping[str, pl.Series]
    """For each rule about a key."""

    def unread_by(self, rule: Rule) -> pl.Series:
        exempt = [self.orphaned[rule.column.name]] if isinstance(rule, Required) else []
        return pl.concat([*exempt, *(self.unread[column.name] for column in rule.columns)])

    def judged_among(self, positions: pl.Series, rule: Rule) -> pl.Series:
        if not len(positions) or not len(unread := self.unread_by(rule)):
            return positions
        return positions.filter(~positions.is_in(unread.implode()))

    def read_by(self, rule: Rule) -> Values:
        if not rule.columns:
            return {}
        kept = all_but(self.unread_by(rule), self.size)
        return {column.name: self.values[column.name].filter(kept) for column in rule.columns}
