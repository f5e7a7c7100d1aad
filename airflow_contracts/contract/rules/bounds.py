"""Bounds on a value, and on the length of a text or an array."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

import polars as pl

from airflow_contracts.base.wording import counted
from airflow_contracts.contract.rules.base import ColumnRule, ValueRule
from airflow_contracts.contract.rules.exact import fit_in_floats, json_values
from airflow_contracts.contract.rules.in_database import (
    Condition,
    SqlRows,
    between,
    length_between,
)
from airflow_contracts.contract.rules.questions import (
    BETWEEN,
    EXACTLY_BETWEEN,
    Expectation,
    GxExport,
    Question,
    type_argument,
)
from airflow_contracts.contract.rules.shift import (
    WIDENED,
    Shift,
    counts_moved,
    moved,
)
from airflow_contracts.contract.rules.state import ChunkRows
from airflow_contracts.contract.types.column import NUMERIC, TEMPORAL, Column, TypeName
from airflow_contracts.contract.types.literals import literals
from airflow_contracts.contract.yaml import COUNT, VALUE, Fields, Key, Node


@dataclass(frozen=True)
class Bound:
    text: str
    strict: bool
    value: pl.Series = field(compare=False, repr=False)

    @cached_property
    def stored(self) -> int | float:
        """The number behind the value: days, ticks, or a decimal's digits."""
        stored: int | float = self.value.to_physical().item()
        return stored


@dataclass(frozen=True)
class Range(ColumnRule, ValueRule):
    lower: Bound | None
    upper: Bound | None
    suffix = "range"
    when_dropped = WIDENED
    types = NUMERIC + TEMPORAL
    keys = (
        Key("min", VALUE, "The lowest value allowed."),
        Key("max", VALUE, "The highest value allowed.", indonesian="maks"),
        Key("greater_than", VALUE, "Values must be above this."),
        Key("less_than", VALUE, "Values must be below this."),
    )

    @classmethod
    def read(cls, fields: Fields, column: Column) -> Self | None:
        def side(inclusive: str, strict: str) -> Bound | None:
            if inclusive in fields and strict in fields:
                fields[strict].note(f'{fields.node.label} has both "{inclusive}" and "{strict}". Keep one.')
            key = inclusive if inclusive in fields else strict
            found = fields.get(key, lambda node: literals([node], column))
            return Bound(found.texts[0], key == strict, found.values) if found else None

        lower = side("min", "greater_than")
        upper = side("max", "less_than")
        if lower and upper and (lower.stored, lower.strict or upper.strict) > (upper.stored, False):
            fields.node.refuse(
                f"no value can pass {fields.node.label}: its {'greater_than' if lower.strict else 'min'} is "
                f"{lower.text} and its {'less_than' if upper.strict else 'max'} is {upper.text}. Swap or widen them."
            )
        return cls(column, lower, upper) if lower or upper else None

    @property
    def sentence(self) -> str:
        sides = ((self.lower, "above", "at least"), (self.upper, "below", "at most"))
        limits = (
            f"{strict if bound.strict else inclusive} {bound.text}" for bound, strict, inclusive in sides if bound
        )
        return f"{self.column.name} is {' and '.join(limits)}"

    @property
    def violation(self) -> str:
        if self.lower and self.upper and not (self.lower.strict or self.upper.strict):
            return f"outside {self.lower.text} to {self.upper.text}"
        sides = ((self.lower, "not above", "below"), (self.upper, "not below", "above"))
        return " or ".join(f"{strict if b.strict else inclusive} {b.text}" for b, strict, inclusive in sides if b)

    @cached_property
    def expectation(self) -> Expectation:
        if fit_in_floats(self._limits):
            return self.on_column(BETWEEN, **self._arguments(self._limits.to_list()))
        texts = self._limits.cast(pl.String).to_list()
        return self.on_column(EXACTLY_BETWEEN, **self._arguments(texts), column_type=type_argument(self.column))

    def question(self, rows: ChunkRows) -> Question:
        values = rows.values(self.column)
        if self.expectation.type != BETWEEN:
            return Question.of(self.expectation, values)
        # A null passes, as a value on a bound does, and GX would copy the column twice to leave it out.
        passing = next((bound for bound in (self.lower, self.upper) if bound and not bound.strict), None)
        if passing and values.has_nulls():
            values = values.fill_null(passing.stored)
        # The built-in expectation is fast on floats, and calls Python for each nullable integer.
        return Question.of(self.expectation, values.cast(pl.Float64))

    def in_sql(self, rows: SqlRows) -> Condition:
        lower, upper = (
            (rows.literals(bound.value, self.column)[0], bound.strict) if bound else None
            for bound in (self.lower, self.upper)
        )
        return between(rows, rows.value(self.column), lower, upper)

    def gx_export(self) -> GxExport:
        limits, caveat = json_values(self._limits)
        return GxExport(self.on_column(BETWEEN, **self._arguments(limits)), caveat)

    def shift_from(self, old: Self) -> Shift:
        lower = moved(old._reach(old.lower, -1), self._reach(self.lower, -1))
        upper = moved(old._reach(old.upper, 1), self._reach(self.upper, 1))
        return lower | upper

    def _reach(self, bound: Bound | None, sign: int) -> tuple[Fraction | float, bool]:
        """How far values may go to one side."""
        digits = self.column.scale + (3 if self.column.unit == "ns" else 0)
        return (sign * Fraction(bound.stored) / 10**digits, not bound.strict) if bound else (math.inf, True)

    @property
    def _bounds(self) -> dict[str, Bound]:
        return {side: bound for side, bound in (("min", self.lower), ("max", self.upper)) if bound}

    @property
    def _limits(self) -> pl.Series:
        return pl.concat(bound.value for bound in self._bounds.values())

    def _arguments(self, limits: list[Any]) -> dict[str, Any]:
        arguments = {f"{side}_value": limit for side, limit in zip(self._bounds, limits, strict=True)}
        return arguments | {f"strict_{side}": True for side, bound in self._bounds.items() if bound.strict}


@dataclass(frozen=True)
class Length(ColumnRule, ValueRule):
    shortest: int | None
    longest: int | None
    suffix = "length"
    when_dropped = WIDENED
    types: ClassVar[tuple[TypeName, ...]] = ("string",)
    unit: ClassVar[str] = "character"
    keys: ClassVar[tuple[Key, ...]] = (
        Key("min_length", COUNT, "The fewest characters allowed."),
        Key("max_length", COUNT, "The most characters allowed."),
    )

    @classmethod
    def read(cls, fields: Fields, column: Column) -> Self | None:
        lower, upper = (key.name for key in cls.keys)
        shortest = fields.get(lower, Node.count)
        longest = fields.get(upper, Node.count)
        if shortest is not None and longest is not None and shortest > longest:
            fields.node.refuse(f"no value can pass {fields.node.label}: {lower} is above {upper}. Swap them.")
        return None if shortest is None and longest is None else cls(column, shortest, longest)

    @property
    def sentence(self) -> str:
        return f"{self.column.name} is {self._span} long"

    @property
    def violation(self) -> str:
        if self.shortest and self.longest is not None:
            return f"not {self._span} long"
        return (
            f"{'shorter' if self.shortest else 'longer'} than {counted(self.shortest or self.longest or 0, self.unit)}"
        )

    @property
    def _span(self) -> str:
        if self.longest is None:
            return f"at least {counted(self.shortest or 0, self.unit)}"
        start = "at most" if self.shortest is None else "exactly" if self.shortest == self.longest else None
        return f"{start or f'{self.shortest} to'} {counted(self.longest, self.unit)}"

    @property
    def expectation(self) -> Expectation:
        lengths = "expect_column_value_lengths_to_be_between"
        return self.on_column(lengths, min_value=self.shortest, max_value=self.longest)

    def in_sql(self, rows: SqlRows) -> Condition:
        return length_between(rows, self.column, self.shortest, self.longest)

    def gx_export(self) -> GxExport:
        return GxExport(self.expectation)

    def shift_from(self, old: Self) -> Shift:
        return counts_moved((old.shortest, old.longest), (self.shortest, self.longest))


class ItemCount(Length):
    types = ("array",)
    unit = "item"
    keys = (Key("min_items", COUNT, "The fewest items allowed."), Key("max_items", COUNT, "The most items allowed."))

    needs_rescaling = True
    """The reader gives an array's items as a column of their own, and the array as their number."""

    @property
    def expectation(self) -> Expectation:
        return self.on_column(BETWEEN, min_value=self.shortest, max_value=self.longest)

    def question(self, rows: ChunkRows) -> Question:
        return Question.of(self.expectation, rows.values(self.column).cast(pl.Float64), has_few_values=True)

    def gx_export(self) -> GxExport:
        return GxExport(None, "GX does not look inside arrays and objects")
