"""Parquet's old int96 times, which pyarrow cannot always read exactly.

In microseconds they lose their last digits, and in nanoseconds they wrap outside the years 1677 to 2262. So such a
column is read both ways, and the two readings tell which is exact.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

Form = Literal["us", "ns", "text"]
_LAST_MICROSECOND_IN_NANOSECONDS = 2**63 // 1000 - 1


def int96_columns(parquet: pq.ParquetFile) -> list[str]:
    paths = [column.path for column in parquet.schema if column.physical_type == "INT96"]
    return [name for name in parquet.schema_arrow.names if any(f"{path}.".startswith(f"{name}.") for path in paths)]


def exact_form(pairs: Iterator[tuple[pa.Array, pa.Array]]) -> Form:
    """The form that loses nothing, given each batch read in both microseconds and nanoseconds."""
    has_nanoseconds = has_far_years = False
    for coarse, fine in pairs:
        for micros, nanos in zip(_times_in(coarse), _times_in(fine), strict=True):
            has_nanoseconds |= bool(_last_digits(micros, nanos).any())
            has_far_years |= bool((np.abs(_ticks(micros)) > _LAST_MICROSECOND_IN_NANOSECONDS).any())
    return "us" if not has_nanoseconds else "text" if has_far_years else "ns"


def as_text(micros: pa.Array, nanos: pa.Array, *, utc: bool) -> pa.Array:
    """Only text can hold both nanoseconds and years outside 1677 to 2262."""
    digits = pc.utf8_lpad(pa.array(_last_digits(micros, nanos)).cast(pa.string()), 3, "0")
    return pc.binary_join_element_wise(
        micros.cast(pa.timestamp("us")).cast(pa.string()), digits, "Z" if utc else "", ""
    )


def _ticks(times: pa.Array) -> np.ndarray:
    ticks: np.ndarray = times.cast(pa.int64()).fill_null(0).to_numpy()
    return ticks


def _last_digits(micros: pa.Array, nanos: pa.Array) -> np.ndarray:
    # Both sides wrap alike, so the difference is right even where the nanoseconds are not.
    digits: np.ndarray = _ticks(nanos) - _ticks(micros) * 1000
    return digits


def _times_in(array: pa.Array) -> Iterator[pa.Array]:
    if pa.types.is_timestamp(array.type):
        yield array
    elif pa.types.is_struct(array.type):
        for member in array.flatten():
            yield from _times_in(member)
    elif pa.types.is_nested(array.type):
        yield from _times_in(array.values)
