"""How many records a batch has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from airflow_contracts.base.wording import counted
from airflow_contracts.contract.rules.base import ContractRule, Declared, Rule
from airflow_contracts.contract.rules.in_database import DATABASE, Figures, SqlRows
from airflow_contracts.contract.rules.questions import (
    Expectation,
    GreatExpectations,
    GxExport,
    Question,
)
from airflow_contracts.contract.rules.shift import WIDENED, Shift, counts_moved
from airflow_contracts.contract.rules.state import ChunkRows, Context, Outcome, RuleState
from airflow_contracts.contract.yaml import COUNT, Fields, Key, Node, object_of

_KEYS = (
    Key("min", COUNT, "The fewest records (default 1)."),
    Key("max", COUNT, "The most records.", indonesian="maks"),
)


@dataclass(frozen=True)
class RowCount(ContractRule):
    fewest: int = 1
    most: int | None = None
    id: ClassVar[str] = "row_count"
    when_dropped = WIDENED
    runs_in_partitions = True
    keys = (Key("row_count", object_of(_KEYS), "Bounds on the number of records in a batch."),)

    @classmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]:
        if "row_count" not in fields:
            yield cls()
            return
        bounds = fields["row_count"].fields(_KEYS)
        rule = cls(bounds.get("min", Node.count, 1), bounds.get("max", Node.count))
        if rule.most is not None and rule.fewest > rule.most:
            bounds.node.refuse(f"no batch can pass row_count: min is {rule.fewest} and max is {rule.most}. Mend them.")
        yield rule

    @property
    def _span(self) -> str:
        if self.most is None:
            return f"at least {counted(self.fewest, 'record')}"
        return f"{self.fewest:,} to {counted(self.most, 'record')}"

    @property
    def sentence(self) -> str:
        return f"a batch has {self._span}"

    @property
    def expectation(self) -> Expectation:
        return Expectation("expect_table_row_count_to_be_between", {"min_value": self.fewest, "max_value": self.most})

    def start(self, context: Context) -> RuleState:
        return _Counting(self, context.gx)

    def in_sql(self, rows: SqlRows) -> Figures:
        def outcome(_context: Context, _found: Sequence[Any], total: int) -> Outcome:
            is_kept = self.fewest <= total and (self.most is None or total <= self.most)
            return Outcome("passed" if is_kept else "failed", self.summary(total), DATABASE)

        return Figures([], outcome)

    def summary(self, total: int) -> str:
        return f"The batch has {counted(total, 'record')}; the promise is {self._span}"

    def shift_from(self, old: Self) -> Shift:
        return counts_moved((old.fewest, old.most), (self.fewest, self.most))

    def gx_export(self) -> GxExport:
        return GxExport(self.expectation)


@dataclass(frozen=True)
class _Counting(RuleState):
    rule: RowCount
    gx: GreatExpectations

    def see(self, rows: ChunkRows) -> None:
        return None

    def finish(self, total: int) -> Outcome:
        expectation = self.rule.expectation
        answer = self.gx.about_batch(Question.of(expectation), self.rule.id, total)
        return Outcome("passed" if answer.success else "failed", self.rule.summary(total), expectation.type)
