"""A SQL condition on a group: its aggregates run on the rows, and the rest of it on their results."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl
from sqlglot import exp

from airflow_contracts.base.wording import shortened
from airflow_contracts.contract.rules.group.aggregates import (
    AGGREGATES,
    COUNT_DISTINCT,
    Aggregate,
    require_one_denominator,
)
from airflow_contracts.contract.rules.group.state import Figure, GroupState
from airflow_contracts.contract.rules.sql.evaluate import Evaluator, column_name, parsed
from airflow_contracts.contract.rules.sql.operand import Operand, SqlError
from airflow_contracts.contract.rules.state import ChunkRows, Context
from airflow_contracts.contract.types.column import Column, folded
from airflow_contracts.contract.types.series import all_but


class _Call(NamedTuple):
    aggregate: Aggregate
    argument: Any


@dataclass(frozen=True)
class GroupCondition:
    sql: str
    by: tuple[Column, ...]
    reads: tuple[Column, ...]
    timezone: str
    now: datetime

    def try_out(self) -> None:
        """Raises SqlError for what could not run."""
        figures = self.figures({column: column.nulls(1) for column in self.reads}, 1)
        rows = pl.DataFrame({"by": [1]} | {name: figure.values for name, figure in figures.items()})
        self.holds(rows.group_by("by").agg(figure.combine(pl.col(name)) for name, figure in figures.items()))

    def figures(self, columns: Mapping[Column, pl.Series], size: int) -> dict[str, Figure]:
        figures: dict[str, Figure] = {}
        for label, argument in self._arguments(columns, size).items():
            own = self._calls[label].aggregate.figures(argument) | {"invalid": Figure(argument.invalid, pl.Expr.any)}
            figures |= {f"{label}.{name}": figure for name, figure in own.items()}
        return figures

    def holds(self, groups: pl.DataFrame) -> pl.Series:
        """True, false or null for each group. One in which the condition overflows or divides by zero is false."""
        results = {}
        for label, like in self._arguments({column: column.nulls(1) for column in self.reads}, 1).items():
            own = (figure for figure in groups if figure.name.startswith(f"{label}."))
            totals = {figure.name.removeprefix(f"{label}."): figure.alias("") for figure in own}
            argument = replace(like, invalid=totals["invalid"], literal=False)
            results[label] = self._calls[label].aggregate.value(argument, totals)
        result = Evaluator(results, len(groups), self.timezone, self.now).value(self._taken_apart[0])
        if result.kind != "boolean":
            raise SqlError("it is not true or false. Write a condition, such as sum(amount) = max(total).")
        return result.values & ~result.invalid

    def _arguments(self, columns: Mapping[Column, pl.Series], size: int) -> dict[str, Operand]:
        operands = {folded(column.name): Operand.of(column, values) for column, values in columns.items()}
        evaluator = Evaluator(operands, size, self.timezone, self.now)
        arguments = {label: evaluator.value(call.argument) for label, call in self._calls.items()}
        for argument in arguments.values():
            require_one_denominator(argument)
        return arguments

    @property
    def _calls(self) -> dict[str, _Call]:
        return self._taken_apart[1]

    @cached_property
    def _taken_apart(self) -> tuple[Any, dict[str, _Call]]:
        """The condition with a column in place of each aggregate, and those by their column's name."""
        calls: dict[str, _Call] = {}

        def as_column(node: Any) -> Any:
            call = self._call_in(node)
            if call is None:
                return node
            label = f"a{len(calls)}"
            calls[label] = call
            return exp.column(label)

        tree = parsed(self.sql).transform(as_column)
        if not calls:
            raise SqlError("it has no aggregate. Write a condition such as count(*) <= 100.")
        return tree, calls

    def _call_in(self, node: Any) -> _Call | None:
        match node:
            case exp.Column() if folded(column_name(node)) in {folded(column.name) for column in self.by}:
                return _Call(AGGREGATES[exp.Min], node)
            case exp.Column():
                name = column_name(node)
                raise SqlError(f"a group has many values of {name}. Put it in an aggregate, such as max({name}).")
            case exp.AggFunc() if type(node) not in AGGREGATES or node.expressions:
                raise SqlError(
                    f"{shortened(node.sql(), 60)} is not supported. Use count, sum, avg, min, max, bool_and or bool_or."
                )
            case exp.Count() if isinstance(node.this, exp.Distinct) and len(node.this.expressions) == 1:
                return _Call(COUNT_DISTINCT, node.this.expressions[0])
            case exp.Count() if node.this is None or isinstance(node.this, exp.Star):
                return _Call(AGGREGATES[exp.Count], exp.true())
            case exp.AggFunc():
                return _Call(AGGREGATES[type(node)], node.this)
        return None


class CheckedGroups(GroupState):
    def __init__(self, condition: GroupCondition, context: Context) -> None:
        super().__init__(condition.by, context)
        self._condition = condition

    def figures(self, rows: ChunkRows, is_bad: pl.Series) -> Mapping[str, Figure]:
        reads = self._condition.reads
        figures = self._condition.figures({column: rows.values(column) for column in reads}, rows.size)
        return figures | {"has_unread": Figure(~all_but(rows.unread(reads), rows.size), pl.Expr.any)}

    def fails(self, groups: pl.DataFrame) -> pl.Series:
        """A group with a mistyped cell is left to ``type``, which takes it to quarantine."""
        return self._condition.holds(groups).eq_missing(False) & ~groups["has_unread"]
