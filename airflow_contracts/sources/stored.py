"""Records that are read again from their stored form, as their own source would have given them."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from typing import IO, Any

import polars as pl

from airflow_contracts.sources.grammar import Grammar
from airflow_contracts.sources.json_lines import gathered
from airflow_contracts.sources.part import OwnReader, Provenance
from airflow_contracts.sources.records import Header, Reader, Records
from airflow_contracts.values.column import Dialect, folded
from airflow_contracts.values.delimited import TextCells
from airflow_contracts.values.json import DECODER, JSON_KINDS, JsonCells
from airflow_contracts.values.series import VALUE, computed

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class StoredRow:
    row: int
    data: str
    """As JSON: an object, or a string for the raw text of a malformed record."""
    file: str | None = None


class StoredRows(OwnReader):
    """It takes the rows anew each time, since they may be too many to hold."""

    def __init__(self, rows: Callable[[], Iterable[StoredRow]], sources: list[Provenance], dialect: Dialect) -> None:
        self.name = self.address = "the quarantine"
        self.header = Header(None)
        self._rows = rows
        self._sources = sources
        self._dialect = dialect

    def reader(self, declared: Mapping[str, str]) -> Reader:
        """Rows from a source with a header get one again, so that a renamed column is not released as nulls."""
        named = (row.data for row in self._rows() if self._source_of(row.file).names and row.data.startswith("{"))
        forms = list(dict.fromkeys(tuple(key.strip() for key, _ in DECODER.decode(data)) for data in named))
        suspects = (
            form for form in forms if (keys := set(map(folded, form))) - declared.keys() and declared.keys() - keys
        )
        if forms:
            self.header = Header(next(suspects, tuple(dict.fromkeys(chain(*forms)))))
        return self

    def _source_of(self, file: str | None) -> Provenance:
        return source_of(file, self._sources)

    def records(self, chunk_bytes: int, only: str | None) -> Iterator[Records]:
        for file, rows in groupby(self._rows(), lambda row: row.file):
            source = self._source_of(file)
            while some := list(islice(rows, _ROWS_AT_ONCE)):
                yield from (
                    replace(records, file=file) for records in as_records(some, source, self._dialect, chunk_bytes)
                )

    def open(self) -> AbstractContextManager[IO[bytes]]:
        raise NotImplementedError("a replay keeps no copy")


def source_of(file: str | None, sources: list[Provenance]) -> Provenance:
    """A row names its file only where the batch has several."""
    return next((source for source in sources if source.address == file), sources[0])


def as_records(rows: list[StoredRow], source: Provenance, dialect: Dialect, chunk_bytes: int) -> Iterator[Records]:
    received = pl.Series([row.data for row in rows], dtype=pl.String)
    numbers = pl.Series([row.row for row in rows], dtype=pl.Int64)
    start = 0
    for records in gathered((_as_object(row.data, source) for row in rows), None, chunk_bytes):
        cells = {name: _as_received(name, one, source, dialect) for name, one in records.cells.items()}
        flaws = computed(records.flaws, pl.when(VALUE.is_not_null()).then(pl.lit("its cells do not fit the header")))
        yield replace(
            records,
            cells=cells,
            received=received.slice(start, records.size).gather,
            numbers=numbers.slice(start, records.size),
            flaws=flaws if source.delimiter else records.flaws,
        )
        start += records.size


def _as_object(data: str, source: Provenance) -> str:
    """A raw record may have been mended. One that is still malformed stays something that is no JSON object."""
    if not data.startswith('"'):
        return data
    raw: str = json.loads(data)
    if source.delimiter is None:
        return raw
    grammar, line = Grammar(source.delimiter), pl.Series([raw])
    cells = [] if grammar.unclosed(line).any() else grammar.cells(line).item().to_list()
    fits = len(cells) >= len(source.names) and not "".join(cells[len(source.names) :]).strip()
    return json.dumps(dict(zip(source.names, cells, strict=False))) if fits else data


def _as_received(name: str, cells: Any, source: Provenance, dialect: Dialect) -> JsonCells | TextCells:
    if source.delimiter:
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
