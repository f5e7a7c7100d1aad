"""Whether a column ever repeats a value. The hashes wait on disk, so that memory stays flat."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import polars as pl

from airflow_contracts.base.scratch import scratch_faults

HOLDING = "the sample's keys"
_HELD = 2_000_000


class Repeats:
    """Equal hashes count as equal values. At worst, that keeps a key out of the draft."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = 0
        self._found = False

    def see(self, text: pl.Series) -> None:
        if not self._found:
            hashes = text.drop_nulls().hash()
            self._found = hashes.n_unique() < len(hashes)
            with scratch_faults(HOLDING):
                self._file.write(hashes.to_numpy().tobytes())
                self._file.flush()
            self._count += len(hashes)

    def found(self) -> bool:
        shares = self._count // _HELD + 1
        return self._found or any(self._found_in(share, shares) for share in range(shares))

    def _found_in(self, share: int, shares: int) -> bool:
        hashes = [block[block % shares == share] for block in self._blocks()]
        ordered = np.sort(np.concatenate(hashes or [[]]))
        return bool((ordered[1:] == ordered[:-1]).any())

    def _blocks(self) -> Iterator[np.ndarray]:
        self._file.seek(0)
        while block := self._file.read(_HELD * 8):
            yield np.frombuffer(block, np.uint64)
