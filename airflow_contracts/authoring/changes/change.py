"""One difference between two versions of a contract."""

from dataclasses import dataclass
from datetime import date

from airflow_contracts.contract.rules.shift import Shift


@dataclass(frozen=True)
class Change:
    subject: str
    """A key, a column or a rule's id."""
    sentence: str
    shift: Shift
    columns: tuple[str, ...] = ()
    """The paths that it concerns. With none, it concerns the whole contract."""
    dropped_team: str | None = None
    sunset: date | None = None
    """If the change sets one."""
