"""A column of times with no zone holds the clock of the contract's zone, which is how such a column is read."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import Column, folded
from airflow_contracts.contract.types.series import null_unless
from airflow_contracts.contract.types.times import from_ticks
from airflow_contracts.gate.load.marks import FORMAT_1_LENGTH, LOAD
from airflow_contracts.gate.load.target import Target
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.history import current_batches

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def holds_local_time(column: Column, kind: Any, dialect: str) -> bool:
    """SQLite is sent text, which carries its offset."""
    has_no_zone = isinstance(kind, sa.DateTime) and not kind.timezone and dialect != "sqlite"
    return has_no_zone and column.type == "timestamp" and column.timezone != "UTC"


def local_times(values: pl.Series, column: Column) -> pl.Series:
    """Null where the local time would be read as another instant, or as none."""
    ticks = values.dt.convert_time_zone(column.timezone).dt.replace_time_zone(None).to_physical()
    # Polars knows no daylight saving from the year 2100 on.
    doubtful = (~_reads_back(ticks, values, column)).arg_true()
    if len(doubtful):
        instants = values.gather(doubtful).to_physical()
        local = {instant: _local_ticks(instant, column) for instant in instants.unique()}
        ticks = ticks.scatter(doubtful, instants.replace_strict(local, return_dtype=pl.Int64))
        ticks = null_unless(ticks, _reads_back(ticks, values, column))
    return ticks.cast(pl.Datetime(column.unit))


def _reads_back(ticks: pl.Series, values: pl.Series, column: Column) -> pl.Series:
    return from_ticks(ticks, column.unit, column, utc=False).eq_missing(values)


def _local_ticks(instant: int, column: Column) -> int | None:
    per_second = 10**9 if column.unit == "ns" else 10**6
    with suppress(OverflowError):
        offset = (_EPOCH + timedelta(seconds=instant // per_second)).astimezone(ZoneInfo(column.timezone)).utcoffset()
        return instant + int((offset or timedelta()).total_seconds()) * per_second
    return None


def refuse_to_mix_with_utc(
    connection: sa.Connection, target: Target, contract: Contract, batch: StoredBatch, place: str
) -> None:
    """Rows with a mark of format 1 have UTC in such a column."""
    dialect = connection.dialect
    columns = contract.columns.items()
    names = [target.names[name] for name, c in columns if holds_local_time(c, target.types[name], dialect.name)]
    if not names:
        return
    has_time = sa.or_(*(target.table.c[name].is_not(None) for name in names))
    in_utc = sa.select(1).where(sa.func.length(target.column(LOAD)) == FORMAT_1_LENGTH, has_time).limit(1)
    if not connection.execute(in_utc).first():
        return
    # The statement marks whole rows as converted, so it must cover what any version of the contract wrote.
    checks = current_batches(batch.contract_folder, "passed", "partial", "failed")
    versions = (other.contract(step) for other in checks for step in other.published if step.format == 1)
    written = {folded(name): column for version in versions for name, column in version.columns.items()}
    for name, kind in target.all_columns.items():
        if (
            name not in names
            and folded(name) in written
            and holds_local_time(written[folded(name)], kind, dialect.name)
        ):
            names.append(name)
    quoting = dialect.identifier_preparer
    table, mark = quoting.format_table(target.table), quoting.quote(target.names[LOAD])
    quoted = [quoting.quote(name) for name in names]
    converted = ", ".join(f"{n} = {n} AT TIME ZONE 'UTC' AT TIME ZONE '{contract.timezone}'" for n in quoted)
    retyped = ", ".join(f"ALTER {n} TYPE timestamptz USING {n} AT TIME ZONE 'UTC'" for n in quoted)
    raise UsageError(
        f"{place} has rows that airflow-contracts 0.1 wrote in UTC into {', '.join(names)}, which has no zone. "
        f"New rows would be in {contract.timezone}, so nothing was loaded. Convert the earlier rows, once. "
        f"On PostgreSQL:\nUPDATE {table} SET {converted}, {mark} = {mark} || '/local' "
        f"WHERE length({mark}) = {FORMAT_1_LENGTH};\n"
        f"Or, if every row there is in UTC, give the column a zone:\nALTER TABLE {table} {retyped};"
    )
