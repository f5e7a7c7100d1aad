"""The ``mustBe...`` operators, as the interval of values that a metric may have."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from airflow_contracts.contract.tolerance import RuleLimit, Tolerance
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.draft import InexactError

OPERATORS = (
    "mustBe mustNotBe mustBeGreaterThan mustBeGreaterOrEqualTo mustBeLessThan mustBeLessOrEqualTo "
    "mustBeBetween mustNotBeBetween"
).split()
_NUMBER = re.compile(r"[-+]?([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})([eE][-+]?[0-9]{1,2})?")
_ZERO = Decimal(0)
_HUNDRED = Decimal(100)
_FINEST_SHARE = Decimal("1e-12")
_MOST_ROWS = 10**18 - 1


@dataclass(frozen=True)
class Interval:
    """A side that is None does not limit the metric."""

    percent: bool
    low: Decimal | None = None
    high: Decimal | None = None
    above_low: bool = False
    below_high: bool = False

    @property
    def counts(self) -> tuple[int, int | None]:
        """The fewest and the most rows."""
        fewest = 0 if self.low is None else math.floor(self.low) + 1 if self.above_low else math.ceil(self.low)
        if self.high is None:
            return fewest, None
        return fewest, math.ceil(self.high) - 1 if self.below_high else math.floor(self.high)

    @property
    def is_zero(self) -> bool:
        if not self.percent:
            return self.counts == (0, 0)
        return self.low is None and self.high == 0 and not self.below_high

    @property
    def ceiling(self) -> Tolerance | None:
        """As a rule's tolerance, if it is only an upper limit that some rows fit under."""
        if self.low is not None or self.high is None or self.is_zero or self.high <= 0:
            return None
        if not self.percent:
            return Tolerance(Decimal(min(self.counts[1] or 0, _MOST_ROWS)))
        # A tolerance is inclusive, so a strict limit becomes the next one below it.
        most = min(self.high - _FINEST_SHARE * self.below_high, _HUNDRED)
        return None if most % _FINEST_SHARE else Tolerance(Decimal(plain_number(most)), percent=True)

    def passing_share_bounds(self) -> dict[str, Any]:
        """As bounds on the share of the rows that the metric does not count."""
        if self.is_zero:
            return {"min_value": Number(1)}
        if not self.percent and self.counts == (1, None):
            return {"max_value": Number(1), "strict_max": True}
        if not self.percent:
            raise InexactError("we can set only an upper limit on a number of rows; use unit: percent")
        bounds: dict[str, Any] = {}
        for side, limit, strict in (("min", self.high, self.below_high), ("max", self.low, self.above_low)):
            if limit is not None:
                bounds[f"{side}_value"] = plain_number(1 - limit / _HUNDRED)
                bounds |= {f"strict_{side}": True} if strict else {}
        return bounds

    def mostly(self) -> Number:
        bounds = self.passing_share_bounds()
        if "max_value" in bounds or not bounds:
            raise InexactError("we can only set an upper limit on this share")
        # mostly is inclusive, so a strict limit becomes the next float above it.
        least: Number = bounds["min_value"]
        return plain_number(Decimal(repr(math.nextafter(float(least), 2)))) if "strict_min" in bounds else least


def as_threshold(limit: RuleLimit | None) -> dict[str, Any]:
    """For a rule that warns. One that can hold the batch is an error beyond that limit."""
    limit = limit or RuleLimit()
    most = limit.hold_above or limit.warn_above or Tolerance()
    fields: dict[str, Any] = {"mustBeLessOrEqualTo" if most.amount else "mustBe": plain_number(most.amount)}
    return (
        fields | ({"unit": "percent"} if most.percent else {}) | ({} if limit.hold_above else {"severity": "warning"})
    )


def as_number(value: object) -> Decimal | None:
    return Decimal(value) if isinstance(value, str) and _NUMBER.fullmatch(value) else None


def plain_number(number: Decimal) -> Number:
    """With no exponent, which some YAML parsers take for text."""
    digits = f"{number:f}"
    return Number(digits.rstrip("0").rstrip(".") if "." in digits else digits)


def interval_of(operator: str, value: Any, percent: bool) -> Interval:
    given = value if isinstance(value, list) else [value]
    numbers = [number for number in map(as_number, given) if number is not None]
    if not len(numbers) == len(given) == 1 + operator.endswith("Between"):
        raise InexactError(f"{operator} needs {'two numbers' if operator.endswith('Between') else 'a number'}")
    low = min(numbers)
    high = max(numbers)
    if operator.startswith("mustNot"):
        if low <= 0:
            return _interval(percent, high, None, strict=True)
        if percent and high >= _HUNDRED:
            return _interval(percent, None, low, strict=True)
        raise InexactError("we can keep a metric within a range, but not out of one")
    strict = operator.endswith("Than")
    return _interval(percent, None if "Less" in operator else low, None if "Greater" in operator else high, strict)


def _interval(percent: bool, low: Decimal | None, high: Decimal | None, strict: bool) -> Interval:
    if low is not None and (low < _ZERO or (low == _ZERO and not strict)):
        low = None
    return Interval(percent, low, high, strict and low is not None, strict and high is not None)
