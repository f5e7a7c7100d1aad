"""The grammar of delimited text, as patterns that Polars runs over a whole block at once.

A quote opens a cell only at the cell's start, so ``5" disk`` is plain text. Text after a closing quote leaves the cell
as written. If such a cell spans lines, a quote was never closed and has swallowed records.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from airflow_contracts.contract.types.series import VALUE, computed, null_unless

_QUOTED = r'"(?:[^"]|"")*"'
_WINDOW = 1024 * 1024
_LINE_END = r"(?:\r\n|\n|\r)"


@dataclass(frozen=True)
class Grammar:
    delimiter: str

    @property
    def _separator(self) -> str:
        return rf"\x{ord(self.delimiter):02x}"

    @property
    def _padding(self) -> str:
        return "" if self.delimiter == " " else " *"

    @property
    def _cell(self) -> str:
        separator = self._separator
        padding = self._padding
        rest = rf"[^{separator}\r\n]*"
        with_tail = rf'"(?:[^"\r\n]|"")*"[^"{separator}\r\n]{rest}'
        return rf'{padding}(?:{_QUOTED}{padding}|{with_tail}|[^" {separator}\r\n]{rest})?'

    @property
    def _cell_and_separator(self) -> str:
        # Without \z, Polars 1 searches backwards from the delimiter, and splits a quoted cell that contains one.
        return rf"{self._cell}(?:{self._separator}|\z)"

    def records(self, text: str) -> pl.Series:
        """Each record with its line end. The last one may be unfinished."""
        cell = rf'(?:{self._padding}"(?:[^"]|"")*(?:"|\z))?[^{self._separator}\r\n]*'
        record = rf"{cell}(?:{self._separator}{cell})*(?:{_LINE_END}|\z)"
        # A window at a time, because extract_all reserves many times the size of its input.
        found = []
        start = 0
        while len(text) - start > _WINDOW:
            whole = _only_list(pl.Series([text[start : start + _WINDOW]]).str.extract_all(record)).head(-1)
            found.append(whole if len(whole) else pl.Series([text[start:]]).str.extract(record, 0))
            start += int(found[-1].str.len_chars().sum())
        last = [_only_list(pl.Series([text[start:]]).str.extract_all(record))] if text[start:] or not found else []
        return pl.concat([*found, *last])

    @staticmethod
    def lines(data: bytes) -> pl.Series:
        """The records of UTF-8 text that has no quotes, each with its line end."""
        if not data.isascii():
            data.decode()
        codes = np.frombuffer(data, np.uint8)
        is_end = (codes == ord("\n")) | (codes == ord("\r")) if b"\r" in data else codes == ord("\n")
        offsets = np.concatenate([[0], np.flatnonzero(is_end) + 1])
        return pl.Series("", pa.LargeStringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, data))))

    def unclosed(self, records: pl.Series) -> pl.Series:
        quoted = null_unless(records, records.str.contains('"', literal=True))
        return ~quoted.str.contains(rf"^{self._cell}(?:{self._separator}{self._cell})*$").fill_null(True)

    def blank(self, records: pl.Series, width: int) -> pl.Series:
        # In a file of one column, "" is how a null is written.
        empty = r'\s*(?:"\s*"\s*)?' if width > 1 else r"\s*"
        return records.str.contains(rf"^{empty}(?:{self._separator}{empty})*$")

    def cells(self, records: pl.Series) -> pl.Series:
        """A list of cells for each record, which has no line end and no unclosed quote."""
        has_quote = records.str.contains('"', literal=True)
        if not has_quote.any():
            return records.str.split(self.delimiter)
        plain = null_unless(records, ~has_quote).str.split(self.delimiter)
        cell = pl.element().str.strip_suffix(self.delimiter)
        inside = cell.str.strip_chars(" ").str.strip_prefix('"').str.strip_suffix('"')
        content = (
            pl.when(cell.str.contains(f"^ *{_QUOTED} *$"))
            .then(inside.str.replace_all('""', '"', literal=True))
            .otherwise(cell)
        )
        split = (VALUE + self.delimiter).str.extract_all(self._cell_and_separator).list.eval(content)
        return computed(null_unless(records, has_quote), pl.when(has_quote).then(split).otherwise(plain))

    def most_cells(self, records: pl.Series) -> int:
        """The largest number of cells in a record, counted without splitting it."""
        return max((records + self.delimiter).str.count_matches(self._cell_and_separator), default=0)

    def is_regular(self, text: str, width: int) -> bool:
        """Whether the text is whole records of this width by RFC 4180, on which every parser agrees."""
        cell = rf'(?:{_QUOTED}|[^"{self._separator}\r\n]*)'
        record = rf"(?:{cell}{self._separator}){{{width - 1}}}{cell}\r?\n"
        return bool(pl.Series([text]).str.contains(f"^(?:{record})*$").item())


def _only_list(lists: pl.Series) -> pl.Series:
    items: pl.Series = lists.item()
    return items.alias("")
