"""Remembers the keys of a batch in about 10 bytes of memory each, or none while they rise.

An entry is a 64-bit integer: 40 bits of the key's hash, then 24 of its row. Entries are kept in a few sorted runs,
behind a Bloom filter. Hashes can collide, so on a match the keys are fetched from a temporary file and compared.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from airflow_contracts.engine.key_spill import Entries, KeySpillFile

FIRST = 1
REPEATED = 2

_ROW_BITS = 24
_ROW_MASK = np.uint64(2**_ROW_BITS - 1)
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
    """The maximum of the keys' first column."""


@dataclass(frozen=True)
class _Spilled:
    """A chunk whose entries wait in the file."""

    chunk: int
    first_row: int
    end_row: int
    highest: Any


class SeenKeys:
    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self._not_indexed: list[_Spilled] = []
        self._bloom_filter = _BloomFilter(0)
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
        entries = hashes_of(keys) & ~_ROW_MASK
        entries |= np.arange(keys.height, dtype=np.uint64)
        entries = entries if complete.all() else entries[complete]
        if not len(entries):
            self._spill.put(keys, entries)
            return complete.astype(np.int8)
        entries.sort()

        # Keys often ascend through a file, so a chunk is indexed only once a later chunk overlaps its range.
        lowest, highest = _min_and_max(keys.to_series())
        for one in [one for one in self._not_indexed if one.highest >= lowest]:
            self._index_run(_Run(one.first_row, one.end_row, self._spill.take_entries(one.chunk), one.highest))
        self._not_indexed = [one for one in self._not_indexed if one.highest < lowest]
        candidates, earlier = self._hash_matches(entries, [run for run in self._runs if run.highest >= lowest])
        occurrence = complete.astype(np.int8)
        if len(candidates):
            rows = (entries[candidates] & _ROW_MASK).astype(np.int64)
            in_order = np.sort(rows)
            compared = pl.concat([*self._spill.fetch(earlier), keys[in_order]], rechunk=True)
            key = compared.to_series() if compared.width == 1 else compared.to_struct()
            occurrence[in_order[~key.is_first_distinct().tail(len(rows)).to_numpy()]] = REPEATED
            entries = np.delete(entries, candidates[occurrence[rows] == REPEATED])
        first_row = self._spill.size
        chunk = self._spill.put(keys, entries)
        self._not_indexed.append(_Spilled(chunk, first_row, self._spill.size, highest))
        return occurrence

    def _hash_matches(self, entries: Entries, runs: list[_Run]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Which entries share a hash with another, and the rows of the earlier keys that they share it with."""
        is_candidate = np.zeros(len(entries), dtype=np.bool_)
        adjacent_matches = np.flatnonzero((entries[1:] ^ entries[:-1]) <= _ROW_MASK)
        is_candidate[adjacent_matches] = is_candidate[adjacent_matches + 1] = True
        possible = self._bloom_filter.may_hold(entries) if runs else np.empty(0, np.int64)
        hashes = entries[possible] & ~_ROW_MASK
        earlier = [np.empty(0, np.int64)]
        for run in runs:
            cursor = np.searchsorted(run.entries, hashes)
            pending = np.arange(len(hashes))
            while len(pending):
                found = run.entries.take(cursor, mode="clip")
                same = np.flatnonzero(((found ^ hashes[pending]) <= _ROW_MASK) & (cursor < len(run.entries)))
                cursor = cursor[same] + 1
                pending = pending[same]
                is_candidate[possible[pending]] = True
                earlier.append((found[same] & _ROW_MASK).astype(np.int64) + run.first_row)
        return np.flatnonzero(is_candidate), np.sort(np.concatenate(earlier))

    def _index_run(self, run: _Run) -> None:
        if not len(run.entries):
            return
        count = len(run.entries) + sum(len(earlier.entries) for earlier in self._runs)
        if count > self._bloom_filter.capacity:
            self._bloom_filter = _BloomFilter(count)
            for earlier in self._runs:
                self._bloom_filter.add(earlier.entries)
        self._bloom_filter.add(run.entries)
        while self._runs and _worth_merging(self._runs[-1], run):
            last = self._runs.pop()
            entries = np.concatenate([last.entries, run.entries])
            entries[len(last.entries) :] += np.uint64(run.first_row - last.first_row)
            entries.sort(kind="stable")
            run = _Run(last.first_row, run.end_row, entries, max(last.highest, run.highest))
        self._runs.append(run)


def _min_and_max(values: pl.Series) -> tuple[Any, Any]:
    stored = values.to_physical()
    return stored.min(), stored.max()


def _worth_merging(earlier: _Run, later: _Run) -> bool:
    similar = len(earlier.entries) < 1.5 * len(later.entries)
    fits = len(earlier.entries) + len(later.entries) <= _LONGEST_RUN and later.end_row - earlier.first_row <= _ROW_MASK
    return bool(similar and fits and earlier.end_row <= later.first_row)


class _BloomFilter:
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
