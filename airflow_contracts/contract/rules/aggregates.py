"""Built-in GX expectations about a whole batch, from its columns or from figures that were worked out elsewhere."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import partial
from typing import Any

import polars as pl

from airflow_contracts.base.wording import shortened
from airflow_contracts.contract.rules.exact import (
    ranked,
    sums_exactly,
)
from airflow_contracts.contract.rules.expectation import NamedExpectation
from airflow_contracts.contract.rules.expectation_sql import EXTREMES, RATIOS, aggregate_of
from airflow_contracts.contract.rules.in_database import (
    Figures,
    NotInSqlError,
    SqlRows,
    figure_as,
)
from airflow_contracts.contract.rules.questions import (
    BETWEEN,
    Expectation,
    GreatExpectations,
    Question,
)
from airflow_contracts.contract.rules.state import NO_RECORDS, Context, Outcome, RuleState
from airflow_contracts.contract.rules.whole_batch import WholeColumns, about_batch


@dataclass(frozen=True)
class BatchExpectation(NamedExpectation):
    """About an aggregate, or about rows against each other."""

    is_beside_pii: bool = field(compare=False)

    @property
    def quotes_cells(self) -> bool:
        """A value that stands out is the very one that may be personal, and have slipped in from another column."""
        return not self.is_beside_pii and self.reads[0].type != "string"

    def start(self, context: Context) -> RuleState:
        return WholeColumns(self.reads, partial(self.judge, context.gx))

    def judge(self, gx: GreatExpectations, columns: list[pl.Series], total: int) -> Outcome:
        answer = gx.about_batch(self.question_about(columns), self.id, total)
        return about_batch(self, self._observation(answer.observed, columns), self.type, success=answer.success)

    def in_sql(self, rows: SqlRows) -> Figures:
        if self.type in EXTREMES and self.reads[0].type not in ("string", "boolean"):
            (column,) = self.reads
            extreme = rows.sql(EXTREMES[self.type] + "({0})", rows.value(column))
            return Figures(
                [extreme if column.type == "number" else rows.function("as_text", extreme)], self._of_figures
            )
        if self.type in RATIOS:
            return Figures([aggregate_of(name, self.reads[0], rows) for name in RATIOS[self.type]], self._of_figures)
        raise NotInSqlError

    def _of_figures(self, context: Context, found: Sequence[Any], total: int) -> Outcome:
        if not total:
            return NO_RECORDS
        if self.type in EXTREMES:
            return self.judge(context.gx, [figure_as(self.reads[0], found[0])], total)
        return self.judge_ratio(context.gx, *found)

    def judge_ratio(self, gx: GreatExpectations, above: Any, below: int) -> Outcome:
        if not below:  # GX has no mean of nothing, and takes a proportion of nothing for 0
            return self.judge_figure(gx, None if "mean" in self.type else Fraction(0))
        if isinstance(above, float):  # it stands for its shortest text, as the bounds do
            return self.judge_figure(gx, Fraction(repr(above / below)) if math.isfinite(above) else None)
        return self.judge_figure(gx, Fraction(above or 0) / below)

    def judge_figure(self, gx: GreatExpectations, figure: Fraction | None) -> Outcome:
        """For an aggregate that was worked out elsewhere. GX is given its exact distance from each bound."""
        if figure is None:
            return about_batch(self, None, BETWEEN, success=False)
        given = dict(self.arguments)
        if "value" in given:
            given = dict.fromkeys(("min_value", "max_value"), given["value"])
        bounds = {name: float(Fraction(str(given[name])) - figure) for name in given if name.endswith("_value")}
        question = Question.of(Expectation(BETWEEN, {"column": "distance", **given, **bounds}), pl.Series([0.0]))
        found = _in_full(figure) if self._is_exact_sum else f"{float(figure):.12g}"
        return about_batch(self, found, BETWEEN, success=gx.about_batch(question, self.id).success)

    @property
    def _is_exact_sum(self) -> bool:
        return "_sum_" in self.type and self.reads[0].type != "number"

    def _observation(self, observed: object, columns: list[pl.Series]) -> str | None:
        """What GX saw, in the column's own terms, where it is one number."""
        if isinstance(observed, bool) or not isinstance(observed, int | float):
            return None
        if self._is_exact_sum:
            is_observed = sums_exactly(columns, self._scale)
            return _in_full(
                Fraction(observed) / 10**self._scale
                if is_observed
                else sum(map(Fraction, columns[0].drop_nulls()), Fraction())
            )
        if "value" in self.signature.arguments.values():
            if not self.quotes_cells:
                return None
            _, by_rank = ranked([columns[0], *(literal.values for literal in self._literals.values())])
            return shortened(str(by_rank[int(observed)]), 80) if observed >= 0 else None
        return f"{observed / 10**self._scale if self.signature.feed == 'numbers' else observed:.12g}"


def _in_full(amount: Fraction) -> str:
    with localcontext(prec=100):
        return format(Decimal(amount.numerator) / amount.denominator, "f")
