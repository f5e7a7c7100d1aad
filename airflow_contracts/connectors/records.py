"""What every format's reader gives, and the limits that they share."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, Self, TypeAlias

import polars as pl
import pyarrow as pa

from airflow_contracts.connectors.part import Provenance
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.cells import Cells
from airflow_contracts.contract.types.column import Dialect, folded
from airflow_contracts.contract.types.json import JsonCells
from airflow_contracts.contract.types.series import all_but

CHUNK_CELLS = 3_000_000
CHUNK_ROWS = 330_000
"""A chunk costs about 20 ms however small it is, and about seven are in memory at once."""
MAX_RECORD_BYTES = 32 * 1024 * 1024
MAX_COLUMNS = 10_000


class UnreadableError(Exception):
    """The file fails the rule ``readable``. The message goes into the report, so it holds no cell."""


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...] | None
    """None where each record names its own columns."""
    title_lines: int = 0
    types: Mapping[str, pa.DataType] = field(default_factory=dict)
    delimiter: str | None = None
    """Set only for delimited text, where every cell is a string."""
    from_keys: bool = False
    """Whether the names were gathered from the records' own keys."""
    key_sets: Mapping[frozenset[str], int] = field(default_factory=dict)
    """Of dictionaries: each set of folded keys, with the number of the first that has it."""
    footer_lines: int = 0
    """With any repeats of the header. It is known once the records have been read."""
    footer_start: Sequence[str] = ()
    """The cells of the footer's first line that is not blank. They are known then too."""
    tombstones: int = 0
    """Messages with no value. They are known then too."""

    def describing(self, source: Provenance) -> Provenance:
        decimals = [name for name, kind in self.types.items() if pa.types.is_decimal(kind)]
        return replace(source, delimiter=self.delimiter, names=self.names or (), decimals=decimals)


Unit: TypeAlias = Literal["line", "sheet_row", "record", "offset"]


@dataclass(frozen=True)
class Places:
    """Where some records start in their file, counted from 1."""

    unit: Unit
    first: int = 0
    offsets: pl.Series | None = None
    """Each record's distance from ``first``. None where they follow one another."""
    partitions: pl.Series | None = None
    """For messages, whose offsets count from 0."""

    def at(self, positions: pl.Series) -> pl.Series:
        return (positions if self.offsets is None else self.offsets.gather(positions)).cast(pl.Int64) + self.first

    def filter(self, kept: pl.Series) -> Self:
        return replace(self, offsets=kept.arg_true() if self.offsets is None else self.offsets.filter(kept))

    def slice(self, start: int, size: int) -> Self:
        if self.offsets is None:
            return replace(self, first=self.first + start)
        partitions = None if self.partitions is None else self.partitions.slice(start, size)
        return replace(self, offsets=self.offsets.slice(start, size), partitions=partitions)


@dataclass(frozen=True)
class Records:
    """Consecutive records of one file, not yet typed."""

    size: int
    cells: Mapping[str, Cells]
    """By the file's own names. A malformed record is null in every column."""
    received: Callable[[pl.Series], pl.Series]
    """The records at some positions, as JSON."""
    malformed: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.UInt32))
    flaws: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    """What is wrong with each malformed record."""
    numbers: pl.Series | None = None
    """Original row numbers; set only on replay and on Spark."""
    files: pl.Series | None = None
    """Each record's original file as JSON, or null if its batch had only one; set only on replay."""
    folders: Mapping[str, str | None] | None = None
    """The columns that the original file had from its folders. A reader sets it only on replay."""
    originals: Mapping[str, pa.Array] = field(default_factory=dict)
    """The columns that carry their own types, as they were before any repair."""
    places: Places | None = None

    @property
    def are_messages(self) -> bool:
        return self.places is not None and self.places.unit == "offset"

    def with_malformed(self, positions: pl.Series, flaw: str) -> Self:
        """Only for JSON. The positions are of records that are not yet malformed."""
        if not len(positions):
            return self
        kept = all_but(positions, self.size)
        cells: Mapping[str, Any] = self.cells
        malformed = pl.concat([self.malformed, positions])
        return replace(
            self,
            cells={name: one.where(kept) for name, one in cells.items()},
            malformed=malformed.sort(),
            flaws=self.flaws.extend_constant(flaw, len(positions)).gather(malformed.arg_sort()),
        )


class Reader(Protocol):
    header: Header

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        """All records in order. ``only`` may name the columns needed, folded. Of a single one, its newest time."""


Opener: TypeAlias = Callable[[Dialect, Mapping[str, str]], Reader]
"""Takes the dialect, and the contract's names by their folded forms and those of their aliases."""


def typed_records(size: int, cells: Mapping[str, ArrowCells | JsonCells]) -> Records:
    """From a source that carries its own types, and so has no malformed records."""

    def received(positions: pl.Series) -> pl.Series:
        members = [
            pl.lit(json.dumps(name, ensure_ascii=False) + ":") + pl.lit(column.as_json(positions))
            for name, column in cells.items()
        ]
        return pl.select(("{" + pl.concat_str(members, separator=",") + "}").alias("")).to_series()

    originals = {name: one.array for name, one in cells.items() if isinstance(one, ArrowCells)}
    return Records(size, cells, received, originals=originals)


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UnreadableError(f"it has more columns than the limit of {MAX_COLUMNS:,}")


def check_names(names: Sequence[str], declared: Mapping[str, str]) -> None:
    check_width(len(names))
    first: dict[str, int] = {}
    for number, spelling in enumerate(map(folded, names), 1):
        name = folded(declared.get(spelling, spelling))  # an alias counts as its column
        if first.setdefault(name, number) != number:
            called = f'"{declared[name]}"' if name in declared else "the same"
            raise UnreadableError(f"columns {first[name]} and {number} are both named {called}. Rename or remove one")


def too_long() -> UnreadableError:
    return UnreadableError(
        f"a record is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB. Look for an unclosed quote or bracket, "
        "or set json.records if it is an envelope"
    )
