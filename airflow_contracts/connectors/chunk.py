"""A run of a batch's rows that is judged together: as received, and typed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl
import pyarrow as pa

from airflow_contracts.connectors.joined import Piece
from airflow_contracts.connectors.records import Header, Records
from airflow_contracts.contract.rules.state import READER, Broken, ChunkRows
from airflow_contracts.contract.types.cells import Cells, Typed, typed_text
from airflow_contracts.contract.types.column import PLAIN, Column, folded
from airflow_contracts.contract.types.nested import Field, published
from airflow_contracts.contract.types.series import all_but


@dataclass(frozen=True)
class Chunk:
    first_row: int
    file: str | None
    """Named only where the batch has several."""
    records: Records
    fields: Mapping[str, Field]
    """Every declared column, and every path within one."""
    undeclared: Mapping[str, pa.Array]
    undeclared_members: Mapping[str, Sequence[str]]
    text_header: Header | None = None
    """Given where the chunk is of a delimited file or a sheet."""
    pieces: Sequence[Piece] = ()
    """Given, in place of ``file`` and ``text_header``, where small files were joined."""

    @property
    def size(self) -> int:
        return self.records.size

    @property
    def rows(self) -> ChunkRows:
        malformed = Broken(self.records.malformed, READER, self.records.flaws)
        return ChunkRows(
            self.size,
            self.fields,
            malformed,
            self.row_numbers,
            malformed_text=self._malformed_text,
            start=self.first_row - 1,
            undeclared=self._undeclared_values,
            undeclared_members=self.undeclared_members,
        )

    def _undeclared_values(self) -> dict[str, pl.Series]:
        by_key = {folded(name): cells for name, cells in self.records.cells.items()}
        found = {}
        for name, array in self.undeclared.items():
            is_number = array.type in (pa.float32(), pa.float64()) or pa.types.is_decimal128(array.type)
            kind = array.type if is_number else pa.large_string()
            found[name] = pl.Series("", undeclared_array(by_key.get(folded(name)), kind, self.size))
        return found

    def _malformed_text(self) -> pl.Series:
        received = self.records.received(self.records.malformed)
        text = received.str.json_path_match("$").fill_null(received)
        return text + "".join(f"\n{value}" for value in (self.records.folders or {}).values() if value)

    def retyped(self, column: Column) -> pl.Series:
        """For rows that were published under another type of the column: the same values, under today's."""
        typed = self.fields[column.name].typed
        cells = self.fields[column.name].cells
        if not cells or not len(typed.mistyped):
            return typed.values
        from_text = typed_text(cells.shown(typed.mistyped), column, PLAIN, delimited=False)
        return typed.values.scatter(typed.mistyped, from_text.values)

    def row_numbers(self, positions: pl.Series) -> pl.Series:
        numbers = self.records.numbers
        return positions.cast(pl.Int64) + self.first_row if numbers is None else numbers.gather(positions)

    def by_file(self, bad: pl.Series) -> Iterator[tuple["Chunk", pl.Series]]:
        """Each joined file with its own bad positions, and as much as tells how it ends."""
        for piece in self.pieces:
            start = piece.first_row - self.first_row
            size = piece.records.size
            fields = {name: _sliced(field, start, size) for name, field in self.fields.items()}
            chunk = Chunk(piece.first_row, piece.part.address, piece.records, fields, {}, {}, piece.header)
            yield chunk, _within(bad, start, size)

    def without(self, bad: pl.Series, columns: Sequence[str]) -> pa.Table:
        """The rows to publish. Declared strings are views, which spares copying them."""
        kept = all_but(bad, self.size)
        mask = kept.to_arrow()

        def declared(field: Field) -> pa.Array:
            if field.parts:
                return published(field, self.undeclared_members).filter(mask)
            return field.typed.values.filter(kept).to_arrow(compat_level=pl.CompatLevel.newest())

        undeclared = {name: array.filter(mask) for name, array in self.undeclared.items()}
        return pa.table({name: declared(self.fields[name]) for name in columns} | undeclared)


def undeclared_array(cells: Cells | None, kind: pa.DataType, size: int) -> pa.Array:
    if cells is None:
        return pa.nulls(size, kind)
    array = cells.undeclared()
    return array if array.type == kind else cells.shown(pl.int_range(size, eager=True)).to_arrow()


def _within(positions: pl.Series, start: int, size: int) -> pl.Series:
    """Counted from ``start``."""
    found = positions.to_numpy()
    return pl.Series(found[(found >= start) & (found < start + size)] - start, dtype=pl.UInt32)


def _sliced(field: Field, start: int, size: int) -> Field:
    """Without its cells and hints."""
    typed = field.typed
    mistyped = _within(typed.mistyped, start, size) if len(typed.mistyped) else typed.mistyped
    values = typed.values.slice(start, size)
    return replace(field, cells=None, typed=Typed(values, mistyped, typed.hints.head(0)), unread=mistyped)
