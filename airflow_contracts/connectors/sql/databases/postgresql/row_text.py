"""Reads PostgreSQL's own text of a row, which it writes in half the time of JSON, and which needs no JSON parser.

The cells are exactly those that ``row_to_json`` would give.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import polars as pl

from airflow_contracts.connectors.sql.names import ALIAS
from airflow_contracts.contract.types.json import JSON_KINDS, JsonCells
from airflow_contracts.contract.types.series import VALUE, computed

ROW_TEXT = f"ROW(NULL, {ALIAS}.*, NULL)::text"
"""A line of CSV. The nulls give its brackets a field each."""
MAX_COLUMNS = 1662
"""All that ROW takes, less the nulls."""

ToCells: TypeAlias = Callable[[pl.Series], JsonCells]


def _of_kind(text: pl.Series, kind: str) -> JsonCells:
    return JsonCells(text, computed(text, pl.when(VALUE.is_not_null()).then(pl.lit(kind, JSON_KINDS))))


def texts(text: pl.Series) -> JsonCells:
    if text.str.contains("\\", literal=True).any():
        text = text.str.replace_all("\\\\", "\\", literal=True)
    return _of_kind(text, "text")


def _integers(text: pl.Series) -> JsonCells:
    return _of_kind(text, "a number")


def _fractions(text: pl.Series) -> JsonCells:
    """JSON has no such numbers as NaN, so they are text."""
    is_word = VALUE.is_in(["NaN", "Infinity", "-Infinity"])
    kind = pl.when(is_word).then(pl.lit("text", JSON_KINDS)).when(~is_word).then(pl.lit("a number", JSON_KINDS))
    return JsonCells(text, computed(text, kind))


def _booleans(text: pl.Series) -> JsonCells:
    return _of_kind((text == "t").cast(pl.String), "true or false")


def _local_times(text: pl.Series) -> JsonCells:
    return _of_kind(text.str.replace(" ", "T", literal=True), "text")


def _instants(text: pl.Series) -> JsonCells:
    """JSON gives an offset its minutes, even where they are zero."""
    if text.str.ends_with("+00").all():
        return _local_times(text + ":00")
    return _local_times(text.str.replace("([+-][0-9]{2})( BC)?$", "${1}:00${2}"))


TO_CELLS: Mapping[int, ToCells] = {
    16: _booleans,
    **dict.fromkeys((20, 21, 23), _integers),
    **dict.fromkeys((700, 701, 1700), _fractions),
    # bytea, name, text, inet, char, varchar, date, time, interval and uuid
    **dict.fromkeys((17, 19, 25, 869, 1042, 1043, 1082, 1083, 1186, 2950), texts),
    1114: _local_times,
    1184: _instants,
}
"""By the type's OID. A domain is described by that of its base type."""


def split(columns: Sequence[ToCells], lines: bytes) -> list[JsonCells]:
    """An empty text is quoted, and a null is not."""
    fields = pl.read_csv(lines, has_header=False, infer_schema=False).get_columns()[1:-1]
    return [to_cells(field.rechunk().alias("")) for to_cells, field in zip(columns, fields, strict=True)]
