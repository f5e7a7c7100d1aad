"""Frames that wait in a temporary file, to be read back so that equal keys come together."""

from collections.abc import Iterator, Sequence
from typing import IO

import polars as pl

from airflow_contracts.base.scratch import scratch_faults

HOLDING = "the batch's groups"
_PARTITIONS = 256
_BUFFERED_BYTES = 32 * 1024 * 1024


class Partitions:
    def __init__(self, file: IO[bytes], key: Sequence[str]) -> None:
        self._file = file
        self._key = key
        self._buffered: list[pl.DataFrame] = []
        self._places: dict[int, list[tuple[int, int]]] = {}
        """For each partition, the offset and the size of each of its pieces."""

    def put(self, frame: pl.DataFrame) -> None:
        self._buffered.append(frame)
        if sum(one.estimated_size() for one in self._buffered) >= _BUFFERED_BYTES:
            self._spill()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """A small batch is one partition, and is never written."""
        if self._buffered and not self._places:
            yield pl.concat(self._buffered)
        elif self._buffered:
            self._spill()
        for places in self._places.values():
            yield pl.concat(self._read(offset, size) for offset, size in places)

    def _spill(self) -> None:
        frame = pl.concat(self._buffered)
        self._buffered = []
        numbered = frame.with_columns(partition=frame.select(self._key).hash_rows() % _PARTITIONS)
        for (number,), piece in numbered.partition_by("partition", include_key=False, as_dict=True).items():
            data = piece.write_ipc(None, compression="lz4", compat_level=pl.CompatLevel.oldest()).getvalue()
            with scratch_faults(HOLDING):
                self._places.setdefault(number, []).append((self._file.tell(), self._file.write(data)))

    def _read(self, offset: int, size: int) -> pl.DataFrame:
        with scratch_faults(HOLDING):
            self._file.seek(offset)
            return pl.read_ipc(self._file.read(size))
