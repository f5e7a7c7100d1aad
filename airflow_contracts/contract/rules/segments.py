"""The newest time of each segment of a batch, for ``freshness.per``."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from airflow_contracts.base.wording import printable, shortened
from airflow_contracts.contract.types.column import Column, TypeName
from airflow_contracts.contract.types.series import VALUE, computed

MAX_SEGMENTS = 100_000
SEGMENT_TYPES: tuple[TypeName, ...] = ("string", "integer", "boolean", "date")
_KEY_CHARACTERS = 60
_NAME_CHARACTERS = 40
_PLAIN_NAME = re.compile(r"(?!(?:[^0-9]*[0-9]){9})[\w .,:/&()'-]*")
"""Not an email address, a phone number, or several records joined by a stray quote."""


@dataclass(frozen=True)
class Segmenting:
    """The column whose values are the segments."""

    column: Column
    allowed: tuple[str, ...] | None = field(compare=False)
    """If the column lists its values, no other is a segment."""
    is_beside_pii: bool = field(compare=False)

    def name_of(self, key: str, *, is_vouched_for: bool) -> str | None:
        """None if it may be personal."""
        if self.column.pii:
            return None
        if self.allowed is None:
            if self.is_beside_pii and not (is_vouched_for and _PLAIN_NAME.fullmatch(key[:_KEY_CHARACTERS])):
                return None
            if key.lstrip().startswith(("[", "{")):  # it may hold undeclared members
                return None
        return printable(shortened(key, _NAME_CHARACTERS)) or "''"


class Segments:
    def __init__(self, per: Segmenting, time: Column) -> None:
        self.are_too_many = False
        self._per = per
        self._found = pl.DataFrame(
            schema={"key": pl.String, "newest": time.dtype, "newest_good": time.dtype, "has_good_row": pl.Boolean}
        )

    def __len__(self) -> int:
        return len(self._found)

    def see(self, values: pl.Series, times: pl.Series, is_good: pl.Series) -> None:
        keys = values.cast(pl.String)
        rows = pl.DataFrame({"key": keys, "newest": times, "has_good_row": is_good})
        rows = rows.filter(keys.is_not_null() if self._per.allowed is None else keys.is_in(self._per.allowed))
        self._add(
            rows.select(
                _short(rows["key"]).alias("key"),
                "newest",
                pl.when("has_good_row").then("newest").alias("newest_good"),
                "has_good_row",
            )
        )

    def merge(self, later: Self) -> None:
        self.are_too_many |= later.are_too_many
        self._add(later._found)

    def oldest_first(self) -> pl.Series:
        """Each segment's newest time. Those that have none come first."""
        self._found = self._found.sort("newest", "key")
        return self._found["newest"]

    def names(self, count: int, could_be_personal: Callable[[str, str], bool] | None) -> Sequence[str | None]:
        """Of the first segments in that order. A name and a city may change places, and leave their row good."""

        def name(key: str, *, has_good_row: bool) -> str | None:
            if has_good_row and could_be_personal and not could_be_personal(self._per.column.name, key):
                return self._per.name_of(key, is_vouched_for=True)
            return self._per.name_of(key, is_vouched_for=False)

        return [name(**row) for row in self._found.head(count).select("key", "has_good_row").to_dicts()]

    def stalest_of_good_rows(self) -> pl.Series:
        """One time, or none."""
        return self._found["newest_good"].drop_nulls().sort().head(1)

    def _add(self, rows: pl.DataFrame) -> None:
        if not self.are_too_many:
            self._found = pl.concat([self._found, rows]).group_by("key").max()
        self.are_too_many |= len(self._found) > MAX_SEGMENTS
        if self.are_too_many:
            self._found = self._found.clear()


def _short(keys: pl.Series) -> pl.Series:
    """So that long texts take no more memory than short ones."""
    is_long = VALUE.str.len_chars() > _KEY_CHARACTERS
    if not computed(keys, is_long).any():
        return keys
    digested = VALUE.str.head(_KEY_CHARACTERS) + VALUE.hash().cast(pl.String)
    return computed(keys, pl.when(is_long).then(digested).otherwise(VALUE))
