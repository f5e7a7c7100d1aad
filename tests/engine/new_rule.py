"""A rule in one file. It takes a first pass, and looks at earlier batches."""

from dataclasses import dataclass

from airflow_contracts.contract.rules.base import ColumnRule
from airflow_contracts.contract.rules.questions import BETWEEN, Question
from airflow_contracts.contract.rules.state import RuleState
from airflow_contracts.contract.types.column import NUMERIC
from airflow_contracts.contract.yaml import FLAG, Key, Node


@dataclass(frozen=True)
class NearTheTop(ColumnRule):
    suffix = "near_the_top"
    types = NUMERIC
    keys = (Key("near_the_top", FLAG, "Within one of the batch's greatest value for each earlier batch."),)
    takes_first_pass = True
    sentence = "each value is near the greatest"
    violation = "far from the greatest"

    @classmethod
    def read(cls, fields, column):
        return cls(column) if fields.get("near_the_top", Node.flag) else None

    def start(self, context):
        return State(self, slack=len(list(context.earlier_reports())))


@dataclass
class State(RuleState):
    rule: NearTheTop
    slack: int
    greatest: int = 0

    def preview(self, rows):
        self.greatest = max(self.greatest, rows.values(self.rule.column).max())

    def see(self, rows):
        expectation = self.rule.on_column(BETWEEN, min_value=self.greatest - self.slack)
        return Question.of(expectation, rows.values(self.rule.column))
