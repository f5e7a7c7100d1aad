"""Which rows are old. `freshness` goes by the newest row, so it passes an old file that has one fresh row."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.types.column import Column

_LEAST_AGE = timedelta(days=1)


@dataclass(frozen=True)
class Old:
    column: Column
    age: timedelta
    before: pl.Series
    """One value, of the column's type."""


def old_rows_of(contract: Contract, as_of: datetime) -> Old | None:
    promise = next(iter(contract.rules_of(Freshness)), None)
    if promise is None or promise.column is None or promise.column.pii:
        return None
    # Well past the promise, so that a late run has no more old rows than another.
    age = max(2 * promise.max_age, _LEAST_AGE)
    time = as_of.astimezone(UTC) - age
    before = time.astimezone(ZoneInfo(contract.timezone)).date() if promise.column.type == "date" else time
    return Old(promise.column, age, pl.Series([before]).cast(promise.column.dtype))
