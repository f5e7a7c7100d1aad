"""What has become of rows that an earlier step of a batch quarantined."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import cache
from typing import Literal, TypeAlias

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import Report
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.layout import DISCARDED, QUARANTINE, SKIPPED

Fate: TypeAlias = Literal["waiting", "held", "released", "discarded", "skipped"]
"""A row that is "held" breaks no rule any more, but its batch still fails."""

_BLOCK_BYTES = 256 * 1024
_ROW = b'{"row":'


def fates_of(batch: StoredBatch, step: Report, rows: Iterable[int]) -> dict[int, Fate]:
    """The rows are of that step's quarantine."""
    if batch.is_discarded:
        return dict.fromkeys(rows, "discarded")
    fates: dict[int, Fate] = dict.fromkeys(rows, "waiting")
    if step.attempt == batch.current.attempt:
        return fates
    gone = set(fates)
    if batch.current.quarantine:
        gone -= _found_in(batch.data_folder(batch.current) / QUARANTINE, gone)
    for later in batch.reports:
        if gone and later.action and later.action.kind == "discard":
            discarded = _found_in(batch.data_folder(later) / DISCARDED, gone)
            fates.update(dict.fromkeys(discarded, "discarded"))
            gone -= discarded
        if gone and later.is_published and later.skipped_rows:
            skipped = _found_in(batch.data_folder(later) / SKIPPED, gone)
            fates.update(dict.fromkeys(skipped, "skipped"))
            gone -= skipped
    fates.update(dict.fromkeys(gone, "held" if batch.is_held else "released"))
    return fates


def _found_in(file: Location, rows: set[int]) -> set[int]:
    """Its lines are in the order of their rows, so a few blocks are enough, however large it is."""
    with faults_as(StoreError, f"read {file}"), file.fs.open(file.path, "rb", block_size=_BLOCK_BYTES) as lines:
        starts = range(0, file.fs.size(file.path), _BLOCK_BYTES)

        @cache
        def rows_from(start: int) -> list[int]:
            """Of the lines that start in this block, and of the one after them."""
            lines.seek(max(0, start - 1))
            if start:
                lines.readline()
            found = []
            while line := lines.readline():
                found.append(int(line[len(_ROW) : line.index(b",")]))
                if lines.tell() - len(line) >= start + _BLOCK_BYTES:
                    break
            return found

        def block_of(row: int) -> int:
            return bisect_right(starts, row, key=lambda start: next(iter(rows_from(start)), row + 1)) - 1

        return {row for row in rows if block_of(row) >= 0 and row in rows_from(starts[block_of(row)])}
