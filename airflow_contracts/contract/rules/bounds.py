"""Bounds on a value, and on the length of a text or an array."""

import math
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from airflow_contracts.base.wording import counted
from airflow_contracts.contract.rules.base import ColumnRule, GxExport, Question, ValueRule, Values
from airflow_contracts.contract.rules.exact import FLOAT_EXACT, json_values, ranked
from airflow_contracts.contract.rules.shift import (
    WIDENED,
    Shift,
    counts_moved,
    moved,
)
from airflow_contracts.contract.types.column import NUMERIC, TEMPORAL, Column, TypeName
from airflow_contracts.contract.types.literals import literals
from airflow_contracts.contract.yaml import COUNT, VALUE, Fields, Key, Node

BETWEEN = "expect_column_values_to_be_between"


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

        lower, upper = side("min", "greater_than"), side("max", "less_than")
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

    def question(self, values: Values) -> Question:
        column, bounds = values[self.column.name], self._bounds
        if self.column.type == "number" or all(abs(bound.stored) < FLOAT_EXACT for bound in bounds.values()):
            # Rounding a value to a float cannot carry it across a bound that a float holds exactly.
            limits = [bound.stored for bound in bounds.values()]
            return Question.about(column.to_physical().cast(pl.Float64), BETWEEN, **self._arguments(limits))
        (ranks, *bound_ranks), _ = ranked([column, *(bound.value for bound in bounds.values())])
        question = Question.about(ranks, BETWEEN, **self._arguments([rank.item() for rank in bound_ranks]))
        return replace(question, steady=False)

    def gx_export(self) -> GxExport:
        limits, caveat = json_values(pl.concat(bound.value for bound in self._bounds.values()))
        return GxExport(self.on_source(BETWEEN, **self._arguments(limits)), caveat)

    def shift_from(self, old: Self) -> Shift:
        return moved(old._reach(old.lower, -1), self._reach(self.lower, -1)) | moved(
            old._reach(old.upper, 1), self._reach(self.upper, 1)
        )

    def _reach(self, bound: Bound | None, sign: int) -> tuple[Fraction | float, bool]:
        """How far values may go to one side."""
        digits = self.column.scale + (3 if self.column.unit == "ns" else 0)
        return (sign * Fraction(bound.stored) / 10**digits, not bound.strict) if bound else (math.inf, True)

    @property
    def _bounds(self) -> dict[str, Bound]:
        return {side: bound for side, bound in (("min", self.lower), ("max", self.upper)) if bound}

    def _arguments(self, limits: list[Any]) -> dict[str, Any]:
        arguments = {f"{side}_value": limit for side, limit in zip(self._bounds, limits, strict=True)}
        return arguments | {f"strict_{side}": True for side, bound in self._bounds.items() if bound.strict}


def margins(question: Question) -> Question:
    """A range's question about floats, as one about how far each is within its bounds. A difference's sign is exact."""
    values, arguments = question.columns["value"].to_numpy(), question.expectation.kwargs
    margin: Any = np.inf
    for side, sign in (("min", 1), ("max", -1)):
        if (bound := arguments.get(f"{side}_value")) is not None:
            nearest_allowed = np.nextafter(float(bound), sign * np.inf) if arguments.get(f"strict_{side}") else bound
            with np.errstate(over="ignore"):
                margin = np.minimum(margin, (values - nearest_allowed) * sign)
    return Question.about(pl.Series(margin), BETWEEN, min_value=0)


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
        shortest, longest = fields.get(lower, Node.count), fields.get(upper, Node.count)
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

    def question(self, values: Values) -> Question:
        lengths = self._lengths(values[self.column.name])
        return Question.about_few(lengths, BETWEEN, min_value=self.shortest, max_value=self.longest)

    def gx_export(self) -> GxExport:
        lengths = "expect_column_value_lengths_to_be_between"
        return GxExport(self.on_source(lengths, min_value=self.shortest, max_value=self.longest))

    def shift_from(self, old: Self) -> Shift:
        return counts_moved((old.shortest, old.longest), (self.shortest, self.longest))

    def _lengths(self, values: pl.Series) -> pl.Series:
        return values.str.len_chars()


class ItemCount(Length):
    types = ("array",)
    unit = "item"
    keys = (Key("min_items", COUNT, "The fewest items allowed."), Key("max_items", COUNT, "The most items allowed."))

    def gx_export(self) -> GxExport:
        return GxExport(None, "GX does not look inside arrays and objects")

    def _lengths(self, values: pl.Series) -> pl.Series:
        return values
