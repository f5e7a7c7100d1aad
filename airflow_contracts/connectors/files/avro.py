"""An Avro file, a block at a time."""

import bz2
import io
import json
import lzma
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

from airflow_contracts.base.errors import GateError
from airflow_contracts.connectors import avro_binary as binary
from airflow_contracts.connectors.avro_values import AvroValues
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.records import CHUNK_CELLS, MAX_RECORD_BYTES, Records, UnreadableError, check_names
from airflow_contracts.contract.types.column import Dialect

MAX_BLOCK_BYTES = 256 * 1024**2
_MAGIC = b"Obj\x01"
_SYNC_BYTES = 16
_PYTHON_OVERHEAD = 8


class AvroReader:
    def __init__(self, file: SourceFile, _dialect: Dialect, declared: Mapping[str, str]) -> None:
        self._file = file
        with self._opened() as raw:
            if raw.read(len(_MAGIC)) != _MAGIC:
                raise ValueError
            metadata = dict(binary.map_reader(binary.read_bytes)(_input(raw)))
            self._sync = _exactly(raw, _SYNC_BYTES)
            self._start = raw.tell()
            self._values = AvroValues(json.loads(metadata["avro.schema"]))
            self._codec = metadata.get("avro.codec", b"null").decode()
        if self._codec not in _CODECS:
            raise UnreadableError(f"its codec is none of {', '.join(_CODECS)}. Write it with one of those")
        check_names(self._values.names, declared)
        self.header = self._values.header

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        most_rows = CHUNK_CELLS // _PYTHON_OVERHEAD // len(self._values.names)
        values = []
        size = 0
        with self._opened() as raw:
            for value, length in self._each_value(raw):
                values.append(value)
                size += length
                if len(values) >= most_rows or size * _PYTHON_OVERHEAD >= chunk_bytes:
                    yield self._values.records(values, only)
                    values = []
                    size = 0
            if values:
                yield self._values.records(values, only)

    def _each_value(self, raw: IO[bytes]) -> Iterator[tuple[tuple[Any, ...], int]]:
        """With its size, in which a value that took no bytes counts as one."""
        for count, data in self._blocks(raw):
            block = io.BytesIO(data)
            for number in range(count):
                record = binary.Input(block.read, block.tell)
                if number >= binary.MAX_EMPTY_VALUES + record.start:
                    raise binary.too_many_empty_values()
                value = self._values.read(record)
                yield value, record.size() + record.empty_values
            if block.tell() != len(data):
                raise ValueError

    def _blocks(self, raw: IO[bytes]) -> Iterator[tuple[int, bytes]]:
        raw.seek(self._start)
        while first := raw.read(1):
            raw.seek(-len(first), io.SEEK_CUR)
            count = binary.read_long(_input(raw))
            size = binary.read_long(_input(raw))
            if count < 0 or not 0 <= size <= self._file.size:
                raise ValueError
            _check_block(size)
            packed = _exactly(raw, size)
            if raw.read(_SYNC_BYTES) != self._sync:
                raise ValueError
            data = _CODECS[self._codec](packed)
            _check_block(len(data))
            yield count, data

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        with self._file.open() as raw:
            try:
                yield raw
            except (GateError, UnreadableError, MemoryError):
                raise
            except Exception:  # noqa: BLE001 - damaged data raises nearly anything, and may quote a value
                reason = "it is cut short, damaged or not Avro. Send it again" if self._file.size else "it is empty"
                raise UnreadableError(reason) from None


def _input(raw: IO[bytes]) -> binary.Input:
    """A file sets aside all the memory that it is asked to read, and a damaged length may be any number."""
    return binary.Input(lambda size: raw.read(size if 0 <= size <= MAX_RECORD_BYTES else 0), raw.tell)


def _exactly(raw: IO[bytes], size: int) -> bytes:
    data = raw.read(size)
    if len(data) != size:
        raise EOFError
    return data


def _check_block(size: int) -> None:
    if size > MAX_BLOCK_BYTES:
        raise UnreadableError(f"a block is over the limit of {MAX_BLOCK_BYTES >> 20} MiB. Write smaller blocks")


def _inflated(decompressor: Any, packed: bytes) -> bytes:
    data: bytes = decompressor.decompress(packed, MAX_BLOCK_BYTES + 1)
    if len(data) <= MAX_BLOCK_BYTES and not decompressor.eof:
        raise EOFError
    return data


def _snappy(packed: bytes) -> bytes:
    """It starts with its length, seven bits to a byte, and ends with a checksum."""
    last = next(at for at, byte in enumerate(packed) if byte < 0x80)
    size = sum((byte & 0x7F) << 7 * at for at, byte in enumerate(packed[: last + 1]))
    _check_block(size)
    data: bytes = pa.decompress(packed[:-4], size, "snappy", asbytes=True)
    if zlib.crc32(data) != int.from_bytes(packed[-4:]):
        raise ValueError
    return data


def _zstandard(packed: bytes) -> bytes:
    stream = pa.CompressedInputStream(pa.BufferReader(packed), "zstd")
    data = bytearray()
    while len(data) <= MAX_BLOCK_BYTES and (piece := stream.read(256 * 1024)):
        data += piece
    return bytes(data)


_CODECS: dict[str, Callable[[bytes], bytes]] = {
    "null": lambda packed: packed,
    "deflate": lambda packed: _inflated(zlib.decompressobj(-zlib.MAX_WBITS), packed),
    "snappy": _snappy,
    "zstandard": _zstandard,
    "bzip2": lambda packed: _inflated(bz2.BZ2Decompressor(), packed),
    "xz": lambda packed: _inflated(lzma.LZMADecompressor(), packed),
}
