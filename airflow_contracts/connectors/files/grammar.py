"""The grammar of delimited text, as patterns that Polars runs over a whole block at once.

A quote opens a cell only at the cell's start, so ``5" disk`` is plain text. Text after a closing quote leaves the cell
as written. If such a cell spans lines, a quote was never closed and has swallowed records.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from airflow_contracts.contract.types.column import ESCAPED_NULL, Dialect
from airflow_contracts.contract.types.series import VALUE, computed, null_unless

_WINDOW = 1024 * 1024
# Python on Windows ends lines with \r\r\n, unless it is told not to.
LINE_END = r"(?:\r*\n|\r)"
_ESCAPED = r"\\(?:\r\n|(?s:.)|\z)"
DUMP_DELIMITERS = "\t|"
_CONTROLS = {"\\t": "\t", "\\n": "\n", "\\r": "\r", "\\0": "\0", "\\b": "\b", "\\f": "\f", "\\v": "\v"}


@dataclass(frozen=True)
class Grammar:
    delimiter: str
    quotes: bool = True
    escapes: bool = False

    @classmethod
    def of(cls, delimiter: str, dialect: Dialect) -> "Grammar":
        return cls(delimiter, quotes=dialect.quote != "none", escapes=dialect.escape == "\\")

    @property
    def separator(self) -> str:
        return rf"\x{ord(self.delimiter):02x}"

    @property
    def _padding(self) -> str:
        return "" if self.delimiter == " " else " *"

    def _any_but(self, characters: str) -> str:
        """One character that is none of these, unless it is escaped."""
        return rf"(?:[^{characters}\\]|{_ESCAPED})" if self.escapes else f"[^{characters}]"

    @property
    def _plain(self) -> str:
        return self._any_but(rf"{self.separator}\r\n") + "*"

    @property
    def _open_quote(self) -> str:
        not_a_quote = self._any_but('"')
        return f'"(?:{not_a_quote}|"")*'

    @property
    def _cell(self) -> str:
        if not self.quotes:
            return self._plain
        padding = self._padding
        on_the_line = self._any_but(r'"\r\n')
        tail = self._any_but(rf'"{self.separator}\r\n') + self._plain
        with_tail = f'"(?:{on_the_line}|"")*"{tail}'
        unquoted = self._any_but(rf'" {self.separator}\r\n') + self._plain
        return f'{padding}(?:{self._open_quote}"{padding}|{with_tail}|{unquoted})?'

    @property
    def _cell_and_separator(self) -> str:
        # Without \z, Polars 1 searches backwards from the delimiter, and splits a quoted cell that contains one.
        return rf"{self._cell}(?:{self.separator}|\z)"

    def strict_record(self, width: int) -> str:
        """A pattern for a record in which quotes stand only around cells. Without escapes, that is RFC 4180."""
        unquoted = self._any_but(rf'"{self.separator}\r\n')
        cell = f'(?:{self._open_quote}"|{unquoted}*)'
        return f"(?:{cell}{self.separator}){{{width - 1}}}{cell}"

    def records(self, text: str) -> pl.Series:
        """Each record with its line end. The last one may be unfinished."""
        cell = rf'(?:{self._padding}{self._open_quote}(?:"|\z))?{self._plain}' if self.quotes else self._plain
        record = rf"{cell}(?:{self.separator}{cell})*(?:{LINE_END}|\z)"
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
        return ~quoted.str.contains(rf"^{self._cell}(?:{self.separator}{self._cell})*$").fill_null(True)

    def blank(self, records: pl.Series) -> pl.Series:
        empty = r'\s*(?:"\s*"\s*)?' if self.quotes else r"\s*"
        return records.str.contains(rf"^{empty}(?:{self.separator}{empty})*$")

    def cells(self, records: pl.Series) -> pl.Series:
        """A list of cells for each record, which has no line end and no unclosed quote."""
        has_marks = records.str.contains_any(self.marks) if self.marks else pl.Series([False])
        if not has_marks.any():
            return records.str.split(self.delimiter)
        plain = null_unless(records, ~has_marks).str.split(self.delimiter)
        content = self._content(pl.element().str.strip_suffix(self.delimiter))
        split = (VALUE + self.delimiter).str.extract_all(self._cell_and_separator).list.eval(content)
        return computed(null_unless(records, has_marks), pl.when(has_marks).then(split).otherwise(plain))

    @property
    def marks(self) -> list[str]:
        """The characters that change the meaning of a delimiter or a line end."""
        return ['"'] * self.quotes + ["\\"] * self.escapes

    @property
    def decodes_unquoted(self) -> bool:
        r"""Databases' dumps write \t for a tab. Spark's CSV leaves C:\temp as it is, unless it is in quotes."""
        return self.delimiter in DUMP_DELIMITERS or not self.quotes

    def _content(self, cell: pl.Expr) -> pl.Expr:
        escapes = {f"\\{mark}": mark for mark in f'\\"\r\n{self.delimiter}'} if self.escapes else {}
        quoted_escapes = escapes | (_CONTROLS if self.escapes else {})
        if self.decodes_unquoted:
            escapes = quoted_escapes
        unquoted = cell
        if self.escapes:
            unquoted = pl.when(cell == ESCAPED_NULL).then(pl.lit("")).otherwise(cell.str.replace_many(escapes))
        if not self.quotes:
            return unquoted
        inside = cell.str.strip_chars(" ").str.strip_prefix('"').str.strip_suffix('"')
        is_quoted = cell.str.contains(f'^ *{self._open_quote}" *$')
        return pl.when(is_quoted).then(inside.str.replace_many(quoted_escapes | {'""': '"'})).otherwise(unquoted)

    def most_cells(self, records: pl.Series) -> int:
        """The largest number of cells in a record, counted without splitting it."""
        return max((records + self.delimiter).str.count_matches(self._cell_and_separator), default=0)

    def is_regular(self, text: str, width: int) -> bool:
        """Whether the text is whole records of this width by RFC 4180, on which every parser agrees."""
        return bool(pl.Series([text]).str.contains(rf"^(?:{self.strict_record(width)}\r?\n)*$").item())


def _only_list(lists: pl.Series) -> pl.Series:
    items: pl.Series = lists.item()
    return items.alias("")
