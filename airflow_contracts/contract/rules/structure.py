"""Rules that the reader decides, since GX needs typed rows."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from airflow_contracts.base.wording import counted
from airflow_contracts.contract.rules.base import OnColumn, RowRule, Rule
from airflow_contracts.contract.rules.in_database import (
    Condition,
    SqlRows,
)
from airflow_contracts.contract.rules.questions import (
    COLUMN_EXISTS,
    Expectation,
    GxExport,
)
from airflow_contracts.contract.rules.state import READER, Broken, ChunkRows, Context, EachChunk, RuleState, Settled

ExtraPolicy = Literal["keep", "drop", "block"]


class _AboutTheSource(Rule):
    """The engine decides these from the source's header and from whether it can be read."""

    kind = "schema"
    runs_in_partitions = True

    def start(self, context: Context) -> RuleState:
        return Settled()


@dataclass(frozen=True)
class Readable(_AboutTheSource):
    id: ClassVar[str] = "readable"
    sentence: ClassVar[str] = "the source can be read to its end"

    def gx_export(self) -> GxExport:
        return GxExport(None, "GX starts from rows that were already read")


@dataclass(frozen=True)
class Present(OnColumn, _AboutTheSource):
    needed: bool
    suffix = "present"

    @property
    def can_block(self) -> bool:
        return self.needed

    @property
    def sentence(self) -> str:
        return f"the source has the column {self.column.name}"

    def absence(self, where: str, undeclared: str | None) -> str:
        message = f'The column "{self.column.name}" is absent{where}'
        if undeclared:
            return f"{message}. It may have been renamed: the source also has {undeclared}"
        return message if self.needed else f"{message}, so it is null in every row"

    def gx_export(self) -> GxExport:
        return GxExport(self.on_column(COLUMN_EXISTS))


@dataclass(frozen=True)
class ExtraColumns(_AboutTheSource):
    policy: ExtraPolicy
    declared: tuple[str, ...]
    id: ClassVar[str] = "extra_columns"
    sentence: ClassVar[str] = "the source has only the contract's columns"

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
    runs_in_partitions = True

    def start(self, context: Context) -> RuleState:
        return EachChunk(lambda rows: rows.malformed)

    def in_sql(self, rows: SqlRows) -> Condition:
        return Condition(rows.sql("FALSE"))

    def summary(self, count: int) -> str:
        return f"{counted(count, 'record is', 'records are')} malformed"

    def gx_export(self) -> GxExport:
        return GxExport(None, "GX starts from rows that were already read")


@dataclass(frozen=True)
class Type(OnColumn, RowRule):
    suffix = "type"
    kind = "schema"
    runs_in_partitions = True

    def start(self, context: Context) -> RuleState:
        return EachChunk(self._mistyped)

    def in_sql(self, rows: SqlRows) -> Condition:
        """The database reads only the usual spellings, so the worker looks at each cell that it could not."""
        is_mistyped = rows.is_mistyped(self.column)
        return Condition(is_mistyped, unsure=is_mistyped)

    def _mistyped(self, rows: ChunkRows) -> Broken:
        typed = rows.fields[self.column.name].typed
        return Broken(typed.mistyped, READER, typed.hints)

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
