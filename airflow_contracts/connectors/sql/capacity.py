"""What a table's column can hold, in the same terms for every database."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal[
    "text", "parsed text", "integer", "float", "decimal", "boolean", "date", "timestamp", "json", "anything", "unknown"
]
"""A column of parsed text, such as a UUID, takes a text or refuses it, and changes only its spelling."""


@dataclass(frozen=True)
class Capacity:
    declared: str
    """The type as the database writes it."""
    kind: Kind
    characters: int | None = None
    octets: int | None = None
    choices: tuple[str, ...] | None = None
    is_padded: bool = False
    """Whether spaces at the end of a text are lost."""
    character_set: str | None = None
    """None if it has every character."""
    bits: int = 64
    is_unsigned: bool = False
    precision: int | None = None
    scale: int | None = None
    """The digits after the point, of a number or of a second."""
    has_zone: bool = False
    seconds: tuple[int, int] | None = None
    """The first and the last second that it holds, counted from 1970."""
    fills_nulls: bool = False
    """Whether it puts a value of its own in the place of a null."""


def choices_in(declared: str) -> tuple[str, ...]:
    """Those of a type such as ``enum('a', 'b')``."""
    return tuple(choice.replace("''", "'") for choice in re.findall("'((?:[^']|'')*)'", declared))
