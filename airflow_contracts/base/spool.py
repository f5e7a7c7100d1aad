"""Frames that wait in a temporary file, for a connection that cannot write while it reads."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import polars as pl

from airflow_contracts.base.scratch import scratch_faults, scratch_file


@contextmanager
def spooled(frames: Iterable[pl.DataFrame], holding: str) -> Iterator[tuple[int, Iterator[list[pl.Series]]]]:
    """Takes them all first. Gives the number of rows, and each frame's columns."""
    sizes = []
    count = 0
    with scratch_file(holding) as file:
        for frame in filter(len, frames):
            count += len(frame)
            with scratch_faults(holding):
                sizes.append(file.write(frame.write_ipc(None, compression="zstd").getvalue()))
        file.seek(0)
        yield count, (pl.read_ipc(file.read(size)).get_columns() for size in sizes)
