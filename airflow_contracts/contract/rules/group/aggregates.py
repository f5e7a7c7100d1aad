"""SQL's aggregates: the figures that each keeps of a chunk, and its value once they are combined."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import polars as pl
from sqlglot import exp

from airflow_contracts.contract.rules.group.state import Figure
from airflow_contracts.contract.rules.sql import arithmetic
from airflow_contracts.contract.rules.sql.operand import NUMBERS, Kind, Operand, SqlError, beyond_38_digits
from airflow_contracts.contract.types.column import PLAIN, Column
from airflow_contracts.contract.types.series import null_unless
from airflow_contracts.contract.types.text import from_text

Totals = Mapping[str, pl.Series]
_EXACT = Column("", "decimal", precision=38, scale=18)


class Aggregate(NamedTuple):
    figures: Callable[[Operand], dict[str, Figure]]
    value: Callable[[Operand, Totals], Operand]
    """Its operand has the argument's kind and denominator, and whether it overflowed in any row of the group."""


def _count_figures(argument: Operand) -> dict[str, Figure]:
    return {"count": Figure(argument.values.is_not_null().cast(pl.Int64), pl.Expr.sum)}


def _count(argument: Operand, totals: Totals) -> Operand:
    return Operand("integer", totals["count"].cast(pl.Int128), argument.invalid)


def _distinct_figures(argument: Operand) -> dict[str, Figure]:
    lists = argument.values.reshape((-1, 1)).arr.to_list()
    return {"distinct": Figure(lists, lambda each: each.list.explode().drop_nulls().unique())}


def _distinct(argument: Operand, totals: Totals) -> Operand:
    return _count(argument, {"count": totals["distinct"].list.len()})


def _sum_figures(argument: Operand) -> dict[str, Figure]:
    values = argument.require(*NUMBERS, "interval").values
    figures = _count_figures(argument)
    if argument.kind == "number":
        # Floats are added as they are written, where that fits, so that 0.1 + 0.2 is 0.3 in any order of rows.
        exact = from_text(values.cast(pl.String), _EXACT, PLAIN).to_physical()
        figures |= {
            "floats": Figure(values, pl.Expr.sum),
            "fitting": Figure(exact.is_not_null().cast(pl.Int64), pl.Expr.sum),
        }
        values = exact
    return figures | {"sum": Figure(values, pl.Expr.sum), "size": Figure(values.cast(pl.Float64).abs(), pl.Expr.sum)}


def _sum(argument: Operand, totals: Totals) -> Operand:
    overflows = beyond_38_digits(totals["size"])
    has_values = totals["count"] > 0
    if argument.kind != "number":
        kind: Kind = "interval" if argument.kind == "interval" else "decimal"
        return Operand(kind, null_unless(totals["sum"], has_values), argument.invalid | overflows, argument.denominator)
    exact = (totals["sum"].cast(pl.String) + f"e-{_EXACT.scale}").cast(pl.Float64)
    values = exact.zip_with((totals["fitting"] == totals["count"]) & ~overflows, totals["floats"])
    return Operand("number", null_unless(values, has_values), argument.invalid | ~values.is_finite())


def _mean(argument: Operand, totals: Totals) -> Operand:
    return arithmetic.divide(_sum(argument, totals), _count(argument, totals), "UTC")


def _extreme(pick: Callable[[pl.Expr], pl.Expr], *, of_conditions: bool = False) -> Aggregate:
    def figures(argument: Operand) -> dict[str, Figure]:
        return {"extreme": Figure((argument.require("boolean") if of_conditions else argument).values, pick)}

    return Aggregate(figures, lambda argument, totals: replace(argument, values=totals["extreme"]))


COUNT_DISTINCT = Aggregate(_distinct_figures, _distinct)
AGGREGATES: dict[type, Aggregate] = {
    exp.Count: Aggregate(_count_figures, _count),
    exp.Sum: Aggregate(_sum_figures, _sum),
    exp.Avg: Aggregate(_sum_figures, _mean),
    exp.Min: _extreme(pl.Expr.min),
    exp.Max: _extreme(pl.Expr.max),
    exp.LogicalAnd: _extreme(pl.Expr.min, of_conditions=True),
    exp.LogicalOr: _extreme(pl.Expr.max, of_conditions=True),
}


def require_one_denominator(argument: Operand) -> None:
    if not isinstance(argument.denominator, int):
        raise SqlError("it aggregates a division, which has no exact sum or order. Put the division inside round().")
