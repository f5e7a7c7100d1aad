"""A promise that is written down and that nothing checks. Every report says so."""

from collections.abc import Iterator
from dataclasses import dataclass

from airflow_contracts.document import TEXT, Fields, Key, Node, map_of
from airflow_contracts.rules.base import ContractRule, Declared, Rule, Stock


@dataclass(frozen=True)
class Unenforced(ContractRule):
    name: str
    clause: str
    keys = (Key("not_enforced", map_of(TEXT), "Promises that no rule checks, by name. Reports list them as not run."),)

    @classmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]:
        for name, node in (fields.get("not_enforced", Node.entries) or {}).items():
            with node.going_on():
                yield cls(name, node.text())

    @property
    def id(self) -> str:
        return f"not_enforced.{self.name}"

    @property
    def sentence(self) -> str:
        return " ".join(self.clause.split())

    def stock(self) -> Stock:
        return Stock(None, "it is not enforced")
