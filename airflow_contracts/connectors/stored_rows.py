"""Records that are read again from their stored form, as their own source would have given them."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain
from typing import IO, Any, NamedTuple, Protocol

import polars as pl
import pyarrow as pa

from airflow_contracts.base.overlap import read_ahead
from airflow_contracts.connectors.envelopes import with_foreign_objects_malformed
from airflow_contracts.connectors.files.grammar import Grammar
from airflow_contracts.connectors.files.json_lines import PYTHON_OVERHEAD, records_of
from airflow_contracts.connectors.part import OwnReader, Provenance
from airflow_contracts.connectors.records import Header, Places, Reader, Records, Unit
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.cells import Cells
from airflow_contracts.contract.types.column import Dialect, folded
from airflow_contracts.contract.types.delimited import TextCells
from airflow_contracts.contract.types.json import JSON_KINDS, JsonCells
from airflow_contracts.contract.types.recalled import RecalledCells, StillMistyped
from airflow_contracts.contract.types.series import VALUE, computed, null_unless
from airflow_contracts.contract.types.sheet import SheetCells, errors_in

_BLOCKS_IN_A_CHUNK = 5
"""A block's lines are copied several times as they are taken apart."""
_DOUBTFUL = "it is a header or a footer, or has escapes that were read as text: discard it, or check its file again"

SCHEMA = pl.Schema(
    {
        "row": pl.Int64(),
        "data": pl.String(),
        "file": pl.String(),
        "is_repaired": pl.Boolean(),
        "mistyped": pl.List(pl.String),
        "is_doubtful": pl.Boolean(),
        "unit": pl.String(),
        "place": pl.Int64(),
        "is_original": pl.Boolean(),
        "partition": pl.Int64(),
    }
)
"""Of a block of stored rows."""


class StoredRow(NamedTuple):
    row: int
    data: str
    """As JSON: an object, or a string for the raw text of a malformed record."""
    file: str = "null"
    """As JSON, since a name need not be UTF-8."""
    is_repaired: bool = False
    mistyped: Sequence[str] | None = None
    """The folded names of the columns that are known to fail their type, though their JSON may not show it."""
    is_doubtful: bool = False
    """Whether a check would now read its line differently, or not as a record."""
    unit: Unit | None = None
    place: int | None = None
    is_original: bool = False
    """Whether the row is known to be as its originals have it, so that only the keys of ``data`` count."""
    partition: int | None = None


def block_of(rows: Sequence[StoredRow]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(SCHEMA, zip(*rows, strict=True), strict=False)) or None, SCHEMA)


def filled_block(columns: pl.DataFrame) -> pl.DataFrame:
    """The columns that it lacks get their defaults."""
    defaults = StoredRow._field_defaults
    return columns.select(
        pl.col(name).cast(kind) if name in columns else pl.lit(defaults[name], kind).alias(name)
        for name, kind in SCHEMA.items()
    )


class Originals(Protocol):
    def files_of(self, rows: pl.Series) -> pl.Series: ...

    def fetch(self, rows: pl.Series) -> Mapping[str, pa.Array]: ...


class StoredRows(OwnReader):
    """Calls ``blocks`` with a size in bytes, again for each pass, since they may not all fit in memory."""

    def __init__(
        self,
        blocks: Callable[[int], Iterable[pl.DataFrame]],
        key_lists: Callable[[], Iterable[Sequence[str]]],
        originals: Originals,
        sources: Sequence[Provenance],
        contract: Contract,
    ) -> None:
        self.name = self.address = "the quarantine"
        self.header = Header(None)
        self._blocks = blocks
        self._key_lists = key_lists
        self._originals = originals
        self._sources = sources
        self._source_of = source_finder(sources)
        self._dialect = contract.dialect
        # How many members a nested value may have depends on its chunk's size.
        self._joins_files = all(column.type not in ("array", "object") for column in contract.columns.values())
        self._declared: Mapping[str, str] = {}

    def reader(self, declared: Mapping[str, str]) -> Reader:
        """Rows from a source with a header get one again, so that a renamed column is not released as nulls."""
        self._declared = declared
        in_folders = {declared[key] for source in self._sources for key in source.folders if key in declared}
        own_keys = dict.fromkeys(tuple(map(str.strip, keys)) for keys in self._key_lists())
        key_lists = [(*keys, *sorted(in_folders - {declared.get(folded(key)) for key in keys})) for keys in own_keys]

        def may_have_rename(names: tuple[str, ...]) -> bool:
            keys = set(map(folded, names))
            return bool(keys - declared.keys() and set(declared.values()) - set(map(declared.get, keys)))

        if key_lists:
            # Each file may call a column by another of its names.
            all_keys = tuple({declared.get(folded(key), key): key for key in chain(*key_lists)}.values())
            self.header = Header(next(filter(may_have_rename, key_lists), all_keys))
        return self

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        blocks = self._blocks(chunk_bytes // _BLOCKS_IN_A_CHUNK + 1)
        runs = (rows for block in blocks for rows in self._runs(block, chunk_bytes))
        with read_ahead(runs) as ahead:
            for rows in ahead:
                yield from self._records(rows, chunk_bytes)

    def _records(self, rows: pl.DataFrame, chunk_bytes: int) -> Iterator[Records]:
        source = self._source_of(json.loads(rows["file"][0]))
        folders = source.folders
        originals = self._originals.fetch(rows["row"])
        files = null_unless(rows["file"], rows["file"] != "null")
        start = 0
        for records in as_records(rows, source, self._dialect, chunk_bytes, originals, places=_places(rows)):
            keys = (self._declared.keys(), folders.keys())
            judged = records if source.names else with_foreign_objects_malformed(records, *keys)
            yield replace(judged, files=files.slice(start, records.size), folders=folders)
            start += records.size

    def _runs(self, block: pl.DataFrame, chunk_bytes: int) -> Iterator[pl.DataFrame]:
        """Each has about a chunk of rows at most, from sources of one kind, and one file of originals."""
        sizes = block["data"].str.len_bytes().cast(pl.Int64) * PYTHON_OVERHEAD
        files = block["file"].unique()
        numbers: dict[object, int] = {}
        kinds = [numbers.setdefault(self._kind_of(file), len(numbers)) for file in files]
        keys = block.select(
            pl.col("file").replace_strict(files, pl.Series(kinds)),
            originals=self._originals.files_of(block["row"]),
            chunk=(sizes.cum_sum() - sizes) // chunk_bytes,
        )
        start = 0
        for length in keys.to_struct().rle().struct.field("len"):
            yield block.slice(start, length)
            start += length

    def _kind_of(self, file: str) -> object:
        """Delimited files that are read alike share a chunk, which costs milliseconds however few its rows."""
        source = self._source_of(json.loads(file))
        if not self._joins_files or not source.delimiter or source.is_workbook:
            return file
        return source.delimiter, tuple(source.names), tuple(source.folders.items())

    def open(self) -> AbstractContextManager[IO[bytes]]:
        raise NotImplementedError("a replay keeps no copy")


def _places(rows: pl.DataFrame) -> Places | None:
    """Of rows from one kind of file. Earlier releases stored none."""
    if rows["place"].has_nulls():
        return None
    partitions = None if rows["partition"].has_nulls() else rows["partition"].alias("")
    return Places(rows["unit"][0], offsets=rows["place"].alias(""), partitions=partitions)


def source_finder(sources: Sequence[Provenance]) -> Callable[[str | None], Provenance]:
    """Gives the source of a row's file. A row names its file only where the batch has several."""
    by_address: dict[str | None, Provenance] = {source.address: source for source in reversed(sources)}
    return lambda file: by_address.get(file) or sources[0]


def as_records(
    rows: pl.DataFrame,
    source: Provenance,
    dialect: Dialect,
    chunk_bytes: int,
    originals: Mapping[str, pa.Array],
    *,
    places: Places | None,
) -> Iterator[Records]:
    """``originals`` has the same rows, where their source carried its own types."""
    numbers = rows["row"].alias("")
    odd = (rows["is_doubtful"] | rows["data"].str.starts_with('"')).arg_true()
    parsed_again = [_as_object(StoredRow(*row), source, dialect) for row in rows[odd].iter_rows()]
    objects = rows["data"].alias("").scatter(odd, pl.Series(parsed_again, dtype=pl.String))
    start = 0
    for records in records_of(objects, (), chunk_bytes):
        original_slices = {name: array.slice(start, records.size) for name, array in originals.items()}
        by_key = {folded(name): ArrowCells(array) for name, array in original_slices.items()}
        row_slice = rows.slice(start, records.size)
        cells = {
            name: _as_judged(name, column_cells, by_key.get(folded(name)), row_slice, source, dialect)
            for name, column_cells in records.cells.items()
        }
        doubts = row_slice["is_doubtful"].gather(records.malformed)
        flaws = [_DOUBTFUL if is_doubtful else "its cells do not fit the header" for is_doubtful in doubts]
        yield replace(
            records,
            cells=cells,
            received=row_slice["data"].alias("").gather,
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
    name: str, cells: Any, original: ArrowCells | None, rows: pl.DataFrame, source: Provenance, dialect: Dialect
) -> Cells:
    received = _as_received(name, cells, source, dialect)
    if not isinstance(received, JsonCells):
        if original is None:
            return SheetCells.of(received.text, errors_in(received.text), dialect) if source.is_workbook else received
        return SheetCells.of(received.text, original.array, dialect)
    if original is not None:
        recalled = RecalledCells.of(original, cells, rows["is_original"] & cells.text.is_not_null())
        return replace(recalled, edits=received.where(~recalled.unchanged))
    mistyped = rows["mistyped"].list.contains(folded(name)).fill_null(False).alias("")
    return StillMistyped(received, mistyped) if mistyped.any() else received


def _as_received(name: str, cells: Any, source: Provenance, dialect: Dialect) -> JsonCells | TextCells:
    if source.delimiter and not source.is_from_folder(name):
        # A repair may be written as a JSON number, whose decimal mark is always a point.
        if dialect.decimal_mark == ".":
            return TextCells(cells.text, dialect)
        marked = cells.text.str.replace(".", dialect.decimal_mark, literal=True)
        return TextCells(marked.zip_with((cells.kinds == "a number").fill_null(False), cells.text), dialect)
    if folded(name) in map(folded, source.decimals):
        # These were numbers, and are stored as text only to keep their digits.
        return JsonCells(
            cells.text,
            computed(cells.kinds, pl.when(VALUE == "text").then(pl.lit("a number", JSON_KINDS)).otherwise(VALUE)),
        )
    return JsonCells(cells.text, cells.kinds)
