"""Arrays and objects, taken apart into one flat column for each path, and put together again once typed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl
import pyarrow as pa

from airflow_contracts.contract.types.aliases import cells_of
from airflow_contracts.contract.types.cells import Cells, Typed, no_positions
from airflow_contracts.contract.types.column import Column, folded
from airflow_contracts.contract.types.json import json_cells
from airflow_contracts.contract.types.sheet import SheetCells

Undeclared = Mapping[str, Sequence[str]]
"""For each object's path, the names of the undeclared members that are published."""


@dataclass(frozen=True)
class Level:
    """Where each value of a path is in its chunk."""

    rows: pl.Series | None = None
    """None outside any array, where there is one value for each row."""
    indexes: tuple[pl.Series, ...] = ()
    """Each value's index in each array around it."""

    def within_items(self, lengths: pl.Series) -> "Level":
        frame = lengths.fill_null(0).to_frame("length").with_row_index("parent").filter(pl.col("length") > 0)
        items = frame.select("parent", index=pl.int_ranges("length")).explode("index")
        parents = items["parent"].alias("")
        outer = (index.gather(parents) for index in self.indexes)
        return Level(parents if self.rows is None else self.rows.gather(parents), (*outer, items["index"].alias("")))


@dataclass(frozen=True)
class Field:
    """The values of one column, or of one path within a column."""

    column: Column
    cells: Cells | None
    typed: Typed
    """For an array, its lengths. For an object, true wherever it is not null."""
    level: Level = field(default_factory=Level)
    unread: pl.Series = field(default_factory=no_positions)
    """The positions at which this field, or an object around it, is mistyped."""
    orphaned: pl.Series = field(default_factory=no_positions)
    """The positions at which its parent object is null."""
    parts: tuple["Field", ...] = ()
    others: Mapping[str, Cells] = field(default_factory=dict)
    """An object's undeclared members."""

    def walk(self) -> Iterator["Field"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def places(self, positions: pl.Series) -> pl.Series:
        """Such as "item 2, at items[1].sku"."""
        indexes = [pl.lit(index.gather(positions)) for index in self.level.indexes]
        first, *rest = self.column.shape.split("\0")
        path = [piece for index, after in zip(indexes, rest, strict=True) for piece in (index, pl.lit(after))]
        number = pl.concat_str([index + 1 for index in indexes], separator=".")
        return pl.select(pl.concat_str(pl.lit("item "), number, pl.lit(f", at {first}"), *path).alias("")).to_series()


def _as_text(cells: Cells, size: int) -> Typed:
    array = cells.undeclared()
    plain = array.type in (pa.string(), pa.large_string(), pa.bool_()) or pa.types.is_integer(array.type)
    text = pl.Series("", array.cast(pa.large_string())) if plain else cells.shown(pl.int_range(size, eager=True))
    typed = Typed(text, no_positions(), text.clear())
    return cells.with_errors(typed) if isinstance(cells, SheetCells) else typed


def read_field(column: Column, cells: Cells | None, size: int, parent: Field | None = None) -> Field:
    level = Level()
    inherited = no_positions()
    orphaned = no_positions()
    if parent and parent.column.type == "array":
        level = parent.level.within_items(parent.typed.values)
    elif parent:
        level = parent.level
        inherited = parent.unread
        orphaned = parent.typed.values.is_null().arg_true()
    inner: Mapping[str, Cells] = {}
    if column.type in ("array", "object"):
        typed, inner = (cells or json_cells([None] * size)).opened(column)
    elif cells is None:
        typed = Typed.absent(column, size)
    else:
        typed = _as_text(cells, size) if column.untyped else cells.typed(column)
    whole = Field(column, cells, typed, level, pl.concat([inherited, typed.mistyped]), orphaned)
    if not column.parts:
        return whole
    by_key = {folded(name): member for name, member in inner.items()}
    count = int(typed.values.sum()) if column.type == "array" else size
    parts = tuple(read_field(part, cells_of(part, by_key, count), count, whole) for part in column.parts)
    declared = {key for part in column.parts for key in part.source_keys}
    others = {name: member for name, member in inner.items() if folded(name) not in declared}
    return Field(column, cells, typed, level, whole.unread, orphaned, parts, others)


def published_type(column: Column, undeclared: Undeclared) -> pa.DataType:
    if column.type == "array":
        return pa.large_list(published_type(column.parts[0], undeclared))
    if column.type == "object":
        declared = [(part.key, published_type(part, undeclared)) for part in column.parts]
        return pa.struct([*declared, *((name, pa.large_string()) for name in undeclared.get(column.name, ()))])
    return column.nulls(0).to_arrow().type


def published(whole: Field, undeclared: Undeclared) -> pa.Array:
    """Undeclared members are published as text, so that every file and chunk agrees on their type."""
    values = whole.typed.values
    if not whole.parts:
        return values.to_arrow()
    parts = [published(part, undeclared) for part in whole.parts]
    null = values.is_null().to_arrow()
    if whole.column.type == "array":
        offsets = pl.concat([pl.Series([0]), values.fill_null(0).cum_sum()]).to_arrow()
        return pa.LargeListArray.from_arrays(offsets, parts[0], mask=null)
    others = {folded(name): cells for name, cells in whole.others.items()}
    everywhere = pl.int_range(len(values), eager=True)
    parts += [
        others[key].shown(everywhere).to_arrow() if key in others else pa.nulls(len(values), pa.large_string())
        for key in map(folded, undeclared.get(whole.column.name, ()))
    ]
    return pa.StructArray.from_arrays(parts, fields=list(published_type(whole.column, undeclared)), mask=null)
