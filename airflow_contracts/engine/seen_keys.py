"""Remembers the keys of a batch in about 10 bytes of memory each.

An entry is 40 bits of a key's hash above the key's row, in a few sorted runs behind a bitmap. Equal hashes only make
candidates: the keys themselves wait in a temporary file, and are fetched and compared.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from airflow_contracts.engine.key_spill import KeySpillFile

Entries = NDArray[np.uint64]

FIRST = 1
REPEATED = 2

_ROW_BITS = 24
_ROW = np.uint64(2**_ROW_BITS - 1)
_ROWS_AT_ONCE = 2**20
_LONGEST_RUN = 2**22  # merging copies a run, so this bounds the memory needed on top


def hashes_of(keys: pl.DataFrame) -> Entries:
    return (keys.to_series().hash() if keys.width == 1 else keys.hash_rows()).to_numpy()


@dataclass(frozen=True)
class _Run:
    first_row: int
    end_row: int
    entries: Entries
    highest: Any
    """No key in it has a greater first part."""


class SeenKeys:
    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self._not_indexed: list[_Run] = []
        self._bitmap = _Bitmap(0)
        self._spill = KeySpillFile()

    def occurrences(self, parts: Sequence[pl.Series]) -> pl.Series:
        """For each row: 0 where a part of its key is null, FIRST for a new key, and REPEATED for one seen before."""
        keys = pl.DataFrame({str(index): part for index, part in enumerate(parts)})
        numbers = [self._occurrences(some) for some in keys.iter_slices(_ROWS_AT_ONCE)]
        return pl.Series(np.concatenate([np.empty(0, np.int8), *numbers]))

    def close(self) -> None:
        self._spill.close()

    def _occurrences(self, keys: pl.DataFrame) -> NDArray[np.int8]:
        complete = keys.select(pl.all_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        entries = hashes_of(keys) & ~_ROW
        entries |= np.arange(keys.height, dtype=np.uint64)
        entries = entries[complete]
        if not len(entries):
            self._spill.put(keys)
            return complete.astype(np.int8)
        entries.sort()

        # Keys often rise through a file. A chunk is indexed only once a later one reaches down into its range.
        lowest, highest = _extremes(keys.to_series())
        for run in [run for run in self._not_indexed if run.highest >= lowest]:
            self._remember(run)
        self._not_indexed = [run for run in self._not_indexed if run.highest < lowest]
        suspects, earlier = self._suspects(entries, [run for run in self._runs if run.highest >= lowest])
        occurrence = complete.astype(np.int8)
        if len(suspects):
            rows = (entries[suspects] & _ROW).astype(np.int64)
            in_order = np.sort(rows)
            together = pl.concat([*self._spill.fetch(earlier), keys[in_order]], rechunk=True)
            key = together.to_series() if together.width == 1 else together.to_struct()
            occurrence[in_order[~key.is_first_distinct().tail(len(rows)).to_numpy()]] = REPEATED
            entries = np.delete(entries, suspects[occurrence[rows] == REPEATED])
        self._not_indexed.append(_Run(self._spill.size, self._spill.size + keys.height, entries, highest))
        self._spill.put(keys)
        return occurrence

    def _suspects(self, entries: Entries, runs: list[_Run]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Which entries share a hash with another, and the rows of the earlier keys that they share it with."""
        suspect = np.zeros(len(entries), dtype=np.bool_)
        twins = np.flatnonzero((entries[1:] ^ entries[:-1]) <= _ROW)
        suspect[twins] = suspect[twins + 1] = True
        possible = self._bitmap.may_hold(entries) if runs else np.empty(0, np.int64)
        hashes = entries[possible] & ~_ROW
        earlier = [np.empty(0, np.int64)]
        for run in runs:
            at, asking = np.searchsorted(run.entries, hashes), np.arange(len(hashes))
            while len(asking):
                found = run.entries.take(at, mode="clip")
                same = np.flatnonzero(((found ^ hashes[asking]) <= _ROW) & (at < len(run.entries)))
                at, asking = at[same] + 1, asking[same]
                suspect[possible[asking]] = True
                earlier.append((found[same] & _ROW).astype(np.int64) + run.first_row)
        return np.flatnonzero(suspect), np.sort(np.concatenate(earlier))

    def _remember(self, run: _Run) -> None:
        if not len(run.entries):
            return
        count = len(run.entries) + sum(len(earlier.entries) for earlier in self._runs)
        if count > self._bitmap.capacity:
            self._bitmap = _Bitmap(count)
            for earlier in self._runs:
                self._bitmap.add(earlier.entries)
        self._bitmap.add(run.entries)
        while self._runs and _worth_merging(self._runs[-1], run):
            last = self._runs.pop()
            entries = np.concatenate([last.entries, run.entries])
            entries[len(last.entries) :] += np.uint64(run.first_row - last.first_row)
            entries.sort(kind="stable")
            run = _Run(last.first_row, run.end_row, entries, max(last.highest, run.highest))
        self._runs.append(run)


def _extremes(values: pl.Series) -> tuple[Any, Any]:
    stored = values.to_physical()
    return stored.min(), stored.max()


def _worth_merging(earlier: _Run, later: _Run) -> bool:
    similar = len(earlier.entries) < 1.5 * len(later.entries)
    fits = len(earlier.entries) + len(later.entries) <= _LONGEST_RUN and later.end_row - earlier.first_row <= _ROW
    return bool(similar and fits and earlier.end_row <= later.first_row)


class _Bitmap:
    """Three bits for each hash, in one word, so that most new keys need no search. It takes 1 or 2 bytes a key."""

    def __init__(self, keys: int) -> None:
        # A large batch starts with room for 16 million keys, since growing means adding every key again.
        word_bits = min(26, max(22 if keys > 50_000 else 10, keys.bit_length() - 2))
        self.capacity = 4 << word_bits if word_bits < 26 else float("inf")
        self._shift = np.uint64(64 - word_bits)
        self._words = np.zeros(1 << word_bits, np.uint32)

    def may_hold(self, entries: Entries) -> NDArray[np.int64]:
        bits = _bits(entries)
        return np.flatnonzero(self._words.take((entries >> self._shift).view(np.int64)) & bits == bits)

    def add(self, entries: Entries) -> None:
        for start in range(0, len(entries), _ROWS_AT_ONCE):
            some = entries[start : start + _ROWS_AT_ONCE]
            np.bitwise_or.at(self._words, (some >> self._shift).view(np.int64), _bits(some))


_THREE_BITS = np.array([1 << (n & 31) | 1 << (n >> 5 & 31) | 1 << (n >> 10) for n in range(2**15)], np.uint32)


def _bits(entries: Entries) -> NDArray[np.uint32]:
    return _THREE_BITS.take((entries >> np.uint64(_ROW_BITS)).view(np.int64) & (2**15 - 1))
