"""Expectations that compare a column's distinct values with a set. They keep few of them, and say what differs."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from airflow_contracts.base.wording import counted, listed, printable, shortened
from airflow_contracts.contract.rules.aggregates import BatchExpectation
from airflow_contracts.contract.rules.questions import GreatExpectations
from airflow_contracts.contract.rules.state import NO_RECORDS, ChunkRows, Context, Outcome, RuleState

_CONTAINS = "expect_column_distinct_values_to_contain_set"
_IS_WITHIN = "expect_column_distinct_values_to_be_in_set"
SET_COMPARISONS = (_CONTAINS, _IS_WITHIN, "expect_column_distinct_values_to_equal_set")
_NAMED = 10


class SetExpectation(BatchExpectation):
    runs_in_partitions = True

    def start(self, context: Context) -> RuleState:
        return _Distinct(self, context.gx, self.reads[0].nulls(0))


@dataclass
class _Distinct(RuleState):
    rule: SetExpectation
    gx: GreatExpectations
    seen: pl.Series
    """The values of the set that occur, and the lowest few of the others."""
    rows_outside: int = 0

    def see(self, rows: ChunkRows) -> None:
        (values,) = rows.readable(self.rule.reads)
        self.rows_outside += int((~self._is_listed(values)).sum())
        self._keep(values)

    def merge(self, later: Self) -> None:
        self.rows_outside += later.rows_outside
        self._keep(later.seen)

    def finish(self, total: int) -> Outcome:
        if not total:
            return NO_RECORDS
        outcome = self.rule.judge(self.gx, [self.seen], total)
        differences = "; ".join(filter(None, (self._missing(), self._others())))
        return replace(outcome, message=f"{outcome.message}: {differences}") if differences else outcome

    def _is_listed(self, values: pl.Series) -> pl.Series:
        return values.is_in(self.rule.arguments["value_set"].values.implode())

    def _keep(self, values: pl.Series) -> None:
        distinct = pl.concat([self.seen, values.unique()]).unique()
        is_other = ~self._is_listed(distinct).fill_null(True)
        self.seen = pl.concat([distinct.filter(~is_other), distinct.filter(is_other).bottom_k(_NAMED + 1)])

    def _missing(self) -> str | None:
        """In the contract's own words. Of a personal column, that would tell whose values are there."""
        wanted = self.rule.arguments["value_set"]
        is_missing = ~wanted.values.is_in(self.seen.drop_nulls().implode()) & wanted.values.is_first_distinct()
        names = [printable(shortened(wanted.texts[at], 40)) or "''" for at in is_missing.arg_true()]
        if not names or self.rule.type == _IS_WITHIN:
            return None
        subject = counted(len(names), "value") if self.rule.reads_pii else listed(names, _NAMED)
        return f"{subject} {'is' if len(names) == 1 else 'are'} missing"

    def _others(self) -> str | None:
        if not self.rows_outside or self.rule.type == _CONTAINS:
            return None
        found = f"{counted(self.rows_outside, 'row has', 'rows have')} another value"
        if not self.rule.quotes_cells:
            return found
        others = self.seen.filter(~self._is_listed(self.seen)).sort().cast(pl.String)
        return f"{found} ({', '.join(others.head(_NAMED))}{' and more' if len(others) > _NAMED else ''})"
