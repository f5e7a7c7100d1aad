"""A column with a fixed list of values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from airflow_contracts.base.wording import listed
from airflow_contracts.contract.rules.base import ColumnRule, ValueRule
from airflow_contracts.contract.rules.exact import is_exact_as_a_set, json_values
from airflow_contracts.contract.rules.in_database import (
    Condition,
    SqlRows,
    is_among,
)
from airflow_contracts.contract.rules.questions import (
    EXACTLY_IN_SET,
    IN_SET,
    Expectation,
    GxExport,
    Question,
    type_argument,
)
from airflow_contracts.contract.rules.shift import WIDENED, Shift, moved
from airflow_contracts.contract.rules.state import ChunkRows
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.literals import Literals, literals
from airflow_contracts.contract.yaml import VALUE, Fields, Key, list_of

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

    @cached_property
    def expectation(self) -> Expectation:
        choices = self.choices.values
        if is_exact_as_a_set(choices):
            return self.on_column(IN_SET, value_set=choices.to_list())
        texts = choices.cast(pl.String).to_list()
        return self.on_column(EXACTLY_IN_SET, value_set=texts, column_type=type_argument(self.column))

    def question(self, rows: ChunkRows) -> Question:
        return Question.of(self.expectation, rows.values(self.column), has_few_values=True)

    def in_sql(self, rows: SqlRows) -> Condition:
        return Condition(rows.sql("NOT {0}", is_among(rows, self.column, self.choices.values)))

    def gx_export(self) -> GxExport:
        value_set, caveat = json_values(self.choices.values)
        return GxExport(self.on_column(IN_SET, value_set=value_set), caveat)

    def shift_from(self, old: Self) -> Shift:
        return moved(old._written.keys(), self._written.keys())

    def difference_from(self, old: Self) -> str:
        added = [text for value, text in self._written.items() if value not in old._written]
        removed = [text for value, text in old._written.items() if value not in self._written]
        changes = (("may also", added), ("may no longer", removed))
        parts = [f"{how} be {listed(texts)}" for how, texts in changes if texts]
        return f"{self.column.name} {', and '.join(parts) or 'has the same allowed values, written differently'}."

    @cached_property
    def _written(self) -> dict[str, str]:
        return dict(zip(_as_text(self.choices.values), self.choices.texts, strict=True))


def _as_text(values: pl.Series) -> pl.Series:
    """Equal typed values have equal texts."""
    text = values.cast(pl.String)
    return text.replace("-0.0", "0.0") if values.dtype.is_float() else text
