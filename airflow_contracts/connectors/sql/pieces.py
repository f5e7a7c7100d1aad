"""A piece is a run of fetched rows as UTF-8, with a line break after each. It is JSON, or the database's own text."""

import json
from collections.abc import Collection, Iterator, Sequence
from functools import partial

import polars as pl

from airflow_contracts.connectors.files.json_lines import records_of
from airflow_contracts.connectors.records import MAX_RECORD_BYTES, Records, UnreadableError
from airflow_contracts.connectors.sql.databases.reading import Split
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.json import JsonCells

_LONGEST_ESCAPE = len(r"\u0001")
_CELLS_AT_ONCE = 250_000
"""In JSON every cell has its column's name, so a whole piece could take far more memory."""


class JsonPieces:
    def joined(self, lines: list[str]) -> bytes:
        text = "\n".join([*lines, ""])
        if "\r" in text or text.count("\n") > len(lines):
            # A json column keeps its own line breaks, which are only white space.
            text = "".join(line.replace("\r", " ").replace("\n", " ") + "\n" for line in lines)
        return text.encode()

    def records(self, piece: bytes, only: Collection[str], chunk_bytes: int) -> Iterator[Records]:
        lines = pl.Series([piece]).cast(pl.String).str.split("\n")[0].head(-1)
        _check_lengths(lines)
        return records_of(lines, only, chunk_bytes)


class TextPieces:
    """JSON is written only for the rows that are quarantined or held."""

    def __init__(self, names: Sequence[str], split: Split) -> None:
        self._names = names
        self._split = split
        self._keys = [json.dumps(name, ensure_ascii=False) + ":" for name in names]

    def joined(self, lines: list[str]) -> bytes:
        return "\n".join([*lines, ""]).encode()

    def records(self, piece: bytes, only: Collection[str], _chunk_bytes: int) -> Iterator[Records]:
        columns = self._split(piece)
        received = partial(self._lines, columns)
        # The limit is on a row's JSON, which only a row of megabytes can reach.
        lengths = pl.select(pl.sum_horizontal(cells.text.str.len_bytes() for cells in columns)).to_series()
        _check_lengths(received((lengths > MAX_RECORD_BYTES // _LONGEST_ESCAPE // 2).arg_true()))
        named = zip(self._names, columns, strict=True)
        wanted = {name.strip(): cells for name, cells in named if not only or folded(name) in only}
        yield Records(len(lengths), wanted, received)

    def as_json_lines(self, piece: bytes) -> Iterator[bytes]:
        columns = self._split(piece)
        positions = pl.int_range(len(columns[0].text), eager=True)
        step = _CELLS_AT_ONCE // len(columns)
        for start in range(0, len(positions), step):
            yield (self._lines(columns, positions.slice(start, step)) + "\n").str.join().cast(pl.Binary).item()

    def _lines(self, columns: Sequence[JsonCells], positions: pl.Series) -> pl.Series:
        if positions.is_empty():
            return pl.Series(dtype=pl.String)
        members = [key + cells.as_json(positions) for key, cells in zip(self._keys, columns, strict=True)]
        return pl.select(("{" + pl.concat_str(members, separator=",") + "}").alias("")).to_series()


def _check_lengths(lines: pl.Series) -> None:
    if (lines.str.len_bytes() > MAX_RECORD_BYTES).any():
        raise UnreadableError(f"a row is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB. Select fewer columns")
