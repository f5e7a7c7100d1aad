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
    alike,
    as_kind,
    beyond_38_digits,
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
        left, right = (operand.require(*NUMBERS, "interval") for operand in alike([left, right], timezone))
    return _sum(left, right, left.kind)


def subtract(left: Operand, right: Operand, timezone: str) -> Operand:
    if right.kind in ("date", "timestamp", "string"):
        left, right = (operand.require("date", "timestamp") for operand in alike([left, right], timezone))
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
    left, right = left.require(*NUMBERS), right.require(*NUMBERS)
    if "number" in (left.kind, right.kind):
        left, right = alike([left, right], timezone)
        return _checked(Operand("number", left.values * right.values, left.broken | right.broken))
    values, overflow = product(left.values, right.values)
    below = replace(left, values=filled(1, len(values))).expanded(right.denominator)
    kind: Kind = "integer" if left.kind == right.kind == "integer" else "decimal"
    return _checked(Operand(kind, values, below.broken | right.broken | overflow, below.denominator))


def divide(left: Operand, right: Operand, timezone: str) -> Operand:
    left, right = left.require(*NUMBERS), right.require(*NUMBERS)
    broken = left.broken | right.broken | _by_zero(left, right)
    if "number" in (left.kind, right.kind):
        left, right = alike([left, right], timezone)
        return _checked(Operand("number", left.values / right.values, broken))
    if isinstance(left.denominator, int) and isinstance(right.denominator, int):
        shared = gcd(left.denominator, right.denominator)
        left, right = (
            replace(left, denominator=left.denominator // shared),
            replace(right, denominator=right.denominator // shared),
        )
    above, high = product(left.values * right.values.sign(), right.denominator)
    below, low = product(right.values.abs(), left.denominator)
    # A null denominator would spread to whatever shares it.
    return Operand("decimal", above, broken | high | low, below.fill_null(1))


def remainder(left: Operand, right: Operand, _timezone: str) -> Operand:
    left, right = left.require("integer"), right.require("integer")
    values = left.values.abs() % right.values.abs() * left.values.sign()
    return Operand("integer", values, left.broken | right.broken | _by_zero(left, right))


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
    below = operand.denominators
    rest = scaled % below
    values = (scaled // below + (rest >= below - rest).cast(pl.Int128)) * operand.values.sign()
    return Operand("decimal", values, operand.broken | overflow, 10**places)


def _negated(values: pl.Series) -> pl.Series:
    return filled(0, len(values)).cast(values.dtype) - values


def _by_zero(left: Operand, right: Operand) -> pl.Series:
    return ((right.values.cast(pl.Float64) == 0) & left.values.is_not_null()).fill_null(False)


def _sum(left: Operand, right: Operand, kind: Kind) -> Operand:
    broken = left.broken | right.broken
    if kind != "number":
        broken |= beyond_38_digits(left.values.cast(pl.Float64) + right.values.cast(pl.Float64))
    return _checked(Operand(kind, left.values + right.values, broken, left.denominator))


def _checked(operand: Operand) -> Operand:
    values = operand.values
    if operand.kind == "number":
        return replace(operand, broken=operand.broken | ~values.is_finite().fill_null(True))
    if operand.kind == "integer":
        overflow = values.cast(pl.Int64, strict=False).is_null() & values.is_not_null()
        return replace(operand, broken=operand.broken | overflow)
    return operand
