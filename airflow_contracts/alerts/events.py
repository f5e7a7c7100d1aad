"""The outcome of one run of a task, as input to an incident."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from pathlib import Path
from typing import Literal, Self

from airflow_contracts.base.report import Origin, Report
from airflow_contracts.contract import Contract
from airflow_contracts.contract.needs.usage import Usage, usage_near
from airflow_contracts.contract.rules.freshness import Freshness, Lateness
from airflow_contracts.contract.rules.lag import Lag
from airflow_contracts.contract.rules.row_count import RowCount
from airflow_contracts.interop.contract_files import identity_of

Kind = Literal["good", "late", "partial", "failed", "stale", "fault"]
FAULT = "fault"


class Level(IntEnum):
    GOOD = 0
    DEGRADED = 1
    """Data still flows, so nobody is paged."""
    STOPPED = 2


_LEVELS: dict[Kind, Level] = {"good": Level.GOOD, "late": Level.DEGRADED, "partial": Level.DEGRADED}


@dataclass(frozen=True)
class Subject:
    """The parts of a contract that an alert needs. Most can be read even from a contract that does not load."""

    name: str
    owner: str
    file: str
    consumers: tuple[str, ...] = ()
    """The teams that it lists, and those that have needs of it."""
    runbook: str | None = None
    usage: Usage = field(default_factory=Usage)
    columns_of_rules: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    environment: str | None = None

    @classmethod
    def of(cls, contract: Contract) -> Self:
        usage = usage_near(contract)
        columns = {rule.id: tuple(column.name for column in rule.columns) for rule in contract.rules}
        return cls(
            contract.name,
            contract.owner,
            contract.file,
            usage.teams,
            contract.runbook,
            usage,
            columns,
            contract.environment,
        )

    def users_of(self, rule_ids: Collection[str]) -> dict[str, list[str]]:
        """The teams that use each column which these rules read. Empty until a team has said what it needs."""
        if not self.usage.needs:
            return {}
        columns = (column for rule_id in rule_ids for column in self.columns_of_rules.get(rule_id, ()))
        return {column: self.usage.users_of([column]) for column in columns}

    @classmethod
    def of_broken(cls, path: Path) -> Self:
        name, owner = identity_of(path)
        return cls(name or path.stem, owner or "default", str(path))


@dataclass(frozen=True, kw_only=True)
class Event:
    subject: Subject
    origin: Origin
    kind: Kind
    as_of: datetime
    finding: str = ""
    """Describes the outcome when there is no report."""
    report: Report | None = None
    sources: tuple[str, ...] = ()
    link: str | None = None
    page: str | None = None
    """The URL of the result's page in the Airflow UI."""
    is_only_lag: bool = False
    """Whether a topic has new messages, and the trouble is that old ones are unread."""
    backfill: bool = False
    clearing_group: str = "dags"
    """The Airflow command group that can ``clear`` one run."""

    @property
    def level(self) -> Level:
        return _LEVELS.get(self.kind, Level.STOPPED)

    @property
    def rules(self) -> frozenset[str]:
        """The ids of the broken rules, without those that only warn."""
        if self.report and self.kind in ("partial", "failed"):
            return frozenset(rule.id for rule in self.report.failures if rule.blocks or rule.id == Lateness.id)
        if self.is_only_lag and self.kind in ("late", "stale"):
            return frozenset({Lag.id})
        return frozenset({"late": [Lateness.id], "stale": [Freshness.id], "fault": [FAULT]}.get(self.kind, []))

    @property
    def saw_no_record(self) -> bool:
        """A stream's empty batch shows that its task works, and nothing about its data."""
        report = self.report
        if report is None or report.action or report.verdict != "passed":
            return False
        return any(rule.id == RowCount.id and rule.status == "not_run" for rule in report.rules)

    @property
    def changed_columns(self) -> str | None:
        """A digest of the source's columns, if they differ from the contract's."""
        return self.report.columns_digest if self.report and self.report.mode == "enforce" else None

    @property
    def warnings(self) -> frozenset[str] | None:
        """The failed rules that only warn, and ask that the owner be told. None unless a batch was just checked."""
        if self.report is None or self.report.mode == "observe" or self.report.action:
            return None
        return frozenset(rule.id for rule in self.report.failures if rule.tells_owner and not rule.blocks)

    @property
    def incident(self) -> str:
        """Stable for a contract, DAG and task, and short enough to be PagerDuty's key."""
        names = [self.subject.name, self.origin.dag_id, self.origin.task_id]
        return f"{'/'.join(names)[:200]}/{hashlib.sha256(json.dumps(names).encode()).hexdigest()[:12]}"


def kind_of(report: Report) -> Kind:
    """An observed batch is always good: it never alerts, and shows only that the task works."""
    if report.mode == "observe":
        return "good"
    if report.verdict != "passed":
        return report.verdict
    # Where freshness itself only warns, data that is past max_age is still late.
    broken = {rule.id for rule in report.failures} & {Freshness.id, Lateness.id}
    return "late" if broken and any(rule.id == Lateness.id for rule in report.rules) else "good"
