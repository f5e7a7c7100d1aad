"""The value of a SQL expression in every row, and the coercion of values to one type."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import lcm
from typing import Literal

import polars as pl

from airflow_contracts.contract.rules.sql.wall_clock import day_starts
from airflow_contracts.contract.types.column import PLAIN, Column, TypeName
from airflow_contracts.contract.types.text import from_text

Kind = TypeName | Literal["null", "interval"]
NUMBERS: tuple[Kind, ...] = ("integer", "decimal", "number")
NANOS_A_DAY = 86_400 * 10**9
_LARGEST = 1e38
_EXACT_AS_FLOAT = 2.0**53
_STORAGE: dict[Kind, type[pl.DataType]] = {"boolean": pl.Boolean, "string": pl.String, "number": pl.Float64}


class SqlError(Exception):
    """The condition is outside the supported subset. The message ends with the fix."""


@dataclass(frozen=True)
class Operand:
    """Integers, dates (days), timestamps and intervals (nanoseconds) are Int128. A decimal is an exact fraction."""

    kind: Kind
    values: pl.Series
    invalid: pl.Series
    """True for the rows that overflowed or divided by zero."""
    denominator: int | pl.Series = 1
    literal: bool = False

    @classmethod
    def constant(cls, kind: Kind, value: str | float | None, size: int, denominator: int = 1) -> "Operand":
        return cls(kind, filled(value, size, kind), filled(False, size, "boolean"), denominator, literal=True)

    @classmethod
    def of(cls, column: Column, values: pl.Series) -> "Operand":
        stored = values.to_physical().cast(_STORAGE.get(column.type, pl.Int128))
        if column.type == "timestamp" and column.unit == "us":
            stored *= filled(1000, len(values))
        scale = column.scale if column.type == "decimal" else 0
        return cls(column.type, stored, filled(False, len(values), "boolean"), 10**scale)

    @property
    def denominators(self) -> pl.Series:
        return filled(self.denominator, len(self.values)) if isinstance(self.denominator, int) else self.denominator

    def expanded(self, factor: int | pl.Series) -> "Operand":
        """The same value, with numerator and denominator both multiplied by ``factor``."""
        if isinstance(factor, int) and factor == 1:
            return self
        values, overflow = product(self.values, factor)
        if isinstance(factor, int) and isinstance(self.denominator, int):
            return Operand(self.kind, values, self.invalid | overflow, self.denominator * factor)
        denominator, denominator_overflow = product(self.denominators, factor)
        return Operand(self.kind, values, self.invalid | overflow | denominator_overflow, denominator)

    def giving(self, kind: Kind, values: pl.Series, denominator: int = 1) -> "Operand":
        """The result of a function of this operand. Where a value gave null, the row is invalid."""
        lost = values.is_null() & self.values.is_not_null()
        return Operand(kind, values.cast(_STORAGE.get(kind, pl.Int128)), self.invalid | lost, denominator)

    def require(self, *kinds: Kind) -> "Operand":
        if self.kind == "null":
            return Operand.constant(kinds[0], None, len(self.values))
        if self.kind not in kinds:
            raise SqlError(f"it has a value of type {self.kind} where {' or '.join(kinds)} is needed. Mend the types.")
        return self


def filled(value: str | float | None, size: int, kind: Kind = "integer") -> pl.Series:
    if isinstance(value, int) and abs(value) >= _LARGEST:
        raise SqlError("it needs more than 38 digits. Use smaller numbers or fewer decimal places.")
    return pl.Series("", [value], dtype=_STORAGE.get(kind, pl.Int128)).new_from_index(0, size)


def beyond_38_digits(estimate: pl.Series) -> pl.Series:
    return (estimate.abs() >= _LARGEST).fill_null(False)


def product(left: pl.Series, right: int | pl.Series) -> tuple[pl.Series, pl.Series]:
    """The product, and where it overflowed, since Polars wraps around silently."""
    right = filled(right, len(left)) if isinstance(right, int) else right
    return left * right, beyond_38_digits(left.cast(pl.Float64) * right.cast(pl.Float64))


def coerced(operands: Sequence[Operand], timezone: str) -> list[Operand]:
    """The operands with one kind and one denominator, so that their values compare."""
    kinds = {operand.kind for operand in operands} - {"null"}
    order: tuple[Kind, ...] = ("timestamp", "date", "number", "decimal", "integer", "interval", "boolean", "string")
    kind: Kind = next((kind for kind in order if kind in kinds), "boolean")
    converted = [as_kind(operand, kind, timezone) for operand in operands]
    fixed = lcm(*(operand.denominator for operand in converted if isinstance(operand.denominator, int)))
    common = [o.expanded(fixed // o.denominator if isinstance(o.denominator, int) else fixed) for o in converted]
    for index, operand in enumerate(converted):
        if not isinstance(operand.denominator, int):
            common = [o if at == index else o.expanded(operand.denominator) for at, o in enumerate(common)]
    return common


def as_kind(operand: Operand, kind: Kind, timezone: str) -> Operand:
    match operand.kind, kind:
        case "integer", "decimal":
            return replace(operand, kind=kind)
        case "integer" | "decimal", "number":
            return Operand(kind, _nearest_floats(operand), operand.invalid)
        case "date", "timestamp":
            seconds = day_starts(operand.values, timezone).cast(pl.Int128)
            return operand.giving(kind, seconds * filled(10**9, len(seconds)))
        case "string", "date" | "timestamp" if operand.literal:
            column = Column("", "date" if kind == "date" else "timestamp", timezone=timezone)
            time = from_text(operand.values.head(1), column, PLAIN)
            if time.has_nulls():
                raise SqlError(f"'{operand.values[0]}' is not {column.noun}. Write it in ISO 8601.")
            return Operand.of(column, time.new_from_index(0, len(operand.values)))
    return operand.require(kind)


def _nearest_floats(operand: Operand) -> pl.Series:
    above = operand.values.cast(pl.Float64)
    below = operand.denominators.cast(pl.Float64)
    # Two floats that were rounded already would be rounded again. Python divides integers with one rounding.
    is_large = (above.abs() >= _EXACT_AS_FLOAT) | (below.abs() >= _EXACT_AS_FLOAT)
    places = (is_large & above.is_not_null() & (below != 0) & (below != 1)).arg_true()
    pairs = zip(operand.values.gather(places), operand.denominators.gather(places), strict=True)
    return (above / below).scatter(places, pl.Series([a / b for a, b in pairs], dtype=pl.Float64))
