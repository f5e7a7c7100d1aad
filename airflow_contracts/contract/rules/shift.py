"""How a promise has moved between two versions of a contract."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeAlias


class Bump(IntEnum):
    NONE = 0
    PATCH = 1
    MINOR = 2
    MAJOR = 3

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Shift:
    bump: Bump
    tighter: bool = False
    """Whether the new version may refuse data that the old one accepted."""
    looser: bool = False

    def __or__(self, other: "Shift") -> "Shift":
        return Shift(max(self.bump, other.bump), self.tighter or other.tighter, self.looser or other.looser)


REWORDED = Shift(Bump.PATCH)
TIGHTENED = Shift(Bump.PATCH, tighter=True)
WIDENED = Shift(Bump.MINOR, looser=True)
WEAKENED = Shift(Bump.MAJOR, looser=True)
UNCLASSIFIED = Shift(Bump.MAJOR, tighter=True, looser=True)

Limit: TypeAlias = Any
"""Something that compares, such as a number or a set. The greater it is, the more data it lets through."""


def moved(old: Limit, new: Limit, loosening: Shift = WIDENED) -> Shift:
    return (REWORDED if new >= old else TIGHTENED) | (REWORDED if new <= old else loosening)


def counts_moved(old: tuple[int | None, int | None], new: tuple[int | None, int | None]) -> Shift:
    """For the fewest and the most of something."""
    before, after = ((-(fewest or 0), math.inf if most is None else most) for fewest, most in (old, new))
    return moved(before[0], after[0]) | moved(before[1], after[1])
