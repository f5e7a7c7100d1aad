"""What every rule knows: its YAML keys, its sentence, what to ask Great Expectations, and how it has changed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias

import polars as pl

from airflow_contracts.base.wording import counted, suggestion
from airflow_contracts.contract.rules.shift import UNCLASSIFIED, WEAKENED, Shift
from airflow_contracts.contract.types.column import SCALARS, Column, TypeName
from airflow_contracts.contract.yaml import Fields, Key, Node

Status: TypeAlias = Literal["passed", "failed", "not_run"]
Values: TypeAlias = Mapping[str, pl.Series]
"""Typed values by column name."""


@dataclass(frozen=True)
class Expectation:
    """A GX expectation as plain data."""

    type: str
    kwargs: Mapping[str, Any]


@dataclass(frozen=True)
class Question:
    """An expectation, and the columns to run it on."""

    expectation: Expectation
    columns: Values
    few_values: bool = False
    """Whether its one column repeats a few values, so that GX need see each only once."""
    steady: bool = True
    """Whether the expectation is the same for every chunk."""

    @classmethod
    def about(cls, values: pl.Series, expectation_type: str, **kwargs: Any) -> "Question":
        return cls(Expectation(expectation_type, {"column": "value", **kwargs}), {"value": values})

    @classmethod
    def about_few(cls, values: pl.Series, expectation_type: str, **kwargs: Any) -> "Question":
        return replace(cls.about(values, expectation_type, **kwargs), few_values=True)

    def on(self, columns: Values) -> "Question":
        return replace(self, columns=columns)

    @classmethod
    def whether(cls, holds: pl.Series) -> "Question":
        """About a derived column of truth values, in which null passes."""
        return cls.about_few(holds, "expect_column_values_to_be_between", min_value=1)


@dataclass(frozen=True)
class GxExport:
    """A rule as stock GX can run it on the source's own columns, and what is lost on the way."""

    expectation: Expectation | None
    caveat: str | None = None


@dataclass(frozen=True)
class Outcome:
    """The result of a rule about the whole batch."""

    status: Status
    message: str


@dataclass(frozen=True)
class Declared:
    """The columns of the contract being read. One whose type was refused is None."""

    columns: Mapping[str, Column | None]
    timezone: str

    def named(self, node: Node, name: str | None = None) -> Column:
        name = node.name() if name is None else name
        if name not in self.columns:
            node.refuse(f'{node.label} names "{name}", which is not a column. {suggestion(name, self.columns)}')
        column = self.columns[name] or node.give_up()
        if column.parts or column.in_array:
            node.refuse(f'{node.label} names "{name}", which is not one value for each row. Name a plain column.')
        return column


class Rule(ABC):
    keys: ClassVar[tuple[Key, ...]] = ()
    kind: ClassVar[Literal["schema", "business"]] = "business"
    when_dropped: ClassVar[Shift] = WEAKENED

    @property
    @abstractmethod
    def id(self) -> str: ...

    @property
    @abstractmethod
    def sentence(self) -> str:
        """The promise, in words."""

    @property
    def columns(self) -> tuple[Column, ...]:
        """The columns that the rule reads."""
        return ()

    @property
    def reads_pii(self) -> bool:
        return any(column.pii for column in self.columns)

    @abstractmethod
    def gx_export(self) -> GxExport: ...

    def shift_from(self, old: Self) -> Shift:
        """Asked only where the two differ."""
        return UNCLASSIFIED

    def difference_from(self, old: Self) -> str:
        if old.sentence == self.sentence:
            return f"The terms of {self.id} changed."
        return f"The promise was that {old.sentence}, and is now that {self.sentence}."


class RowRule(Rule):
    """A rule that names the rows which break it."""

    @property
    def reason(self) -> str:
        """Why one row is in quarantine."""
        return f"The row breaks the promise that {self.sentence}"

    def summary(self, count: int) -> str:
        return f"{counted(count, 'row breaks', 'rows break')} the promise that {self.sentence}"


class ValueRule(RowRule):
    """A row rule that GX decides from the row alone."""

    @abstractmethod
    def question(self, values: Values) -> Question: ...


class ContractRule(Rule):
    """A rule that is written at the top level of a contract."""

    @classmethod
    @abstractmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]: ...


@dataclass(frozen=True)
class OnColumn(Rule):
    column: Column
    suffix: ClassVar[str]

    @property
    def id(self) -> str:
        return f"{self.column.name}.{self.suffix}"

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    def counting(self, count: int, violation: str) -> str:
        if self.column.in_array:
            return f"In {counted(count, 'row')}, {self.column.name} is {violation}"
        return f"{counted(count, 'value is', 'values are')} {violation}"

    def on_source(self, expectation_type: str, **kwargs: Any) -> Expectation:
        return Expectation(expectation_type, {"column": self.column.name, **kwargs})


class ColumnRule(OnColumn, RowRule):
    """A rule that is written among a column's keys."""

    types: ClassVar[tuple[TypeName, ...]] = SCALARS

    @classmethod
    @abstractmethod
    def read(cls, fields: Fields, column: Column) -> Self | None: ...

    @property
    @abstractmethod
    def violation(self) -> str:
        """What a bad value is, such as "missing"."""

    @property
    def reason(self) -> str:
        return f"{self.column.name} is {self.violation}"

    def summary(self, count: int) -> str:
        return self.counting(count, self.violation)
