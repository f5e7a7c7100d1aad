"""Refuses to mix local times with the UTC times that format 1 loaded into columns with no zone."""

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.local_times import holds_local_time
from airflow_contracts.connectors.sql.target import LOAD, Target
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import folded
from airflow_contracts.gate.load.marks import FORMAT_1_LENGTH
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.history import confirmed
from airflow_contracts.store.timeline import Timeline


def refuse_to_mix_with_utc(target: Target, contract: Contract, batch: StoredBatch, place: str) -> None:
    """Raise, with SQL that converts them, if rows loaded by format 1 have UTC in a column with no zone."""
    columns = contract.columns.items()
    names = [target.spelling(name) for name, declared in columns if holds_local_time(declared, target.capacity(name))]
    if not names or not target.has_marks:
        return
    has_time = sa.or_(*(target.table.c[name].is_not(None) for name in names))
    if not target.has_row(sa.func.length(target.column(LOAD)) == FORMAT_1_LENGTH, has_time):
        return
    # The statement marks whole rows as converted, so it must cover what any version of the contract wrote.
    checks = confirmed(batch.contract_folder, Timeline(batch.contract_folder).batches("published"))
    versions = (other.contract(step) for other in checks for step in other.published if step.format == 1)
    written = {folded(name): column for version in versions for name, column in version.columns.items()}
    for name, capacity in target.capacities.items():
        if name not in names and folded(name) in written and holds_local_time(written[folded(name)], capacity):
            names.append(name)
    quoting = target.writing.connection.dialect.identifier_preparer
    table = quoting.format_table(target.table)
    mark = quoting.quote_identifier(target.spelling(LOAD))
    quoted = [quoting.quote_identifier(name) for name in names]
    converted = ", ".join(f"{n} = {n} AT TIME ZONE 'UTC' AT TIME ZONE '{contract.timezone}'" for n in quoted)
    retyped = ", ".join(f"ALTER {n} TYPE timestamptz USING {n} AT TIME ZONE 'UTC'" for n in quoted)
    raise UsageError(
        f"{place} has rows that airflow-contracts 0.1 wrote in UTC into {', '.join(names)}, which has no zone. "
        f"New rows would be in {contract.timezone}, so nothing was loaded. Convert the earlier rows, once. "
        f"On PostgreSQL:\nUPDATE {table} SET {converted}, {mark} = {mark} || '/local' "
        f"WHERE length({mark}) = {FORMAT_1_LENGTH};\n"
        f"Or, if every row there is in UTC, give the column a zone:\nALTER TABLE {table} {retyped};"
    )
