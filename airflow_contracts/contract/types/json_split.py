"""Takes many JSON arrays or objects apart at once. No value is converted, so no digit and no repeated key is lost.

A pattern vouches for a text. Only then is it cut, at its commas and colons. Any other text is left to the real parser.
"""

import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.series import null_unless

STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u(?:[0-9a-cA-Ce-fE-F][0-9a-fA-F]|[dD][0-7])[0-9a-fA-F]{2})*"'
"""It has no surrogate, which may be half a character."""
NUMBER_OR_WORD = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false|null"

_LEVELS = 5
_STEP = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
_SPACE = ord(" ")
_STRETCH_BYTES = 1024 * 1024

Positions = NDArray[np.intp]


def _grammar(string: str, space: str, after_mark: str) -> str:
    """For a text with a comma added before each closing bracket, which keeps the pattern small."""
    comma = f"{space},{after_mark}"
    scalar = f"{string}|{NUMBER_OR_WORD}"
    value = scalar
    for _ in range(_LEVELS):
        array = rf"\[{space}(?:(?:(?:{value}){comma})+|, )\]"
        members = rf"\{{{space}(?:(?:{string}{space}:{after_mark}(?:{value}){comma})+|, )\}}"
        value = f"{scalar}|{array}|{members}"
    return f"^(?:{value})$"


_VALID = _grammar(STRING, r"[ \t\r\n]*", r"[ \t\r\n]*")
_AS_WRITTEN = _grammar(r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt])*"', "", " ")


def _with_last_commas(texts: pl.Series) -> pl.Series:
    return texts.str.replace_many(["]", "}"], [", ]", ", }"])


def is_surely_valid(texts: pl.Series) -> pl.Series:
    return _with_last_commas(texts).str.contains(_VALID)


def as_written(texts: pl.Series) -> pl.Series:
    """Each text as ``written`` gives it once it is parsed, or null where only the parser can tell."""
    with_commas = _with_last_commas(texts)
    is_ready = with_commas.str.contains(_AS_WRITTEN)
    others = (~is_ready).arg_true()
    others = others.filter(with_commas.gather(others).str.contains(_VALID))
    ready = null_unless(texts, is_ready)
    if not len(others):
        return ready
    respaced = pl.concat(_respaced(some) for _, some in _stretches(texts.gather(others)))
    return ready.scatter(others, _plainly_escaped(respaced))


def _stretches(texts: pl.Series) -> Iterator[tuple[int, pl.Series]]:
    """Slices, each with its start, whose working arrays fit the processor's cache. There is at least one."""
    length = len(texts) * _STRETCH_BYTES // (int(texts.str.len_bytes().cast(pl.Int64).sum()) + 1) + 1
    for start in range(0, len(texts) or 1, length):
        yield start, texts.slice(start, length)


def _respaced(texts: pl.Series) -> pl.Series:
    """Valid texts, with one space after each comma and colon, and no other outside their strings."""
    data = _joined(texts, "\0")
    at, found = _outside_strings(data, b" \t\r\n,:")
    spaces = at[found <= _SPACE]
    marks = at[found > _SPACE]
    compact = np.frombuffer(data, np.uint8)
    if len(spaces):
        compact = np.delete(compact, spaces)
        marks -= spaces.searchsorted(marks)
    # As np.insert does it, without sorting the positions.
    is_old = np.ones(len(compact) + len(marks), np.bool_)
    is_old[marks + np.arange(1, len(marks) + 1)] = False
    spaced = np.full(len(is_old), _SPACE, np.uint8)
    spaced[is_old] = compact
    separators = np.flatnonzero(spaced == 0)
    return _slices(spaced.data, np.append(0, separators + 1), np.append(separators, len(spaced)))


def _plainly_escaped(texts: pl.Series) -> pl.Series:
    escapes = texts.str.extract_all(r"\\(?:u....|.)").explode().drop_nulls().unique().to_list()
    plain = [json.dumps(json.loads(f'"{escape}"'), ensure_ascii=False)[1:-1] for escape in escapes]
    return texts.str.replace_many(escapes, plain) if escapes else texts


def _joined(texts: pl.Series, separator: str = "") -> bytes:
    data: bytes = texts.str.join(separator).cast(pl.Binary).item()
    return data


def _outside_strings(data: bytes, wanted: bytes) -> tuple[Positions, NDArray[np.uint8]]:
    if b"\\" in data:
        data = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    codes = np.frombuffer(data, np.uint8)
    is_wanted = np.zeros(len(codes), np.bool_)
    for code in wanted:
        is_wanted |= codes == code
    at = np.flatnonzero(is_wanted & ~_running_parity(codes == ord('"')))
    return at, codes.take(at)


def _running_parity(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Gives what np.logical_xor.accumulate does, several times faster, by taking 64 flags at a time."""
    packed = np.packbits(flags, bitorder="little")
    words = np.pad(packed, (0, -len(packed) % 8)).view("<u8")
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << np.uint64(shift)
    is_odd_so_far = np.bitwise_xor.accumulate(words >> np.uint64(63))
    words[1:] ^= -is_odd_so_far[:-1]
    return np.unpackbits(words.view(np.uint8), count=len(flags), bitorder="little").view(np.bool_)


def _marks(data: bytes) -> tuple[Positions, NDArray[np.uint8], NDArray[np.int32]]:
    """The brackets, commas and colons, each with the depth after it."""
    at, found = _outside_strings(data, b"[]{},:")
    return at, found, _STEP.take(found).cumsum(dtype=np.int32)


def _slices(data: bytes | memoryview, starts: Positions, ends: Positions) -> pl.Series:
    """They must be in order, and not overlap."""
    if not len(starts):
        return pl.Series(dtype=pl.String)
    offsets = np.column_stack([starts, ends]).astype(np.int64, copy=False)
    with_gaps = pa.LargeStringArray.from_buffers(offsets.size - 1, pa.py_buffer(offsets), pa.py_buffer(data))
    return pl.Series("", with_gaps.take(np.arange(0, offsets.size, 2)))


def leading_items(text: str) -> pl.Series:
    """Of a text that starts at an array's item: what stands before each of that array's commas. It may be invalid."""
    data = text.encode()
    at, found, depth = _marks(data)
    commas = at[(found == ord(",")) & (depth == 0) & np.logical_and.accumulate(depth >= 0)]
    return _slices(data, np.append(0, commas + 1)[:-1], commas)


def _pieces(texts: pl.Series) -> tuple[pl.Series, Positions]:
    """What stands between the outermost marks of arrays or objects as written, and the position of each one's text."""
    pieces, owners = zip(*(_pieces_of_stretch(some, start) for start, some in _stretches(texts)), strict=True)
    return pl.concat(pieces, rechunk=True), np.concatenate(owners)


def _pieces_of_stretch(texts: pl.Series, start: int) -> tuple[pl.Series, Positions]:
    data = _joined(texts)
    at, found, depth = _marks(data)
    step = _STEP.take(found)
    outermost = np.flatnonzero(depth + (step < 0) == 1)
    at = at.take(outermost)
    step = step.take(outermost)
    starts = (at + 1 + (step == 0))[:-1]
    filled = np.flatnonzero(starts < at[1:])
    owners = texts.is_not_null().arg_true().to_numpy().astype(np.intp).take((step > 0).cumsum().take(filled) - 1)
    return _slices(data, starts.take(filled), at.take(filled + 1)), owners + start


def items_of(arrays: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The lengths of arrays as written, and the JSON of all their items."""
    items, owners = _pieces(arrays)
    lengths = pl.Series(np.bincount(owners, minlength=len(arrays)), dtype=pl.Int64)
    return null_unless(lengths, arrays.is_not_null()), items


class Members(NamedTuple):
    is_split: pl.Series
    """False for a null, and for an object with a repeated key."""
    values: dict[str, pl.Series]
    """Each object's value as JSON, by the first spelling of its key."""


def members_of(objects: pl.Series, max_cells: int) -> Members | None:
    """Of objects as written. None if they have too many different keys."""
    pieces, owners = _pieces(objects)
    owners = owners[::2]
    keys = pieces.gather_every(2).to_arrow().dictionary_encode()
    spellings = [json.loads(key) for key in keys.dictionary.to_pylist()]
    numbers: dict[str, int] = {}
    number_of = np.array([numbers.setdefault(folded(key), len(numbers)) for key in spellings], np.intp)
    if len(numbers) * len(objects) > max_cells:
        return None
    # Zero is the place of a key, so here it can mean that there is no value.
    places = np.zeros((len(numbers), len(objects)), np.uint32)
    places[number_of.take(keys.indices.to_numpy()), owners] = np.arange(1, len(pieces), 2)
    is_unique = np.count_nonzero(places, axis=0) == np.bincount(owners, minlength=len(objects))
    if not is_unique.all():
        return members_of(null_unless(objects, pl.Series(is_unique)), max_cells)
    names = {folded(key): key.strip() for key in reversed(spellings)}
    values = {
        names[key]: pieces.gather(null_unless(pl.Series(at), pl.Series(at > 0)))
        for key, at in zip(numbers, places, strict=True)
    }
    return Members(objects.is_not_null(), values)
