"""JSON Lines. Numbers are kept as written, so that none passes through a float."""

from collections.abc import Iterator, Mapping
from itertools import chain

import polars as pl

from airflow_contracts.sources.files import SourceFile
from airflow_contracts.sources.records import (
    CHUNK_CELLS,
    MAX_RECORD_BYTES,
    Header,
    Records,
    UnreadableError,
    check_width,
    too_long,
)
from airflow_contracts.sources.text import TextFile
from airflow_contracts.values.cells import json_strings
from airflow_contracts.values.column import Dialect, folded
from airflow_contracts.values.json import Parsed, json_cells, parse_json

PYTHON_OVERHEAD = 4
"""Parsed records are Python objects, so a chunk holds this many times fewer bytes."""


class JsonLinesReader:
    header = Header(None)

    def __init__(self, file: SourceFile, dialect: Dialect, _declared: Mapping[str, str]) -> None:
        self._text = TextFile(file, dialect.encoding)

    def records(self, chunk_bytes: int, only: str | None) -> Iterator[Records]:
        pending, empty = b"", True
        with self._text.decoding():
            for piece in chain(self._text.pieces(chunk_bytes // PYTHON_OVERHEAD + 1), [b"\n"]):
                block = pending + piece
                end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
                lines, pending = block[:end].splitlines(), block[end:]
                if max(map(len, [pending, *lines])) > MAX_RECORD_BYTES:
                    raise too_long()
                for records in gathered(
                    (text for line in lines if (text := line.decode().strip(" \t"))), only, len(block)
                ):
                    empty = False
                    yield records
        if empty:
            raise UnreadableError("it is empty")


def gathered(texts: Iterator[str], only: str | None, characters: int) -> Iterator[Records]:
    """Turn JSON texts into columns. Records with many different keys are cut into smaller chunks."""
    table = _Table()
    for text in texts:
        table.add(text)
        if len(table.texts) * (len(table.names) + PYTHON_OVERHEAD) >= CHUNK_CELLS or table.characters > characters:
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
        self._flaws: dict[int, str] = {}

    def add(self, text: str) -> None:
        position = len(self.texts)
        self.texts.append(text)
        self.characters += len(text)
        try:
            record = parse_json(text)
        except ValueError as flaw:
            self._flaws[position] = "part of an array: use the format json" if text == "[" else str(flaw)
            return
        if not isinstance(record, tuple):
            self._flaws[position] = "not a JSON object"
        elif record:
            keys, values = zip(*record, strict=True)
            if keys in self._by_keys or self._learn(keys):
                positions, rows = self._by_keys[keys]
                positions.append(position)
                rows.append(values)
            else:
                self._flaws[position] = "a key occurs twice"

    def _learn(self, keys: tuple[str, ...]) -> bool:
        names = {folded(key): key.strip() for key in keys}
        if len(names) < len(keys):
            return False
        self.names |= {key: name for key, name in names.items() if key not in self.names}
        check_width(len(self.names))
        self._by_keys[keys] = ([], [])
        return True

    def as_records(self, only: str | None) -> Records:
        size = len(self.texts)
        columns: dict[str, list[Parsed]] = {key: [None] * size for key in self.names if only in (None, key)}
        for keys, (positions, rows) in self._by_keys.items():
            for key, values in zip(map(folded, keys), zip(*rows, strict=True), strict=True):
                if (column := columns.get(key)) is not None:
                    for position, value in zip(positions, values, strict=True):
                        column[position] = value
        texts = pl.Series(self.texts, dtype=pl.String)
        malformed = pl.Series(list(self._flaws), dtype=pl.UInt32)
        texts.scatter(malformed, json_strings(texts.gather(malformed)))
        cells = {self.names[key]: json_cells(column) for key, column in columns.items()}
        return Records(size, cells, texts.gather, malformed, pl.Series(list(self._flaws.values()), dtype=pl.String))
