"""Values that may occur only once in a batch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from airflow_contracts.base.wording import counted
from airflow_contracts.contract.rules.base import ColumnRule, ContractRule, Declared, RowRule, Rule
from airflow_contracts.contract.rules.in_database import (
    Condition,
    SqlRows,
)
from airflow_contracts.contract.rules.questions import (
    KEYS_DO_NOT_REPEAT,
    Expectation,
    GxExport,
    Question,
    column_arguments,
    type_argument,
)
from airflow_contracts.contract.rules.shift import REWORDED, UNCLASSIFIED, Shift
from airflow_contracts.contract.rules.state import Context, EachChunk, RuleState
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.yaml import FLAG, TEXT, Fields, Key, Node, list_of

_FIRST_TOO = "GX also flags the first of the repeated rows"


class KeyRule(RowRule):
    """It has an expectation of our own: the built-in one flags the first occurrence too, and sees only one chunk."""

    null_passes: ClassVar[bool]

    @property
    def expectation(self) -> Expectation:
        arguments = {
            **column_arguments([column.name for column in self.columns]),
            "column_types": [type_argument(column) for column in self.columns],
            "null_passes": self.null_passes,
        }
        return Expectation(KEYS_DO_NOT_REPEAT, arguments)

    def start(self, context: Context) -> RuleState:
        index = context.key_index(self.columns)
        return EachChunk(lambda rows: Question.of(self.expectation, *map(rows.values, self.columns), memory=index))

    def in_sql(self, rows: SqlRows) -> Condition:
        is_complete = rows.joined(" AND ", [rows.sql("{0} IS NOT NULL", rows.value(part)) for part in self.columns])
        is_mistyped = rows.joined(" OR ", [rows.is_mistyped(part) for part in self.columns])
        if_incomplete = rows.sql("FALSE") if self.null_passes else rows.sql("NOT {0}", is_mistyped)
        broken = rows.sql(
            "CASE WHEN {0} THEN {1} ELSE {2} END", is_complete, rows.is_repeat(self.columns), if_incomplete
        )
        return Condition(broken, reads="other rows")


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
        return GxExport(self.on_column("expect_column_values_to_be_unique"), _FIRST_TOO)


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
        yield cls(declared.key(fields["primary_key"]))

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
