"""Texts of a certain shape.

They are judged by our own expectation, which uses RE2. Under the built-in one, pandas may hand a pattern to Python's
``re`` depending on the chunk's other values, which changes what it matches and can take exponential time.
"""

from dataclasses import dataclass
from typing import Self

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from airflow_contracts.contract.rules.base import ColumnRule, ValueRule
from airflow_contracts.contract.rules.in_database import (
    Condition,
    SqlRows,
    finds,
)
from airflow_contracts.contract.rules.questions import (
    MATCHES_RE2,
    Expectation,
    GxExport,
)
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.yaml import TEXT, Fields, Key, Node

_LABEL = r"[^\x00-\x2c./:-@\[-`{-\x7f]+"
_ATOM = r'[^\x00-\x20"(),.:;<>@\[\\\]\x7f]+'
FORMATS = {
    "uuid": ("a UUID", r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"),
    "email": ("an e-mail address", rf"{_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})+"),
    "uri": ("a URI", r'[A-Za-z][A-Za-z0-9+.-]*:(?:[^\x00-\x20"%<>\\^`{|}\x7f]|%[0-9A-Fa-f]{2})+'),
}


def found_in(text: pl.Series, pattern: str) -> pl.Series:
    return pl.Series("", pc.match_substring_regex(text.to_arrow(), pattern))


def read_pattern(node: Node) -> str:
    pattern = node.text()
    try:
        for form in (pattern, _whole(pattern)):
            found_in(pl.Series([""]), form)
    except pa.ArrowInvalid as error:
        cause = str(error).removeprefix("Invalid regular expression: ")
        node.refuse(f"{node.label} is not an RE2 pattern ({cause}). Mend it; RE2 has no lookaround or backreference.")
    return pattern


def _whole(pattern: str) -> str:
    return f"^(?:{pattern})$"


@dataclass(frozen=True)
class _Shaped(ColumnRule, ValueRule):
    pattern: str
    types = ("string",)

    @property
    def expectation(self) -> Expectation:
        return self.on_column(MATCHES_RE2, regex_list=[_whole(self.pattern)])

    def in_sql(self, rows: SqlRows) -> Condition:
        return finds(rows, self.column, [_whole(self.pattern)], "all")

    def gx_export(self) -> GxExport:
        expectation = self.on_column("expect_column_values_to_match_regex", regex=_whole(self.pattern))
        return GxExport(expectation, "GX may use Python's re instead of RE2, and then passes a final line break")


@dataclass(frozen=True)
class Pattern(_Shaped):
    suffix = "pattern"
    keys = (Key("pattern", TEXT, "An RE2 pattern that the whole value must match."),)

    @classmethod
    def read(cls, fields: Fields, column: Column) -> Self | None:
        return cls(column, read_pattern(fields["pattern"]))

    @property
    def sentence(self) -> str:
        return f"{self.column.name} matches {self.pattern}"

    @property
    def violation(self) -> str:
        return f"not of the pattern {self.pattern}"


@dataclass(frozen=True)
class Format(_Shaped):
    name: str
    suffix = "format"
    keys = (
        Key("format", TEXT, "For a string: uuid, email or uri. For a time: strftime, epoch_s, epoch_ms or epoch_us."),
    )

    @classmethod
    def read(cls, fields: Fields, column: Column) -> Self | None:
        name = fields["format"].choice(FORMATS)
        return cls(column, FORMATS[name][1], name)

    @property
    def sentence(self) -> str:
        return f"{self.column.name} is {FORMATS[self.name][0]}"

    @property
    def violation(self) -> str:
        return f"not {FORMATS[self.name][0]}"
