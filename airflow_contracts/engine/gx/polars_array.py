"""A Polars column inside a pandas frame, uncopied. pandas cannot filter the string views that Polars holds."""

from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray, ExtensionDtype


def as_flags(mask: pl.Series) -> NDArray[np.bool_]:
    """For a mask with no nulls. NumPy unpacks bits several times faster than Polars does."""
    array = mask.to_arrow()
    bits = np.unpackbits(np.frombuffer(array.buffers()[1] or b"", np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(np.bool_)


class PolarsDtype(ExtensionDtype):
    name = "polars"
    type = object
    na_value = None

    @classmethod
    def construct_array_type(cls) -> Any:
        return PolarsArray


class PolarsArray(ExtensionArray):
    """It does only what GX asks of it: find the nulls, and pick rows."""

    def __init__(self, series: pl.Series) -> None:
        self.series = series

    @property
    def dtype(self) -> PolarsDtype:
        return PolarsDtype()

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return self.series[int(index)]
        if isinstance(index, slice):
            return PolarsArray(self.series[index])
        return self.take(np.flatnonzero(index) if index.dtype == np.bool_ else index)

    def __iter__(self) -> Any:
        return iter(self.series.to_list())

    def isna(self) -> NDArray[np.bool_]:
        return as_flags(self.series.is_null())

    def take(self, indexer: Any, *_: Any, **__: Any) -> Self:
        return type(self)(self.series.gather(indexer))

    def copy(self) -> Self:
        return type(self)(self.series)
