"""An index of a large quarantine, so that a page of its rows is found without reading the rest."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypedDict

import numpy as np
import polars as pl

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import FORMAT
from airflow_contracts.engine.verdict.ledger import Breach
from airflow_contracts.store.layout import QUARANTINE, QUARANTINE_INDEX, read_json, write_bytes
from airflow_contracts.store.quarantine import QuarantinedRow, quarantined_row

BLOCK_ROWS = 500


class Block(TypedDict):
    bytes: int
    rows: int
    rules: dict[str, int]


class IndexWriter:
    def __init__(self) -> None:
        self._blocks: list[Block] = []

    def add(self, lines: pl.Series, positions: pl.Series, breaches: Sequence[Breach]) -> None:
        """``lines`` were written for the rows at the positions."""
        rows, starts = positions.to_numpy(), np.arange(0, len(lines), BLOCK_ROWS)
        sizes = np.add.reduceat(lines.str.len_bytes().to_numpy(), starts, dtype=np.int64).tolist()
        blocks = [
            Block(bytes=size, rows=min(BLOCK_ROWS, len(lines) - start), rules={})
            for size, start in zip(sizes, starts.tolist(), strict=True)
        ]
        edges = np.append(rows[starts], rows[-1] + 1)
        for breach in breaches:
            counts = np.diff(breach.positions.sort().to_numpy().searchsorted(edges))
            for number in counts.nonzero()[0]:
                blocks[number]["rules"][breach.rule.id] = int(counts[number])
        self._blocks += blocks

    def merge(self, later: "IndexWriter") -> None:
        self._blocks += later._blocks

    def finish(self, folder: Location) -> None:
        if sum(block["rows"] for block in self._blocks) > BLOCK_ROWS:
            write_bytes(folder / QUARANTINE_INDEX, json.dumps({"format": FORMAT, "blocks": self._blocks}).encode())


def page_of(folder: Location, rule: str | None, start: int, count: int) -> list[QuarantinedRow] | None:
    """Of the rows that broke the rule, or of all. None if the quarantine has been purged."""
    file, index = folder / QUARANTINE, read_json(folder / QUARANTINE_INDEX)
    spans, skip = _spans(index["blocks"], rule, start) if index else ([(None, None)], start)
    with faults_as(StoreError, f"read {file}"):
        blocks = (file.fs.cat_file(file.path, start=first, end=end) for first, end in spans)
        try:
            return list(islice((entry for block in blocks for entry in _breaking(block, rule)), skip, skip + count))
        except FileNotFoundError:
            return None


def _spans(blocks: list[Block], rule: str | None, skip: int) -> tuple[Sequence[tuple[int | None, int | None]], int]:
    """The bytes of each block that has a wanted row, and how many rows of the first to pass over."""
    spans, end = list[tuple[int, int]](), 0
    for block in blocks:
        end += block["bytes"]
        rows = block["rules"].get(rule, 0) if rule else block["rows"]
        if not spans and rows <= skip:
            skip -= rows
        elif rows:
            spans.append((end - block["bytes"], end))
    return spans, skip


def _breaking(block: bytes, rule: str | None) -> Iterator[QuarantinedRow]:
    # Looking for the id first spares parsing the other lines.
    mark = json.dumps(rule, ensure_ascii=False).encode() if rule else b"{"
    found = (quarantined_row(line) for line in block.split(b"\n") if mark in line)
    return (entry for entry in found if any(rule in (None, why["rule"]) for why in entry.reasons))
