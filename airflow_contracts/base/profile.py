"""What is kept of a batch so that later ones can be compared with it. It holds no personal or undeclared value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta


@dataclass(frozen=True)
class ColumnProfile:
    """Its counts are of the profile's sample."""

    nulls: int
    size: float | None = None
    """The geometric mean of the numbers other than zero, without their signs, to two digits."""
    spread: float = 0
    """The standard deviation of their logarithms."""
    zeros: int | None = None
    negatives: int | None = None
    mix: Mapping[str, int] | None = None
    """By label, the common values of a column that has few."""
    old: int | None = None
    """Of the column that `freshness` names, the times that were older than ``old_age``."""
    old_age: timedelta | None = None


@dataclass(frozen=True)
class Lesson:
    """A level that a person accepted by releasing a batch."""

    offset: float
    as_of: datetime


@dataclass(frozen=True)
class Profile:
    rows: int
    sampled: int = 0
    """How many good rows its columns were measured on."""
    columns: Mapping[str, ColumnProfile] = field(default_factory=dict)
    per: str | None = None
    segments: Mapping[str, int] = field(default_factory=dict)
    """By label, how many of all the good rows have each value of ``per``."""
    departures: Mapping[str, float] = field(default_factory=dict)
    """For each measure that was unusual, how far it was from its level. A release makes lessons of these."""
    lessons: Mapping[str, Lesson] = field(default_factory=dict)
    """Those in force, which each batch hands on to the next."""
