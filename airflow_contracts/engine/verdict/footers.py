"""Watches how each delimited file or sheet ends, while the contract does not say whether it has a footer."""

import json
from collections import deque

import polars as pl

from airflow_contracts.connectors.batch import Chunk
from airflow_contracts.connectors.files.footer import LAST_ROWS, is_total
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.contract.types.series import all_but

FOOTER_HINT = "if a file's last lines are no records, count them in csv.footer"


class FooterWatch:
    def __init__(self) -> None:
        self._file: str | None = None
        self._last_good: deque[int | None] = deque(maxlen=LAST_ROWS)
        """For each of the last good rows, its number if it is a total."""
        self._bad_last_row: int | None = None
        self.bad_last_rows: set[int] = set()
        """The numbers of the rows that end a file, were quarantined, and look like no record."""

    def see(self, chunk: Chunk, bad: pl.Series) -> None:
        if chunk.file != self._file:
            self.end_file()
        self._file = chunk.file
        if not chunk.text_columns:
            return
        last_good = all_but(bad, chunk.size).arg_true().tail(LAST_ROWS)
        for at, row in enumerate(chunk.row_numbers(last_good)):
            self._last_good.append(row if is_total(_cells(chunk, last_good.slice(at, 1))) else None)
        last = bad.filter(bad == chunk.size - 1)
        self._bad_last_row = chunk.row_numbers(last).item() if len(last) and _is_odd(chunk, last) else None

    def end_file(self) -> None:
        """A total that breaks no rule would be published, and double every sum."""
        if total := next(filter(None, self._last_good), None):
            name = self._file.rpartition("/")[2] if self._file else "its file"
            raise UnreadableError(
                f"Row {total:,} is near the end of {name}, and looks like a line of totals. "
                "If every file ends in lines that are no records, count them in csv.footer. If it is a record, set 0"
            )
        if self._bad_last_row:
            self.bad_last_rows.add(self._bad_last_row)
        self._bad_last_row = None
        self._last_good.clear()


def _cells(chunk: Chunk, position: pl.Series) -> list[str]:
    record = json.loads(chunk.records.received(position).item())
    own = (value for name, value in record.items() if name in chunk.text_columns) if isinstance(record, dict) else ()
    return [value.strip() if isinstance(value, str) else "" for value in own]


def _is_odd(chunk: Chunk, position: pl.Series) -> bool:
    """Whether it is malformed, mostly empty, or starts with nothing or with words where a typed value belongs."""
    cells = _cells(chunk, position)
    if not cells or not cells[0] or is_total(cells) or cells.count("") * 2 > len(cells):
        return True
    mistyped = (field for field in chunk.fields.values() if position.item() in field.typed.mistyped)
    return cells[0][0].isalpha() and any(
        field.cells and not field.column.in_array and field.cells.shown(position).item().strip() == cells[0]
        for field in mistyped
    )
