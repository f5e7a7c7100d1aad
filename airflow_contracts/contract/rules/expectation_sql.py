"""The SQL of those built-in expectations that a database can judge exactly."""

from collections.abc import Mapping
from typing import Any

from airflow_contracts.contract.rules.in_database import (
    Condition,
    NotInSqlError,
    SqlRows,
    between,
    finds,
    is_among,
    length_between,
)
from airflow_contracts.contract.types.column import Column

EXTREMES = {"expect_column_min_to_be_between": "min", "expect_column_max_to_be_between": "max"}
RATIOS = {
    "expect_column_sum_to_be_between": ("sum", None),
    "expect_column_mean_to_be_between": ("sum", "filled"),
    "expect_column_unique_value_count_to_be_between": ("distinct", None),
    "expect_column_proportion_of_unique_values_to_be_between": ("distinct", "filled"),
    "expect_column_proportion_of_non_null_values_to_be_between": ("filled", "read"),
}
"""Each is one aggregate, divided by another."""


def condition_of(kind: str, column: Column, arguments: Mapping[str, Any], rows: SqlRows) -> Condition:
    """For an expectation about each value of one column."""
    value = rows.value(column)
    patterns = arguments.get("regex_list") or [arguments.get("regex")]
    match kind.removeprefix("expect_column_"):
        case "values_to_not_be_null":
            return Condition(rows.is_missing(column))
        case "values_to_be_null":
            return Condition(rows.sql("{0} IS NOT NULL", value))
        case "values_to_be_in_set":
            return Condition(rows.sql("NOT {0}", is_among(rows, column, arguments["value_set"].values)))
        case "values_to_not_be_in_set":
            return Condition(is_among(rows, column, arguments["value_set"].values))
        case "values_to_be_between":
            lower, upper = (_bound(arguments, side, column, rows) for side in ("min", "max"))
            return between(rows, value, lower, upper)
        case "value_lengths_to_equal":
            return length_between(rows, column, arguments["value"], arguments["value"])
        case "value_lengths_to_be_between" if not (arguments.get("strict_min") or arguments.get("strict_max")):
            return length_between(rows, column, arguments.get("min_value"), arguments.get("max_value"))
        case "values_to_match_regex" | "values_to_match_regex_list":
            return finds(rows, column, patterns, arguments.get("match_on", "any"))
        case "values_to_not_match_regex" | "values_to_not_match_regex_list":
            return finds(rows, column, patterns, "none")
    raise NotInSqlError


def aggregate_of(name: str | None, column: Column, rows: SqlRows) -> Any:
    """One side of a ratio."""
    if name == "sum":
        return rows.exact_sum(column)
    if name == "distinct":
        return rows.sql("count(DISTINCT {0})", rows.key(column))
    if name == "read":
        return rows.sql("count(CASE WHEN NOT {0} THEN 1 END)", rows.is_mistyped(column))
    return rows.sql("count({0})" if name else "1", rows.value(column))


def _bound(arguments: Mapping[str, Any], side: str, column: Column, rows: SqlRows) -> tuple[Any, bool] | None:
    limit = arguments.get(f"{side}_value")
    return limit and (rows.literals(limit.values, column)[0], bool(arguments.get(f"strict_{side}")))
