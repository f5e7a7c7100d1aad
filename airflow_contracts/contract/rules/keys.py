"""Values that may occur only once in a batch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import polars as pl

from airflow_contracts.base.wording import counted
from airflow_contracts.contract.rules.base import (
    ColumnRule,
    ContractRule,
    Declared,
    Expectation,
    GxExport,
    Question,
    RowRule,
    Rule,
)
from airflow_contracts.contract.rules.shift import REWORDED, UNCLASSIFIED, Shift
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.yaml import FLAG, TEXT, Fields, Key, Node, list_of

_FIRST_TOO = "GX also flags the first of the repeated rows"


class KeyRule(RowRule):
    """GX alone would flag the first occurrence too, and see one chunk. So it judges an occurrence number."""

    null_passes: ClassVar[bool]

    def question(self, occurrence: pl.Series) -> Question:
        """An occurrence is 1 for the first, 2 for any later one, and 0 where a part of the key is null."""
        lowest = 0 if self.null_passes else 1
        return Question.about_few(occurrence, "expect_column_values_to_be_between", min_value=lowest, max_value=1)


@dataclass(frozen=True)
class Unique(ColumnRule, KeyRule):
    suffix = "unique"
    null_passes = True
    keys = (Key("unique", FLAG, "Whether a value may occur only once in a batch.", indonesian="unik"),)

    @classmethod
    def read(cls, fields: Fields, column: Column) -> Self | None:
        unique = fields.get("unique", Node.flag)
        if unique and column.in_array:
            fields["unique"].refuse(
                f"{fields['unique'].label} is about rows, and not about an array's items. Remove it."
            )
        return cls(column) if unique else None

    @property
    def sentence(self) -> str:
        return f"{self.column.name} never repeats"

    @property
    def violation(self) -> str:
        return "repeated from an earlier row"

    def gx_export(self) -> GxExport:
        return GxExport(self.on_source("expect_column_values_to_be_unique"), _FIRST_TOO)


@dataclass(frozen=True)
class PrimaryKey(ContractRule, KeyRule):
    parts: tuple[Column, ...]
    id: ClassVar[str] = "primary_key"
    null_passes = False
    keys = (Key("primary_key", {"anyOf": [TEXT, list_of(TEXT)]}, "The columns that together identify a row."),)

    @classmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]:
        if "primary_key" not in fields:
            return
        node = fields["primary_key"]
        parts = node.each(declared.named)
        if not parts or len(set(parts)) < len(parts):
            node.refuse(f"{node.label} must name one or more columns, each once.")
        yield cls(tuple(parts))

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.parts

    @property
    def _names(self) -> str:
        return ", ".join(part.name for part in self.parts)

    @property
    def sentence(self) -> str:
        return f"the key ({self._names}) is complete and never repeats"

    @property
    def reason(self) -> str:
        return f"The key ({self._names}) is repeated from an earlier row, or incomplete"

    def shift_from(self, old: Self) -> Shift:
        return REWORDED if {part.name for part in old.parts} == {part.name for part in self.parts} else UNCLASSIFIED

    def summary(self, count: int) -> str:
        return f"{counted(count, 'row has', 'rows have')} a repeated or incomplete key ({self._names})"

    def gx_export(self) -> GxExport:
        names = [part.name for part in self.parts]
        expectation = (
            Expectation("expect_compound_columns_to_be_unique", {"column_list": names})
            if len(names) > 1
            else Expectation("expect_column_values_to_be_unique", {"column": names[0]})
        )
        return GxExport(expectation, f"{_FIRST_TOO}, and passes a null part")
