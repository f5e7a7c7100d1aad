"""A consumer's needs, split so finely that each is either met or not."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.tolerance import Tolerance
from airflow_contracts.contract.types.column import Column


@dataclass(frozen=True)
class ContractExists:
    id: ClassVar[str] = "name"
    sentence: ClassVar[str] = "the contract exists"
    columns: ClassVar[tuple[Column, ...]] = ()


@dataclass(frozen=True)
class ColumnExists:
    column: Column

    @property
    def id(self) -> str:
        return self.column.name

    @property
    def sentence(self) -> str:
        return f"the column {self.column.name} exists"

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)


@dataclass(frozen=True)
class FewQuarantined:
    """A need's ``tolerance``: how much of a published batch may be missing."""

    tolerance: Tolerance
    id: ClassVar[str] = "tolerance"
    columns: ClassVar[tuple[Column, ...]] = ()

    @property
    def sentence(self) -> str:
        return f"at most {self.tolerance} of a batch may be quarantined"


Wanted: TypeAlias = Rule | ContractExists | ColumnExists | FewQuarantined


@dataclass(frozen=True)
class Need:
    team: str
    contract: str
    wanted: Wanted
    place: str
    """Its file and line."""
    timezone: str = "UTC"

    @property
    def sentence(self) -> str:
        wanted = self.wanted
        if isinstance(wanted, Freshness) and wanted.column is None:
            return wanted.sentence.replace(wanted.subject, "data", 1)  # by whatever the contract measures
        return wanted.sentence


@dataclass(frozen=True)
class NeedsFile:
    file: str
    text: str
    team: str | None
    """Of a file that does not load, as far as it can be read."""
    needs: tuple[Need, ...] = ()
    problems: tuple[str, ...] = ()
    """With any, it has no needs."""
