"""A table or a query as a batch. Its rows are judged, and held, as JSON Lines that have a header."""

from collections.abc import Collection, Generator, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from io import SEEK_END
from typing import IO, Any

import pyarrow as pa
import sqlalchemy as sa

from airflow_contracts.base.errors import SourceError
from airflow_contracts.base.runtime import CHUNK_BYTES
from airflow_contracts.base.scratch import scratch_faults, scratch_file
from airflow_contracts.connectors.part import OwnReader, Provenance
from airflow_contracts.connectors.records import CHUNK_CELLS, CHUNK_ROWS, Header, Records, check_names
from airflow_contracts.connectors.sql.cursor import Cursor
from airflow_contracts.connectors.sql.faults import database_faults
from airflow_contracts.connectors.sql.pieces import JsonPieces, TextPieces
from airflow_contracts.contract import Contract

HOLDING = "the table's rows"
_FIRST_ROWS = 16
_MAX_ROWS_PER_FETCH = 2000
_GROWTH = 8
_PIECE_BYTES = 8 * 1024 * 1024


class Selection(OwnReader):
    """The rows of one statement, and so of one snapshot."""

    def __init__(
        self,
        connection: sa.Connection,
        statement: Any,
        address: str,
        contract: Contract | None,
        spool: IO[bytes] | None = None,
    ) -> None:
        """Rows are copied to the spool file as they are read.

        A second pass reads them from there, since the table may have changed.
        """
        self.address = address
        self.name = "rows.jsonl.zst"
        columns = contract.columns if contract else {}
        declared = {key: column.type for column in columns.values() for key in column.source_keys}
        with database_faults(SourceError, f"read {address}"):
            self._cursor = Cursor(connection, statement, declared)
        self.header = Header(tuple(name.strip() for name in self._cursor.names))
        split = self._cursor.split
        self._pieces = TextPieces(self._cursor.names, split) if split else JsonPieces()
        self._spool = spool
        self._spooled: list[tuple[int, int]] = []
        """The size of each piece in the spool, compressed and uncompressed."""
        self._rows_per_fetch = _FIRST_ROWS
        self._upcoming: Future[list[str]] | None = None
        """The next rows, or their fault. A pass that stops early leaves them to the next."""

    @property
    def label(self) -> str:
        return self.address

    def provenance(self) -> Provenance:
        return Provenance(self.address, "jsonl", names=self.header.names or ())

    def reader(self, declared: Mapping[str, str]) -> "Selection":
        check_names(self._cursor.names, declared)
        return self

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        with closing(self._all_pieces(chunk_bytes)) as pieces:
            for piece in pieces:
                yield from self._pieces.records(piece, only, chunk_bytes)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        assert self._spool  # noqa: S101 - it was opened to be read twice
        if isinstance(self._pieces, JsonPieces):
            for _ in self._new_pieces(CHUNK_BYTES):  # spool the rest, in case the check stopped early
                pass
            self._spool.seek(0)
            yield self._spool
            return
        with scratch_file(HOLDING) as copy, closing(self._all_pieces(CHUNK_BYTES)) as pieces:
            for piece in pieces:
                for lines in self._pieces.as_json_lines(piece):
                    _append(copy, lines)
            copy.seek(0)
            yield copy

    def _all_pieces(self, chunk_bytes: int) -> Generator[bytes, None, None]:
        if self._spool:
            self._spool.seek(0)
            for packed_size, size in self._spooled:
                with scratch_faults(HOLDING):
                    piece = pa.decompress(self._spool.read(packed_size), size, "zstd", asbytes=True)
                yield piece
        yield from self._new_pieces(chunk_bytes)

    def _new_pieces(self, chunk_bytes: int) -> Iterator[bytes]:
        """The database works only while it is asked for rows, so a thread does nothing but ask."""
        max_bytes = min(chunk_bytes, _PIECE_BYTES)
        with ThreadPoolExecutor(1, "contracts-fetch") as pool:
            self._upcoming = self._upcoming or pool.submit(self._fetch, max_bytes)
            while fetched := self._upcoming.result():
                self._upcoming = pool.submit(self._fetch, max_bytes)
                piece = self._pieces.joined(fetched)
                if self._spool:
                    self._spooled.append((_append(self._spool, piece), len(piece)))
                yield piece

    def _fetch(self, max_bytes: int) -> list[str]:
        """A few rows at a time, since the next may be far longer than those so far."""
        lines: list[str] = []
        size = 0
        max_rows = min(CHUNK_ROWS, CHUNK_CELLS // max(1, len(self._cursor.names)))
        with database_faults(SourceError, f"read {self.address}"):
            while size < max_bytes and len(lines) < max_rows and (fetched := self._cursor.lines(self._rows_per_fetch)):
                lines += fetched
                length = sum(map(len, fetched))
                size += length
                self._rows_per_fetch = max(
                    1, min(_MAX_ROWS_PER_FETCH, self._rows_per_fetch * _GROWTH, max_bytes * len(fetched) // length)
                )
        return lines


def _append(file: IO[bytes], text: bytes) -> int:
    """Gives its compressed size."""
    packed = pa.compress(text, "zstd", asbytes=True)
    with scratch_faults(HOLDING):
        file.seek(0, SEEK_END)
        file.write(packed)
        file.flush()
    return len(packed)
