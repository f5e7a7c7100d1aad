"""A team's own GX expectation. The contract only names it: the deployment says which modules register it."""

import re
from functools import partial
from typing import Any

import polars as pl
import yaml

from airflow_contracts.base.wording import shortened
from airflow_contracts.contract.rules.base import Declared, ExpectationRule, Rule, ValueRule
from airflow_contracts.contract.rules.catalogue import CATALOGUE
from airflow_contracts.contract.rules.questions import (
    SINGLE_COLUMN_ARGUMENTS,
    Expectation,
    GreatExpectations,
    GxExport,
    Question,
)
from airflow_contracts.contract.rules.state import ChunkRows, Context, Outcome, RuleState
from airflow_contracts.contract.rules.whole_batch import WholeColumns, about_batch
from airflow_contracts.contract.yaml import TEXT, Node

_SCOPES = ("row", "batch")
CUSTOM_SCHEMA = {
    "type": "object",
    "required": ["type", "custom"],
    "properties": {"type": TEXT, "custom": {"enum": list(_SCOPES)}},
}
_SET_BY_THE_GATE = ("batch_id", "catch_exceptions", "condition_parser", "result_format", "severity", "windows")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")


class CustomExpectation(ExpectationRule):
    @property
    def sentence(self) -> str:
        given = ", ".join(f"{name}={shortened(str(value), 80)}" for name, value in self.arguments.items())
        return f"{self.type}({given}) holds"

    @property
    def expectation(self) -> Expectation:
        return Expectation(self.type, self.arguments)

    def gx_export(self) -> GxExport:
        return GxExport(None, "it is a team's own expectation; --exact includes it")

    def question_about(self, columns: list[pl.Series]) -> Question:
        """The columns keep their names, which a team's code may use."""
        return Question(self.expectation, {own.name: values for own, values in zip(self.reads, columns, strict=True)})


class CustomRowExpectation(CustomExpectation, ValueRule):
    def start(self, context: Context) -> RuleState:
        context.gx.require_custom(self.expectation, self.id, names_rows=True)
        return super().start(context)

    def question(self, rows: ChunkRows) -> Question:
        return self.question_about([rows.values(column) for column in self.reads])


class CustomBatchExpectation(CustomExpectation):
    def start(self, context: Context) -> RuleState:
        context.gx.require_custom(self.expectation, self.id, names_rows=False)
        return WholeColumns(self.reads, partial(self._judge, context.gx))

    def _judge(self, gx: GreatExpectations, columns: list[pl.Series], total: int) -> Outcome:
        answer = gx.about_batch(self.question_about(columns), self.id, total)
        # Anything but a number may quote cells.
        observed = f"{answer.observed:.12g}" if type(answer.observed) in (int, float) else None
        return about_batch(self, observed, self.type, success=answer.success)


def read_custom(name: str, node: Node, declared: Declared) -> Rule:
    given = node.entries()
    kind = given.pop("type").name()
    scope = given.pop("custom").choice(_SCOPES)
    given.pop("description", None)
    if kind in CATALOGUE:
        node.refuse(f"{node.label} is built into GX. Remove custom.")
    for argument in given.keys() & _SET_BY_THE_GATE:
        given[argument].note(f'{node.label} cannot set "{argument}", which is for the gate to choose. Remove it.')
    if scope == "row" and "mostly" in given:
        node.refuse(f"{node.label} has mostly, so it judges the whole batch. Write custom: batch.")
    single = {key: declared.named(given[key]) for key in SINGLE_COLUMN_ARGUMENTS if key in given}
    several = given["column_list"].each(declared.named) if "column_list" in given else []
    others = given.pop("reads").each(declared.named) if "reads" in given else []
    reads = tuple(dict.fromkeys([*single.values(), *several, *others]))
    if not reads:
        node.refuse(f"{node.label} names no column, and would be given none. List those that it needs under reads.")
    arguments = {key: _plain(value) for key, value in given.items()}
    arguments |= {key: column.name for key, column in single.items()}
    if several:
        arguments["column_list"] = [column.name for column in several]
    return (CustomRowExpectation if scope == "row" else CustomBatchExpectation)(name, kind, reads, arguments)


def _plain(node: Node) -> Any:
    """An argument as JSON would give it. Quotes keep a number a text."""
    if node.is_mapping:
        return {key: _plain(value) for key, value in node.entries().items()}
    if isinstance(node.raw, yaml.SequenceNode):
        return [_plain(item) for item in node.items()]
    text = str(node.raw.value)
    if getattr(node.raw, "style", None):
        return text
    return node.number() if _NUMBER.fullmatch(text) else _WORDS.get(text.lower(), text)
