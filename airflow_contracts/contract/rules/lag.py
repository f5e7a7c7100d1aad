"""How long a topic's messages may wait unread. No batch shows that, so a check lists it as not run."""

from dataclasses import dataclass
from datetime import timedelta
from typing import ClassVar, Self

from airflow_contracts.base.wording import duration
from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.questions import GxExport
from airflow_contracts.contract.rules.shift import WEAKENED, Shift, moved
from airflow_contracts.contract.rules.state import Context, Outcome, RuleState, Settled


@dataclass(frozen=True)
class Lag(Rule):
    longest: timedelta
    id: ClassVar[str] = "freshness.max_lag"
    runs_in_partitions = True

    @property
    def sentence(self) -> str:
        return f"the oldest unread message of a topic is at most {duration(self.longest)} old"

    def start(self, context: Context) -> RuleState:
        return Settled(Outcome("not_run", "A batch does not show lag. The sensor and the watchdog judge it on a topic"))

    def gx_export(self) -> GxExport:
        return GxExport(None, "it is about a topic, and not about rows")

    def shift_from(self, old: Self) -> Shift:
        return moved(old.longest, self.longest, WEAKENED)
