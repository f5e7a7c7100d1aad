"""Takes many JSON arrays or objects apart at once. No value is converted, so no digit and no repeated key is lost.

A pattern vouches for a text. Only then is it cut, at its commas and colons. Any other text is left to the real parser.
"""

import json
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
_IS_MARK = bytes(byte in b'"[]{},:' for byte in range(256))
_IS_SPACING = bytes(byte in b'" \t\r\n,:' for byte in range(256))
_STEP = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
_STAND_INS = np.frombuffer(bytes.maketrans(b",: \t\r\n", b"\1\2\3\3\3\3"), np.uint8)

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


def _matches(texts: pl.Series, grammar: str) -> pl.Series:
    return texts.str.replace_many(["]", "}"], [", ]", ", }"]).str.contains(grammar)


def is_surely_valid(texts: pl.Series) -> pl.Series:
    return _matches(texts, _VALID)


def as_written(texts: pl.Series) -> pl.Series:
    """Each text as ``written`` gives it once it is parsed, or null where only the parser can tell."""
    is_ready = _matches(texts, _AS_WRITTEN)
    others = (~is_ready).arg_true()
    others = others.filter(is_surely_valid(texts.gather(others)))
    ready = null_unless(texts, is_ready)
    return ready.scatter(others, _plainly_escaped(_respaced(texts.gather(others)))) if len(others) else ready


def _respaced(texts: pl.Series) -> pl.Series:
    # Valid JSON has no such control characters, so they can stand for what is to change.
    data = _joined(texts, "\0")
    at, found = _outside_strings(data, _IS_SPACING)
    marked = np.frombuffer(data, np.uint8).copy()
    marked[at] = _STAND_INS[found]
    data = marked.tobytes().replace(b"\3", b"").replace(b"\1", b", ").replace(b"\2", b": ")
    return pl.Series(data.decode().split("\0"))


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
    at = np.flatnonzero(np.frombuffer(data.translate(wanted), np.bool_))
    found = np.frombuffer(data, np.uint8).take(at)
    is_quote = found == ord('"')
    outside = np.flatnonzero(~(np.logical_xor.accumulate(is_quote) | is_quote))
    return at.take(outside), found.take(outside)


def _marks(data: bytes) -> tuple[Positions, NDArray[np.uint8], NDArray[np.int32]]:
    """The brackets, commas and colons, each with the depth after it."""
    at, found = _outside_strings(data, _IS_MARK)
    return at, found, _STEP.take(found).cumsum(dtype=np.int32)


def _slices(data: bytes, starts: Positions, ends: Positions) -> pl.Series:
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
    data = _joined(texts)
    at, found, depth = _marks(data)
    step = _STEP.take(found)
    outermost = np.flatnonzero(depth + (step < 0) == 1)
    at = at.take(outermost)
    step = step.take(outermost)
    starts = (at + 1 + (step == 0))[:-1]
    filled = np.flatnonzero(starts < at[1:])
    owners = texts.is_not_null().arg_true().to_numpy().astype(np.intp).take((step > 0).cumsum().take(filled) - 1)
    return _slices(data, starts.take(filled), at.take(filled + 1)), owners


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
