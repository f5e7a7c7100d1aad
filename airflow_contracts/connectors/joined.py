"""Joins the records of small delimited files, since judging a chunk costs milliseconds however few its rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import polars as pl

from airflow_contracts.connectors.endings import Follower
from airflow_contracts.connectors.files.delimited import text_records
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.records import Header, Places, Records, UnreadableError
from airflow_contracts.contract.types.column import Dialect
from airflow_contracts.contract.types.delimited import TextCells

_MOST_CELLS = 200_000
_MOST_FILES = 250


@dataclass(frozen=True)
class Piece:
    """Consecutive records of one part."""

    part: Part
    header: Header
    records: Records
    first_row: int
    folders: Mapping[str, str | None]
    follower: Follower | None = None
    kind: object = None
    """Only pieces of one kind may be joined. None if it must stay alone."""


def runs(pieces: Iterable[Piece], most_bytes: int) -> Iterator[list[Piece]]:
    """Never reads beyond a piece that stays alone."""
    run: list[Piece] = []
    used = 0.0
    try:
        for piece in pieces:
            share = _share(piece, most_bytes)
            if run and (piece.kind != run[0].kind or used + share > 1):
                yield run
                run = []
                used = 0
            if share >= 1:
                yield [piece]
            else:
                run.append(piece)
                used += share
    except UnreadableError:
        # An earlier file may have a flaw too, and the report names the first.
        if run:
            yield run
        raise
    if run:
        yield run


def _share(piece: Piece, most_bytes: int) -> float:
    """How much of a joined chunk it takes."""
    if piece.kind is None:
        return 1
    texts = _texts(piece.records).values()
    size = sum(text.estimated_size() for text in texts)
    return max(size / most_bytes, piece.records.size * len(texts) / _MOST_CELLS, 1 / _MOST_FILES)


def joined(run: Sequence[Piece], dialect: Dialect) -> tuple[Records, list[Piece]]:
    """Also gives the pieces again, sharing the work of writing their records as JSON."""
    texts = [_texts(piece.records) for piece in run]
    columns = {name: pl.concat([own[name] for own in texts], rechunk=True) for name in texts[0]}
    whole = text_records(columns, sum(piece.records.size for piece in run), dialect)
    lines = pl.Series(np.concatenate([_lines(piece.records) for piece in run]))
    every_record = cache(lambda: whole.received(pl.int_range(whole.size, eager=True)))

    def received(piece: Piece, positions: pl.Series) -> pl.Series:
        return every_record().slice(piece.first_row - run[0].first_row, piece.records.size).gather(positions)

    pieces = [replace(piece, records=replace(piece.records, received=partial(received, piece))) for piece in run]
    return replace(whole, places=Places("line", offsets=lines)), pieces


def _texts(records: Records) -> dict[str, pl.Series]:
    return {name: cells.text for name, cells in records.cells.items() if isinstance(cells, TextCells)}


def _lines(records: Records) -> "np.typing.NDArray[np.int64]":
    places = records.places
    assert places is not None  # noqa: S101 - only such pieces have a kind
    offsets = np.arange(records.size) if places.offsets is None else places.offsets.to_numpy()
    return offsets.astype(np.int64) + places.first
