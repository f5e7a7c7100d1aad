"""Decoded messages, as a check reads them and as a held batch keeps them: Arrow's stream format, in blocks."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import IO, Any

import polars as pl
import pyarrow as pa

from airflow_contracts.connectors.files.json_lines import records_of
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.records import Header, Places, Records

FORMAT = "messages"
SCHEMA = pl.Schema({"partition": pl.Int64(), "offset": pl.Int64(), "text": pl.String(), "flaw": pl.String()})
"""A tombstone has no text."""
_SIZE_BYTES = 8


def write_block(file: IO[bytes], block: pl.DataFrame) -> None:
    table = block.to_arrow()
    data = pa.BufferOutputStream()
    with pa.ipc.new_stream(data, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as stream:
        stream.write(table)
    file.write(data.tell().to_bytes(_SIZE_BYTES))
    file.write(data.getvalue())
    file.flush()


def read_blocks(file: IO[bytes]) -> Iterator[pl.DataFrame]:
    while size := file.read(_SIZE_BYTES):
        yield pl.DataFrame(pa.ipc.open_stream(file.read(int.from_bytes(size))).read_all())


class BlockReader:
    header = Header(None)

    def blocks(self, chunk_bytes: int) -> Iterable[pl.DataFrame]:
        raise NotImplementedError

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        tombstones = 0
        for block in self.blocks(chunk_bytes):
            tombstones += block["text"].null_count()
            rest = block.drop_nulls("text")
            if rest.is_empty():
                continue
            places = Places("offset", offsets=rest["offset"].alias(""), partitions=rest["partition"].alias(""))
            start = 0
            for records in records_of(rest["text"].alias(""), only, chunk_bytes):
                flaws = rest["flaw"].gather(records.malformed + start).alias("").fill_null(records.flaws)
                yield replace(records, flaws=flaws, places=places.slice(start, records.size))
                start += records.size
        self.header = Header(None, tombstones=tombstones)


class KeptMessages(BlockReader):
    def __init__(self, copy: Part, *_: Any) -> None:
        self._copy = copy

    def blocks(self, chunk_bytes: int) -> Iterator[pl.DataFrame]:
        with self._copy.open() as file:
            yield from read_blocks(file)
