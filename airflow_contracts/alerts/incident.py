"""An incident's state machine, which decides who is due which message. It does no I/O and reads no clock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from airflow_contracts.alerts.events import FAULT, Event, Level
from airflow_contracts.alerts.recipients import Recipient

REMINDER = timedelta(hours=24)
BACKFILL_AGE = timedelta(hours=24)
BACKFILL_OPENINGS = 2
BACKFILL_ALERTS = 4
_COLUMNS_MEMORY = timedelta(days=7)
_WARNING_SPELL = timedelta(hours=6)

Occasion = Literal["opened", "worse", "reminder", "flowing", "recovered", "columns_changed"]


@dataclass
class Failure:
    """The latest failure of one task instance at one level."""

    map_index: int
    level: Level
    as_of: datetime
    run_id: str
    passed_over_by: datetime | None = None
    """The first later run in which another mapped instance did better."""
    is_fault: bool = False


@dataclass
class Told:
    """What one recipient was last told."""

    level: Level
    rules: list[str]
    at: datetime


@dataclass
class BackfillAlert:
    at: datetime
    level: Level
    opening: bool


@dataclass
class Incident:
    failures: list[Failure] = field(default_factory=list)
    opened_at: datetime | None = None
    """When the open incident began, or else the last one."""
    rules: list[str] = field(default_factory=list)
    told: dict[str, Told] = field(default_factory=dict)
    """By recipient: what was sent or waits in the outbox."""
    backfill_alerts: list[BackfillAlert] = field(default_factory=list)
    unannounced: bool = False
    """True if a backfill failed after its daily alerts were used up."""
    columns_seen: dict[str, datetime] = field(default_factory=dict)
    warned: dict[str, datetime] = field(default_factory=dict)
    """The warnings that the owner knows of, each with the time of the last batch that had it."""

    @property
    def level(self) -> Level:
        return max((failure.level for failure in self.failures), default=Level.GOOD)

    def record(self, event: Event, now: datetime) -> None:
        if event.report and event.report.mode == "observe" and self.rules != [FAULT]:
            return  # an observed batch publishes nothing, so it can end only a fault
        if not self.failures and event.level:
            self.opened_at = now
            self.rules = []
        self.rules = sorted({*self.rules, *event.rules})
        self.failures = [failure for failure in self.failures if not _is_resolved_by(failure, event, now)]
        if event.level:
            same = [f for f in self.failures if (f.map_index, f.level) == (event.origin.map_index, event.level)]
            own = Failure(
                event.origin.map_index, event.level, event.as_of, event.origin.run_id, is_fault=event.kind == "fault"
            )
            latest = max([own, *same], key=lambda failure: failure.as_of)
            self.failures = [f for f in self.failures if f not in same]
            self.failures.append(latest)

    def flowing_again(self, recipients: Sequence[Recipient]) -> list[Recipient]:
        """Recipients who were told that data had stopped, and who still care about the lesser problem that remains."""
        concerned = (r for r in recipients if r.threshold == self.level == Level.DEGRADED)
        return [r for r in concerned if r.key in self.told and self.told[r.key].level == Level.STOPPED]

    def recoveries(
        self, event: Event, now: datetime, recipients: Sequence[Recipient], *, is_known: Callable[[str], bool]
    ) -> list[Recipient]:
        """Recipients for whom the incident is now below their threshold. Removes them from ``told``."""
        recovered = [r for r in recipients if r.key in self.told and self.level < r.threshold]
        if self.unannounced and not self.level and not is_backfill(event, now):
            # A recovery notice counts the quarantined batches, so the owner learns what the backfill left behind.
            recovered += [r for r in recipients if r.threshold == Level.DEGRADED and r not in recovered]
            self.unannounced = False
        ended = {recipient.key for recipient in recovered}
        self.told = {key: told for key, told in self.told.items() if is_known(key) and key not in ended}
        for told in self.told.values():
            told.level = min(told.level, self.level)
        return recovered

    def due(self, event: Event, rules: frozenset[str], recipient: Recipient, now: datetime) -> Occasion | None:
        """``rules`` are the event's broken rules that are not muted."""
        if not rules or not recipient.cares_about(event):
            return None
        told = self.told.get(recipient.key)
        if told is None:
            return "opened"
        if not recipient.is_consumer and (event.level > told.level or not rules <= set(told.rules)):
            return "worse"
        return "reminder" if now - told.at >= REMINDER else None

    def mark_told(self, event: Event, rules: frozenset[str], recipient: Recipient, now: datetime) -> None:
        before = self.told.get(recipient.key) or Told(event.level, [], now)
        self.told[recipient.key] = Told(max(event.level, before.level), sorted({*before.rules, *rules}), now)

    def may_alert(self, event: Event, now: datetime, *, opening: bool) -> bool:
        """Backfills share a daily allowance, or one with mixed results would open and close all day."""
        if not is_backfill(event, now):
            return True
        sent = [alert for alert in self.backfill_alerts if now - alert.at < REMINDER]
        self.backfill_alerts = sent
        # One alert is reserved for the first held batch, however many lesser alerts came before it.
        reserved = not any(alert.level == Level.STOPPED for alert in sent)
        used_up = len(sent) + reserved >= BACKFILL_ALERTS or opening * sum(a.opening for a in sent) >= BACKFILL_OPENINGS
        if used_up and not (reserved and event.level == Level.STOPPED):
            self.unannounced |= bool(event.level)
            return False
        sent.append(BackfillAlert(now, event.level, opening))
        return True

    def see_columns(self, digest: str | None, now: datetime) -> None:
        """Recent sets are remembered too, so that a column that comes and goes is reported once."""
        recent = {seen: at for seen, at in self.columns_seen.items() if now - at < _COLUMNS_MEMORY}
        self.columns_seen = recent | ({digest: now} if digest else {})

    def see_warnings(self, failed: frozenset[str], as_of: datetime) -> None:
        """One is over at a batch that is without it some hours on, so a quick feed that wavers is reported once."""
        over = {rule for rule, last in self.warned.items() if abs(as_of - last) >= _WARNING_SPELL} - failed
        self.warned = {
            rule: as_of if rule in failed else last for rule, last in self.warned.items() if rule not in over
        }


def is_backfill(event: Event, now: datetime) -> bool:
    return event.backfill or now - event.as_of > BACKFILL_AGE


def _is_resolved_by(failure: Failure, event: Event, now: datetime) -> bool:
    if event.saw_no_record and not failure.is_fault:
        return False
    # A run for a mistyped date in the future must not keep the incident open until then.
    supersedes = event.as_of >= failure.as_of or (event.as_of <= now < failure.as_of and not is_backfill(event, now))
    if event.level >= failure.level or not (supersedes or event.origin.run_id == failure.run_id):
        return False
    if event.origin.map_index == failure.map_index:
        return True
    # A sibling's success proves nothing, until a whole later run has gone by without this instance failing.
    if event.as_of > failure.as_of and failure.passed_over_by is None:
        failure.passed_over_by = event.as_of
    return failure.passed_over_by is not None and event.as_of > failure.passed_over_by
