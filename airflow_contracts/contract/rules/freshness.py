"""How old a batch's newest time may be. The gate, the sensor and the watchdog all judge by this."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import ClassVar, Self
from zoneinfo import ZoneInfo

import polars as pl

from airflow_contracts.base.clock import DURATION_FORMS, LONGEST, parse_duration
from airflow_contracts.base.wording import duration, moment
from airflow_contracts.contract.rules.allowed import Allowed
from airflow_contracts.contract.rules.base import ContractRule, Declared, Rule
from airflow_contracts.contract.rules.in_database import (
    Figures,
    SqlRows,
)
from airflow_contracts.contract.rules.lag import Lag
from airflow_contracts.contract.rules.newest import Newest, NewestForWarning, Reading
from airflow_contracts.contract.rules.questions import (
    GxExport,
)
from airflow_contracts.contract.rules.segments import SEGMENT_TYPES, Segmenting
from airflow_contracts.contract.rules.shift import REWORDED, TIGHTENED, UNCLASSIFIED, WEAKENED, Shift, moved
from airflow_contracts.contract.rules.state import Context, RuleState
from airflow_contracts.contract.types.column import TEMPORAL, Column
from airflow_contracts.contract.types.literals import literals
from airflow_contracts.contract.types.times import start_of
from airflow_contracts.contract.yaml import TEXT, Fields, Key, Node, list_of, object_of

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = timedelta(days=1)
_MAX_AGE = Key("max_age", TEXT, "It says how old the data may be, such as 90m, 24h, 2d or PT6H.")
_KEYS = (
    Key("column", TEXT, "The date or timestamp column whose newest value counts. By default, the file's own time."),
    _MAX_AGE,
    Key("max_lag", TEXT, "How old the oldest unread message of a topic may be. By default, max_age."),
    Key("per", TEXT, "A column, such as region, each of whose values must have fresh data."),
    Key("warn_after", TEXT, "An age below max_age at which the owner is told, and nobody is paged."),
    Key("skip_days", list_of({"enum": list(_DAYS)}), "Days of the week on which data does not age."),
    Key("holidays", list_of(TEXT), "Dates on which data does not age."),
)
_AGE_OR_ONLY_LAG = {"anyOf": [{"required": ["max_age"]}, {"required": ["max_lag"], "maxProperties": 1}]}


@dataclass(frozen=True)
class Freshness(ContractRule):
    column: Column | None
    max_age: timedelta
    timezone: str
    warn_after: timedelta | None = field(default=None, compare=False)
    """A change to it shows in the rule Lateness."""
    skip_days: frozenset[int] = frozenset()
    holidays: frozenset[date] = frozenset()
    per: Segmenting | None = None
    id: ClassVar[str] = "freshness"
    runs_in_partitions = True
    keys = (
        Key("freshness", object_of(_KEYS) | _AGE_OR_ONLY_LAG, "How recent the data must be."),
        Key("sla_freshness_jam", {"type": "number"}, "Freshness in hours, on the first timestamp column."),
    )

    @classmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]:
        if "sla_freshness_jam" in fields:
            node = fields["sla_freshness_jam"]
            if "freshness" in fields:
                node.refuse('the contract has both "freshness" and "sla_freshness_jam". Keep one.')
            yield _in_hours(node, declared)
        elif "freshness" in fields:
            given = fields["freshness"].fields(_KEYS)
            max_lag = given.get("max_lag", read_duration)
            if given.nodes.keys() != {"max_lag"}:
                rule = _promise(given, declared)
                yield from (rule, Lateness(rule, rule.warn_after)) if rule.warn_after else (rule,)
            if max_lag:
                yield Lag(max_lag)

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(filter(None, (self.column, self.per.column if self.per else None)))

    @property
    def subject(self) -> str:
        if self.column and self.per:
            return f"newest {self.column.name} of the stalest {self.per.column.name}"
        return f"newest {self.column.name}" if self.column else "source's modification time"

    @property
    def sentence(self) -> str:
        return f"the {self.subject} is at most {duration(self.max_age)} old{self._not_counting}"

    @property
    def _not_counting(self) -> str:
        days = [_DAYS[day].title() for day in sorted(self.skip_days)] + ["holidays"] * bool(self.holidays)
        return f", not counting {', '.join(days)}" if days else ""

    def start(self, context: Context) -> RuleState:
        return Newest.start(self, context)

    def in_sql(self, rows: SqlRows) -> Figures:
        return Newest.in_sql(self, rows)

    def gx_export(self) -> GxExport:
        return GxExport(None, "it depends on the time of the run")

    def shift_from(self, old: Self) -> Shift:
        if (old.column and old.column.name) != (self.column and self.column.name):
            return UNCLASSIFIED
        days_off = moved(old.skip_days | old.holidays, self.skip_days | self.holidays, WEAKENED)
        segments = _segments_moved(old.per, self.per)
        return moved(old.max_age, self.max_age, WEAKENED) | days_off | segments

    def age(self, since: datetime, until: datetime) -> timedelta:
        """The time that passed, less skipped days. All is in UTC, where a day may have 23 or 25 hours."""
        since = since.astimezone(UTC)
        until = until.astimezone(UTC)
        age = until - since
        if age <= timedelta() or not (self.skip_days or self.holidays):
            return age
        day = max(since, until - 2 * LONGEST).astimezone(ZoneInfo(self.timezone)).date()
        while (start := start_of(day, self.timezone)) < until:
            if day.weekday() in self.skip_days or day in self.holidays:
                age -= min(until, start_of(day + _DAY, self.timezone)) - max(since, start)
            day += _DAY
        return age

    def reading(self, newest: datetime, as_of: datetime) -> Reading:
        """For a date, ``newest`` is the end of its day."""
        age = self.age(newest, as_of)
        if self.reads_pii:
            found = "not shown"
        elif self.column and self.column.type == "date":
            day = (newest - timedelta(seconds=1)).astimezone(ZoneInfo(self.timezone)).date()
            found = (
                f"{day}, {f'which ended {duration(age)} before' if newest < as_of else 'current at'} {moment(as_of)}"
            )
        else:
            found = f"{moment(newest)}, {duration(abs(age))} {'before' if newest <= as_of else 'after'} {moment(as_of)}"
        message = f"The {self.subject} is {found}{self._not_counting}; the promise is {duration(self.max_age)}"
        seconds = None if self.reads_pii else max(0, age.total_seconds())
        if age > self.max_age:
            return Reading("stale", message, seconds)
        if self.warn_after and age > self.warn_after:
            return Reading("late", f"{message}, with a warning after {duration(self.warn_after)}", seconds)
        return Reading("fresh", message, seconds)


@dataclass(frozen=True)
class Lateness(Rule):
    promise: Freshness = field(compare=False)
    after: timedelta
    id: ClassVar[str] = "freshness.warn_after"
    when_dropped = REWORDED
    runs_in_partitions = True
    can_block = False

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.promise.columns

    @property
    def sentence(self) -> str:
        return f"the {self.promise.subject} is usually at most {duration(self.after)} old"

    def start(self, context: Context) -> RuleState:
        return NewestForWarning.start(self.promise, context)

    def in_sql(self, rows: SqlRows) -> Figures:
        return NewestForWarning.in_sql(self.promise, rows)

    def gx_export(self) -> GxExport:
        return self.promise.gx_export()

    def shift_from(self, old: Self) -> Shift:
        return REWORDED


def _promise(fields: Fields, declared: Declared) -> Freshness:
    if "max_age" not in fields:
        fields.node.note(f'{fields.node.label} has no "max_age". Add it. {_MAX_AGE.help}')
    column = fields.get("column", declared.named)
    max_age = fields.get("max_age", read_duration)
    warn_after = fields.get("warn_after", read_duration)
    skip_days = frozenset(fields.get("skip_days", lambda days: days.each(_weekday)) or ())
    holidays = frozenset(fields.get("holidays", lambda days: days.each(read_date)) or ())
    if column and column.type not in TEMPORAL:
        fields["column"].note(f'freshness needs a date or timestamp, but "{column.name}" is {column.noun}.')
    if len(skip_days) == len(_DAYS):
        fields["skip_days"].note("with every day skipped, data would never be stale. Leave a day out.")
    if max_age and warn_after and warn_after >= max_age:
        fields["warn_after"].note("warn_after must be shorter than max_age. Shorten or remove it.")
    per = fields.get("per", lambda node: _segmenting(node, declared))
    if "per" in fields and ("column" not in fields or (per and per.column == column)):
        fields["per"].refuse('per needs another column to take the time from. Name it, as in "column: created_at".')
    return Freshness(column, max_age or fields.node.give_up(), declared.timezone, warn_after, skip_days, holidays, per)


def _segmenting(node: Node, declared: Declared) -> Segmenting:
    column = declared.named(node)
    if column.type not in SEGMENT_TYPES:
        node.refuse(f'per names "{column.name}", which is {column.noun}. Name a string, integer, boolean or date.')
    lists = (rule.choices.values for rule in declared.rules if isinstance(rule, Allowed) and rule.column == column)
    allowed = next((tuple(values.cast(pl.String)) for values in lists), None)
    return Segmenting(column, allowed, any(other and other.pii for other in declared.columns.values()))


def _segments_moved(old: Segmenting | None, new: Segmenting | None) -> Shift:
    if old and new:
        return REWORDED if old.column.name == new.column.name else UNCLASSIFIED
    return WEAKENED if old else TIGHTENED if new else REWORDED


def _in_hours(node: Node, declared: Declared) -> Freshness:
    if not 0 < node.number() <= LONGEST / timedelta(hours=1):
        node.wrong("a number of hours above 0")
    for column in declared.columns.values():
        if column and column.type == "timestamp" and not column.in_array:
            return Freshness(column, timedelta(hours=node.number()), declared.timezone)
    node.refuse(f"{node.label} needs a timestamp column. Add one.")


def read_duration(node: Node) -> timedelta:
    return parse_duration(node.text()) or node.wrong(DURATION_FORMS)


def _weekday(node: Node) -> int:
    short = node.text().lower()[:3]
    return _DAYS.index(short if short in _DAYS else node.choice(_DAYS))


def read_date(node: Node) -> date:
    day: date = literals([node], Column("", "date")).values.item()
    return day
