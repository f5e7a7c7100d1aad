"""Delimited text. A regular block goes to Polars' CSV parser, and any other is taken apart by the grammar.

No CSV parser is trusted with an irregular block: they pad short rows, and let an unclosed quote swallow records.
"""

import codecs
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from airflow_contracts.base.runtime import CHUNK_BYTES
from airflow_contracts.connectors.files import doubts
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.grammar import LINE_END
from airflow_contracts.connectors.files.header import HEAD_BYTES, find_header
from airflow_contracts.connectors.files.line_numbers import LineCounter
from airflow_contracts.connectors.files.tail import Footer
from airflow_contracts.connectors.files.text import TextFile
from airflow_contracts.connectors.records import (
    CHUNK_CELLS,
    CHUNK_ROWS,
    MAX_COLUMNS,
    MAX_RECORD_BYTES,
    Header,
    Records,
    check_width,
    too_long,
)
from airflow_contracts.contract.types.cells import json_strings
from airflow_contracts.contract.types.column import Dialect, folded
from airflow_contracts.contract.types.delimited import TextCells
from airflow_contracts.contract.types.series import VALUE, all_but, computed, null_unless

_LINES_IN_A_CELL = 100
_WIDE = 30
# Polars drops a byte-order mark, and takes these for gzip, zstd and zlib, though x^ is ordinary text.
_MISREAD_STARTS = (codecs.BOM_UTF8, b"\x1f\x8b", b"(\xb5/\xfd", b"x\x01", b"x^", b"x\x9c", b"x\xda")
_STRIDE = 1009  # a prime, so that the sample does not fall in step with the lines


class DelimitedReader:
    def __init__(self, file: SourceFile, dialect: Dialect, declared: Mapping[str, str]) -> None:
        self._text = TextFile(file, dialect.encoding)
        self._dialect = dialect
        head = self._text.head(HEAD_BYTES)
        self._grammar, row, self._start = find_header(head, dialect, declared)
        # A batch holds a reader for each of its files, so the lines below the header must not stay in memory.
        self._row = replace(row, lines=row.lines[: row.at + 1])
        self._row_bytes = len(head) // (head.count("\n") or head.count("\r") or 1) + 1
        self._names = self._row.names(declared)
        self._width = self._row.width
        self._doubts_quotes = dialect.quote is None
        self._lines = LineCounter(head.encode()[: self._start])
        self._records_read = 0
        self._repeated_headers = 0
        self.header = Header(self._names, self._row.title_lines, delimiter=self._grammar.delimiter)

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        wanted = [at for at, name in enumerate(self._names) if not only or folded(name) in only]
        has_one_column = len(self._names) == 1
        footer = Footer(self._dialect.footer or 0, self._grammar.delimiter.encode())
        pieces = self._pieces(chunk_bytes)
        # In a file of one column a blank line is a null, unless no record follows it.
        if self._dialect.footer or has_one_column:
            pieces = footer.cut_from(pieces)
        pending = b""
        with self._text.decoding():
            for piece in chain(pieces, [None]):
                if piece is None and not pending:
                    break
                block = pending + (piece or b"\n")
                # The fast path may leave a remainder, so the last block cannot use it.
                fast = self._parse_regular(block, wanted) if piece else None
                records, used = fast or self._parse_irregular(block, wanted, last=piece is None)
                if self._dialect.escape is None and b"\\" in block:
                    doubts.check_is_no_dump(block[:used], self._grammar)
                pending = block[used:]
                if len(pending) > MAX_RECORD_BYTES:
                    raise too_long()
                if records.size:
                    self._records_read += records.size
                    yield records
        self.header = replace(
            self.header,
            footer_lines=len(footer.filled_lines) + self._repeated_headers,
            footer_start=self._cells_of(footer.filled_lines[0]) if footer.filled_lines else (),
        )

    def _cells_of(self, line: bytes) -> list[str]:
        text = pl.Series([line.decode(errors="replace")])
        if self._grammar.unclosed(text).any() or self._grammar.most_cells(text) > MAX_COLUMNS:
            return []
        return list(self._grammar.cells(text).item())

    def _parse_regular(self, block: bytes, wanted: list[int]) -> tuple[Records, int] | None:
        has_quotes = self._grammar.quotes and b'"' in block
        end = _last_record_end(block) if has_quotes else block.rfind(b"\n") + 1
        body = block[:end]
        if not 0 < end <= MAX_RECORD_BYTES or body.startswith(_MISREAD_STARTS) or self._needs_grammar(body):
            return None
        with suppress(pl.exceptions.PolarsError, OSError):
            frame = self._quoted_frame(body) if has_quotes else self._plain_frame(body)
            if frame is None:
                return None
            named = len(self._names)
            columns = [column.alias("") for column in frame]
            if any(column.null_count() < frame.height for column in columns[named:]):
                return None
            suspects = self._row.may_repeat(columns[self._row.first_named]).arg_true()
            if len(suspects) and self._row.may_repeat(columns[named - 1].gather(suspects)).any():
                return None
            spans_lines = has_quotes and _spans_lines(body, frame)
            places = self._lines.of_quoted(body) if spans_lines else self._lines.of_single_lines(frame.height)
            if named > 1 and len(blank := _blank_rows(columns[:named])):
                kept = all_but(blank, frame.height)
                columns = [column.filter(kept) for column in columns]
                places = places.filter(kept)
            records = text_records({self._names[at]: columns[at] for at in wanted}, len(columns[0]), self._dialect)
            return replace(records, places=places), end
        return None

    def _needs_grammar(self, body: bytes) -> bool:
        if b"\\" not in body:
            return False
        may_escape_quote = self._dialect.escape is None and not self._grammar.quotes and b'\\"' in body
        return self._grammar.escapes or may_escape_quote

    def _plain_frame(self, body: bytes) -> pl.DataFrame | None:
        delimiter = self._grammar.delimiter
        # Polars would make a column for each cell of the first line, however many.
        if body.count(delimiter.encode(), 0, body.find(b"\n")) != self._width - 1 or not _has_plain_line_ends(body):
            return None
        frame = self._frame(body)
        # Polars raises on a long row, and pads a short one, which leaves a null in the last column.
        if frame[:, -1].has_nulls() and _count(body, delimiter) != frame.height * (self._width - 1):
            return None
        lost_blank_lines = len(self._names) == 1 and _count(body, "\n") != frame.height
        return None if lost_blank_lines else frame

    def _quoted_frame(self, body: bytes) -> pl.DataFrame | None:
        if self._width == 1 or not self._grammar.is_regular(body.decode(), self._width):
            return None
        frame = self._frame(body)
        if self._doubts_quotes and _spans_lines(body, frame):
            return None if doubts.may_swallow(frame, self._grammar, self._row.cells, _count(body, '"')) else frame
        return frame

    def _frame(self, body: bytes) -> pl.DataFrame:
        return pl.read_csv(
            body,
            has_header=False,
            separator=self._grammar.delimiter,
            quote_char='"' if self._grammar.quotes else None,
            schema=dict.fromkeys(map(str, range(self._width)), pl.String),
        )

    def _parse_irregular(self, block: bytes, wanted: list[int], *, last: bool) -> tuple[Records, int]:
        grammar = self._grammar
        has_one_column = len(self._names) == 1
        end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
        body = block[:end]
        if has_one_column or b"\\" in body or (grammar.quotes and b'"' in body):
            lines = grammar.records(body.decode())
            if not last:
                end -= len(lines[-1].encode())
                lines = lines.head(-1)
        else:
            lines = grammar.lines(body)
        places = self._lines.of_records(block[:end], lines)
        lines = lines.str.replace(rf"{LINE_END}\z", "") if grammar.escapes else lines.str.strip_chars_end("\r\n")
        if (lines.str.len_bytes() > MAX_RECORD_BYTES).any():
            raise too_long()
        check_width(grammar.most_cells(lines.filter(lines.str.len_bytes() > HEAD_BYTES)))
        if not has_one_column:
            is_filled = ~grammar.blank(lines)
            lines = lines.filter(is_filled)
            places = places.filter(is_filled)
        self._refuse_doubtful(lines, body)
        cells = grammar.cells(lines)
        if len(repeats := self._row.repeats(cells, self._dialect.footer)):
            self._repeated_headers += len(repeats)
            kept = all_but(repeats, len(lines))
            cells = cells.filter(kept)
            lines = lines.filter(kept)
            places = places.filter(kept)
        return replace(cells_as_records(cells, lines, self._names, wanted, self._dialect), places=places), end

    def _refuse_doubtful(self, lines: pl.Series, body: bytes) -> None:
        grammar = self._grammar
        first = self._records_read + 1
        doubts_escapes = self._dialect.escape is None and b"\\" in body and grammar.delimiter != "\\"
        if doubts_escapes and len(escaping := doubts.escaping(lines, grammar, self._width)):
            raise doubts.escaped_record(first + escaping[0])
        if grammar.escapes and self._doubts_quotes and b"\\" in body:
            doubts.check_is_decoded(lines, grammar)
        if not grammar.quotes or b'"' not in body:
            return
        if len(unclosed := grammar.unclosed(lines).arg_true()):
            raise doubts.unclosed_quote(first + unclosed[0], has_escape=doubts_escapes and '\\"' in lines[unclosed[0]])
        if self._doubts_quotes and len(found := doubts.swallowing(lines, grammar, self._row.cells)):
            raise doubts.swallowed_records(first + found[0])

    def _pieces(self, chunk_bytes: int) -> Iterator[bytes]:
        """Splits a piece further if its cells are shorter than the first lines', since memory grows with each cell."""
        usual = self._row_bytes * min(CHUNK_ROWS, CHUNK_CELLS // self._width)
        # Each column of each chunk has a fixed cost, so only wide files get the largest chunks.
        most = CHUNK_BYTES if self._width > _WIDE else CHUNK_BYTES * 2 // 3
        for piece in self._text.pieces(min(chunk_bytes, most, usual), self._start):
            sample = piece[::_STRIDE]
            rows = (sample.count(b"\n") or sample.count(b"\r")) * _STRIDE
            cells = max(rows * self._width, sample.count(self._grammar.delimiter.encode()) * _STRIDE)
            size = math.ceil(len(piece) / math.ceil(max(1, rows / CHUNK_ROWS / 2, cells / CHUNK_CELLS / 2)))
            for start in range(0, len(piece), size):
                yield piece[start : start + size]


def cells_as_records(
    cells: pl.Series, lines: pl.Series, names: Sequence[str], wanted: Iterable[int], dialect: Dialect
) -> Records:
    """``cells`` has a list for each line. A line that does not fit the header is malformed, and kept as written."""
    counts = cells.list.len()
    is_malformed = (counts < len(names)) | (cells.list.slice(len(names)).list.join("").str.strip_chars() != "")
    # In one column, a repeat of the header cannot be told from a value.
    is_name = (cells.list.get(0, null_on_oob=True) == names[0]).fill_null(False) & (len(names) == 1)
    is_malformed |= is_name
    cells = null_unless(cells, ~is_malformed) if is_malformed.any() else cells
    well_formed = text_records({names[at]: cells.list.get(at, null_on_oob=True) for at in wanted}, len(lines), dialect)

    def received(positions: pl.Series) -> pl.Series:
        return json_strings(lines.gather(positions)).zip_with(
            is_malformed.gather(positions), well_formed.received(positions)
        )

    reasons = counts.filter(is_malformed).cast(pl.String) + f" cells where the header has {len(names)}"
    reasons = reasons.scatter(is_name.filter(is_malformed).arg_true(), "it repeats the header: discard it if it is one")
    return Records(
        len(lines), well_formed.cells, received, is_malformed.arg_true(), reasons.str.replace("^1 cells", "1 cell")
    )


def text_records(columns: dict[str, pl.Series], size: int, dialect: Dialect) -> Records:
    def received(positions: pl.Series) -> pl.Series:
        cells = pl.DataFrame({name: column.gather(positions).fill_null("") for name, column in columns.items()})
        return cells.to_struct("").struct.json_encode()

    return Records(size, {name: TextCells(column, dialect) for name, column in columns.items()}, received)


def _count(data: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _has_plain_line_ends(body: bytes) -> bool:
    """Polars does not end a line at a lone carriage return."""
    if b"\r" not in body:
        return True
    data = np.frombuffer(body, np.uint8)
    return bool((data[np.flatnonzero(data == ord("\r")) + 1] == ord("\n")).all())


def _spans_lines(body: bytes, frame: pl.DataFrame) -> bool:
    return _count(body, "\n") > frame.height or not _has_plain_line_ends(body)


def _last_record_end(block: bytes) -> int:
    """The end of the last line with an even number of quotes before it, or 0."""
    end = len(block)
    quotes = _count(block, '"')
    for _ in range(_LINES_IN_A_CELL):
        line_end = block.rfind(b"\n", 0, end)
        quotes -= block.count(b'"', line_end + 1, end)
        if line_end < 0 or quotes % 2 == 0:
            return line_end + 1
        end = line_end
    return 0


def _blank_rows(columns: list[pl.Series]) -> pl.Series:
    # Comparing looks only at a text's first bytes, and rules out all that begins with a visible ASCII character.
    blank = computed(columns[0], ((VALUE < "!") | (VALUE > "~")).fill_null(True).arg_true())
    for column in reversed(columns):
        if len(blank):
            blank = blank.filter(computed(column.gather(blank), (VALUE.str.strip_chars() == "").fill_null(True)))
    return blank
