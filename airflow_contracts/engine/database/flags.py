"""Which rules a row breaks, as bits in a few integer columns."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from airflow_contracts.connectors.sql.databases.judging import Judging
from airflow_contracts.connectors.sql.expressions import is_false, joined, named, sql

_BITS = 30


@dataclass(frozen=True)
class Flags:
    prefix: str
    rule_ids: Sequence[str]

    @property
    def words(self) -> dict[str, Sequence[str]]:
        """Each column's name, and the rules whose bits it has."""
        starts = range(0, len(self.rule_ids), _BITS)
        return {f"_contract_{self.prefix}{start}": self.rule_ids[start : start + _BITS] for start in starts}

    def in_sql(self, broken: Mapping[str, Any]) -> list[Any]:
        def word(rule_ids: Sequence[str]) -> Any:
            possible = {1 << at: broken[own] for at, own in enumerate(rule_ids) if not is_false(broken[own])}
            bits = [sql(f"CASE WHEN {{0}} THEN {bit} ELSE 0 END", condition) for bit, condition in possible.items()]
            return joined(" + ", bits or [sql("0")])

        return [word(rule_ids).label(name) for name, rule_ids in self.words.items()]

    def masked(self, judging: Judging, chosen: Collection[str], column: Callable[[str], Any] = named) -> list[Any]:
        """The words that have a bit of the chosen rules, with only those bits."""
        masks = {name: sum(1 << at for at, own in enumerate(ids) if own in chosen) for name, ids in self.words.items()}
        return [judging.function("bit_and", column(name), sql(str(mask))) for name, mask in masks.items() if mask]

    def packed(self, positions: Mapping[str, pl.Series], size: int) -> dict[str, pl.Series]:
        """From each rule's positions in a chunk."""
        words = {}
        for name, rule_ids in self.words.items():
            words[name] = zeros = pl.zeros(size, pl.Int64, eager=True)
            for at, rule_id in enumerate(rule_ids):
                if rule_id in positions:
                    words[name] += zeros.clone().scatter(positions[rule_id], 1 << at)
        return words

    def unpacked(self, words: pl.DataFrame) -> Iterator[tuple[str, pl.Series]]:
        """Each rule, and whether each row breaks it."""
        for name, rule_ids in self.words.items():
            for at, rule_id in enumerate(rule_ids):
                yield rule_id, (words[name] & (1 << at)) != 0
