"""Watches how each delimited file or sheet ends, while the contract does not say whether it has a footer."""

import polars as pl

from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.connectors.endings import Follower
from airflow_contracts.connectors.files.footer import LAST_LINES, LAST_ROWS
from airflow_contracts.connectors.records import UnreadableError

FOOTER_HINT = "if a file's last lines are no records, count them in csv.footer"


class FooterWatch:
    def __init__(self) -> None:
        self._file: str | None = None
        self._follower: Follower | None = None
        self._last_row = 0
        self._last_bad: list[int] = []
        self.bad_last_rows: set[int] = set()
        """The numbers of the rows that end a file, were quarantined, and look like no record."""
        self.bad_totals: dict[str | None, list[int]] = {}
        """For each file, the quarantined rows that have the sums of their columns. A replay cannot tell them."""

    def see(self, chunk: Chunk, bad: pl.Series) -> None:
        if chunk.file != self._file:
            self.end_file()
        self._file = chunk.file
        if chunk.text_header is None:
            return
        self._follower = self._follower or Follower(chunk.text_header)
        self._follower.see(chunk.records, chunk.fields.values())
        self._last_row = chunk.first_row + chunk.size - 1
        self._last_bad = [*self._last_bad, *(chunk.first_row + at for at in bad.tail(LAST_LINES))][-LAST_LINES:]

    def end_file(self) -> None:
        """A total that breaks no rule would be published, and double every sum."""
        if self._follower is None:
            return
        ending = self._follower.ending()
        self._follower = None
        first_row = self._last_row - len(ending.lines) + 1
        good = [at for at in range(len(ending.lines)) if first_row + at not in self._last_bad]
        if totals := list(filter(ending.is_total, good[-LAST_ROWS:])):
            name = self._file.rpartition("/")[2] if self._file else "its file"
            raise UnreadableError(
                f"Row {first_row + totals[0]:,} is near the end of {name}, and looks like a line of totals. "
                "If every file ends in lines that are no records, count them in csv.footer. If it is a record, set 0"
            )
        self.bad_totals[self._file] = [first_row + at for at in ending.sums if at not in good]
        if self._last_row in self._last_bad and ending.ends_oddly:
            self.bad_last_rows.add(self._last_row)
