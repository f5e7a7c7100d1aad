"""Remembers the keys of a batch in 8 bytes of memory each.

An entry is the high bits of a key's hash above the key's serial number, in a few sorted runs. Equal hashes only make
candidates: the keys themselves wait in a temporary file, and are fetched and compared.
"""

import mmap
import tempfile
from collections.abc import Sequence
from typing import IO

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from airflow_contracts.errors import GateError
from airflow_contracts.locations import faults_as

Entries = NDArray[np.uint64]

_SERIAL = np.uint64(2**32 - 1)
_LONGEST_RUN = 2**24  # merging copies a run, so this bounds the memory needed on top
_GROWTH = 4


def hashes_of(keys: pl.DataFrame) -> Entries:
    return (keys.to_series().hash() if keys.width == 1 else keys.hash_rows()).to_numpy()


class SeenKeys:
    def __init__(self) -> None:
        self._runs: list[Entries] = []
        self._shelf = _Shelf()

    def occurrences(self, parts: Sequence[pl.Series]) -> pl.Series:
        """For each row: 0 where a part of its key is null, 1 for a new key, and 2 for one seen before."""
        keys = pl.DataFrame({str(index): part for index, part in enumerate(parts)})
        complete = keys.select(pl.all_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        rows = np.flatnonzero(complete).astype(np.uint64)
        first_serial = self._shelf.size
        if first_serial + keys.height > _SERIAL:
            raise GateError(f"A batch with a unique key is limited to {_SERIAL:,} rows. Split it.")
        entries = (hashes_of(keys)[complete] & ~_SERIAL) | (rows + np.uint64(first_serial))
        entries.sort()

        suspect, earlier = self._suspects(entries)
        positions = np.sort(entries[suspect] & _SERIAL).astype(np.int64) - first_serial
        occurrence = complete.astype(np.int8)
        if len(positions):
            together = pl.concat([*self._shelf.fetch(earlier), keys[positions]])
            is_first = together.select(pl.struct(pl.all()).is_first_distinct()).to_series().tail(len(positions))
            occurrence[positions[~is_first.to_numpy()]] = 2
            suspect[suspect] = occurrence[(entries[suspect] & _SERIAL).astype(np.int64) - first_serial] == 2
            entries = entries[~suspect]
        self._shelf.put(keys)
        self._remember(entries)
        return pl.Series(occurrence)

    def close(self) -> None:
        self._shelf.close()

    def _suspects(self, entries: Entries) -> tuple[NDArray[np.bool_], Entries]:
        """Which entries share a hash with another, and the serial numbers of the earlier keys that they share with."""
        hashes = entries & ~_SERIAL
        twin = hashes[1:] == hashes[:-1]
        suspect = np.zeros(len(entries), dtype=np.bool_)
        suspect[1:] |= twin
        suspect[:-1] |= twin
        earlier = [np.empty(0, np.uint64)]
        for run in self._runs:
            at, asking = np.searchsorted(run, hashes), np.arange(len(hashes))
            while len(asking):
                found = run.take(at, mode="clip")
                same = ((found & ~_SERIAL) == hashes[asking]) & (at < len(run))
                at, asking = at[same] + 1, asking[same]
                suspect[asking] = True
                earlier.append(found[same] & _SERIAL)
        return suspect, np.sort(np.concatenate(earlier))

    def _remember(self, run: Entries) -> None:
        if not len(run):
            return
        while (
            self._runs and len(self._runs[-1]) < _GROWTH * len(run) and len(self._runs[-1]) + len(run) <= _LONGEST_RUN
        ):
            run = np.concatenate([self._runs.pop(), run])
            run.sort(kind="stable")
        self._runs.append(run)


class _Shelf:
    """The keys of earlier chunks, in an unnamed file that vanishes with the process."""

    def __init__(self) -> None:
        self.size = 0
        self._file: IO[bytes] | None = None
        self._waiting: pl.DataFrame | None = None
        self._first_serials: list[int] = []
        self._offsets = [0]

    def put(self, keys: pl.DataFrame) -> None:
        """The newest chunk stays in memory, so a batch of one chunk needs no file."""
        if self._waiting is not None:
            with faults_as(GateError, f"keep unique keys in {tempfile.gettempdir()} (set TMPDIR to a roomier folder)"):
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 - closed by close()
                table = self._waiting.to_arrow()
                with pa.ipc.new_stream(self._file, table.schema) as stream:
                    stream.write(table)
                self._file.flush()
                self._offsets.append(self._file.tell())
        self._waiting = keys
        self._first_serials.append(self.size)
        self.size += keys.height

    def fetch(self, serials: Entries) -> list[pl.DataFrame]:
        groups = np.split(serials.astype(np.int64), np.searchsorted(serials, self._first_serials[1:]))
        return [
            self._take(index, group - self._first_serials[index]) for index, group in enumerate(groups) if len(group)
        ]

    def _take(self, index: int, positions: NDArray[np.int64]) -> pl.DataFrame:
        if self._file is None or index + 1 == len(self._offsets):
            assert self._waiting is not None  # noqa: S101 - a serial number was given out
            return self._waiting[positions]
        # Mapped one chunk at a time, so that its pages do not stay in this process's memory.
        mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        stream = pa.ipc.open_stream(pa.py_buffer(mapped).slice(self._offsets[index]))
        return pl.DataFrame(stream.read_all().take(positions))

    def close(self) -> None:
        if self._file:
            self._file.close()
