"""A table or a query as a batch. Its rows arrive as JSON Lines that have a header."""

from collections.abc import Collection, Generator, Iterator, Mapping
from contextlib import contextmanager
from io import SEEK_END
from typing import IO, Any

import polars as pl
import pyarrow as pa
import sqlalchemy as sa

from airflow_contracts.base.errors import SourceError
from airflow_contracts.base.overlap import read_ahead
from airflow_contracts.base.runtime import CHUNK_BYTES
from airflow_contracts.base.scratch import scratch_faults
from airflow_contracts.connectors.files.json_lines import records_of
from airflow_contracts.connectors.part import OwnReader, Provenance
from airflow_contracts.connectors.records import (
    CHUNK_ROWS,
    MAX_RECORD_BYTES,
    Header,
    Records,
    UnreadableError,
    check_names,
)
from airflow_contracts.connectors.sql.cursor import Cursor
from airflow_contracts.connectors.sql.faults import database_faults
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
        self._spool = spool
        self._spooled: list[tuple[int, int]] = []
        """The size of each piece in the spool, compressed and uncompressed."""
        self._rows_per_fetch = _FIRST_ROWS

    @property
    def label(self) -> str:
        return self.address

    def provenance(self) -> Provenance:
        return Provenance(self.address, "jsonl", names=self.header.names or ())

    def reader(self, declared: Mapping[str, str]) -> "Selection":
        check_names(self._cursor.names, declared)
        return self

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        with read_ahead(self._all_lines(chunk_bytes)) as pieces:
            for lines in pieces:
                if (lines.str.len_bytes() > MAX_RECORD_BYTES).any():
                    raise UnreadableError(
                        f"a row is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB. Select fewer columns"
                    )
                yield from records_of(lines, only, chunk_bytes)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        assert self._spool  # noqa: S101 - it was opened to be read twice
        for _ in self._new_lines(CHUNK_BYTES):  # spool the rest, in case the check stopped early
            pass
        self._spool.seek(0)
        yield self._spool

    def _all_lines(self, chunk_bytes: int) -> Generator[pl.Series, None, None]:
        if self._spool:
            self._spool.seek(0)
            for packed_size, size in self._spooled:
                with scratch_faults(HOLDING):
                    text = pa.decompress(self._spool.read(packed_size), size, "zstd", asbytes=True).decode()
                yield pl.Series(text.split("\n")[:-1], dtype=pl.String)
        yield from self._new_lines(chunk_bytes)

    def _new_lines(self, chunk_bytes: int) -> Generator[pl.Series, None, None]:
        while fetched := self._fetch(min(chunk_bytes, _PIECE_BYTES)):
            # A json column keeps its own line breaks, which are only white space.
            lines = pl.Series(fetched, dtype=pl.String).str.replace_many(["\n", "\r"], [" "])
            if self._spool:
                text = (lines + "\n").str.join().cast(pl.Binary).item()
                packed = pa.compress(text, "zstd", asbytes=True)
                with scratch_faults(HOLDING):
                    self._spool.seek(0, SEEK_END)
                    self._spool.write(packed)
                    self._spool.flush()
                self._spooled.append((len(packed), len(text)))
            yield lines

    def _fetch(self, max_bytes: int) -> list[str]:
        """A few rows at a time, since the next may be far longer than those so far."""
        lines: list[str] = []
        size = 0
        with database_faults(SourceError, f"read {self.address}"):
            while (
                size < max_bytes and len(lines) < CHUNK_ROWS and (fetched := self._cursor.lines(self._rows_per_fetch))
            ):
                lines += fetched
                length = sum(map(len, fetched))
                size += length
                self._rows_per_fetch = max(
                    1, min(_MAX_ROWS_PER_FETCH, self._rows_per_fetch * _GROWTH, max_bytes * len(fetched) // length)
                )
        return lines
