"""Makes a table hold what a batch has published so far, within a transaction that has the table's lock."""

import logging
import secrets
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

import polars as pl
import sqlalchemy as sa

from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.report import Report
from airflow_contracts.base.wording import counted, listed, moment
from airflow_contracts.connectors.sql.fit import as_sent, misfit
from airflow_contracts.connectors.sql.target import BATCH, LOAD, Target, contract_for_a_table, prepare_table
from airflow_contracts.connectors.sql.upsert import merge, staging_for
from airflow_contracts.connectors.sql.writing import send
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.keys import PrimaryKey
from airflow_contracts.contract.rules.structure import ExtraColumns
from airflow_contracts.gate.load.later import columns_unwritten_by_later_batches
from airflow_contracts.gate.load.marks import batch_mark, load_mark, step_of
from airflow_contracts.gate.load.rows import AcceptedRows
from airflow_contracts.gate.load.utc_rows import refuse_to_mix_with_utc
from airflow_contracts.store.batches import checks_in
from airflow_contracts.store.deliveries import Destination, Load
from airflow_contracts.store.life import Life, is_untracked

log = logging.getLogger(__name__)


class Reconciliation:
    def __init__(self, connection: sa.Connection, life: Life, destination: Destination) -> None:
        self._connection = connection
        self._life = life
        self._batch = life.batch
        self._destination = destination
        self._notes: list[str] = []

    def run(self, asked_for: Collection[str]) -> Load:
        """The reports whose attempts are ``asked_for`` are written again even if the table has their rows."""
        batch = self._batch
        life = self._life
        target = self._prepare_table(contract_for_a_table([batch.contract(step) for step in batch.published]))
        counts_by_mark = self._row_counts_by_mark(target)
        counts: Counter[str | None] = Counter()
        for mark, count in counts_by_mark.items():
            marked_step = step_of(batch, mark)
            counts[marked_step.attempt if marked_step else None] += count
        superseded = counts[None]
        missing = [
            step
            for step in life.steps
            if step.attempt not in asked_for and not self._table_has_step(target, step, counts[step.attempt])
        ]
        loaded_by_others = self._steps_loaded_by_other_code(
            target, [step for step in missing if not counts[step.attempt]], superseded
        )
        steps = [
            step
            for step in life.steps
            if step.attempt in asked_for or (step in missing and step not in loaded_by_others)
        ]
        if not self._destination.upsert:
            self._delete(target, [mark for mark in counts_by_mark if step_of(batch, mark) in (None, *steps)])
        if superseded:
            self._note_superseded(superseded)
        return Load(
            self._destination,
            datetime.now(UTC),
            reports=[report.attempt for report in batch.published],
            written=sum(map(self._write, steps)),
            removed=0 if self._destination.upsert else superseded,
            notes=self._notes,
        )

    def _prepare_table(self, contract: Contract) -> Target:
        never_null = set.intersection(*(self._batch.contract(step).never_null for step in self._batch.published))
        return prepare_table(
            self._connection, self._destination.table, contract, self._upsert_key(contract), never_null
        )

    def _upsert_key(self, contract: Contract) -> list[str]:
        """A step that was judged before its contract had a primary key uses the key of the latest step."""
        if not self._destination.upsert:
            return []
        key = _primary_key(contract) or _primary_key(self._batch.contract(self._batch.published[-1]))
        if not key or not contract.columns.keys() >= set(key):
            raise UsageError(f"An upsert needs a primary_key that blocks, of plain columns. Give {contract.name} one.")
        return key

    def _row_counts_by_mark(self, target: Target) -> dict[str | None, int]:
        mark = target.column(LOAD)
        of_batch = sa.select(mark, sa.func.count()).where(target.column(BATCH) == batch_mark(self._batch))
        return {row[0]: row[1] for row in self._connection.execute(of_batch.group_by(mark))}

    def _table_has_step(self, target: Target, step: Report, count: int) -> bool:
        """After an upsert, later batches may have taken over any of a step's rows, so they cannot be counted."""
        if not self._destination.upsert:
            return count == step.published_rows
        return bool(count) or (self._life.is_in(step, self._destination) and self._has_row_where(target, sa.true()))

    def _steps_loaded_by_other_code(self, target: Target, absent: Sequence[Report], superseded: int) -> list[Report]:
        """The steps to skip, because a team's own code was given their rows and may have loaded them.

        Such code leaves no marks, so this is assumed whenever the table has unmarked rows.
        """
        handed_over = [
            step for step in absent if any(handover.bypassed_loader for handover in self._life.handovers_of(step))
        ]
        if superseded:  # format 1 did not record the loader, but these marks show that it was ours
            handed_over = [step for step in handed_over if not is_untracked(step)]
        if not handed_over or not self._has_row_where(target, target.column(BATCH).is_(None)):
            return []
        self._notes.append(
            f"Left out {counted(sum(step.published_rows for step in handed_over), 'row')} that other code was given, "
            "since the table has rows that this loader did not write. If it lacks them, run load with --whole."
        )
        return handed_over

    def _has_row_where(self, target: Target, condition: sa.ColumnElement[bool]) -> bool:
        return bool(self._connection.execute(sa.select(1).select_from(target.table).where(condition).limit(1)).first())

    def _delete(self, target: Target, marks: Sequence[str | None]) -> None:
        for mark in marks:
            of_batch = target.column(BATCH) == batch_mark(self._batch)
            self._connection.execute(target.table.delete().where(of_batch, target.column(LOAD) == mark))

    def _note_superseded(self, count: int) -> None:
        check = self._batch.check
        checks = (stored.check for stored in checks_in(self._batch.folder.parent) if stored.check.mode == "enforce")
        earlier = next((report for report in checks if report.attempt < check.attempt), None)
        why = f"The batch was checked again at {moment(datetime.fromisoformat(check.checked_at))}"
        if earlier and earlier.sources != check.sources:
            why += f", from {listed(check.sources, 3)} in place of {listed(earlier.sources, 3)}"
        rows = f"{counted(count, 'row')} of an earlier check"
        if self._destination.upsert:
            self._notes.append(f"The table had {rows}, and an upsert deletes none. {why}.")
        else:
            self._notes.append(f"Removed {rows}. {why}, and has published {counted(self._life.published, 'row')}.")

    def _write(self, step: Report) -> int:
        connection = self._connection
        contract = self._batch.contract(step)
        rows = AcceptedRows.of(self._batch, step)
        target = self._prepare_table(contract)
        if contract.extra_columns == "keep" and any(rule.id == ExtraColumns.id for rule in step.failures):
            log.warning("The batch has columns that are not in the contract. They are not loaded.")
        refuse_to_mix_with_utc(connection, target, contract, self._batch, str(self._destination))
        target = target.without(contract.columns.keys() - rows.columns.keys())
        if not self._destination.upsert:
            return self._send(target, target.table, rows, step)
        staging = staging_for(connection, target, f"contract_load_{secrets.token_hex(6)}")
        sent = self._send(target, staging, rows, step)
        merged = merge(
            connection,
            target,
            staging,
            self._upsert_key(contract),
            rows.absent,
            columns_unwritten_by_later_batches(self._batch, rows.columns),
        )
        if merged < sent:
            self._notes.append(f"Left alone, since a later batch has written there: {counted(sent - merged, 'row')}.")
        return merged

    def _send(self, target: Target, into: sa.TableClause, rows: AcceptedRows, step: Report) -> int:
        dialect = self._connection.dialect
        count = 0
        marks = (batch_mark(self._batch), load_mark(self._batch, step))
        for columns in rows.chunks():
            sent = []
            for (name, column), values in zip(rows.columns.items(), columns, strict=True):
                sql_type = target.types[name]
                if change := misfit(column, values, sql_type, dialect.name):
                    type_name = (
                        "of an unknown type" if isinstance(sql_type, sa.types.NullType) else sql_type.compile(dialect)
                    )
                    raise UsageError(
                        f'{self._destination} would {change} a value of "{name}", which is {column.noun}: its column '
                        f"is {type_name}. Nothing was loaded. Change that column's type."
                    )
                sent.append(as_sent(column, values, sql_type, dialect.name))
            size = len(columns[0])
            send(self._connection, into, [*sent, *(pl.repeat(mark, size, eager=True) for mark in marks)])
            count += size
        if count != step.published_rows:
            raise StoreError(
                f"{rows.folder} has {count:,} rows, and its report says {step.published_rows:,}. Restore it."
            )
        return count


def _primary_key(contract: Contract) -> list[str]:
    rules = (rule for rule in contract.rules_of(PrimaryKey) if not contract.only_warns(rule))
    return [part.name for rule in rules for part in rule.parts]
