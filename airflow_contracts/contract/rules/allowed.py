"""A column with a fixed list of values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from airflow_contracts.base.wording import listed
from airflow_contracts.contract.rules.base import ColumnRule, GxExport, Question, ValueRule, Values
from airflow_contracts.contract.rules.exact import json_values
from airflow_contracts.contract.rules.shift import WIDENED, Shift, moved
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.literals import Literals, literals
from airflow_contracts.contract.yaml import VALUE, Fields, Key, list_of

IN_SET = "expect_column_values_to_be_in_set"
WARNING_SPELLING = "nilai_diizinkan"


@dataclass(frozen=True)
class Allowed(ColumnRule, ValueRule):
    choices: Literals
    suffix = "allowed"
    when_dropped = WIDENED
    keys = (Key("allowed", list_of(VALUE) | {"minItems": 1}, "The only values allowed.", indonesian=WARNING_SPELLING),)

    @classmethod
    def read(cls, fields: Fields, column: Column) -> Self | None:
        node = fields["allowed"]
        return cls(column, literals(node.items() or node.refuse(f"{node.label} is empty. List the values."), column))

    @property
    def sentence(self) -> str:
        return f"{self.column.name} is one of {listed(self.choices.texts)}"

    @property
    def violation(self) -> str:
        return f"not one of {listed(self.choices.texts)}"

    def question(self, values: Values) -> Question:
        return Question.about_few(
            _as_text(values[self.column.name]), IN_SET, value_set=_as_text(self.choices.values).to_list()
        )

    def gx_export(self) -> GxExport:
        value_set, caveat = json_values(self.choices.values)
        return GxExport(self.on_source(IN_SET, value_set=value_set), caveat)

    def shift_from(self, old: Self) -> Shift:
        return moved(old._written.keys(), self._written.keys())

    def difference_from(self, old: Self) -> str:
        added, removed = (
            [t for v, t in a._written.items() if v not in b._written] for a, b in ((self, old), (old, self))
        )
        parts = [
            f"{how} be {listed(texts)}" for how, texts in (("may also", added), ("may no longer", removed)) if texts
        ]
        return f"{self.column.name} {', and '.join(parts) or 'has the same allowed values, written differently'}."

    @cached_property
    def _written(self) -> dict[str, str]:
        return dict(zip(_as_text(self.choices.values), self.choices.texts, strict=True))


def _as_text(values: pl.Series) -> pl.Series:
    """Equal typed values have equal texts, which GX compares exactly."""
    text = values.cast(pl.String)
    return text.replace("-0.0", "0.0") if values.dtype.is_float() else text
