"""A column that may not be null."""

from dataclasses import dataclass
from typing import Self

from airflow_contracts.contract.rules.base import ColumnRule, GxExport, Question, ValueRule, Values
from airflow_contracts.contract.types.column import TYPES, Column
from airflow_contracts.contract.types.series import null_unless
from airflow_contracts.contract.yaml import FLAG, Fields, Key, Node

NOT_NULL = "expect_column_values_to_not_be_null"


@dataclass(frozen=True)
class Required(ColumnRule, ValueRule):
    suffix = "required"
    kind = "schema"
    types = TYPES
    keys = (Key("required", FLAG, "Whether every row must have a value.", indonesian="wajib"),)

    @classmethod
    def read(cls, fields: Fields, column: Column) -> Self | None:
        return cls(column) if fields.get("required", Node.flag) else None

    @property
    def sentence(self) -> str:
        return f"{self.column.name} always has a value"

    @property
    def violation(self) -> str:
        return "missing"

    def question(self, values: Values) -> Question:
        # Only the nulls matter, so the values need not be copied into pandas.
        filled = values[self.column.name].is_not_null()
        return Question.about_few(filled if filled.all() else null_unless(filled, filled), NOT_NULL)

    def gx_export(self) -> GxExport:
        return GxExport(self.on_source(NOT_NULL))
