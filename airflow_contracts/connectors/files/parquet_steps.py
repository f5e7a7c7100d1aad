"""How many rows of a Parquet row group can be decoded at once.

Neither its stored size nor its first rows tell: a dictionary stores a long value once, and long values may come last.
"""

import math
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from airflow_contracts.contract.types.arrow_types import leaves_of

_MOST_CHUNKS = 3
"""The most that one step may take, if it happens to have all the long values of its group."""
_SMALL_STEP_ROWS = 1024
_SMALL_STEP_BYTES = 32 * 1024
"""For each column. With fewer, the fixed cost of a step would show."""
_PREFIXED_STEP_ROWS = 256
_VALUE_BYTES = 8


class Steps:
    def __init__(self, parquet: pq.ParquetFile, dictionaries: pq.ParquetFile, names: Collection[str]) -> None:
        """``dictionaries`` is the same file, opened so that it does not decode them."""
        self._metadata = parquet.metadata
        self._dictionaries = dictionaries
        owners = (field.name for field in parquet.schema_arrow for _ in leaves_of(field.type))
        self._columns = [
            (at, column.physical_type == "BYTE_ARRAY", column.length or _VALUE_BYTES, column.max_repetition_level > 0)
            for at, (column, owner) in enumerate(zip(parquet.schema, owners, strict=True))
            if owner in names
        ]

    def rows(self, index: int, chunk_bytes: int, most_rows: int) -> int:
        group = self._metadata.row_group(index)
        size = max(1, group.num_rows)
        budget = _MOST_CHUNKS * chunk_bytes
        # The bytes that are stored, those that all rows would take at most, and those that a few rows could hold.
        stored = even = uneven = 1
        for at, is_text, width, is_repeated in self._columns:
            column = group.column(at)
            stored += column.total_uncompressed_size
            longest = 0
            if is_text:
                uneven += column.total_uncompressed_size
                longest = column.total_uncompressed_size
                if "DELTA_BYTE_ARRAY" in column.encodings:  # each value may repeat the one before, however long
                    most_rows = min(most_rows, max(_PREFIXED_STEP_ROWS, budget // (longest or 1)))
                    longest = 0
                elif not any("DICTIONARY" in encoding for encoding in column.encodings):
                    longest = 0
                elif longest * column.num_values * len(self._columns) > budget:
                    longest = self._longest_in_dictionary(index, at, longest)
            if is_repeated:
                uneven += column.num_values * (longest + max(width, _VALUE_BYTES))
            else:
                even += column.num_values * (longest + max(width, _VALUE_BYTES))
        rows = min(most_rows, chunk_bytes * size // max(stored, even))
        if uneven > budget:
            rows = min(rows, _SMALL_STEP_ROWS, _SMALL_STEP_BYTES * len(self._columns) * size // uneven)
        return math.ceil(size / math.ceil(size / max(1, rows)))

    def _longest_in_dictionary(self, group: int, column: int, at_most: int) -> int:
        """The whole dictionary comes with the first value."""
        for batch in self._dictionaries.reader.iter_batches(_PREFIXED_STEP_ROWS, [group], [column], use_threads=False):
            leaf = batch.column(0)
            while pa.types.is_nested(leaf.type):
                leaf = leaf.field(0) if pa.types.is_struct(leaf.type) else leaf.values
            if not pa.types.is_dictionary(leaf.type):
                return at_most
            if len(leaf.dictionary):
                return int(pc.max(pc.binary_length(leaf.dictionary.cast(pa.large_binary()))).as_py())
        return 0
