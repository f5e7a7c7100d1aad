"""Reads what ``gzip -t`` accepts: whole members, and after them only zeros.

pyarrow refuses those zeros. Python's own reader skips the header's checksum, and reads members that gzip would ignore.
"""

import zlib
from typing import IO

_PIECE_BYTES = 256 * 1024
_GZIP = 16 + zlib.MAX_WBITS


class GzipStream:
    def __init__(self, raw: IO[bytes]) -> None:
        self._raw = raw
        self._member = zlib.decompressobj(_GZIP)
        self._unread = b""

    def read(self, size: int) -> bytes:
        """Raises EOFError or zlib.error where the data is cut short or damaged."""
        pieces = []
        while size:
            data = self._unread or self._raw.read(_PIECE_BYTES)
            if self._member.eof:
                if data[:1] in (b"", b"\0"):
                    self._skip_padding(data)
                    break
                self._member = zlib.decompressobj(_GZIP)
            piece = self._member.decompress(data, size)
            if not (data or piece or self._member.eof):
                raise EOFError
            self._unread = self._member.unused_data if self._member.eof else self._member.unconsumed_tail
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def _skip_padding(self, data: bytes) -> None:
        self._unread = b""
        while data:
            if data.strip(b"\0"):
                raise zlib.error
            data = self._raw.read(_PIECE_BYTES)
