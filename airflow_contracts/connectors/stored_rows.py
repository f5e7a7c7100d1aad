"""Records that are read again from their stored form, as their own source would have given them."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import IO, Any, Protocol

import polars as pl
import pyarrow as pa

from airflow_contracts.connectors.envelopes import with_foreign_objects_malformed
from airflow_contracts.connectors.files.grammar import Grammar
from airflow_contracts.connectors.files.json_lines import PYTHON_OVERHEAD, gathered
from airflow_contracts.connectors.part import OwnReader, Provenance
from airflow_contracts.connectors.records import Header, Places, Reader, Records, Unit
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.cells import Cells
from airflow_contracts.contract.types.column import Dialect, folded
from airflow_contracts.contract.types.delimited import TextCells
from airflow_contracts.contract.types.json import DECODER, JSON_KINDS, JsonCells
from airflow_contracts.contract.types.recalled import RecalledCells, StillMistyped
from airflow_contracts.contract.types.series import VALUE, computed
from airflow_contracts.contract.types.sheet import SheetCells, errors_in

_ROWS_AT_ONCE = 20_000
_DOUBTFUL = "it is a header or a footer, or has escapes that were read as text: discard it, or check its file again"


@dataclass(frozen=True)
class StoredRow:
    row: int
    data: str
    """As JSON: an object, or a string for the raw text of a malformed record."""
    file: str | None = None
    is_repaired: bool = False
    mistyped: frozenset[str] = frozenset()
    """The folded names of the columns that are known to fail their type, though their JSON may not show it."""
    is_doubtful: bool = False
    """Whether a check would now read its line differently, or not as a record."""
    place: tuple[Unit, int] | None = None


class Originals(Protocol):
    def file_of(self, row: int) -> int: ...

    def fetch(self, rows: pl.Series) -> Mapping[str, pa.Array]: ...


class StoredRows(OwnReader):
    """Calls ``rows`` again for each pass, since there may be too many to hold in memory."""

    def __init__(
        self, rows: Callable[[], Iterable[StoredRow]], originals: Originals, sources: list[Provenance], dialect: Dialect
    ) -> None:
        self.name = self.address = "the quarantine"
        self.header = Header(None)
        self._rows = rows
        self._originals = originals
        self._sources = sources
        self._dialect = dialect
        self._declared: Mapping[str, str] = {}

    def reader(self, declared: Mapping[str, str]) -> Reader:
        """Rows from a source with a header get one again, so that a renamed column is not released as nulls."""
        self._declared = declared
        named = (row.data for row in self._rows() if self._source_of(row.file).names and row.data.startswith("{"))
        in_folders = {declared[key] for source in self._sources for key in source.folders if key in declared}
        own_keys = dict.fromkeys(tuple(key.strip() for key, _ in DECODER.decode(data)) for data in named)
        key_lists = [(*keys, *sorted(in_folders - {declared.get(folded(key)) for key in keys})) for keys in own_keys]

        def may_have_rename(names: tuple[str, ...]) -> bool:
            keys = set(map(folded, names))
            return bool(keys - declared.keys() and set(declared.values()) - set(map(declared.get, keys)))

        if key_lists:
            # Each file may call a column by another of its names.
            all_keys = tuple({declared.get(folded(key), key): key for key in chain(*key_lists)}.values())
            self.header = Header(next(filter(may_have_rename, key_lists), all_keys))
        return self

    def _source_of(self, file: str | None) -> Provenance:
        return source_of(file, self._sources)

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        for (file, _), rows in groupby(self._rows(), lambda row: (row.file, self._originals.file_of(row.row))):
            source = self._source_of(file)
            while some := _next_rows(rows, chunk_bytes):
                originals = self._originals.fetch(pl.Series([row.row for row in some]))
                for records in as_records(some, source, self._dialect, chunk_bytes, originals, places=_places(some)):
                    keys = (self._declared.keys(), source.folders.keys())
                    judged = records if source.names else with_foreign_objects_malformed(records, *keys)
                    yield replace(judged, file=file, folders=source.folders)

    def open(self) -> AbstractContextManager[IO[bytes]]:
        raise NotImplementedError("a replay keeps no copy")


def _next_rows(rows: Iterator[StoredRow], chunk_bytes: int) -> list[StoredRow]:
    some = []
    size = 0
    for row in rows:
        some.append(row)
        size += len(row.data)
        if len(some) == _ROWS_AT_ONCE or size * PYTHON_OVERHEAD >= chunk_bytes:
            break
    return some


def _places(rows: list[StoredRow]) -> Places | None:
    """Of rows from one file. Earlier releases stored none."""
    known = [row.place for row in rows if row.place]
    if len(known) < len(rows):
        return None
    return Places(known[0][0], offsets=pl.Series([number for _, number in known]))


def source_of(file: str | None, sources: list[Provenance]) -> Provenance:
    """A row names its file only where the batch has several."""
    return next((source for source in sources if source.address == file), sources[0])


def as_records(
    rows: list[StoredRow],
    source: Provenance,
    dialect: Dialect,
    chunk_bytes: int,
    originals: Mapping[str, pa.Array],
    *,
    places: Places | None,
) -> Iterator[Records]:
    """``originals`` has the same rows, where their source carried its own types."""
    numbers = pl.Series([row.row for row in rows], dtype=pl.Int64)
    start = 0
    for records in gathered((_as_object(row, source, dialect) for row in rows), (), chunk_bytes // PYTHON_OVERHEAD):
        original_slices = {name: array.slice(start, records.size) for name, array in originals.items()}
        by_key = {folded(name): ArrowCells(array) for name, array in original_slices.items()}
        row_slice = rows[start : start + records.size]
        cells = {
            name: _as_judged(name, column_cells, by_key.get(folded(name)), row_slice, source, dialect)
            for name, column_cells in records.cells.items()
        }
        flaws = [
            _DOUBTFUL if row_slice[at].is_doubtful else "its cells do not fit the header" for at in records.malformed
        ]
        yield replace(
            records,
            cells=cells,
            received=pl.Series([row.data for row in row_slice], dtype=pl.String).gather,
            numbers=numbers.slice(start, records.size),
            flaws=pl.Series(flaws, dtype=pl.String) if source.delimiter else records.flaws,
            originals=original_slices,
            places=places.slice(start, records.size) if places else None,
        )
        start += records.size


def _as_object(row: StoredRow, source: Provenance, dialect: Dialect) -> str:
    """The row as a JSON object.

    A malformed record is parsed again, since it may have been repaired. If it is still malformed, the result is not an
    object.
    """
    data = row.data
    if row.is_doubtful:
        return "null"
    if not data.startswith('"') or (source.delimiter and not row.is_repaired):
        return data
    raw: str = json.loads(data)
    if source.delimiter is None:
        return raw
    grammar = Grammar.of(source.delimiter, dialect)
    line = pl.Series([raw])
    cells = [] if grammar.quotes and grammar.unclosed(line).any() else grammar.cells(line).item().to_list()
    fits = len(cells) >= len(source.names) and not "".join(cells[len(source.names) :]).strip()
    return json.dumps(dict(zip(source.names, cells, strict=False))) if fits else data


def _as_judged(
    name: str, cells: Any, original: ArrowCells | None, rows: list[StoredRow], source: Provenance, dialect: Dialect
) -> Cells:
    received = _as_received(name, cells, source, dialect)
    if not isinstance(received, JsonCells):
        if original is None:
            return SheetCells.of(received.text, errors_in(received.text), dialect) if source.is_workbook else received
        return SheetCells.of(received.text, original.array, dialect)
    if original is not None:
        recalled = RecalledCells.of(original, cells)
        return replace(recalled, edits=received.where(~recalled.unchanged))
    mistyped = pl.Series([folded(name) in row.mistyped for row in rows])
    return StillMistyped(received, mistyped) if mistyped.any() else received


def _as_received(name: str, cells: Any, source: Provenance, dialect: Dialect) -> JsonCells | TextCells:
    if source.delimiter and not source.is_from_folder(name):
        # A repair may be written as a JSON number, whose decimal mark is always a point.
        marked = cells.text.str.replace(".", dialect.decimal_mark, literal=True)
        return TextCells(marked.zip_with((cells.kinds == "a number").fill_null(False), cells.text), dialect)
    if folded(name) in map(folded, source.decimals):
        # These were numbers, and are stored as text only to keep their digits.
        return JsonCells(
            cells.text,
            computed(cells.kinds, pl.when(VALUE == "text").then(pl.lit("a number", JSON_KINDS)).otherwise(VALUE)),
        )
    return JsonCells(cells.text, cells.kinds)
