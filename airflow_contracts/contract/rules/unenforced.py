"""A promise that is written down and that nothing checks. Every report says so."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from airflow_contracts.contract.rules.base import ContractRule, Declared, Rule
from airflow_contracts.contract.rules.questions import (
    GxExport,
)
from airflow_contracts.contract.rules.shift import REWORDED, Bump, Shift
from airflow_contracts.contract.rules.state import Context, Outcome, RuleState, Settled
from airflow_contracts.contract.yaml import TEXT, Fields, Key, Node, map_of

REMARKS = frozenset(("absent_or_null", *(f"exact_{name}_format" for name in ("date", "timestamp", "email", "uri"))))
"""Clauses in which an import lists columns. They change with the columns, so a change of one is only a patch."""


@dataclass(frozen=True)
class Unenforced(ContractRule):
    name: str
    clause: str
    is_enforced = False
    runs_in_partitions = True
    keys = (Key("not_enforced", map_of(TEXT), "Promises that no rule checks, by name. Reports list them as not run."),)

    @classmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]:
        for name, node in (fields.get("not_enforced", Node.entries) or {}).items():
            with node.collect_errors():
                yield cls(name, node.text())

    @property
    def id(self) -> str:
        return f"not_enforced.{self.name}"

    @property
    def sentence(self) -> str:
        return " ".join(self.clause.split())

    @property
    def outcome(self) -> Outcome:
        return Outcome("not_run", f"Not enforced: {self.sentence}")

    def start(self, context: Context) -> RuleState:
        return Settled(self.outcome)

    def shift_from(self, old: Self) -> Shift:
        """It refuses no data, but what consumers rely on may have changed."""
        return REWORDED if self.name in REMARKS else Shift(Bump.MAJOR)

    def difference_from(self, old: Self) -> str:
        return f"A clause that is not enforced has changed. It was: {old.sentence}. It is now: {self.sentence}."

    def gx_export(self) -> GxExport:
        return GxExport(None, "it is not enforced")
