"""What a source that moves on from batch to batch may ask of the store."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, TypeVar

from airflow_contracts.base.report import Report

T = TypeVar("T")
Document: TypeAlias = dict[str, Any]
Kind: TypeAlias = Literal["schema", "business"]


class Refused(NamedTuple):
    """A message that waits in a batch's quarantine."""

    partition: int
    offset: int
    rules: Sequence[str]
    kind: Kind
    """``schema`` if any of those rules is of that kind, and otherwise ``business``."""
    may_be_early: bool
    """Whether it broke only ``references``, or waits for a member of its group that may have."""
    is_published: bool
    """By an earlier check, which a held one has not replaced."""


class Bookkeeping(Protocol):
    @property
    def batch(self) -> str:
        """The one that is being read."""

    @property
    def as_of(self) -> datetime: ...

    @property
    def is_enforced(self) -> bool:
        """If not, nothing may be changed."""

    def read(self, names: Sequence[str]) -> Document:
        """A document of the source's own, which is empty at first."""

    def change(self, names: Sequence[str], edit: Callable[[Document], T]) -> T:
        """The edit changes the document in place, and is called again if another task changes it meanwhile."""

    def result(self, batch: str) -> Report | None:
        """Of its latest enforced check."""

    def refused(self, batch: str, *, only_early: bool) -> Iterator[Refused]: ...

    def try_again(self, batch: str, number: int) -> list[str]:
        """Replay the rows that broke ``references``, and load those that now pass. Gives what a person should know."""
