"""Who is looking, and which stored records they may see."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from airflow_contracts.base.report import Origin
from airflow_contracts.store.history import dag_key


class NotShownError(Exception):
    """The record does not exist, or the viewer may not see it. A page does not say which."""


@dataclass(frozen=True)
class Viewer:
    allowed: frozenset[str] = frozenset()
    refused: frozenset[str] = frozenset()
    reads_any_dag: bool = False
    """Whether the viewer may see records that belong to no DAG, or to a deleted one."""

    @classmethod
    def of(cls, allowed: Collection[str], existing: Collection[str], *, reads_any_dag: bool) -> Self:
        keys = frozenset(map(dag_key, allowed))
        return cls(keys, frozenset(map(dag_key, existing)) - keys, reads_any_dag)

    def sees_key(self, key: str) -> bool:
        return key in self.allowed or (self.reads_any_dag and key not in self.refused)

    def sees(self, origin: Origin | None) -> bool:
        return self.sees_key(dag_key(origin.dag_id if origin else None))
