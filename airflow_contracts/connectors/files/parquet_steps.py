"""How many rows of a Parquet row group can be decoded at once.

Neither its stored size nor its first rows tell: a dictionary stores a long value once, and long values may come last.
"""

import math
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from airflow_contracts.contract.types.arrow_types import leaves_of

_MOST_CHUNKS = 4
"""The most that one step may take, if it happens to have all the long values of its group."""
_SMALL_STEP_ROWS = 1024
_SMALL_STEP_BYTES = 32 * 1024
"""For each column. With fewer, the fixed cost of a step would show."""
_PREFIXED_STEP_ROWS = 256
_VALUE_BYTES = 8
_LENGTH_BYTES = 4
_ALIKE = 0.02


class Steps:
    def __init__(self, parquet: pq.ParquetFile, dictionaries: pq.ParquetFile, names: Collection[str]) -> None:
        """``dictionaries`` is the same file, opened so that it does not decode them."""
        self._metadata = parquet.metadata
        self._dictionaries = dictionaries
        self._little_repeated: dict[int, tuple[tuple[int, ...], int]] = {}
        owners = (field.name for field in parquet.schema_arrow for _ in leaves_of(field.type))
        self._columns = [
            (at, leaf.physical_type == "BYTE_ARRAY", max(leaf.length, _VALUE_BYTES), leaf.max_repetition_level > 0)
            for at, (leaf, owner) in enumerate(zip(parquet.schema, owners, strict=True))
            if owner in names
        ]

    def rows(self, index: int, chunk_bytes: int, most_rows: int) -> int:
        group = self._metadata.row_group(index)
        size = max(1, group.num_rows)
        budget = _MOST_CHUNKS * chunk_bytes
        # The bytes that are stored, those that all rows would take at most, and those that a few rows could hold.
        stored = even = uneven = 1
        for at, is_text, fixed_width, is_repeated in self._columns:
            column = group.column(at)
            column_bytes = max(1, column.total_uncompressed_size)
            stored += column_bytes
            width = fixed_width
            if is_text:
                uneven += column_bytes
                encodings = " ".join(column.encodings)
                if "DELTA_BYTE_ARRAY" in encodings:  # each value may repeat the one before, however long
                    most_rows = min(most_rows, max(_PREFIXED_STEP_ROWS, budget // column_bytes))
                elif "DICTIONARY" in encodings:
                    is_tiny = column_bytes * column.num_values * len(self._columns) < chunk_bytes
                    width += column_bytes if is_tiny else self._longest(index, at, column)
            if is_repeated:
                uneven += column.num_values * width
            else:
                even += column.num_values * width
        rows = min(most_rows, chunk_bytes * size // max(stored, even))
        if uneven > budget:
            rows = min(rows, _SMALL_STEP_ROWS, _SMALL_STEP_BYTES * len(self._columns) * size // uneven)
        return math.ceil(size / math.ceil(size / max(1, rows)))

    def _longest(self, group: int, at: int, column: pq.ColumnChunkMetaData) -> int:
        """The length of the longest value in a column's dictionary.

        One whose values hardly repeat is slow to read twice. Long repeats would change its sizes, so it is read again
        only when those change.
        """
        sizes = (column.num_values, column.total_uncompressed_size, column.total_compressed_size)
        earlier, longest = self._little_repeated.get(at, ((0, 0, 0), 0))
        if all(math.isclose(now, then, rel_tol=_ALIKE) for now, then in zip(sizes, earlier, strict=True)):
            return longest
        lengths = self._lengths_in_dictionary(group, at) or pa.array([column.total_uncompressed_size])
        longest = int(pc.max(lengths).as_py())
        if column.total_uncompressed_size * 2 > column.num_values * (pc.mean(lengths).as_py() + _LENGTH_BYTES):
            self._little_repeated[at] = (sizes, longest)
        return longest

    def _lengths_in_dictionary(self, group: int, at: int) -> pa.Array | None:
        """The whole dictionary comes with the first value. None if pyarrow does not give it."""
        for batch in self._dictionaries.reader.iter_batches(_PREFIXED_STEP_ROWS, [group], [at], use_threads=False):
            leaf = batch.column(0)
            while pa.types.is_nested(leaf.type):
                leaf = leaf.field(0) if pa.types.is_struct(leaf.type) else leaf.values
            if not pa.types.is_dictionary(leaf.type):
                return None
            if len(leaf.dictionary):
                return pc.binary_length(leaf.dictionary.cast(pa.large_binary()))
        return pa.array([0])
