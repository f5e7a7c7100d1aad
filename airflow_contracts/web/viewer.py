"""Who is looking, and which stored records they may see and act on."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from airflow_contracts.base.report import Origin
from airflow_contracts.store.entries import dag_key


class NotShownError(Exception):
    """The record does not exist, or the viewer may not see it. A page does not say which."""


class NotAllowedError(Exception):
    """The viewer may not do this. The message says why."""


@dataclass(frozen=True)
class Viewer:
    allowed: frozenset[str] = frozenset()
    refused: frozenset[str] = frozenset()
    reads_any_dag: bool = False
    """Whether the viewer may see records that belong to no DAG, or to a deleted one."""
    name: str = ""
    editable: frozenset[str] = frozenset()
    edits_any_dag: bool = False

    @classmethod
    def of(
        cls,
        allowed: Collection[str],
        existing: Collection[str],
        *,
        reads_any_dag: bool,
        name: str = "",
        editable: Collection[str] = (),
        edits_any_dag: bool = False,
    ) -> Self:
        keys = frozenset(map(dag_key, allowed))
        refused = frozenset(map(dag_key, existing)) - keys
        return cls(keys, refused, reads_any_dag, name, keys.intersection(map(dag_key, editable)), edits_any_dag)

    def sees_key(self, key: str) -> bool:
        return key in self.allowed or (self.reads_any_dag and key not in self.refused)

    def sees(self, origin: Origin | None) -> bool:
        return self.sees_key(dag_key(origin.dag_id if origin else None))

    def edits_key(self, key: str) -> bool:
        if self._exists(key):
            return key in self.editable
        return self.reads_any_dag and self.edits_any_dag

    def edits(self, origin: Origin | None) -> bool:
        return self.edits_key(dag_key(origin.dag_id if origin else None))

    def mutes(self, enforcing: Collection[str], incidents: Iterable[Origin]) -> bool:
        """A mute silences every DAG that enforces the contract, so it takes the right to edit them all.

        Incidents count only where there is no such DAG, since the watchdog's belong to no team's DAG.
        """
        keys = enforcing or {dag_key(origin.dag_id) for origin in incidents}
        deciding = set(filter(self._exists, keys)) or {dag_key(None)}
        return all(map(self.edits_key, deciding))

    def _exists(self, key: str) -> bool:
        return key in self.allowed or key in self.refused
