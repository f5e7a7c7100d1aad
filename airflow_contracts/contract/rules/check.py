"""A SQL condition on one row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

from airflow_contracts.contract.rules.base import ContractRule, Declared, Rule, ValueRule
from airflow_contracts.contract.rules.in_database import (
    Condition,
    SqlRows,
)
from airflow_contracts.contract.rules.questions import (
    MEETS_CONDITION,
    Expectation,
    GxExport,
    Question,
    column_arguments,
    type_argument,
)
from airflow_contracts.contract.rules.shift import REWORDED, UNCLASSIFIED, Shift
from airflow_contracts.contract.rules.state import ChunkRows, Context, EachChunk, RuleState
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.yaml import TEXT, Fields, Key, Node, map_of


@dataclass(frozen=True)
class Check(ContractRule, ValueRule):
    name: str
    sql: str
    reads: tuple[Column, ...]
    timezone: str
    keys = (Key("checks", map_of(TEXT), "SQL conditions on one row, by name. NULL passes."),)

    @classmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]:
        for name, node in (fields.get("checks", Node.entries) or {}).items():
            with node.collect_errors():
                yield cls._read_one(name, node.called(f'check "{name}"'), declared)

    @classmethod
    def _read_one(cls, name: str, node: Node, declared: Declared) -> "Check":
        from airflow_contracts.contract.rules import sql  # noqa: PLC0415 - the parser is slow to import

        try:
            reads = declared.in_any_case(node, sql.column_names(node.text()))
            if not reads:
                node.refuse(f"{node.label} reads no column. Write a condition such as shipped_at >= created_at.")
            rule = cls(name, node.text().strip(), reads, declared.timezone)
            sql.holds(rule.sql, {column: column.nulls(1) for column in reads}, rule.timezone, sql.EPOCH)
        except sql.SqlError as error:
            node.refuse(f"{node.label} cannot run: {error}")
        return rule

    @property
    def id(self) -> str:
        return f"check.{self.name}"

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.reads

    @property
    def sentence(self) -> str:
        return " ".join(self.sql.split())

    @property
    def expectation(self) -> Expectation:
        arguments = {
            **column_arguments([column.name for column in self.reads]),
            "column_types": [{"name": column.name, **type_argument(column)} for column in self.reads],
            "condition": self.sql,
            "timezone": self.timezone,
        }
        return Expectation(MEETS_CONDITION, arguments)

    def start(self, context: Context) -> RuleState:
        dated = Expectation(MEETS_CONDITION, {**self.expectation.kwargs, "as_of": context.as_of.isoformat()})
        return EachChunk(partial(self._question, dated))

    def _question(self, expectation: Expectation, rows: ChunkRows) -> Question:
        return Question.of(expectation, *map(rows.values, self.reads))

    def shift_from(self, old: Self) -> Shift:
        from airflow_contracts.contract.rules import sql  # noqa: PLC0415 - the parser is slow to import

        return REWORDED if sql.same_meaning(old.sql, self.sql) else UNCLASSIFIED

    def in_sql(self, rows: SqlRows) -> Condition:
        from airflow_contracts.contract.rules.sql.translate import translated  # noqa: PLC0415 - as above

        return translated(self.sql, self.reads, self.timezone, rows)

    def gx_export(self) -> GxExport:
        return GxExport(None, "GX has no SQL conditions for DataFrames")
