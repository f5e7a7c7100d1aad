"""The keys of a batch's earlier chunks, in an unnamed file that vanishes with the process."""

import mmap
from contextlib import ExitStack
from typing import IO

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from airflow_contracts.base.scratch import scratch_faults, scratch_file

Entries = NDArray[np.uint64]

_HOLDING = "unique keys"
_NO_ENTRIES: Entries = np.empty(0, np.uint64)


class KeySpillFile:
    """Each chunk's keys, and then its entries unless they were taken while it was the newest."""

    def __init__(self) -> None:
        self.size = 0
        self._file: IO[bytes] | None = None
        self._closing = ExitStack()
        self._newest = pl.DataFrame()
        self._newest_entries = _NO_ENTRIES
        self._first_rows: list[int] = []
        self._offsets = [0]
        self._entry_counts: list[int] = []

    def put(self, keys: pl.DataFrame, entries: Entries) -> int:
        """Gives the chunk's number. The newest stays in memory, so a batch of one chunk needs no file."""
        if self._first_rows:
            with scratch_faults(_HOLDING):
                self._file = self._file or self._closing.enter_context(scratch_file(_HOLDING))
                table = self._newest.to_arrow()
                with pa.ipc.new_stream(self._file, table.schema) as stream:
                    stream.write(table)
                self._file.write(self._newest_entries.data)
                self._file.flush()
                self._offsets.append(self._file.tell())
                self._entry_counts.append(len(self._newest_entries))
        self._newest = keys
        self._newest_entries = entries
        self._first_rows.append(self.size)
        self.size += keys.height
        return len(self._first_rows) - 1

    def take_entries(self, chunk: int) -> Entries:
        """Once for each chunk."""
        if self._file is None or chunk + 1 == len(self._offsets):
            entries = self._newest_entries
            self._newest_entries = _NO_ENTRIES
            return entries
        count = self._entry_counts[chunk]
        start = self._offsets[chunk + 1] - count * _NO_ENTRIES.itemsize
        return np.frombuffer(_mapped(self._file), np.uint64, count, start).copy()

    def fetch(self, rows: NDArray[np.int64]) -> list[pl.DataFrame]:
        """The keys at the given row indexes, which must be sorted."""
        bounds = np.searchsorted(rows, [*self._first_rows, self.size])
        chunks = np.flatnonzero(np.diff(bounds)).tolist()
        return [
            self._take(chunk, rows[bounds[chunk] : bounds[chunk + 1]] - self._first_rows[chunk]) for chunk in chunks
        ]

    def close(self) -> None:
        self._closing.close()

    def _take(self, index: int, positions: NDArray[np.int64]) -> pl.DataFrame:
        if self._file is None or index + 1 == len(self._offsets):
            return self._newest[positions]
        stream = pa.ipc.open_stream(pa.py_buffer(_mapped(self._file)).slice(self._offsets[index]))
        return pl.DataFrame(stream.read_all().take(positions))


def _mapped(file: IO[bytes]) -> mmap.mmap:
    """Mapped for one read at a time, so that its pages do not stay in this process's memory."""
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
