"""What a contract's blocking rules say of one column's published values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import polars as pl

from airflow_contracts.contract.rules.allowed import Allowed
from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.bounds import Length, Range
from airflow_contracts.contract.rules.patterns import Format, Pattern, found_in
from airflow_contracts.contract.types.column import NUMERIC, TEMPORAL, Column

Amount: TypeAlias = Fraction | float
"""A number, a count of days or one of nanoseconds. It is a float only where it is infinite."""
Value: TypeAlias = Fraction | str | bool

_LISTED_WHOLE_NUMBERS = 1000
_EXACT_AS_FLOAT = 2**53


@dataclass(frozen=True)
class Limit:
    """One side of a range, from a rule or from a check."""

    column: str
    amount: Fraction
    is_upper: bool
    strict: bool

    def admits(self, value: Amount) -> bool:
        if value == self.amount:
            return not self.strict
        return (value < self.amount) == self.is_upper


def limits_of(rule: Range) -> list[Limit]:
    sides = ((rule.lower, False), (rule.upper, True))
    return [
        Limit(rule.column.name, Fraction(bound.stored) * _step(rule.column), is_upper, bound.strict)
        for bound, is_upper in sides
        if bound
    ]


@dataclass(frozen=True)
class Values:
    column: Column
    rules: Sequence[Rule]
    """The column's own blocking rules."""
    limits: Sequence[Limit]

    @cached_property
    def choices(self) -> list[Value] | None:
        """Every value that it can have, if they are few."""
        lowest, highest = self._span_by_limits
        candidates: Sequence[Value]
        if allowed := next((rule for rule in self.rules if isinstance(rule, Allowed)), None):
            candidates = _exact(allowed.choices.values, self.column)
        elif self.column.type == "boolean":
            candidates = [False, True]
        elif self.column.type == "integer" and highest - lowest < _LISTED_WHOLE_NUMBERS:
            candidates = list(map(Fraction, range(int(lowest), int(highest) + 1)))
        else:
            return None
        within = [value for value in candidates if not isinstance(value, Fraction) or lowest <= value <= highest]
        for rule in self.rules:
            if isinstance(rule, Length | Pattern | Format):
                within = _passing(within, rule)
        return within

    @property
    def typed_choices(self) -> pl.Series | None:
        """The allowed values, as a check is given them."""
        return next((rule.choices.values for rule in self.rules if isinstance(rule, Allowed)), None)

    def keep(self, limit: Limit) -> bool:
        amounts = self._span_by_limits if self.choices is None else self.choices
        return all(isinstance(amount, Fraction | float) and limit.admits(amount) for amount in amounts)

    def all_pass(self, rule: Allowed | Length | Pattern | Format) -> bool:
        return self.choices is not None and len(_passing(self.choices, rule)) == len(self.choices)

    def compare_with(self, wanted: Column) -> bool:
        """Whether its values can be held against those that a need has written for the column."""
        own = self.column
        is_exact = {own.type, wanted.type} <= {"integer", "decimal"} or (own.type, wanted.type) == ("integer", "number")
        return own.type == wanted.type or is_exact

    def fit(self, wanted: Column) -> bool:
        """Whether each is also a value of the wanted type, with nothing rounded."""
        own = self.column
        if own.untyped or not self.compare_with(wanted):
            return False
        if own.type not in ("integer", "decimal"):
            return own.unit == wanted.unit
        lowest, highest = _span_of_type(wanted) if wanted.type != "number" else (-_EXACT_AS_FLOAT, _EXACT_AS_FLOAT)
        limits = (Limit(own.name, Fraction(lowest), False, False), Limit(own.name, Fraction(highest), True, False))
        return own.scale <= wanted.scale and all(map(self.keep, limits))

    @cached_property
    def _span_by_limits(self) -> tuple[Amount, Amount]:
        """The lowest value and the highest, so that above 0 and at least 1 are the same for an integer."""
        lowest, highest = _span_of_type(self.column)
        for limit in self.limits:
            if limit.is_upper:
                highest = min(highest, -self._first_from(-limit.amount, strict=limit.strict))
            else:
                lowest = max(lowest, self._first_from(limit.amount, strict=limit.strict))
        return lowest, highest

    def _first_from(self, amount: Fraction, *, strict: bool) -> Amount:
        if self.column.type == "number":
            first = math.nextafter(float(amount), math.inf) if strict else float(amount)
            return Fraction(first) if math.isfinite(first) else first
        step = _step(self.column)
        return (math.floor(amount / step) + 1 if strict else math.ceil(amount / step)) * step


def _step(column: Column) -> Fraction:
    """What one of its stored units is worth."""
    if column.type == "timestamp" and column.unit == "us":
        return Fraction(1000)
    return Fraction(1, 10**column.scale)


def _span_of_type(column: Column) -> tuple[Amount, Amount]:
    if column.type == "integer":
        return Fraction(-(2**63)), Fraction(2**63 - 1)
    if column.type == "decimal":
        most = (10**column.precision - 1) * _step(column)
        return -most, most
    return -math.inf, math.inf


def _exact(values: pl.Series, column: Column) -> list[Value]:
    if column.type in NUMERIC + TEMPORAL:
        return [Fraction(stored) * _step(column) for stored in values.to_physical()]
    return list(values)


def _passing(values: Sequence[Value], rule: Allowed | Length | Pattern | Format) -> list[Value]:
    if isinstance(rule, Allowed):
        allowed = set(_exact(rule.choices.values, rule.column))
        return [value for value in values if value in allowed]
    texts = pl.Series(values, dtype=pl.String)
    if isinstance(rule, Length):
        lengths = texts.str.len_chars().to_list()
        longest = math.inf if rule.longest is None else rule.longest
        return [text for text, length in zip(values, lengths, strict=True) if (rule.shortest or 0) <= length <= longest]
    (whole,) = rule.expectation.kwargs["regex_list"]
    return list(texts.filter(found_in(texts, whole)))
