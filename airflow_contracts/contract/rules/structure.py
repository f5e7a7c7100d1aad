"""Rules that the reader decides, since GX needs typed rows."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from airflow_contracts.base.wording import counted
from airflow_contracts.contract.rules.base import Expectation, GxExport, OnColumn, RowRule, Rule

ExtraPolicy = Literal["keep", "drop", "block"]


@dataclass(frozen=True)
class Readable(Rule):
    id: ClassVar[str] = "readable"
    sentence: ClassVar[str] = "the source can be read to its end"
    kind = "schema"

    def gx_export(self) -> GxExport:
        return GxExport(None, "GX starts from rows that were already read")


@dataclass(frozen=True)
class Present(OnColumn):
    needed: bool
    suffix = "present"
    kind = "schema"

    @property
    def sentence(self) -> str:
        return f"the source has the column {self.column.name}"

    def absence(self, where: str, undeclared: str | None) -> str:
        message = f'The column "{self.column.name}" is absent{where}'
        if undeclared:
            return f"{message}. It may have been renamed: the source also has {undeclared}"
        return message if self.needed else f"{message}, so it is null in every row"

    def gx_export(self) -> GxExport:
        return GxExport(self.on_source("expect_column_to_exist"))


@dataclass(frozen=True)
class ExtraColumns(Rule):
    policy: ExtraPolicy
    declared: tuple[str, ...]
    id: ClassVar[str] = "extra_columns"
    sentence: ClassVar[str] = "the source has only the contract's columns"
    kind = "schema"

    def surplus(self, count: int, names: str) -> str:
        fate = {"keep": " (published unchecked)", "drop": " (not published)", "block": ""}[self.policy]
        return f"{counted(count, 'column is', 'columns are')} not in the contract{fate}: {names}"

    def gx_export(self) -> GxExport:
        from_names = {"column_set": list(self.declared), "exact_match": True}
        return GxExport(
            Expectation("expect_table_columns_to_match_set", from_names), "it also fails for an absent column"
        )


@dataclass(frozen=True)
class Record(RowRule):
    id: ClassVar[str] = "record"
    sentence: ClassVar[str] = "every record has the shape of a row"
    reason: ClassVar[str] = "The record is malformed"
    kind = "schema"

    def summary(self, count: int) -> str:
        return f"{counted(count, 'record is', 'records are')} malformed"

    def gx_export(self) -> GxExport:
        return GxExport(None, "GX starts from rows that were already read")


@dataclass(frozen=True)
class Type(OnColumn, RowRule):
    suffix = "type"
    kind = "schema"

    @property
    def sentence(self) -> str:
        return f"{self.column.name} is {self.column.noun}"

    @property
    def reason(self) -> str:
        return f"{self.column.name} is not {self.column.noun}"

    def summary(self, count: int) -> str:
        return self.counting(count, f"not {self.column.noun}")

    def gx_export(self) -> GxExport:
        return GxExport(None, "give GX columns that already have the contract's types")
