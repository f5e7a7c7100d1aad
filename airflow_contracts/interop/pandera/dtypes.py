"""A dtype of pandas, Polars, Spark or Ibis, as Pandera writes it."""

import ast
import re
from contextlib import suppress
from typing import Any

from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.gx.column_types import named_type

UNTYPED = ("", "object", "o", "category", "categorical")
"""Pandera does not write a category's values."""
_LIST = re.compile(r"(?is)(?:typing\.)?list[\[(](.+)[\])]|array<(.+)>")
_ENUM = re.compile(r"(?s)Enum\(categories=(\[.*\])\)")
_SIZED = re.compile(r"(u?)int(8|16|32|64)")
_ZONE = re.compile(r"""(?:\[\w+, *(?:tz=)?|time_zone='|timestamp\(')([^\]']+)""")
_SYNONYMS = {
    "large_string": "string",
    "utf8": "string",
    "date32[day]": "date",
    "date64[ms]": "date",
    "bytetype()": "int8",
    "shorttype()": "int16",
    "integertype()": "int32",
}


def column_keys(dtype: str) -> dict[str, Any]:
    """The type, and the range that its width allows. Raises InexactError for one that contracts lack."""
    name = re.sub(r"\[(pyarrow|python)\w*\]$", "", dtype.strip().lower())
    name = _SYNONYMS.get(name, name)
    if name in UNTYPED:
        return {"type": "any"}
    if inner := _LIST.fullmatch(dtype):
        return {"type": "array", "items": column_keys(inner[1] or inner[2])}
    if enum := _ENUM.fullmatch(dtype):
        with suppress(ValueError, SyntaxError):
            return {"type": "string", "allowed": list(map(str, ast.literal_eval(enum[1])))}
    if sized := _SIZED.fullmatch(name):
        return _integer(int(sized[2]), signed=not sized[1])
    if name.startswith("decimal"):
        name = re.sub(r"(?<=decimal)128|precision=|scale=", "", name)
    return named_type(name) | ({"unit": "ns"} if "time_unit='ns'" in name else {})


def zone_of(dtype: str) -> str | None:
    found = _ZONE.search(dtype)
    return found[1] if found else None


def _integer(bits: int, *, signed: bool) -> dict[str, Any]:
    if signed and bits == 64:
        return {"type": "integer"}
    lowest = -(2 ** (bits - 1)) if signed else 0
    # Our integers have a sign, so only a decimal holds every uint64.
    kind = {"type": "decimal", "precision": 20, "scale": 0} if bits == 64 else {"type": "integer"}
    return kind | {"min": Number(lowest), "max": Number(lowest + 2**bits - 1)}
