"""What rules ask Great Expectations, and its answers. These are plain data, so contracts load without importing GX."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Protocol, TypeAlias

import polars as pl

from airflow_contracts.contract.types.column import Column

Values: TypeAlias = Mapping[str, pl.Series]
"""Typed values by column name."""

BETWEEN = "expect_column_values_to_be_between"
COLUMN_EXISTS = "expect_column_to_exist"
IN_SET = "expect_column_values_to_be_in_set"
NOT_NULL = "expect_column_values_to_not_be_null"

# Our own expectations, which engine/gx/expectations.py defines.
EXACTLY_BETWEEN = "expect_column_values_to_be_exactly_between"
EXACTLY_IN_SET = "expect_column_values_to_be_exactly_in_set"
EXISTS_IN = "expect_column_values_to_exist_in"
MATCHES_RE2 = "expect_column_values_to_match_re2"
KEYS_DO_NOT_REPEAT = "expect_keys_to_not_repeat"
MEETS_CONDITION = "expect_rows_to_meet_condition"
KEEPS_RULE = "expect_rows_to_keep_contract_rule"

SINGLE_COLUMN_ARGUMENTS = ("column", "column_A", "column_B")
_TYPE_SETTINGS = ("precision", "scale", "symbol", "timezone", "time_format", "ambiguous", "unit", "truncate", "untyped")


@dataclass(frozen=True)
class Expectation:
    type: str
    kwargs: Mapping[str, Any]

    def on(self, names: Sequence[str]) -> "Expectation":
        """The same expectation, on columns of other names."""
        if "other_columns" in self.kwargs:
            return Expectation(self.type, {**self.kwargs, **column_arguments(names)})
        if "column_list" in self.kwargs:
            return Expectation(self.type, {**self.kwargs, "column_list": list(names)})
        arguments = [name for name in SINGLE_COLUMN_ARGUMENTS if name in self.kwargs]
        return Expectation(self.type, {**self.kwargs, **dict(zip(arguments, names, strict=True))})


@dataclass(frozen=True)
class Question:
    """An expectation, and the values to run it on."""

    expectation: Expectation
    columns: Values
    has_few_values: bool = False
    """Whether its one column repeats a few values, so that GX need see each only once."""
    is_steady: bool = True
    """Whether the expectation is the same for every chunk."""
    memory: object = None
    """What one of our expectations keeps from chunk to chunk: the keys so far, or the values referred to."""

    @classmethod
    def of(cls, expectation: Expectation, *columns: pl.Series, **options: Any) -> "Question":
        """The columns get neutral names, so that rules with equal arguments can share one call to GX."""
        names = [f"value{number}" for number in range(len(columns))]
        return cls(expectation.on(names), dict(zip(names, columns, strict=True)), **options)


@dataclass(frozen=True)
class RowsAnswer:
    unexpected: pl.Series
    """The positions of the rows that GX names."""
    judged: int
    """How many rows the expectation applied to."""


@dataclass(frozen=True)
class BatchAnswer:
    success: bool
    observed: object


class GreatExpectations(Protocol):
    def about_rows(self, question: Question, rule_id: str) -> RowsAnswer: ...

    def about_batch(self, question: Question, rule_id: str, total: int = 0) -> BatchAnswer:
        """``total`` is the number of rows, for a question that has no columns."""

    def require_custom(self, expectation: Expectation, rule_id: str, *, names_rows: bool) -> None:
        """Raise a UsageError unless a team has registered this expectation, and it takes these arguments."""


@dataclass(frozen=True)
class GxExport:
    """A rule as a built-in expectation on the source's own columns, and what is lost on the way."""

    expectation: Expectation | None
    caveat: str | None = None


def column_arguments(names: Sequence[str]) -> dict[str, Any]:
    """For those of our expectations that read one column or more."""
    return {"column": names[0], "other_columns": list(names[1:])}


def type_argument(column: Column) -> dict[str, Any]:
    """A column's type as an argument of one of our expectations."""
    settings = (field for field in fields(column) if field.name in _TYPE_SETTINGS)
    own = {field.name: value for field in settings if (value := getattr(column, field.name)) != field.default}
    return {"type": column.type, **own}
