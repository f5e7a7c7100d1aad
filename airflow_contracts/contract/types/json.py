"""One column of one chunk of JSON, in which each value has a kind of its own."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NoReturn, TypeAlias

import polars as pl
import pyarrow as pa

from airflow_contracts.contract.types.cells import Cells, Typed, json_strings, mistyped_between, typed_text
from airflow_contracts.contract.types.column import PLAIN, Column, TypeName, folded
from airflow_contracts.contract.types.hints import notation_hints
from airflow_contracts.contract.types.json_split import as_written, items_of, members_of
from airflow_contracts.contract.types.series import VALUE, computed, null_unless
from airflow_contracts.contract.types.time_formats import EPOCH_UNITS

MAX_DEPTH = 64
MAX_MEMBER_CELLS = 30_000_000
WORTH_SPLITTING = 200
"""The parser is quicker for so few texts."""


class TooSparseError(Exception):
    """The objects of a chunk have so many different keys that they are maps, and would not fit in memory as columns."""


Parsed: TypeAlias = "str | bytes | bool | list[Parsed] | tuple[tuple[str, Parsed], ...] | None"
"""A number is the bytes of its text, and an object a tuple of pairs: no digit and no repeated key is lost."""

_KIND_OF = {str: "text", bytes: "a number", bool: "true or false", list: "a list", tuple: "an object", type(None): None}
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
JSON_KINDS = pl.Enum(filter(None, _KIND_OF.values()))
_KINDS_READ: dict[TypeName, list[str]] = {
    "string": ["text"],
    "integer": ["a number"],
    "number": ["a number"],
    "decimal": ["a number", "text"],
    "boolean": ["true or false"],
    "date": ["text"],
    "timestamp": ["text"],
}


@dataclass(frozen=True)
class JsonCells:
    text: pl.Series
    """A string's content, or any other value as it was written."""
    kinds: pl.Series
    is_vouched: bool = False
    """Whether its arrays and objects were validated with their record, and are as ``written`` gives them."""

    def typed(self, column: Column) -> Typed:
        takes_both = column.symbol or column.time_format in EPOCH_UNITS
        fitting = self.kinds.is_in(["a number", "text"] if takes_both else _KINDS_READ[column.type])
        read = typed_text(
            self.text if fitting.all() else null_unless(self.text, fitting), column, PLAIN, delimited=False
        )
        if column.type == "number" and len(rounded := _rounded(self.text, read.values)):
            read = replace(read, values=read.values.scatter(rounded, None))
        mistyped = mistyped_between(self.text, read.values)
        if len(mistyped) == len(read.mistyped):
            return read
        hints = computed(self.kinds, "it arrived as " + VALUE.cast(pl.String)).scatter(read.mistyped, read.hints)
        hints = hints.gather(mistyped)
        return Typed(read.values, mistyped, notation_hints(self.text.gather(mistyped), column).fill_null(hints))

    def opened(self, column: Column) -> tuple[Typed, Mapping[str, Cells]]:
        return opened_json(null_unless(self.text, self.kinds != "text"), self.text, column, vouched=self.is_vouched)

    def where(self, kept: pl.Series) -> "JsonCells":
        """Null wherever ``kept`` is not true."""
        return JsonCells(null_unless(self.text, kept), null_unless(self.kinds, kept))

    def repeated(self, size: int) -> "JsonCells":
        """The first cell, that many times."""
        return JsonCells(self.text.new_from_index(0, size), self.kinds.new_from_index(0, size))

    def with_cells(self, positions: pl.Series, cells: Any) -> "JsonCells":
        """``cells`` must come from the parser."""
        text = self.text.scatter(positions, cells.text)
        return replace(self, text=text, kinds=self.kinds.scatter(positions, cells.kinds))

    def or_else(self, other: "JsonCells") -> "JsonCells":
        """The other's cell wherever this one is null."""
        is_own = self.text.is_not_null()
        return JsonCells(self.text.zip_with(is_own, other.text), self.kinds.zip_with(is_own, other.kinds))

    def as_json(self, positions: pl.Series) -> pl.Series:
        text = self.text.gather(positions)
        return json_strings(text).zip_with(
            (self.kinds.gather(positions) == "text").fill_null(False), text.fill_null("null")
        )

    def shown(self, positions: pl.Series) -> pl.Series:
        return self.text.gather(positions)

    def undeclared(self) -> pa.Array:
        return self.text.to_arrow()


def _rounded(text: pl.Series, floats: pl.Series) -> pl.Series:
    """The positions of the integers that are neither a float's exact value nor its shortest text."""
    large = (floats.abs() >= 2.0**53).arg_true()
    whole = large.filter(text.gather(large).str.contains(r"^-?[0-9]+$"))
    pairs = zip(text.gather(whole), floats.gather(whole), strict=True)
    return whole.filter(pl.Series([Decimal(t) not in (f, Decimal(repr(f))) for t, f in pairs], dtype=pl.Boolean))


def _refuse_constant(_name: str) -> NoReturn:
    raise ValueError


DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_int=str.encode, parse_float=str.encode, parse_constant=_refuse_constant
)


def parse_json(text: str) -> Parsed:
    """Raises ValueError with a reason that does not quote the text."""
    try:
        value: Parsed = DECODER.decode(text)
        too_deep = text.count("{") + text.count("[") > MAX_DEPTH and _depth(value) > MAX_DEPTH
        if not too_deep and "\\u" in text and _SURROGATE.search(text):
            written(value).encode()
    except RecursionError:
        too_deep = True
    except UnicodeError:
        raise ValueError("an escape that is half a character") from None
    except ValueError:
        raise ValueError("not valid JSON") from None
    if too_deep:
        raise ValueError(f"nested deeper than the limit of {MAX_DEPTH} levels")
    return value


def json_cells(values: Sequence[Parsed]) -> JsonCells:
    types = set(map(type, values)) - {type(None)}
    if types in ({str}, {bytes}):
        text = pl.Series(values, dtype=pl.String if str in types else pl.Binary).cast(pl.String)
        kind = pl.lit(_KIND_OF[types.pop()], JSON_KINDS)
        return JsonCells(text, computed(text, pl.when(VALUE.is_not_null()).then(kind)))
    texts = [value if value is None or isinstance(value, str) else written(value) for value in values]
    return JsonCells(
        pl.Series(texts, dtype=pl.String), pl.Series([_KIND_OF[type(v)] for v in values], dtype=JSON_KINDS)
    )


def cells_of_tokens(tokens: pl.Series) -> JsonCells:
    """From valid JSON values, of which the arrays and objects are as ``written`` gives them."""
    # Comparing looks only at a text's first bytes, which is much quicker than searching it.
    is_text = VALUE < "#"
    kind = (
        pl.when(is_text)
        .then(pl.lit("text", JSON_KINDS))
        .when(VALUE < "A")
        .then(pl.lit("a number", JSON_KINDS))
        .when(VALUE < "a")
        .then(pl.lit("a list", JSON_KINDS))
        .when(VALUE > "z")
        .then(pl.lit("an object", JSON_KINDS))
        .when(VALUE != "null")
        .then(pl.lit("true or false", JSON_KINDS))
    )
    kinds = computed(tokens, kind)
    text = null_unless(tokens, kinds.is_not_null())
    if (kinds == "text").any():
        text = text.str.strip_chars('"')
        if len(escaped := (tokens.str.contains("\\", literal=True) & (kinds == "text")).arg_true()):
            text = text.scatter(escaped, tokens.gather(escaped).str.json_decode(pl.String))
    return JsonCells(text, kinds, is_vouched=True)


def opened_json(
    text: pl.Series, arrived: pl.Series, column: Column, *, vouched: bool = False
) -> tuple[Typed, Mapping[str, Cells]]:
    """Parses arrays or objects from JSON text. Any other value that is not null is mistyped."""
    split = _split(text, text if vouched else as_written(text), column) if len(text) > WORTH_SPLITTING else None
    shape, inner = split or _parsed(text, column)
    mistyped = mistyped_between(arrived, shape)
    return Typed(shape, mistyped, pl.Series(dtype=pl.String).clear(len(mistyped))), inner


def _split(text: pl.Series, plain: pl.Series, column: Column) -> tuple[pl.Series, dict[str, JsonCells]] | None:
    is_array = column.type == "array"
    unsure = (plain.is_null() & text.is_not_null()).arg_true()
    if len(unsure) > len(text) / 2:
        return None
    parsed = (_container(one, list if is_array else tuple) for one in text.gather(unsure))
    plain = plain.scatter(unsure, pl.Series([None if one is None else written(one) for one in parsed], dtype=pl.String))
    plain = null_unless(plain, plain.str.starts_with("[" if is_array else "{"))
    if is_array:
        lengths, items = items_of(plain)
        return lengths, {"": cells_of_tokens(items)}
    if not (members := members_of(plain, MAX_MEMBER_CELLS)):
        return None
    shape = null_unless(members.is_split, members.is_split)
    return shape, {name: cells_of_tokens(tokens) for name, tokens in members.values.items()}


def _parsed(text: pl.Series, column: Column) -> tuple[pl.Series, dict[str, JsonCells]]:
    values = [_container(one, list if column.type == "array" else tuple) for one in text]
    if column.type == "array":
        shape = pl.Series([None if value is None else len(value) for value in values], dtype=pl.Int64)
        inner = {"": json_cells([item for value in values for item in value or ()])}
    else:
        shape = pl.Series([None if value is None else True for value in values], dtype=pl.Boolean)
        members: dict[str, tuple[str, list[Parsed]]] = {}
        for position, pairs in enumerate(values):
            for name, member in pairs or ():
                if (key := folded(name)) not in members:
                    if (len(members) + 1) * len(values) > MAX_MEMBER_CELLS:
                        raise TooSparseError
                    members[key] = (name.strip(), [None] * len(values))
                members[key][1][position] = member
        inner = {name: json_cells(cells) for name, cells in members.values()}
    return shape, inner


def _container(text: str | None, kind: Any) -> Any:
    with suppress(ValueError):
        value: Any = text and parse_json(text)
        # An object with a repeated key is ambiguous, so it is mistyped.
        if type(value) is kind and (kind is list or len({folded(key) for key, _ in value}) == len(value)):
            return value
    return None


def from_python(value: Any) -> Parsed:
    """A Python object as parsed JSON. Times and other objects become text."""
    if str(getattr(value, "dtype", "")) in ("float16", "float32"):
        value = value.astype(str).astype(float)  # it stands for its shortest text
    value = value.tolist() if hasattr(value, "tolist") and "datetime" not in str(getattr(value, "dtype", "")) else value
    if isinstance(value, dict):
        return tuple((str(key), from_python(member)) for key, member in value.items())
    if isinstance(value, list | tuple):
        return list(map(from_python, value))
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int) or (isinstance(value, float | Decimal) and math.isfinite(value)):
        return str(value).encode()
    return None if isinstance(value, float) and math.isnan(value) else str(value)


def _depth(value: Parsed) -> int:
    if not isinstance(value, list | tuple):
        return 0
    return 1 + max(map(_depth, value if isinstance(value, list) else (member for _, member in value)), default=0)


def written(value: Parsed) -> str:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, list):
        return f"[{', '.join(map(written, value))}]"
    if isinstance(value, tuple):
        return "{" + ", ".join(f"{written(key)}: {written(member)}" for key, member in value) + "}"
    return json.dumps(value, ensure_ascii=False)
