"""How old the newest time in a batch may be. The gate and the sensor both judge by this."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import ClassVar
from zoneinfo import ZoneInfo

import durationpy
import isodate
import polars as pl

from airflow_contracts.document import TEXT, Fields, Key, Node, object_of
from airflow_contracts.rules.base import ContractRule, Declared, Outcome, Rule, Stock
from airflow_contracts.values.column import TEMPORAL, Column
from airflow_contracts.values.times import start_of
from airflow_contracts.wording import counted, duration, moment

CLOCK_SKEW = timedelta(minutes=5)
_LONGEST = timedelta(days=36_500)
_SHORT_FORM = re.compile(r"(?:[0-9]+(?:\.[0-9]+)?[smhdw])+")
_KEYS = (
    Key("column", TEXT, "The date or timestamp column whose newest value counts.", needed=True),
    Key("max_age", TEXT, "How old that value may be, such as 90m, 24h, 2d or PT6H.", needed=True),
)


def read_duration(node: Node) -> timedelta:
    text, length = node.text().replace(" ", ""), None
    with suppress(ValueError, OverflowError):
        length = durationpy.from_str(text) if _SHORT_FORM.fullmatch(text) else isodate.parse_duration(text)
    # isodate gives another class for months and years, which have no fixed length.
    if not isinstance(length, timedelta) or not timedelta() < length <= _LONGEST:
        node.wrong("a length of time in s, m, h, d or w, such as 90m, 24h or 2d, or in ISO 8601, such as PT6H")
    return length


@dataclass(frozen=True)
class Freshness(ContractRule):
    column: Column
    max_age: timedelta
    id: ClassVar[str] = "freshness"
    keys = (
        Key("freshness", object_of(_KEYS), "How recent the newest row must be."),
        Key("sla_freshness_jam", {"type": "number"}, "Freshness in hours, on the first timestamp column."),
    )

    @classmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]:
        if "sla_freshness_jam" in fields:
            node = fields["sla_freshness_jam"]
            if "freshness" in fields:
                node.refuse('the contract has both "freshness" and "sla_freshness_jam". Keep one.')
            yield cls._in_hours(node, declared)
        elif "freshness" in fields:
            promise = fields["freshness"].fields(_KEYS)
            column, max_age = promise.get("column", declared.named), promise.get("max_age", read_duration)
            if column and column.type not in TEMPORAL:
                promise["column"].refuse(f'freshness needs a date or timestamp, but "{column.name}" is {column.noun}.')
            if column and max_age:
                yield cls(column, max_age)

    @classmethod
    def _in_hours(cls, node: Node, declared: Declared) -> "Freshness":
        if not 0 < node.number() <= _LONGEST / timedelta(hours=1):
            node.wrong("a number of hours above 0")
        for column in declared.columns.values():
            if column and column.type == "timestamp":
                return cls(column, timedelta(hours=node.number()))
        node.refuse(f"{node.label} needs a timestamp column. Add one.")

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def sentence(self) -> str:
        return f"the newest {self.column.name} is at most {duration(self.max_age)} old"

    def stock(self) -> Stock:
        return Stock(None, "it depends on the time of the run")


class Newest:
    """Follows the newest time through the chunks of a batch."""

    def __init__(self, rule: Freshness, as_of: datetime, now: datetime) -> None:
        self._rule = rule
        self._as_of = as_of.astimezone(UTC)
        self._horizon = max(self._as_of, now.astimezone(UTC)) + CLOCK_SKEW
        self._newest: datetime | None = None
        self._in_future = 0

    def see(self, values: pl.Series) -> None:
        zone = self._rule.column.timezone
        if self._rule.column.type == "date":
            future = values > self._horizon.astimezone(ZoneInfo(zone)).date()
        else:
            values = values.dt.cast_time_unit("us")
            future = values > self._horizon
        self._in_future += int(future.sum())
        latest = (values.filter(~future) if future.any() else values).max()
        if isinstance(latest, date):
            time = latest if isinstance(latest, datetime) else start_of(latest + timedelta(days=1), zone)
            self._newest = max(time.astimezone(UTC), self._newest or time.astimezone(UTC))

    def outcome(self) -> Outcome:
        rule, column = self._rule, self._rule.column
        ignored = f" (ignored: {counted(self._in_future, 'time')} in the future)" if self._in_future else ""
        if self._newest is None:
            return Outcome("failed", f"{column.name} holds no time to judge by{ignored}")
        age = self._as_of - self._newest
        fresh = age <= rule.max_age
        promise = f"the promise is {duration(rule.max_age)}"
        if column.pii:
            found = f"is {'recent enough' if fresh else 'too old'}"
        elif column.type == "date":
            day = (self._newest - timedelta(seconds=1)).astimezone(ZoneInfo(column.timezone)).date()
            found = f"is {day}, " + (f"which ended {duration(age)} before" if age > timedelta() else "current at")
            found += f" {moment(self._as_of)}"
        else:
            found = f"is {moment(self._newest)}, {duration(abs(age))} {'before' if age >= timedelta() else 'after'}"
            found += f" {moment(self._as_of)}"
        return Outcome("passed" if fresh else "failed", f"The newest {column.name} {found}; {promise}{ignored}")
