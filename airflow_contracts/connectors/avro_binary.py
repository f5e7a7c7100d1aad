"""Avro's binary encoding, read strictly.

fastavro guesses at damaged bytes: it takes an index of -1 for the last choice, any byte for a boolean, and the low bits
of a number that is too long. Here, bytes that the specification gives no meaning raise one of ``DAMAGE``.
"""

import struct
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from airflow_contracts.connectors.records import MAX_RECORD_BYTES, UnreadableError, too_long

MAX_EMPTY_VALUES = 10_000
"""Beyond one for each byte. Values of some types take no bytes, so a few bytes could stand for billions."""
DAMAGE = (ValueError, IndexError, struct.error)
"""Their messages may quote a value."""


class Input:
    """The bytes of one record, from where a stream now is."""

    __slots__ = ("empty_values", "read", "start", "tell")

    def __init__(self, read: Callable[[int], bytes], tell: Callable[[], int]) -> None:
        self.read = read
        self.tell = tell
        self.start = tell()
        self.empty_values = 0

    def size(self) -> int:
        """Of what has been read."""
        size = self.tell() - self.start
        if size > MAX_RECORD_BYTES:
            raise too_long()
        return size


_Value = TypeVar("_Value")
Read: TypeAlias = Callable[[Input], _Value]


def too_many_empty_values() -> UnreadableError:
    return UnreadableError(
        f"it is over the limit of {MAX_EMPTY_VALUES:,} values that take no bytes, such as the items of an array of null"
    )


def read_null(data: Input) -> None:
    data.empty_values += 1
    if data.empty_values > MAX_EMPTY_VALUES and data.empty_values > MAX_EMPTY_VALUES + data.size():
        raise too_many_empty_values()


def read_boolean(data: Input) -> bool:
    return (False, True)[data.read(1)[0]]


def _integer_reader(bits: int) -> Read[int]:
    shifts = tuple(range(7, bits, 7))

    def read(data: Input) -> int:
        number = data.read(1)[0]
        if number > 0x7F:
            number &= 0x7F
            for shift in shifts:
                byte = data.read(1)[0]
                number |= (byte & 0x7F) << shift
                if byte < 0x80:
                    break
            if byte > 0x7F or number >> bits:
                raise ValueError
        return ~(number >> 1) if number & 1 else number >> 1

    return read


read_int = _integer_reader(32)
read_long = _integer_reader(64)


def float_reader(code: str) -> Read[Any]:
    layout = struct.Struct(code)
    return lambda data: layout.unpack(data.read(layout.size))[0]


def read_bytes(data: Input) -> bytes:
    size = read_long(data)
    value = data.read(size)
    if len(value) != size:
        raise ValueError
    return value


def read_string(data: Input) -> str:
    return read_bytes(data).decode()


def fixed_reader(size: int) -> Read[bytes]:
    def read(data: Input) -> bytes:
        if not size:
            read_null(data)
        value = data.read(size)
        if len(value) != size:
            raise ValueError
        return value

    return read


def enum_reader(symbols: Sequence[str]) -> Read[str]:
    return union_reader([_constant(symbol) for symbol in symbols])


def union_reader(branches: Sequence[Read[Any]]) -> Read[Any]:
    # A null that has an index takes a byte, and so is not counted.
    reads = [_constant(None) if branch is read_null else branch for branch in branches]

    def read(data: Input) -> Any:
        index = read_long(data)
        if index < 0:
            raise ValueError
        return reads[index](data)

    return read


def _constant(value: _Value) -> Read[_Value]:
    return lambda _: value


def record_reader(fields: Sequence[Read[Any]]) -> Read[tuple[Any, ...]]:
    def read(data: Input) -> tuple[Any, ...]:
        if not fields:
            read_null(data)
        return tuple([read_field(data) for read_field in fields])

    return read


def array_reader(read_item: Read[_Value]) -> Read[list[_Value]]:
    def read(data: Input) -> list[_Value]:
        items = []
        while count := read_long(data):
            # A negative count is followed by its block's size in bytes.
            end = read_long(data) + data.tell() if count < 0 else None
            for _ in range(abs(count)):
                items.append(read_item(data))
                if not len(items) % 4096:
                    data.size()  # a record that is too long is refused before all of it is in memory
            if end is not None and data.tell() != end:
                raise ValueError
        return items

    return read


def map_reader(read_value: Read[_Value]) -> Read[list[tuple[str, _Value]]]:
    read_members = array_reader(lambda data: (read_string(data), read_value(data)))

    def read(data: Input) -> list[tuple[str, _Value]]:
        members = read_members(data)
        if len(dict(members)) < len(members):
            raise ValueError
        return members

    return read
