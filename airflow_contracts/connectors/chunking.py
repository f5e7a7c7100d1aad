"""Joins and cuts Arrow batches, so that each is about one chunk in bytes."""

from collections.abc import Iterable, Iterator

import pyarrow as pa


def rechunked(batches: Iterable[pa.RecordBatch], chunk_bytes: int, most_rows: int) -> Iterator[pa.RecordBatch]:
    """The batches have one schema, and no dictionaries, whose size says nothing of their values'."""
    pending: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        batch_bytes = batch.get_total_buffer_size()
        if pending and (rows + batch.num_rows > most_rows or size + batch_bytes > chunk_bytes):
            yield from _cut(_drained(pending), chunk_bytes)
            rows = size = 0
        pending.append(batch)
        rows += batch.num_rows
        size += batch_bytes
        if rows > most_rows / 2 or size > chunk_bytes / 2:
            yield from _cut(_drained(pending), chunk_bytes)
            rows = size = 0
    if pending:
        yield from _cut(_drained(pending), chunk_bytes)


def _drained(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    whole = pa.concat_batches(batches) if len(batches) > 1 else batches[0]
    batches.clear()
    return whole


def _cut(batch: pa.RecordBatch, chunk_bytes: int) -> Iterator[pa.RecordBatch]:
    if batch.num_rows < 2 or batch.nbytes <= chunk_bytes:
        yield batch
        return
    half = batch.num_rows // 2
    yield from _cut(batch.slice(0, half), chunk_bytes)
    yield from _cut(batch.slice(half), chunk_bytes)
