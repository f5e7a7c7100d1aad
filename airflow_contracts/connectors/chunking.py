"""Joins and cuts Arrow batches, so that each is about one chunk in bytes."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

_LONG_ROW_BYTES = 2048


def rechunked(batches: Iterable[pa.RecordBatch], chunk_bytes: int, most_rows: int) -> Iterator[pa.RecordBatch]:
    """The batches have one schema, and no dictionaries, whose size says nothing of their values'."""
    pending: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        batch_bytes = batch.get_total_buffer_size()
        joined_rows = rows + batch.num_rows
        if pending and (joined_rows > most_rows or _is_over(size + batch_bytes, joined_rows, chunk_bytes)):
            yield from _cut(_drained(pending), chunk_bytes)
            rows = size = 0
        pending.append(batch)
        rows += batch.num_rows
        size += batch_bytes
        if batch.num_rows > most_rows / 2 or batch_bytes > chunk_bytes / 2:  # not worth a copy
            yield from _cut(_drained(pending), chunk_bytes)
            rows = size = 0
    if pending:
        yield from _cut(_drained(pending), chunk_bytes)


def _is_over(size: int, rows: int, chunk_bytes: int) -> bool:
    """Many chunks are in flight at once. Long rows get smaller ones, since their cost is in bytes and not in chunks."""
    return size > (chunk_bytes / 2 if size > rows * _LONG_ROW_BYTES else chunk_bytes)


def _drained(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    whole = pa.concat_batches(batches) if len(batches) > 1 else batches[0]
    batches.clear()
    return whole


def _cut(batch: pa.RecordBatch, chunk_bytes: int) -> Iterator[pa.RecordBatch]:
    if batch.num_rows < 2 or not _is_over(batch.nbytes, batch.num_rows, chunk_bytes):
        yield batch
        return
    half = batch.num_rows // 2
    yield from _cut(batch.slice(0, half), chunk_bytes)
    yield from _cut(batch.slice(half), chunk_bytes)
