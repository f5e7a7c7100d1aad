"""Statistics of one column of a sample, gathered chunk by chunk in constant memory."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl
import pyarrow as pa

from airflow_contracts.authoring.drafting.amounts import ANY_CURRENCY, are_like_amounts, symbol_in
from airflow_contracts.authoring.drafting.candidates import (
    ARRAY,
    NUMBER_MARKS,
    OBJECT,
    STRING,
    candidates,
    epoch_format,
)
from airflow_contracts.authoring.drafting.personal import has_ibans
from airflow_contracts.connectors.files.footer import NULL_MARKERS
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.cells import Cells
from airflow_contracts.contract.types.column import NUMERIC, TEMPORAL, Column, Dialect, folded
from airflow_contracts.contract.types.delimited import TextCells
from airflow_contracts.contract.types.json import TooSparseError
from airflow_contracts.contract.types.symbols import bare_numbers
from airflow_contracts.contract.types.text import from_text
from airflow_contracts.contract.types.time_formats import EPOCH_UNITS

SMALL_SET = 12
_MAX_MEMBERS = 200
_PROBE_VALUES = 20
_PERSONAL = (
    r"[\w.+-]@[\w-]+\.\w"
    r"|^(?:\+[1-9]|0)(?:[ ()-]*[0-9]){8,14}$|^\(?[0-9]{3}\)?[ -][0-9]{2,3}-[0-9]{4}$"
    r"|^[3-6][0-9]{3}(?:[ -]?[0-9]{4}){3}$|^[0-9]{1,3}(?:\.[0-9]{1,3}){3}$"
)
"""E-mail addresses; phone and social security numbers; card numbers and IP addresses."""


@dataclass
class Profile:
    name: str
    filled: int = 0
    types: dict[Column, list[Dialect]] | None = None
    """Each type that reads every value, with the number marks under which it does. None until there is a value."""
    newest: dict[Column, date] = field(default_factory=dict)
    markers: Counter[str] = field(default_factory=Counter)
    """Cells of delimited text that may stand for no value. They count as filled, and no type has to read them."""
    values: set[str] = field(default_factory=set)
    """Distinct values, collected only until there are more than SMALL_SET."""
    places: dict[str, int] = field(default_factory=lambda: {".": 0, ",": 0})
    """The most digits that a value has after each mark."""
    digits: int = 0
    has_exponent: bool = False
    has_codes: bool = False
    """Whether a number would lose a leading zero or plus."""
    is_like_amounts: bool = True
    """Whether every value is a number with at most a few characters around it."""
    symbol: str | None = None
    """The numeric types read the values with this symbol."""
    looks_personal: bool = False
    is_delimited: bool = False
    has_source_type: bool = False
    """Whether the source declares its type, as Parquet does."""
    members: dict[str, "Profile"] = field(default_factory=dict)
    items: int = 0

    @property
    def is_bare_digits(self) -> bool:
        return not (any(self.places.values()) or self.has_exponent)

    def see(self, cells: Cells) -> None:
        arrived = cells.undeclared()
        if arrived.null_count == len(arrived):
            return
        self.filled += len(arrived) - arrived.null_count
        self.is_delimited |= isinstance(cells, TextCells)
        self.has_source_type |= isinstance(cells, ArrowCells)
        text = text_of(cells).drop_nulls()
        if isinstance(cells, TextCells):
            is_marker = text.is_in(NULL_MARKERS)
            self.markers.update(dict(text.filter(is_marker).alias("marker").value_counts().iter_rows()))
            text = text.filter(~is_marker)
            if text.is_empty():
                return
        text = text.unique(maintain_order=True)
        self.is_like_amounts = self.is_like_amounts and are_like_amounts(text)
        if self.is_like_amounts and self.symbol in (None, ANY_CURRENCY):
            self.symbol = symbol_in(text) or self.symbol
        if self.types is None:
            possible = candidates(self.name, cells, text, has_symbol=self.symbol is not None)
            self.types = {column: list(NUMBER_MARKS) for column in possible}
        narrowed = {column: self._marks_that_fit(column, marks, cells, text) for column, marks in self.types.items()}
        self.types = {column: marks for column, marks in narrowed.items() if marks}
        self._measure(text)

    def _marks_that_fit(self, column: Column, marks: list[Dialect], cells: Cells, text: pl.Series) -> list[Dialect]:
        if column in (ARRAY, OBJECT):
            return marks if self._see_nested(column, cells) else []
        is_count = column.time_format in EPOCH_UNITS
        if is_count and epoch_format(cells, text) != column.time_format:
            return []
        if column.type in NUMERIC:
            column = replace(column, symbol=self.symbol)
        if not isinstance(cells, TextCells):
            typed = cells.typed(column)
            self._note_newest(column, typed.values)
            return [] if len(typed.mistyped) else marks
        if column.type in NUMERIC or is_count:
            if not (column.symbol or text.str.contains(r"^[0-9.,'\u2019\s\u2212eE+-]+$").all()):
                return []
            if text.str.contains(r"[^0-9-]").any():
                return [dialect for dialect in marks if self._reads(column, dialect, text)]
        return marks if self._reads(column, marks[0], text) else []

    def _reads(self, column: Column, dialect: Dialect, text: pl.Series) -> bool:
        if from_text(text.head(_PROBE_VALUES), column, dialect).has_nulls():
            return False
        values = from_text(text, column, dialect)
        self._note_newest(column, values)
        return not values.has_nulls()

    def _note_newest(self, column: Column, values: pl.Series) -> None:
        if column.type in TEMPORAL and isinstance(newest := values.max(), date):
            self.newest[column] = max(newest, self.newest.get(column, newest))

    def _see_nested(self, column: Column, cells: Cells) -> bool:
        try:
            shape, inner = cells.opened(column)
        except TooSparseError:
            return False
        if len(shape.mistyped) or len(self.members.keys() | map(folded, inner)) > _MAX_MEMBERS:
            return False
        self.items += int(shape.values.sum()) if column == ARRAY else 0
        for name, member in inner.items():
            self.members.setdefault(folded(name), Profile(name)).see(member)
        return True

    def _measure(self, text: pl.Series) -> None:
        if len(self.values) <= SMALL_SET:
            self.values.update(text.head(SMALL_SET + 1))
        self.looks_personal = self.looks_personal or text.str.contains(_PERSONAL).any() or has_ibans(text)
        if any(column.type in NUMERIC for column in self.types or ()):
            text = bare_numbers(text, self.symbol, Dialect()) if self.symbol else text
            for mark, most in self.places.items():
                self.places[mark] = max(most, _longest(text.str.extract(rf"[{mark}]([0-9]+)$")))
            self.digits = max(self.digits, _longest(text.str.replace_all("[^0-9]", "").str.strip_chars_start("0")))
            self.has_exponent |= text.str.contains("[eE]").any()
            self.has_codes |= text.str.contains(r"^0[0-9]|^\+[0-9]{7}").any()


def text_of(cells: Cells) -> pl.Series:
    """Empty for a stored type that is neither text nor an integer."""
    arrived = cells.undeclared()
    if pa.types.is_integer(arrived.type):
        return pl.Series("", arrived).cast(pl.String)
    if not isinstance(cells, ArrowCells):
        return pl.Series("", arrived)
    is_text = arrived.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary(), pa.uuid())
    return cells.typed(STRING).values if is_text else pl.Series(dtype=pl.String)


def _longest(texts: pl.Series) -> int:
    longest = texts.str.len_bytes().max()
    return longest if isinstance(longest, int) else 0
