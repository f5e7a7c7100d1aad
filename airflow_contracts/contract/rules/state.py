"""The seam between a rule and the engine: a rule starts a state, which sees a batch chunk by chunk."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Protocol, Self, TypeAlias, TypeVar

import polars as pl

from airflow_contracts.base.report import Measure, Report
from airflow_contracts.contract.rules.questions import GreatExpectations, Question
from airflow_contracts.contract.types.cells import no_positions
from airflow_contracts.contract.types.column import Column, Dialect
from airflow_contracts.contract.types.nested import Field, Undeclared
from airflow_contracts.contract.types.series import all_but

if TYPE_CHECKING:
    from airflow_contracts.contract.rules.deduplicate.keys import PublishedKeys
    from airflow_contracts.contract.rules.references import Referenced

T = TypeVar("T")

Status: TypeAlias = Literal["passed", "failed", "not_run"]
READER = "reader"
"""The ``judged_by`` of a rule that is decided while the source is read, without GX."""
HISTORY = "history"
"""That of a rule that compares the batch with others."""


@dataclass(frozen=True)
class Broken:
    """The values of one chunk that break a row rule."""

    positions: pl.Series
    judged_by: str
    hints: pl.Series | None = None
    """For each position, more detail for the reason, or null."""


@dataclass(frozen=True)
class Skipped:
    """The rows of one chunk that are exact copies. They are neither published nor quarantined, whatever they break."""

    positions: pl.Series
    batches: pl.Series
    """For each position, the other batch that published the row. Null for a copy of one of this batch's rows."""

    @property
    def of_other_batches(self) -> pl.Series:
        return self.positions.filter(self.batches.is_not_null())

    @property
    def of_this_batch(self) -> pl.Series:
        return self.positions.filter(self.batches.is_null())


NONE_SKIPPED = Skipped(no_positions(), pl.Series(dtype=pl.String))


@dataclass(frozen=True)
class Outcome:
    """A rule's result on a whole batch."""

    status: Status
    message: str
    judged_by: str | None = None
    newest: datetime | None = None
    """From the freshness rule: the newest time among the good rows."""
    measures: tuple[Measure, ...] = ()


NO_RECORDS = Outcome("not_run", "There are no records to judge")


@dataclass(frozen=True)
class ChunkRows:
    """A chunk as rules see it."""

    size: int
    fields: Mapping[str, Field]
    malformed: Broken
    numbers: Callable[[pl.Series], pl.Series]
    """Gives the row numbers in the batch for positions in the chunk."""
    malformed_text: Callable[[], pl.Series]
    """Gives the raw text of each malformed record, and on further lines, the values of its file's folders."""
    start: int
    """How many rows came before it in this pass."""
    undeclared: Callable[[], Mapping[str, pl.Series]]
    """Gives the undeclared columns that are published: fractions as numbers, and all else as text."""
    undeclared_members: Undeclared
    is_settled: bool = False
    """On a replay, true for the rows that earlier steps published, skipped or discarded. They are not judged."""

    def values(self, column: Column) -> pl.Series:
        """One for each row, or within an array for each item. Null where the cell is null or mistyped."""
        return self.fields[column.name].typed.values

    def unread(self, columns: Iterable[Column]) -> pl.Series:
        """The positions with no typed value to judge: mistyped cells and malformed records."""
        fields = [self.fields[column.name] for column in columns]
        in_array = any(field.level.indexes for field in fields)
        malformed = self.malformed.positions.clear() if in_array else self.malformed.positions
        return pl.concat([malformed, *(field.unread for field in fields)])

    def readable(self, columns: Sequence[Column]) -> list[pl.Series]:
        """The columns, without the rows that are unread in any of them."""
        kept = all_but(self.unread(columns), self.size)
        return [self.values(column).filter(kept) for column in columns]


class Context(Protocol):
    """What a rule may know beyond its rows. A state keeps only ``gx`` of it, since Spark sends states elsewhere."""

    @property
    def as_of(self) -> datetime: ...

    @property
    def dialect(self) -> Dialect: ...

    @property
    def gx(self) -> GreatExpectations: ...

    @property
    def published_keys(self) -> "PublishedKeys | None":
        """None without a store, or without ``deduplicate``."""

    @property
    def could_be_personal(self) -> Callable[[str, str], bool]:
        """By a column's name and a good row's value. A state may keep this too."""

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """The same object for every rule that asks with this key."""

    def entered(self, resource: AbstractContextManager[T]) -> T:
        """It is closed when the batch has been judged."""

    def modified_times(self) -> list[datetime]:
        """Of the batch's files."""

    def referenced_values(self, referenced: "Referenced", column: Column, rule_id: str) -> pl.Series:
        """Sorted, distinct, and typed as the column."""

    def key_index(self, columns: Sequence[Column]) -> object:
        """An index of the keys that the batch has already published. On a first check it is empty."""

    def earlier_reports(self) -> Iterable[Report]:
        """Of the contract's other published batches as of earlier times, the latest first."""


class RuleState(ABC):
    """One rule's progress through one batch. The engine raises an error for a rule that ends with no result."""

    def preview(self, rows: ChunkRows) -> None:  # noqa: B027 - optional
        """For a rule that sets ``takes_first_pass``: every chunk comes here before any goes to ``see``.

        On a replay, the rows that the batch has published come first.
        """

    def preview_split(self, rows: ChunkRows, bad: pl.Series, skipped: Skipped) -> None:  # noqa: B027 - optional
        """The same for a rule that sets ``follows_other_rules``. A row that was discarded is bad."""

    @abstractmethod
    def see(self, rows: ChunkRows) -> Question | Broken | None:
        """A row rule gives a question for GX, or the positions that break it. Any other rule gives None."""

    def skipped(self, rows: ChunkRows) -> Skipped | None:
        """At most one rule of a contract skips rows."""
        return None

    def see_split(self, rows: ChunkRows, bad: pl.Series) -> None:  # noqa: B027 - optional
        """Called for each chunk once its quarantined positions are known."""

    def merge(self, later: Self) -> None:  # noqa: B027 - optional
        """For a rule that sets ``runs_in_partitions``: take in the state of the next partition."""

    def finish(self, total: int) -> Outcome | None:
        """The result of a rule about the whole batch. That of a row rule is counted from what ``see`` gave."""
        return None


@dataclass(frozen=True)
class EachChunk(RuleState):
    """For a row rule that carries nothing from one chunk to the next."""

    judge: Callable[[ChunkRows], Question | Broken]

    def see(self, rows: ChunkRows) -> Question | Broken:
        return self.judge(rows)


@dataclass(frozen=True)
class AtTheEnd(RuleState):
    """For a rule about the whole batch whose outcome another rule's state has worked out."""

    outcome: Callable[[int], Outcome]

    def see(self, rows: ChunkRows) -> None:
        return None

    def finish(self, total: int) -> Outcome:
        return self.outcome(total)


@dataclass(frozen=True)
class Settled(RuleState):
    """For a rule that needs no rows. Without an outcome, its result must come from the header or the executor."""

    outcome: Outcome | None = None

    def see(self, rows: ChunkRows) -> None:
        return None

    def finish(self, total: int) -> Outcome | None:
        return self.outcome
