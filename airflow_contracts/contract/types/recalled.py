"""One column of a replay from a typed source, such as Parquet, in which some cells may have been repaired.

The quarantine's JSON cannot tell a date from a text, or a float32 from a float64. So an unchanged cell is judged
in its original Arrow form, and only an edited one as JSON.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl
import pyarrow as pa

from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.arrow_types import is_narrow_float, retyped
from airflow_contracts.contract.types.cells import Cells, Typed
from airflow_contracts.contract.types.column import TEMPORAL, Column, folded
from airflow_contracts.contract.types.json import JsonCells, json_cells, parse_json
from airflow_contracts.contract.types.series import null_unless


@dataclass(frozen=True)
class RecalledCells:
    original: ArrowCells
    edits: JsonCells
    """Null where the cell is unchanged."""
    unchanged: pl.Series

    @classmethod
    def of(cls, original: ArrowCells, stored: JsonCells, known_unchanged: pl.Series | None = None) -> Self:
        unchanged = pl.repeat(False, len(stored.text), eager=True) if known_unchanged is None else known_unchanged
        unknown = (~unchanged).arg_true()
        as_stored = stored.as_json(unknown)
        is_same = original.as_json(unknown) == as_stored
        widened = retyped(original.array, lambda leaf: pa.float64() if is_narrow_float(leaf) else leaf)
        if widened is not original.array:  # which is how earlier versions wrote it
            is_same |= ArrowCells(widened).as_json(unknown) == as_stored
        unchanged = unchanged.clone().scatter(unknown, is_same) if len(unknown) else unchanged
        return cls(original, stored.where(~unchanged), unchanged)

    def typed(self, column: Column) -> Typed:
        edited = self.edits.typed(column)
        if column.type in TEMPORAL and column.time_format and pa.types.is_temporal(self.original.array.type):
            # The export showed this cell in ISO 8601, so an edit in that form must not have its day and month swapped.
            in_iso = self.edits.typed(replace(column, time_format=None))
            edited = _merged(in_iso.values.is_not_null(), in_iso, edited)
        return _merged(self.unchanged, self.original.typed(column), edited)

    def opened(self, column: Column) -> tuple[Typed, Mapping[str, Cells]]:
        original, originals = self.original.opened(column)
        is_map = pa.types.is_map(self.original.array.type) and column.type == "object"
        edited, edits = (_pairs_as_objects(self.edits) if is_map else self.edits).opened(column)
        shape = _merged(self.unchanged, original, edited)
        if column.type == "array":
            return shape, {"": self._items(shape.values, original.values, originals, edited.values, edits)}
        return shape, self._members(originals, edits)

    def shown(self, positions: pl.Series) -> pl.Series:
        return self.original.shown(positions).zip_with(self.unchanged.gather(positions), self.edits.shown(positions))

    def undeclared(self) -> pa.Array:
        return self.shown(pl.int_range(len(self.unchanged), eager=True)).to_arrow()

    def _members(self, originals: Mapping[str, Cells], edits: Mapping[str, Cells]) -> dict[str, Cells]:
        size = len(self.unchanged)
        names = {folded(name): name for name in (*edits, *originals)}
        old = {folded(name): cells for name, cells in originals.items() if isinstance(cells, ArrowCells)}
        new = {folded(name): cells for name, cells in edits.items() if isinstance(cells, JsonCells)}
        no_original = ArrowCells(pa.nulls(size))
        no_edit = json_cells([None] * size)
        return {
            name: RecalledCells.of(old.get(key, no_original), new.get(key, no_edit), self.unchanged)
            for key, name in names.items()
        }

    def _items(
        self,
        lengths: pl.Series,
        original_lengths: pl.Series,
        originals: Mapping[str, Cells],
        edited_lengths: pl.Series,
        edits: Mapping[str, Cells],
    ) -> Cells:
        """Pairs each edited item with the original item at the same index."""
        rows = lengths.fill_null(0).to_frame("length").with_row_index("row").filter(pl.col("length") > 0)
        items = rows.select("row", index=pl.int_ranges("length")).explode("index")
        old = originals.get("", ArrowCells(pa.nulls(0)))
        new = edits[""]
        assert isinstance(old, ArrowCells) and isinstance(new, JsonCells)  # noqa: S101, PT018 - each opens to its own kind
        old_positions, new_positions = (_flat_positions(items, each) for each in (original_lengths, edited_lengths))
        return RecalledCells.of(
            ArrowCells(old.array.take(old_positions.to_arrow())),
            JsonCells(new.text.gather(new_positions), new.kinds.gather(new_positions)),
            self.unchanged.gather(items["row"]),
        )


@dataclass(frozen=True)
class StillMistyped:
    """For a quarantine of format 1, which has no originals: a cell that failed its type must not pass as JSON."""

    cells: JsonCells
    mistyped: pl.Series

    def typed(self, column: Column) -> Typed:
        return self._with_mistyped(self.cells.typed(column), column)

    def opened(self, column: Column) -> tuple[Typed, Mapping[str, Cells]]:
        shape, inner = self.cells.where(~self.mistyped).opened(column)
        return self._with_mistyped(shape, column), inner

    def shown(self, positions: pl.Series) -> pl.Series:
        return self.cells.shown(positions)

    def undeclared(self) -> pa.Array:
        return self.cells.undeclared()

    def _with_mistyped(self, typed: Typed, column: Column) -> Typed:
        positions = self.mistyped.arg_true()
        hints = pl.repeat("as when it was checked", len(positions), eager=True)
        return _merged(self.mistyped, Typed(column.nulls(len(self.mistyped)), positions, hints), typed)


def _pairs_as_objects(cells: JsonCells) -> JsonCells:
    """The quarantine has a map as a list of pairs."""

    def as_object(value: Any) -> Any:
        is_map = all(isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], str) for pair in value)
        return tuple(map(tuple, value)) if is_map else value

    lists = (cells.kinds == "a list").arg_true()
    objects = json_cells([as_object(parse_json(text)) for text in cells.text.gather(lists)])
    return JsonCells(cells.text.clone(), cells.kinds.clone()).with_cells(lists, objects)


def _flat_positions(items: pl.DataFrame, lengths: pl.Series) -> pl.Series:
    """Each item's position in the flattened arrays of these lengths. Null where its array is too short."""
    lengths = lengths.fill_null(0)
    starts = lengths.cum_sum() - lengths
    return null_unless(starts.gather(items["row"]) + items["index"], items["index"] < lengths.gather(items["row"]))


def _merged(takes_first: pl.Series, first: Typed, second: Typed) -> Typed:
    positions = [
        pl.DataFrame({"position": typed.mistyped, "hint": typed.hints.cast(pl.String)}).filter(
            taken.gather(typed.mistyped)
        )
        for typed, taken in ((first, takes_first), (second, ~takes_first))
    ]
    merged = pl.concat(positions).sort("position")
    values = first.values.zip_with(takes_first, second.values)
    return Typed(values, merged["position"].alias(""), merged["hint"].alias(""))
