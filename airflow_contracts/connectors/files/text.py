"""A text file as pieces of UTF-8, whatever its compression and encoding."""

import codecs
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

import pyarrow as pa

from airflow_contracts.base.errors import SourceError
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.gzip_stream import GzipStream
from airflow_contracts.connectors.records import UnreadableError

# Parallel zstd starts with a frame that holds no data.
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\x50\x2a\x4d\x18": "zstd"}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_SMALL_PIECE_BYTES = 2 * 1024 * 1024
_LOOK_BACK = 64 * 1024


class EncodingError(UnreadableError):
    """The problem is kept apart from the fix, because ``init`` has no contract and gives a different fix."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem}. {fix}")
        self.problem = problem


class TextFile:
    def __init__(self, file: SourceFile, encoding: str | None) -> None:
        self._file = file
        with file.open() as raw:
            start = raw.read(4)
        self._compression = next((name for magic, name in _COMPRESSIONS.items() if start.startswith(magic)), None)
        start = next(self._bytes(4, skip=0), b"")
        self._mark = next((mark for mark in _BYTE_ORDER_MARKS if start.startswith(mark)), b"")
        self._encoding = _BYTE_ORDER_MARKS.get(self._mark) or (encoding or "utf-8").removesuffix("-sig")

    def pieces(self, size: int, skip: int = 0) -> Generator[bytes, None, None]:
        """The text as UTF-8, after its first ``skip`` bytes. Read and decode the pieces inside ``decoding()``."""
        if self._encoding == "utf-8":
            yield from self._bytes(size, len(self._mark) + skip)
            return
        for text in codecs.iterdecode(self._bytes(size, len(self._mark)), self._encoding):
            piece = text.encode()
            if len(piece) > skip:
                yield piece[skip:]
            skip = max(0, skip - len(piece))

    def head(self, size: int) -> str:
        with self.decoding(), closing(self.pieces(size)) as pieces:
            return codecs.getincrementaldecoder("utf-8")().decode(next(pieces, b""))

    @contextmanager
    def decoding(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise EncodingError(
                f"its text is not in the encoding {self._encoding}",
                "Save the file as UTF-8, or name its encoding in csv.encoding, such as cp1252 or utf-16-le",
            ) from None

    def _bytes(self, size: int, skip: int) -> Iterator[bytes]:
        with self._file.open() as raw:
            try:
                stream = self._decompressed(raw)
                stream.read(skip)
                is_cheap_to_seek = self._file.location.is_local and not self._compression
                while piece := stream.read(_to_line_end(raw, size) if is_cheap_to_seek else size):
                    yield piece
            except SourceError:
                raise
            except (OSError, EOFError, zlib.error, pa.ArrowException):
                raise UnreadableError(f"its {self._compression} data is cut short or damaged. Send it again") from None

    def _decompressed(self, raw: IO[bytes]) -> Any:
        if self._compression == "gzip":
            return GzipStream(raw)
        return pa.CompressedInputStream(raw, self._compression) if self._compression else raw


def check_is_text(head: str) -> None:
    """UTF-16 of Latin letters is also valid UTF-8, so only its NUL bytes show the mistake."""
    if "\0" in head[:8]:
        raise EncodingError(
            "it is not text, or is UTF-16 with no byte-order mark", "Name its format, or its encoding in csv.encoding"
        )


def _to_line_end(raw: IO[bytes], size: int) -> int:
    """Shortens ``size`` to end at a line break, so that the reader need not copy pieces to rejoin a split line."""
    if size <= _SMALL_PIECE_BYTES:
        return size
    start = raw.tell()
    raw.seek(start + size - _LOOK_BACK)
    end = raw.read(_LOOK_BACK).rfind(b"\n") + 1
    raw.seek(start)
    return size - _LOOK_BACK + end
