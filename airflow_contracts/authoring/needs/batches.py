"""What a contract promises of a published batch as a whole: how much of it is there, and how old it can be."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction

from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.deduplicate.rules import Deduplicate
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.rules.row_count import RowCount
from airflow_contracts.contract.tolerance import Tolerance
from airflow_contracts.contract.types.times import start_of

_LONGEST_SPAN = timedelta(days=100)
"""What is proved for this age holds for any longer one, and working out an age takes a step for each day."""


def records(contract: Contract) -> RowCount:
    """How many records a batch that is published arrived with."""
    return next((rule for rule in contract.rules_of(RowCount) if not contract.only_warns(rule)), RowCount(0))


def tolerances(contract: Contract) -> list[Tolerance]:
    """Those that add up to the most that is quarantined: a rule's higher limit comes on top of the default."""
    default = contract.tolerance
    found = [default]
    for rule_id, limit in contract.limits.items():
        own = limit.hold_above
        if own and rule_id not in contract.warn and (own.percent != default.percent or own.amount > default.amount):
            found.append(own)
    return [tolerance for tolerance in found if tolerance.amount]


def quarantines_at_most(contract: Contract, wanted: Tolerance) -> bool:
    sizes = records(contract)
    if wanted.percent:
        # A number of rows is the largest share of the smallest batch.
        smallest = max(sizes.fewest, 1)
        return wanted.amount == 100 or _quarantined(contract, smallest) <= wanted.rows_of(smallest)
    if sizes.most is None and any(tolerance.percent for tolerance in tolerances(contract)):
        return False
    return math.floor(_quarantined(contract, sizes.most or 0)) <= wanted.amount


def fewest_published(contract: Contract) -> int:
    fewest = records(contract).fewest
    if not fewest or contract.rules_of(Deduplicate):
        return 0
    if sum(tolerance.amount for tolerance in tolerances(contract) if tolerance.percent) >= 100:
        return 1
    return max(1, math.ceil(fewest - _quarantined(contract, fewest)))  # a batch with no good row is held


def publishes_every_row(contract: Contract) -> bool:
    return not tolerances(contract) and not contract.rules_of(Deduplicate)


def _quarantined(contract: Contract, total: int) -> Fraction:
    return sum((tolerance.rows_of(total) for tolerance in tolerances(contract)), Fraction())


def is_as_fresh(promised: Freshness, wanted: Freshness) -> bool:
    """By their ages and days off alone."""
    if promised.timezone == wanted.timezone or not (promised.skip_days or promised.holidays):
        in_wanted_terms = replace(promised, column=wanted.column, per=wanted.per)
        if not in_wanted_terms.shift_from(wanted).looser:
            return True
    # Otherwise data that is too old on the wall clock must be stale, even if it aged through the days off.
    span = min(wanted.max_age, _LONGEST_SPAN) + timedelta(microseconds=1)
    starts = [start_of(day, promised.timezone) for day in _days_off(promised, span)]
    return bool(starts) and all(promised.age(start, start + span) > promised.max_age for start in starts)


def _days_off(promised: Freshness, span: timedelta) -> Iterator[date]:
    """Data ages least from the start of one. A whole year has each change of the clocks."""
    today = datetime.now(UTC).date()
    days = {today + timedelta(days=ahead) for ahead in range(371)}
    for holiday in promised.holidays:
        if 1 < holiday.year < date.max.year:
            days |= {holiday - timedelta(days=back) for back in range(span.days + 2)}
    return (day for day in days if day.weekday() in promised.skip_days or day in promised.holidays)
