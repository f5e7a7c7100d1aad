"""The types and settings that a column might have. The gate's own typing code then rules them out."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl
import pyarrow as pa

from airflow_contracts.authoring.drafting import names
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.arrow_types import decoded
from airflow_contracts.contract.types.cells import Cells
from airflow_contracts.contract.types.column import Column, Dialect
from airflow_contracts.contract.types.epochs import counts_as_text, likely_format
from airflow_contracts.contract.types.json import JsonCells
from airflow_contracts.contract.types.time_formats import pattern_of

NUMBER_MARKS = (
    Dialect(),
    Dialect(thousands=","),
    Dialect(decimal=","),
    Dialect(decimal=",", thousands="."),
    Dialect(thousands="'"),
    Dialect(thousands=" "),
    Dialect(decimal=",", thousands=" "),
)
"""In order of preference."""

STRING = Column("", "string")
INTEGER = Column("", "integer")
NUMBER = Column("", "number")
BOOLEAN = Column("", "boolean")
DATE = Column("", "date")
TIMESTAMP = Column("", "timestamp")
ARRAY = Column("", "array")
OBJECT = Column("", "object")
DECIMAL = Column("", "decimal", scale=12)
"""A placeholder for any decimal. The draft gets the scale that the sample needs."""
WHOLE_DECIMAL = Column("", "decimal")
_NUMBERS = [INTEGER, DECIMAL, WHOLE_DECIMAL, NUMBER]
_TIMESTAMPS = [TIMESTAMP, replace(TIMESTAMP, unit="ns")]
_DATE_FORMATS = [
    *(mark.join(order) for mark in "/-." for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"), ("%Y", "%m", "%d"))),
    *(mark.join(order) for mark in "/-" for order in (("%d", "%m", "%y"), ("%m", "%d", "%y"), ("%d", "%b", "%y"))),
    *("%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y"),
]
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S %z", ":%H:%M:%S %z")


def candidates(name: str, cells: Cells, text: pl.Series, *, has_symbol: bool) -> list[Column]:
    """The possible types in order of preference, judged by the first cells that are not null."""
    # An id or a phone number can have the same digits as a count since 1970.
    epoch = epoch_format(cells, text) if names.is_of_a_time(name) else None
    epochs = [replace(column, time_format=epoch) for column in _TIMESTAMPS] if epoch else []
    if isinstance(cells, ArrowCells) and (stored := _for_arrow_type(decoded(cells.array).type)) is not None:
        return [*epochs, *stored]
    times = [*epochs, DATE, *_TIMESTAMPS, *_with_time_formats(name, text.head(1))]
    for_text = [*times, *(_NUMBERS if has_symbol else []), STRING]
    if isinstance(cells, JsonCells):
        numbers = [*epochs, *_NUMBERS]
        by_kind = {"a number": numbers, "true or false": [BOOLEAN], "a list": [ARRAY], "an object": [OBJECT]}
        return by_kind.get(cells.kinds.drop_nulls()[0], for_text)
    return for_text if isinstance(cells, ArrowCells) else [*times, *_NUMBERS, BOOLEAN, STRING]


def epoch_format(cells: Cells, text: pl.Series) -> str | None:
    """The epoch format under which every value is a time in this century."""
    if isinstance(cells, ArrowCells) and text.is_empty():
        text = counts_as_text(decoded(cells.array).drop_null())
    formats = likely_format(text).unique()
    return formats[0] if len(formats) == 1 else None


def _for_arrow_type(kind: pa.DataType) -> list[Column] | None:
    """None for text, which needs a closer look since it may hold times."""
    if kind in (pa.string(), pa.large_string()):
        return None
    if pa.types.is_decimal(kind):
        fits = 0 <= kind.scale <= kind.precision <= DECIMAL.precision
        return [replace(DECIMAL, precision=kind.precision, scale=kind.scale)] if fits else []
    families: tuple[tuple[Callable[[pa.DataType], bool], list[Column]], ...] = (
        (pa.types.is_integer, [INTEGER, WHOLE_DECIMAL]),
        (pa.types.is_floating, [NUMBER]),
        (pa.types.is_boolean, [BOOLEAN]),
        (pa.types.is_date, [DATE]),
        (pa.types.is_timestamp, _TIMESTAMPS),
        (pa.types.is_struct, [OBJECT]),
        (pa.types.is_map, []),
        (pa.types.is_nested, [ARRAY]),
    )
    return next((columns for is_of, columns in families if is_of(kind)), [STRING])


def _with_time_formats(name: str, first: pl.Series) -> Iterator[Column]:
    if not first.str.contains(r"[0-9].{4,}[0-9]").any():
        return
    # Eight digits count as a date only if the column is named like one.
    days = [*_DATE_FORMATS, "%Y%m%d"] if names.mentions(name, names.DATE) else _DATE_FORMATS
    for day in days:
        if first.str.contains(pattern_of(day).removesuffix("$")).any():
            for clock in _TIME_FORMATS:
                if first.str.contains(pattern_of(day + clock)).any():
                    yield replace(TIMESTAMP if clock else DATE, time_format=day + clock)
