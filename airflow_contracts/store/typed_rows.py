"""Quarantined rows of a source with types, in their original form. A replay needs more of them than JSON holds."""

import polars as pl
import pyarrow as pa

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.store.layout import TYPED_ROWS, names_in


def packed(chunk: Chunk, bad: pl.Series) -> tuple[str, bytes] | None:
    """A file's name and content, in Arrow's own format. Its first column has the rows' numbers."""
    originals = chunk.records.originals
    if not originals or not len(bad):
        return None
    numbers = chunk.row_numbers(bad)
    # to_arrow locks its Series while it holds the GIL, which deadlocks with another thread's to_numpy of the same one.
    positions = bad.clone().to_arrow()
    columns = [numbers.to_arrow(), *(array.take(positions) for array in originals.values())]
    rows = pa.record_batch(columns, names=["row", *originals])
    data = pa.BufferOutputStream()
    with pa.ipc.new_stream(data, rows.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as stream:
        stream.write(rows)
    return f"{numbers[0]:015}.arrow", data.getvalue().to_pybytes()


class TypedRows:
    """Caches one file at a time, since rows are asked for in order."""

    def __init__(self, attempt: Location) -> None:
        self._folder = attempt / TYPED_ROWS
        self._names = [name for name in names_in(self._folder) if name.endswith(".arrow")]
        self._first_rows = pl.Series([int(name.removesuffix(".arrow")) for name in self._names], dtype=pl.Int64)
        self._cached: tuple[int, pa.RecordBatch] | None = None

    def files_of(self, rows: pl.Series) -> pl.Series:
        return self._first_rows.search_sorted(rows, side="right").cast(pl.Int64) - 1

    def fetch(self, rows: pl.Series) -> dict[str, pa.Array]:
        """The columns of some rows of one file. There are none if the rows are from a source with no types."""
        file = self.files_of(rows.head(1)).item()
        if file < 0:
            return {}
        stored = self._read(file)
        numbers = pl.Series(stored.column(0))
        if not rows.is_in(numbers.implode()).all():
            return {}
        taken = stored.take(numbers.search_sorted(rows).to_arrow())
        return dict(zip(taken.schema.names[1:], taken.columns[1:], strict=True))

    def _read(self, file: int) -> pa.RecordBatch:
        if self._cached is None or self._cached[0] != file:
            place = self._folder / self._names[file]
            with faults_as(StoreError, f"read {place}"):
                self._cached = file, pa.ipc.open_stream(place.fs.cat_file(place.path)).read_next_batch()
        return self._cached[1]
