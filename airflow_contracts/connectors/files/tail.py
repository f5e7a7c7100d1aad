"""Cuts a declared footer off the end of a text that is read in pieces."""

import re
from collections.abc import Iterator

from airflow_contracts.connectors.records import MAX_RECORD_BYTES, too_long

_REST_OF_LINE = re.compile(rb"[^\r\n]*")


class Footer:
    def __init__(self, lines: int, blank: bytes) -> None:
        """``blank`` has the characters that a blank line may hold."""
        self._lines = lines
        self._blank = blank + b" \t\r\n"
        self.filled_lines: list[bytes] = []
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
        self.filled_lines = [line for line in tail.splitlines() if line.strip(self._blank)]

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
