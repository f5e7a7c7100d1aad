"""Counts a text's lines as an editor does, so that a bad record can be found in its file."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from airflow_contracts.connectors.records import Places


class LineCounter:
    """Give it each block of whole records in turn. A line ends with CR, LF or both."""

    def __init__(self, above: bytes = b"") -> None:
        self._next = len(above.splitlines()) + 1
        self._after_return = False

    def of_single_lines(self, count: int) -> Places:
        """This costs nothing, since it does not look at the text."""
        self._after_return = False
        return self._advance(count, None)

    def of_lines(self, block: bytes, lines: pl.Series) -> Places:
        """For a block that was split at every CR and LF."""
        has_returns = self._after_return or b"\r" in block
        return self.of_records(block, lines) if has_returns else self.of_single_lines(len(lines))

    def of_quoted(self, block: bytes) -> Places:
        """For RFC 4180, where a line break ends a record if an even number of quotes come before it."""
        breaks = self._breaks(block)
        quotes = np.flatnonzero(np.frombuffer(block, np.uint8) == ord('"'))
        ends = np.flatnonzero(quotes.searchsorted(breaks) % 2 == 0)
        return self._advance(len(breaks), pl.Series(np.append(0, ends[:-1] + 1)))

    def of_records(self, block: bytes, records: pl.Series) -> Places:
        """``records`` are the block's pieces, each with its line end."""
        breaks = self._breaks(block)
        lengths = records.str.len_bytes().cast(pl.Int64).to_numpy()
        offsets = pl.Series(breaks.searchsorted(lengths.cumsum() - lengths))
        return self._advance(len(breaks), offsets)

    def _breaks(self, block: bytes) -> NDArray[np.intp]:
        """Where each line end begins. A block may stop between CR and LF."""
        codes = np.frombuffer(block, np.uint8)
        is_break = codes == ord("\n")
        if block and (self._after_return or b"\r" in block):
            is_return = codes == ord("\r")
            is_break &= ~np.append(self._after_return, is_return[:-1])
            is_break |= is_return
            self._after_return = block.endswith(b"\r")
        return np.flatnonzero(is_break)

    def _advance(self, lines: int, offsets: pl.Series | None) -> Places:
        places = Places("line", self._next, offsets)
        self._next += lines
        return places
