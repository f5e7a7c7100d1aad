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
        rows = positions.to_numpy()
        starts = np.arange(0, len(lines), BLOCK_ROWS)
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

    def add_row(self, entry: QuarantinedRow) -> None:
        if not self._blocks or self._blocks[-1]["rows"] == BLOCK_ROWS:
            self._blocks.append(Block(bytes=0, rows=0, rules={}))
        block = self._blocks[-1]
        block["bytes"] += len(entry.line)
        block["rows"] += 1
        for reason in entry.reasons:
            block["rules"][reason["rule"]] = block["rules"].get(reason["rule"], 0) + 1

    def merge(self, later: "IndexWriter") -> None:
        self._blocks += later._blocks

    def finish(self, folder: Location) -> None:
        if sum(block["rows"] for block in self._blocks) > BLOCK_ROWS:
            write_bytes(folder / QUARANTINE_INDEX, json.dumps({"format": FORMAT, "blocks": self._blocks}).encode())


def page_of(folder: Location, rule: str | None, start: int, count: int) -> list[QuarantinedRow] | None:
    """One page of the rows that broke the rule, or of all rows. None if the quarantine has been purged."""
    file = folder / QUARANTINE
    index = read_json(folder / QUARANTINE_INDEX)
    spans, skip = _byte_ranges(index["blocks"], rule, start) if index else ([(None, None)], start)
    with faults_as(StoreError, f"read {file}"):
        blocks = (file.fs.cat_file(file.path, start=first, end=end) for first, end in spans)
        try:
            return list(
                islice((entry for block in blocks for entry in _rows_breaking(block, rule)), skip, skip + count)
            )
        except FileNotFoundError:
            return None


def _byte_ranges(
    blocks: list[Block], rule: str | None, skip: int
) -> tuple[Sequence[tuple[int | None, int | None]], int]:
    """The byte range of each block that has a wanted row, and how many rows to skip in the first."""
    spans: list[tuple[int, int]] = []
    end = 0
    for block in blocks:
        end += block["bytes"]
        rows = block["rules"].get(rule, 0) if rule else block["rows"]
        if not spans and rows <= skip:
            skip -= rows
        elif rows:
            spans.append((end - block["bytes"], end))
    return spans, skip


def _rows_breaking(block: bytes, rule: str | None) -> Iterator[QuarantinedRow]:
    # Looking for the id first spares parsing the other lines.
    needle = json.dumps(rule, ensure_ascii=False).encode() if rule else b"{"
    found = (quarantined_row(line) for line in block.split(b"\n") if needle in line)
    return (entry for entry in found if any(rule in (None, reason["rule"]) for reason in entry.reasons))
