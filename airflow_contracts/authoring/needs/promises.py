"""Proves that what a contract publishes keeps a need. Whatever is not proved here is not met."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import polars as pl

from airflow_contracts.authoring.changes.rules import implies
from airflow_contracts.authoring.needs import batches
from airflow_contracts.authoring.needs.values import Values, limits_of
from airflow_contracts.contract import Contract
from airflow_contracts.contract.needs.model import ColumnExists, ContractExists, FewQuarantined, Need
from airflow_contracts.contract.rules.allowed import Allowed
from airflow_contracts.contract.rules.base import ColumnRule, ExpectationRule, RowRule, Rule
from airflow_contracts.contract.rules.bounds import Length, Range
from airflow_contracts.contract.rules.check import Check
from airflow_contracts.contract.rules.deduplicate.rules import Deduplicate
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.rules.group.rules import Group, GroupCheck
from airflow_contracts.contract.rules.keys import KeyRule, PrimaryKey
from airflow_contracts.contract.rules.lag import Lag
from airflow_contracts.contract.rules.patterns import Format, Pattern
from airflow_contracts.contract.rules.required import Required
from airflow_contracts.contract.rules.row_count import RowCount
from airflow_contracts.contract.rules.structure import Type
from airflow_contracts.contract.types.column import TEMPORAL, Column

if TYPE_CHECKING:
    from airflow_contracts.authoring.needs.conditions import Condition

R = TypeVar("R")


class Promises:
    """A contract's blocking rules. One that warns promises nothing, since a replay can publish past its limit."""

    def __init__(self, contract: Contract, *, with_warnings: bool = False) -> None:
        self.contract = contract
        self.rules = [rule for rule in contract.rules if with_warnings or not contract.only_warns(rule)]
        self._paths = {column.shape: column for column in contract.paths}

    def column(self, wanted: Column) -> Column | None:
        """By the name that is published, which no alias or other case is."""
        own = self._paths.get(wanted.shape)
        return own if own and own.name == wanted.name else None

    def meet(self, need: Need) -> bool:
        wanted = need.wanted
        if not all(map(self.column, wanted.columns)):
            return False
        match wanted:
            case ContractExists() | ColumnExists():
                return True
            case FewQuarantined():
                return batches.quarantines_at_most(self.contract, wanted.tolerance)
            case Type():
                return self.values(wanted.column).fit(wanted.column)
            case Required():
                return wanted.column.name in self._required
            case KeyRule():
                return self._is_key(wanted)
            case Range() | Allowed() | Length() | Pattern() | Format():
                return self._keeps_values(wanted)
            case Check():
                return all(self._holds(part, need.timezone) for part in conditions_in(wanted))
        return self._keeps_batch(wanted, need.timezone)

    def _keeps_batch(self, wanted: Rule, timezone: str) -> bool:
        match wanted:
            case RowCount():
                most = batches.records(self.contract).most
                return implies(RowCount(batches.fewest_published(self.contract), most), wanted)
            case Freshness():
                return any(self._is_fresh(rule, wanted) for rule in self._of(Freshness))
            case Lag():
                lags = self._of(Lag)
                if not self.contract.rules_of(Lag):
                    lags = [Lag(rule.max_age) for rule in self._of(Freshness)]
                return any(implies(lag, wanted) for lag in lags)
            case Deduplicate():
                return any(rule.span >= wanted.span and _covers(rule.key, wanted.key) for rule in self._of(Deduplicate))
            case GroupCheck() if not self._of(Group) or self.contract.rules_of(Deduplicate):
                return False  # a part of a group may be published
            case ExpectationRule() if not (isinstance(wanted, RowRule) or batches.publishes_every_row(self.contract)):
                return False  # the contract judges rows that are then not published
        return self._has_same(wanted, timezone)

    def _of(self, kind: type[R]) -> list[R]:
        return [rule for rule in self.rules if isinstance(rule, kind)]

    def _has_same(self, wanted: Rule, timezone: str) -> bool:
        if timezone != self.contract.timezone and _may_read_timezone(wanted):
            return False
        return self._has_types(wanted.columns) and any(implies(rule, wanted) for rule in self.rules)

    def _has_types(self, columns: Iterable[Column]) -> bool:
        """The same condition may round or overflow on another type."""
        pairs = ((self._paths[column.shape], column) for column in columns)
        return all((own.type, own.scale) == (wanted.type, wanted.scale) for own, wanted in pairs)

    @cached_property
    def _conditions(self) -> list["Condition"]:
        return [part for check in self._of(Check) for part in conditions_in(check)]

    def values(self, wanted: Column) -> Values:
        own = self._paths[wanted.shape]
        rules = [rule for rule in self._of(ColumnRule) if rule.column.name == own.name]
        limits = [limit for rule in rules if isinstance(rule, Range) for limit in limits_of(rule)]
        limits += [limit for part in self._conditions for limit in part.limits if limit.column == own.name]
        return Values(own, rules, limits)

    def _keeps_values(self, wanted: Range | Allowed | Length | Pattern | Format) -> bool:
        values = self.values(wanted.column)
        if not values.compare_with(wanted.column):
            return False
        if isinstance(wanted, Range):
            return all(map(values.keep, limits_of(wanted)))
        if isinstance(wanted, Allowed):
            return values.all_pass(wanted)
        if isinstance(wanted, Length) and not wanted.shortest and wanted.longest is None:
            return True
        return any(implies(rule, wanted) for rule in values.rules) or values.all_pass(wanted)

    @cached_property
    def _never_null(self) -> set[str]:
        """In any row, whereas ``required`` lets the member of a null object be null."""
        named = {part.name for key in self._of(PrimaryKey) for part in key.parts}
        named |= {part.not_null for part in self._conditions if part.not_null}
        required = {rule.column.name for rule in self._of(Required)}

        def within(columns: Iterable[Column]) -> Iterator[str]:
            for column in columns:
                if column.name in required or any(part.name in named for part in column.walk()):
                    yield column.name
                    yield from within(column.parts if column.type == "object" else ())

        return set(within(self.contract.columns.values()))

    @property
    def _required(self) -> set[str]:
        return self._never_null | {rule.column.name for rule in self._of(Required)}

    def _is_key(self, wanted: KeyRule) -> bool:
        is_complete = wanted.null_passes or {part.name for part in wanted.columns} <= self._never_null
        return is_complete and any(_covers(key.columns, wanted.columns) for key in self._of(KeyRule))

    def _holds(self, wanted: "Condition", timezone: str) -> bool:
        if wanted.not_null:
            return wanted.not_null in self._never_null
        if wanted.limits:
            values = self.values(wanted.columns[0])
            if values.compare_with(wanted.columns[0]) and all(map(values.keep, wanted.limits)):
                return True
        if not self._has_types(wanted.columns):
            return False
        is_same_zone = timezone == self.contract.timezone or not wanted.reads_timezone
        if is_same_zone and any(part.meaning == wanted.meaning for part in self._conditions):
            return True
        return self._holds_for_each_choice(wanted, timezone)

    def _holds_for_each_choice(self, wanted: "Condition", timezone: str) -> bool:
        from airflow_contracts.contract.rules import sql  # noqa: PLC0415 - the parser is slow to import

        if len(wanted.columns) != 1 or wanted.reads_clock:
            return False
        values = self.values(wanted.columns[0])
        choices = values.typed_choices
        if choices is None:
            return False
        if values.column.name not in self._never_null:
            choices = pl.concat([choices, values.column.nulls(1)])
        try:
            return bool(sql.holds(wanted.sql, {values.column: choices}, timezone, sql.EPOCH).all())
        except sql.SqlError:  # such as NULL, which is no condition by itself
            return False

    def _is_fresh(self, promised: Freshness, wanted: Freshness) -> bool:
        if wanted.column:
            if not (promised.column and promised.column.name == wanted.column.name):
                return False
            # A date ages from the end of its day, which depends on the zone.
            is_same_zone = wanted.column.type != "date" or promised.timezone == wanted.timezone
            if not (is_same_zone and self._has_types(wanted.columns)):
                return False
        return self._has_segments(promised, wanted) and batches.is_as_fresh(promised, wanted)

    def _has_segments(self, promised: Freshness, wanted: Freshness) -> bool:
        if not wanted.per:
            return True
        if not promised.per or promised.per.column.name != wanted.per.column.name:
            return False
        # Values that are not allowed are in no segment, and are published where that rule only warns.
        if promised.per.allowed is None or self.values(wanted.per.column).typed_choices is not None:
            return True
        return wanted.per.allowed is not None and set(wanted.per.allowed) <= set(promised.per.allowed)


def conditions_in(check: Check) -> list["Condition"]:
    from airflow_contracts.authoring.needs.conditions import conditions_of  # noqa: PLC0415 - the parser is slow

    return conditions_of(check.sql, check.reads)


def _may_read_timezone(rule: Rule) -> bool:
    if isinstance(rule, GroupCheck):
        from airflow_contracts.authoring.needs.conditions import conditions_of  # noqa: PLC0415 - as above

        return any(part.reads_timezone for part in conditions_of(rule.sql, rule.reads))
    return not isinstance(rule, Group) and any(column.type in TEMPORAL for column in rule.columns)


def _covers(key: Sequence[Column], wanted: Collection[Column]) -> bool:
    """Whether rows that differ in the key also differ in the wanted columns. No columns stand for the whole row."""
    return not wanted or (bool(key) and {part.name for part in key} <= {part.name for part in wanted})
