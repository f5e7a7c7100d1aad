"""One column of one chunk of JSON, in which each value has a kind of its own."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn, TypeAlias

import polars as pl
import pyarrow as pa

from airflow_contracts.values.cells import Typed, faults_between, typed_text
from airflow_contracts.values.column import PLAIN, Column, TypeName
from airflow_contracts.values.series import VALUE, computed, only

MAX_DEPTH = 64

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

    def typed(self, column: Column) -> Typed:
        fitting = self.kinds.is_in(_KINDS_READ[column.type])
        read = typed_text(only(self.text, fitting), column, PLAIN, delimited=False)
        faults = faults_between(self.text, read.values)
        if len(faults) == len(read.faults):
            return read
        hints = computed(self.kinds, "it arrived as " + VALUE.cast(pl.String)).scatter(read.faults, read.hints)
        return Typed(read.values, faults, hints.gather(faults))

    def shown(self, positions: pl.Series) -> pl.Series:
        return self.text.gather(positions)

    def undeclared(self) -> pa.Array:
        return self.text.to_arrow()


def _refuse_constant(_name: str) -> NoReturn:
    raise ValueError


DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_int=str.encode, parse_float=str.encode, parse_constant=_refuse_constant
)


def parse_json(text: str) -> Parsed:
    """Raises ValueError with the flaw, in words that hold nothing of the text."""
    try:
        value: Parsed = DECODER.decode(text)
        too_deep = text.count("{") + text.count("[") > MAX_DEPTH and _depth(value) > MAX_DEPTH
        if not too_deep and "\\u" in text and _SURROGATE.search(text):
            _written(value).encode()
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
    texts = [value if value is None or isinstance(value, str) else _written(value) for value in values]
    return JsonCells(
        pl.Series(texts, dtype=pl.String), pl.Series([_KIND_OF[type(v)] for v in values], dtype=JSON_KINDS)
    )


def _depth(value: Parsed) -> int:
    if not isinstance(value, list | tuple):
        return 0
    return 1 + max(map(_depth, value if isinstance(value, list) else (member for _, member in value)), default=0)


def _written(value: Parsed) -> str:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, tuple):
        return "{" + ", ".join(f"{_written(key)}: {_written(member)}" for key, member in value) + "}"
    return json.dumps(value, ensure_ascii=False)
