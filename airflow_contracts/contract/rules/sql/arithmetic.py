"""Exact arithmetic that marks the rows where it overflows or divides by zero."""

from dataclasses import replace
from math import gcd

import polars as pl

from airflow_contracts.contract.rules.sql.operand import (
    NANOS_A_DAY,
    NUMBERS,
    Kind,
    Operand,
    SqlError,
    as_kind,
    beyond_38_digits,
    coerced,
    filled,
    product,
)


def add(left: Operand, right: Operand, timezone: str) -> Operand:
    if right.kind in ("date", "timestamp") and left.kind in ("integer", "interval"):
        left, right = right, left
    if left.kind == "date" and right.kind == "interval":
        days, rest = divmod(right.values[0], NANOS_A_DAY) if right.literal else (0, 1)
        if rest:
            left = as_kind(left, "timestamp", timezone)
        else:
            right = Operand.constant("integer", days, len(left.values))
    if (left.kind, right.kind) not in (("date", "integer"), ("timestamp", "interval")):
        left, right = (operand.require(*NUMBERS, "interval") for operand in coerced([left, right], timezone))
    return _sum(left, right, left.kind)


def subtract(left: Operand, right: Operand, timezone: str) -> Operand:
    if right.kind in ("date", "timestamp", "string"):
        left, right = (operand.require("date", "timestamp") for operand in coerced([left, right], timezone))
        difference = replace(right, values=_negated(right.values))
        return _sum(left, difference, "integer" if left.kind == "date" else "interval")
    return add(left, replace(right.require(*NUMBERS, "interval"), values=_negated(right.values)), timezone)


def negate(operand: Operand) -> Operand:
    operand = operand.require(*NUMBERS, "interval")
    return _checked(replace(operand, values=_negated(operand.values)))


def absolute(operand: Operand) -> Operand:
    operand = operand.require(*NUMBERS, "interval")
    return _checked(replace(operand, values=operand.values.abs()))


def multiply(left: Operand, right: Operand, timezone: str) -> Operand:
    left = left.require(*NUMBERS)
    right = right.require(*NUMBERS)
    if "number" in (left.kind, right.kind):
        left, right = coerced([left, right], timezone)
        return _checked(Operand("number", left.values * right.values, left.invalid | right.invalid))
    values, overflow = product(left.values, right.values)
    unit = replace(left, values=filled(1, len(values))).expanded(right.denominator)
    kind: Kind = "integer" if left.kind == right.kind == "integer" else "decimal"
    return _checked(Operand(kind, values, unit.invalid | right.invalid | overflow, unit.denominator))


def divide(left: Operand, right: Operand, timezone: str) -> Operand:
    left = left.require(*NUMBERS)
    right = right.require(*NUMBERS)
    invalid = left.invalid | right.invalid | _by_zero(left, right)
    if "number" in (left.kind, right.kind):
        left, right = coerced([left, right], timezone)
        return _checked(Operand("number", left.values / right.values, invalid))
    if isinstance(left.denominator, int) and isinstance(right.denominator, int):
        shared = gcd(left.denominator, right.denominator)
        left = replace(left, denominator=left.denominator // shared)
        right = replace(right, denominator=right.denominator // shared)
    numerator, numerator_overflow = product(left.values * right.values.sign(), right.denominator)
    denominator, denominator_overflow = product(right.values.abs(), left.denominator)
    invalid |= numerator_overflow | denominator_overflow
    # A null denominator would turn other operands null when they are brought to a common one.
    return Operand("decimal", numerator, invalid, denominator.fill_null(1))


def remainder(left: Operand, right: Operand, _timezone: str) -> Operand:
    left = left.require("integer")
    right = right.require("integer")
    values = left.values.abs() % right.values.abs() * left.values.sign()
    return Operand("integer", values, left.invalid | right.invalid | _by_zero(left, right))


def rounded(operand: Operand, places: int) -> Operand:
    """Halves go away from zero."""
    operand = operand.require(*NUMBERS)
    if not 0 <= places <= 18:
        raise SqlError("round() takes 0 to 18 places. Write that number out.")
    if operand.kind == "number":
        return replace(operand, values=operand.values.round(places, mode="half_away_from_zero"))
    if operand.kind == "integer" or (isinstance(operand.denominator, int) and 10**places % operand.denominator == 0):
        return operand
    scaled, overflow = product(operand.values.abs(), 10**places)
    denominators = operand.denominators
    rest = scaled % denominators
    values = (scaled // denominators + (rest >= denominators - rest).cast(pl.Int128)) * operand.values.sign()
    return Operand("decimal", values, operand.invalid | overflow, 10**places)


def _negated(values: pl.Series) -> pl.Series:
    return filled(0, len(values)).cast(values.dtype) - values


def _by_zero(left: Operand, right: Operand) -> pl.Series:
    return ((right.values.cast(pl.Float64) == 0) & left.values.is_not_null()).fill_null(False)


def _sum(left: Operand, right: Operand, kind: Kind) -> Operand:
    invalid = left.invalid | right.invalid
    if kind != "number":
        invalid |= beyond_38_digits(left.values.cast(pl.Float64) + right.values.cast(pl.Float64))
    return _checked(Operand(kind, left.values + right.values, invalid, left.denominator))


def _checked(operand: Operand) -> Operand:
    values = operand.values
    if operand.kind == "number":
        return replace(operand, invalid=operand.invalid | ~values.is_finite().fill_null(True))
    if operand.kind == "integer":
        overflow = values.cast(pl.Int64, strict=False).is_null() & values.is_not_null()
        return replace(operand, invalid=operand.invalid | overflow)
    return operand
