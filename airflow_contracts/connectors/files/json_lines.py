"""JSON Lines. Numbers are kept as written, so that none passes through a float."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice

import polars as pl

from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.grammar import Grammar
from airflow_contracts.connectors.files.json_flat import MAX_KEYS, tokens_like
from airflow_contracts.connectors.files.line_numbers import LineCounter
from airflow_contracts.connectors.files.text import TextFile
from airflow_contracts.connectors.records import (
    CHUNK_CELLS,
    CHUNK_ROWS,
    MAX_COLUMNS,
    MAX_RECORD_BYTES,
    Header,
    Records,
    UnreadableError,
    check_width,
    too_long,
)
from airflow_contracts.contract.types.cells import json_strings
from airflow_contracts.contract.types.column import Dialect, folded
from airflow_contracts.contract.types.json import JsonCells, Parsed, cells_of_tokens, json_cells, parse_json
from airflow_contracts.contract.types.json_split import as_written, members_of
from airflow_contracts.contract.types.series import null_unless

WORTH_A_PATTERN = 200
_MAX_LAYOUTS = 6
_PIECE_BYTES = 16 * 1024 * 1024
PYTHON_OVERHEAD = 4
"""Parsed records are Python objects, so a chunk holds this many times fewer bytes."""


class JsonLinesReader:
    header = Header(None)

    def __init__(self, file: SourceFile, dialect: Dialect, _declared: Mapping[str, str]) -> None:
        self._text = TextFile(file, dialect.encoding)

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        pending = b""
        empty = True
        counter = LineCounter()
        with self._text.decoding():
            for piece in chain(self._text.pieces(min(chunk_bytes, _PIECE_BYTES)), [b"\n"]):
                block = pending + piece
                end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
                body = block[:end]
                lines = Grammar.lines(body)
                places = counter.of_lines(body, lines)
                lines = lines.str.strip_chars(" \t\r\n")
                pending = block[end:]
                if len(pending) > MAX_RECORD_BYTES or (lines.str.len_bytes() > MAX_RECORD_BYTES).any():
                    raise too_long()
                places = places.filter(lines != "")
                lines = lines.filter(lines != "")
                done = 0
                for start in range(0, len(lines), CHUNK_ROWS):
                    empty = False
                    for records in records_of(lines.slice(start, CHUNK_ROWS), only, chunk_bytes):
                        yield replace(records, places=places.slice(done, records.size))
                        done += records.size
        if empty:
            raise UnreadableError("it is empty")


class _Layouts:
    """The lines that were split without the parser."""

    def __init__(self, lines: pl.Series) -> None:
        self.lines = lines
        self.unmatched = pl.int_range(len(lines), dtype=pl.UInt32, eager=True)
        self.found: list[tuple[pl.Series, dict[str, pl.Series]]] = []
        self.examples: list[pl.Series] = []
        """For each key, the first line that has it."""

    @property
    def rest(self) -> pl.Series:
        return self.lines.gather(self.unmatched) if self.found else self.lines

    def split_flat(self) -> None:
        for attempt in range(_MAX_LAYOUTS):
            rest = self.rest
            if len(rest) > WORTH_A_PATTERN + attempt and (tokens := tokens_like(rest[attempt], rest)):
                matches = next(iter(tokens.values())).is_not_null()
                self.examples.append(self.unmatched.filter(matches).head(1))
                self._add(tokens, matches)

    def split_others(self) -> None:
        if len(self.unmatched) <= WORTH_A_PATTERN:
            return
        plain = as_written(self.rest)
        members = members_of(null_unless(plain, plain.str.starts_with("{")), CHUNK_CELLS)
        if members and 0 < len(members.values) <= MAX_KEYS:
            self.examples += [self.unmatched.filter(one.is_not_null()).head(1) for one in members.values.values()]
            self._add(members.values, members.is_split)

    def _add(self, tokens: dict[str, pl.Series], matches: pl.Series) -> None:
        self.found.append((self.unmatched, {folded(name): values for name, values in tokens.items()}))
        self.unmatched = self.unmatched.filter(~matches)


def records_of(lines: pl.Series, only: Collection[str], chunk_bytes: int) -> Iterator[Records]:
    """The few commonest flat layouts are the quickest to split. What cannot be split goes to the JSON parser."""
    characters = chunk_bytes // PYTHON_OVERHEAD + 1
    layouts = _Layouts(lines)
    layouts.split_flat()
    if layouts.rest.str.len_bytes().sum() <= characters:
        yield from _records(layouts, only, characters)
        return
    # Nested values take much more memory than their text.
    start = 0
    for size in (lines.str.len_bytes().cast(pl.Int64).cum_sum() // characters).rle().struct.field("len"):
        yield from _records(_Layouts(lines.slice(start, size)), only, characters)
        start += size


def _records(split: _Layouts, only: Collection[str], characters: int) -> Iterator[Records]:
    split.split_others()
    lines = split.lines
    layouts = split.found
    # The parser also sees the examples, and so knows every key, in the order of first occurrence.
    unmatched = pl.concat([split.unmatched, *split.examples]).unique().sort()
    parsed, *more = islice(gathered(iter(lines.gather(unmatched)), only, characters), 2) if layouts else [None]
    if parsed is None or more or len(parsed.cells) * len(lines) > 2 * CHUNK_CELLS:
        yield from gathered(iter(lines), only, characters)
        return
    cells = {
        name: _column(folded(name), layouts, len(lines)).with_cells(unmatched, parsed_cells)
        for name, parsed_cells in parsed.cells.items()
    }
    malformed = unmatched.gather(parsed.malformed)
    received = lines.clone().scatter(malformed, parsed.received(parsed.malformed))
    yield Records(len(lines), cells, received.gather, malformed, parsed.flaws)


def _column(key: str, layouts: list[tuple[pl.Series, dict[str, pl.Series]]], size: int) -> JsonCells:
    (_, commonest), *others = layouts
    tokens = commonest.get(key, pl.Series(dtype=pl.String).clear(size))
    for rows, layout in others:
        if key in layout:
            tokens = tokens.scatter(rows, layout[key])
    return cells_of_tokens(tokens)


def gathered(texts: Iterator[str], only: Collection[str], characters: int) -> Iterator[Records]:
    """Turn JSON texts into columns. Records with many different keys are cut into smaller chunks."""
    table = _Table()
    for text in texts:
        table.add(text)
        cells = len(table.texts) * (len(table.names) + PYTHON_OVERHEAD)
        if cells >= CHUNK_CELLS or table.characters > characters or len(table.names) > MAX_COLUMNS:
            yield table.as_records(only)
            table = _Table()
    if table.texts:
        yield table.as_records(only)


class _Table:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self.characters = 0
        self.names: dict[str, str] = {}
        self._by_keys: dict[tuple[str, ...], tuple[list[int], list[tuple[Parsed, ...]]]] = {}
        self._malformed: dict[int, str] = {}

    def add(self, text: str) -> None:
        position = len(self.texts)
        self.texts.append(text)
        self.characters += len(text)
        try:
            record = parse_json(text)
        except ValueError as error:
            self._malformed[position] = "part of an array: use the format json" if text == "[" else str(error)
            return
        if not isinstance(record, tuple):
            self._malformed[position] = "not a JSON object"
        elif record:
            keys, values = zip(*record, strict=True)
            if keys in self._by_keys or self._add_keys(keys):
                positions, rows = self._by_keys[keys]
                positions.append(position)
                rows.append(values)
            else:
                self._malformed[position] = "a key occurs twice"

    def _add_keys(self, keys: tuple[str, ...]) -> bool:
        names = {folded(key): key.strip() for key in keys}
        if len(names) < len(keys):
            return False
        check_width(len(names))
        self.names |= {key: name for key, name in names.items() if key not in self.names}
        self._by_keys[keys] = ([], [])
        return True

    def as_records(self, only: Collection[str]) -> Records:
        size = len(self.texts)
        columns: dict[str, list[Parsed]] = {key: [None] * size for key in self.names if not only or key in only}
        for keys, (positions, rows) in self._by_keys.items():
            for key, values in zip(map(folded, keys), zip(*rows, strict=True), strict=True):
                if (column := columns.get(key)) is not None:
                    for position, value in zip(positions, values, strict=True):
                        column[position] = value
        texts = pl.Series(self.texts, dtype=pl.String)
        malformed = pl.Series(list(self._malformed), dtype=pl.UInt32)
        texts.scatter(malformed, json_strings(texts.gather(malformed)))
        cells = {self.names[key]: json_cells(column) for key, column in columns.items()}
        return Records(size, cells, texts.gather, malformed, pl.Series(list(self._malformed.values()), dtype=pl.String))
