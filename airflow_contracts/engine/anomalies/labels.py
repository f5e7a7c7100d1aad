"""What a profile calls a category or a segment: its value, or a stand-in where that could be personal."""

import zlib
from collections import Counter
from collections.abc import Container, Mapping
from functools import cache

from airflow_contracts.base.wording import printable, stand_in
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import Column
from airflow_contracts.engine.verdict.masking import shape
from airflow_contracts.engine.verdict.slips import personal_value_test

_PLAIN = "="
_MASKED = "~"
_DIGEST = 4
"""Enough hexadecimal digits to tell a few values of one shape apart, and too few to stand for a value."""


class Labels:
    def __init__(self, contract: Contract) -> None:
        self._could_be_personal = cache(personal_value_test(contract))

    def of(self, column: Column, text: str) -> str:
        return _masked(text) if self._could_be_personal(column.name, text) else plain(text)

    def counted(self, column: Column, counts: Mapping[str, int]) -> Counter[str]:
        labelled: Counter[str] = Counter()
        for text, count in counts.items():
            labelled[self.of(column, text)] += count
        return labelled

    def renewed(self, column: Column, earlier: set[str], current: Mapping[str, int]) -> dict[str, str]:
        """Today's label for each earlier one. A new version of the contract may mask more values, or fewer."""
        unmasked = {_masked(label[1:]): label for label in current if not is_masked(label)}
        return {old: unmasked.get(old, old) if is_masked(old) else self.of(column, old[1:]) for old in earlier}


def plain(text: str) -> str:
    return _PLAIN + text


def is_among(text: str, labels: Container[str]) -> bool:
    """Whether it is there, plain or masked."""
    return plain(text) in labels or _masked(text) in labels


def is_masked(label: str) -> bool:
    return label.startswith(_MASKED)


def shown(label: str) -> str:
    if is_masked(label):
        return f"#{label[1 : 1 + _DIGEST]} ({stand_in(label[1 + _DIGEST :])})"
    return printable(label[1:]) or '""'


def _masked(text: str) -> str:
    return f"{_MASKED}{zlib.crc32(text.encode()) % 16**_DIGEST:0{_DIGEST}x}{shape(text)}"
