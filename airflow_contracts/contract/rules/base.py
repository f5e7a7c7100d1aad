"""What every rule knows: its YAML keys, its sentence, how to judge a batch, and how it has changed."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import polars as pl

from airflow_contracts.base.wording import counted, suggestion
from airflow_contracts.contract.rules.in_database import (
    Condition,
    Figures,
    NotInSqlError,
    SqlRows,
)
from airflow_contracts.contract.rules.questions import Expectation, GxExport, Question
from airflow_contracts.contract.rules.shift import UNCLASSIFIED, WEAKENED, Shift
from airflow_contracts.contract.rules.state import ChunkRows, Context, EachChunk, RuleState
from airflow_contracts.contract.types.column import SCALARS, Column, TypeName, folded
from airflow_contracts.contract.yaml import Fields, Key, Node


@dataclass(frozen=True)
class Declared:
    """The columns of the contract being read. One whose type was refused is None."""

    columns: Mapping[str, Column | None]
    timezone: str
    rules: Sequence["Rule"] = ()
    """Those that have been read so far, in the registry's order."""
    advice: str | None = None
    """For a name that is none of them."""

    def named(self, node: Node, name: str | None = None) -> Column:
        name = node.name() if name is None else name
        if name not in self.columns:
            fix = self.advice or suggestion(name, self.columns)
            node.refuse(f'{node.label} names "{name}", which is not a column. {fix}')
        column = self.columns[name] or node.give_up()
        if column.parts or column.in_array:
            node.refuse(f'{node.label} names "{name}", which is not one value for each row. Name a plain column.')
        return column

    def key(self, node: Node) -> tuple[Column, ...]:
        parts = node.each(self.named)
        if not parts or len(set(parts)) < len(parts):
            node.refuse(f"{node.label} must name one or more columns, each once.")
        return tuple(parts)

    def in_any_case(self, node: Node, names: Iterable[str]) -> tuple[Column, ...]:
        """The columns that SQL names, each once."""
        spelled = {folded(name): name for name in self.columns}
        own_names = dict.fromkeys(spelled.get(folded(name), name) for name in names)
        return tuple(self.named(node, name) for name in own_names)


class Rule(ABC):
    keys: ClassVar[tuple[Key, ...]] = ()
    kind: ClassVar[Literal["schema", "business"]] = "business"
    when_dropped: ClassVar[Shift] = WEAKENED
    is_enforced: ClassVar[bool] = True
    takes_first_pass: ClassVar[bool] = False
    """Whether its state previews the whole batch before any row is judged."""
    follows_other_rules: ClassVar[bool] = False
    """Whether its state previews the whole batch, as the other rules split it, before it judges any row."""
    runs_in_partitions: ClassVar[bool] = False
    """Whether it is right when each partition has a state of its own, and those are merged."""
    tells_owner: ClassVar[bool] = False
    """Whether the owner is told, once, when it fails and only warns."""
    is_implied: ClassVar[bool] = False
    """Whether another rule stands for it in a diff, and among what an export leaves out."""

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

    @property
    def reads_batch_twice(self) -> bool:
        return self.takes_first_pass or self.follows_other_rules

    @property
    def can_block(self) -> bool:
        return self.is_enforced

    @abstractmethod
    def start(self, context: Context) -> RuleState: ...

    def in_sql(self, rows: SqlRows) -> Condition | Figures:
        """For a check in place. Without exact SQL, the rule runs on the worker, on its own columns."""
        raise NotInSqlError

    @property
    def expectation(self) -> Expectation | None:
        """What GX runs for it, on the contract's own column names. None where GX does not judge it."""
        return None

    @property
    def needs_rescaling(self) -> bool:
        """Whether ``expectation`` is exact only on values that the rule has first rescaled."""
        return False

    def gx_export(self) -> GxExport:
        return GxExport(None, "GX has no built-in expectation for it")

    def shift_from(self, old: Self) -> Shift:
        """Called only where the two differ."""
        return UNCLASSIFIED

    def difference_from(self, old: Self) -> str:
        if old.sentence == self.sentence:
            return f"The terms of {self.id} changed."
        return f"The promise was that {old.sentence}, and is now that {self.sentence}."


class RowRule(Rule):
    """A rule that names the rows which break it."""

    def exempt(self, rows: ChunkRows) -> pl.Series:
        """The positions that cannot break it, whatever GX says of their nulls."""
        return rows.unread(self.columns)

    @property
    def reason(self) -> str:
        """Why one row is in quarantine."""
        return f"The row breaks the promise that {self.sentence}"

    def summary(self, count: int) -> str:
        return f"{counted(count, 'row breaks', 'rows break')} the promise that {self.sentence}"


class ValueRule(RowRule):
    """A row rule that GX decides from the row alone."""

    runs_in_partitions = True

    @property
    @abstractmethod
    def expectation(self) -> Expectation: ...

    def start(self, context: Context) -> RuleState:
        return EachChunk(self.question)

    def question(self, rows: ChunkRows) -> Question:
        return Question.of(self.expectation, *map(rows.values, self.columns))


class ContractRule(Rule):
    """A rule that is written at the top level of a contract."""

    @classmethod
    @abstractmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]: ...


@dataclass(frozen=True)
class ExpectationRule(Rule):
    """A rule under ``expectations``, built into GX or a team's own."""

    name: str
    type: str
    reads: tuple[Column, ...]
    arguments: Mapping[str, Any]

    @property
    def id(self) -> str:
        return f"expect.{self.name}"

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.reads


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

    def on_column(self, expectation_type: str, **kwargs: Any) -> Expectation:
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
