"""A column's type, and the settings that say how its values are written."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

import polars as pl

TypeName: TypeAlias = Literal[
    "string", "integer", "number", "decimal", "boolean", "date", "timestamp", "array", "object"
]
TYPES: tuple[TypeName, ...] = get_args(TypeName)
SCALARS = TYPES[:-2]
NUMERIC: tuple[TypeName, ...] = ("integer", "number", "decimal")
TEMPORAL: tuple[TypeName, ...] = ("date", "timestamp")


@dataclass(frozen=True)
class Column:
    name: str
    type: TypeName
    description: str | None = None
    pii: str | None = None
    aliases: tuple[str, ...] = ()
    """Other names that the source may use."""
    message_part: Literal["header", "key"] | None = None
    """Where a Kafka message has it, if not in its value. Any other source has it as a usual column."""
    symbol: str | None = None
    """A currency sign or a unit that may stand beside a number."""
    precision: int = 38
    scale: int = 0
    timezone: str = "UTC"
    time_format: str | None = None
    ambiguous: Literal["earliest", "latest"] | None = None
    unit: Literal["us", "ns"] = "us"
    truncate: bool = False
    untyped: bool = False
    """For the type ``any``: a string column that takes a value of any kind as its text."""
    parts: tuple["Column", ...] = ()
    """An array's item, or an object's members. The name of each is its whole path."""
    key: str = ""
    """A member's name in its object."""
    shape: str = ""
    """The path with a NUL in the place of each array index."""

    @property
    def in_array(self) -> bool:
        return "\0" in self.shape

    @property
    def source_keys(self) -> tuple[str, ...]:
        """The folded names that it may have in the source, or in its object. Its own comes first."""
        return tuple(map(folded, (self.key, *self.aliases)))

    @property
    def name_in_message(self) -> str:
        """``header.id`` reads the header ``id``, so that the value may have an ``id`` too. Likewise ``key.id``."""
        return self.key.removeprefix(f"{self.message_part}.") if self.message_part else self.key

    def walk(self) -> Iterator["Column"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def dtype(self) -> pl.DataType:
        dtypes: dict[TypeName, pl.DataType] = {
            "string": pl.String(),
            "integer": pl.Int64(),
            "number": pl.Float64(),
            "decimal": pl.Decimal(self.precision, self.scale),
            "boolean": pl.Boolean(),
            "date": pl.Date(),
            "timestamp": pl.Datetime(self.unit, "UTC"),
            "array": pl.Int64(),
            "object": pl.Boolean(),
        }
        return dtypes[self.type]

    @property
    def noun(self) -> str:
        if self.untyped:
            return "a value of any type"
        if self.type == "decimal":
            return f"a decimal({self.precision}, {self.scale})"
        return f"{'an' if self.type[0] in 'aio' else 'a'} {self.type}"

    @property
    def plain(self) -> "Column":
        """For reading values that have already been typed."""
        return replace(self, aliases=(), symbol=None, timezone="UTC", time_format=None, untyped=False)

    def nulls(self, count: int) -> pl.Series:
        return pl.Series([None], dtype=self.dtype).new_from_index(0, count)


@dataclass(frozen=True)
class Dialect:
    """How files are written: the ``csv`` and ``json`` sections. None means that the contract does not set it."""

    delimiter: str | None = None
    encoding: str | None = None
    null_values: tuple[str, ...] = ()
    decimal: str | None = None
    thousands: str | None = None
    trim: bool = True
    quote: str | None = None
    """A double quote, or ``none``."""
    escape: str | None = None
    """A backslash, or ``none``."""
    footer: int | None = None
    check_footer: bool = True
    records: str | None = None
    """The path to the records within a JSON envelope."""

    @property
    def decimal_mark(self) -> str:
        return self.decimal or ("," if self.thousands == "." else ".")


ESCAPED_NULL = "\\N"
"""How databases write a null in their dumps."""
PLAIN = Dialect(decimal=".")
"""Numbers as JSON and contracts write them, where 150.000 can only be one hundred and fifty."""


def folded(name: str) -> str:
    """A column name, normalised for matching."""
    return name.strip().casefold()
