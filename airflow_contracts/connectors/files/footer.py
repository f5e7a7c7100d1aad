"""Knows a line of totals, and cuts a declared footer off the end of a text that is read in pieces."""

import re
from collections.abc import Iterator, Sequence

from airflow_contracts.connectors.records import MAX_RECORD_BYTES, too_long

_REST_OF_LINE = re.compile(rb"[^\r\n]*")
_TOTAL = re.compile(r"(?i)(?:grand |sub-?)?totals?(?: [a-z]+)? *(?::.*)?|(?:sum|jumlah) *:?")
_ROW_COUNT = re.compile(r"(?i)\(?[0-9][0-9,.]* (?:rows?|records?)(?: selected| affected)?\)?\.?")
_AMOUNT = re.compile(r"\W*\w{0,3}\W*[0-9][0-9 .,']*\W*\w{0,3}\W*")
_UNIT_CHARACTERS = 3
LAST_ROWS = 3
"""How many of a file's last good rows may be an undeclared total."""


def is_total(cells: Sequence[str]) -> bool:
    """Such as a label with amounts and their units, or a count of rows."""
    label, *others = [cell.strip() for cell in cells if cell.strip()] or [""]
    if not others:
        return bool(_ROW_COUNT.fullmatch(label) or (_TOTAL.fullmatch(label) and label[-1].isdigit()))
    amounts = [cell for cell in others if len(cell) > _UNIT_CHARACTERS or _AMOUNT.fullmatch(cell)]
    return bool(_TOTAL.fullmatch(label) and amounts and all(map(_AMOUNT.fullmatch, amounts)))


class Footer:
    def __init__(self, lines: int, blank: bytes) -> None:
        """``blank`` has the characters that a blank line may hold."""
        self._lines = lines
        self._blank = blank + b" \t\r\n"
        self.filled_lines = 0
        """Known once the text has been read to its end."""

    def cut_from(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        tail = b""
        for piece in pieces:
            block = tail + piece
            end = self._end_of_records(block)
            tail = block[end:]
            if len(tail) > MAX_RECORD_BYTES:
                raise too_long()
            if end:
                yield block[:end]
        self.filled_lines = sum(bool(line.strip(self._blank)) for line in tail.rstrip(self._blank).splitlines())

    def _end_of_records(self, block: bytes) -> int:
        end = self._end_of_last_filled_line(block)
        if not self._lines:
            return end
        for _ in range(self._lines):
            end = max(block.rfind(b"\n", 0, end), block.rfind(b"\r", 0, end), 0)
            is_line_feed = block.startswith(b"\n", end)
            while is_line_feed and block.endswith(b"\r", 0, end):
                end -= 1
        return self._end_of_last_filled_line(block[:end])

    def _end_of_last_filled_line(self, block: bytes) -> int:
        rest = _REST_OF_LINE.match(block, len(block.rstrip(self._blank)))
        return rest.end() if rest else 0
