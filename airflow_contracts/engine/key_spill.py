"""The keys of a batch's earlier chunks, in an unnamed file that vanishes with the process."""

import mmap
from contextlib import ExitStack
from typing import IO

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from airflow_contracts.base.scratch import scratch_faults, scratch_file

_HOLDING = "unique keys"


class KeySpillFile:
    def __init__(self) -> None:
        self.size = 0
        self._file: IO[bytes] | None = None
        self._closing = ExitStack()
        self._newest = pl.DataFrame()
        self._first_rows: list[int] = []
        self._offsets = [0]

    def put(self, keys: pl.DataFrame) -> None:
        """The newest chunk stays in memory, so a batch of one chunk needs no file."""
        if self._first_rows:
            with scratch_faults(_HOLDING):
                self._file = self._file or self._closing.enter_context(scratch_file(_HOLDING))
                table = self._newest.to_arrow()
                with pa.ipc.new_stream(self._file, table.schema) as stream:
                    stream.write(table)
                self._file.flush()
                self._offsets.append(self._file.tell())
        self._newest = keys
        self._first_rows.append(self.size)
        self.size += keys.height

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
        # Mapped one chunk at a time, so that its pages do not stay in this process's memory.
        mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        stream = pa.ipc.open_stream(pa.py_buffer(mapped).slice(self._offsets[index]))
        return pl.DataFrame(stream.read_all().take(positions))
