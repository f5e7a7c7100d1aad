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
from airflow_contracts.connectors.sql.target import BATCH, LOAD, Target, contract_for_a_table, prepared
from airflow_contracts.connectors.sql.upsert import merge, staging_for
from airflow_contracts.connectors.sql.writing import send
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.keys import PrimaryKey
from airflow_contracts.contract.rules.structure import ExtraColumns
from airflow_contracts.gate.load.later import columns_left_by_later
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
        batch, life = self._batch, self._life
        target = self._prepared(contract_for_a_table([batch.contract(step) for step in batch.published]))
        found = self._counts(target)
        counts: Counter[str | None] = Counter()
        for mark, count in found.items():
            counts[step.attempt if (step := step_of(batch, mark)) else None] += count
        superseded = counts[None]
        lacking = [s for s in life.steps if s.attempt not in asked_for and not self._has(target, s, counts[s.attempt])]
        others = self._left_to_others(target, [step for step in lacking if not counts[step.attempt]], superseded)
        steps = [s for s in life.steps if s.attempt in asked_for or (s in lacking and s not in others)]
        if not self._destination.upsert:
            self._delete(target, [mark for mark in found if step_of(batch, mark) in (None, *steps)])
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

    def _prepared(self, contract: Contract) -> Target:
        never_null = set.intersection(*(self._batch.contract(step).never_null for step in self._batch.published))
        return prepared(self._connection, self._destination.table, contract, self._key_of(contract), never_null)

    def _key_of(self, contract: Contract) -> list[str]:
        """A step that was judged before its contract had a key goes by the latest step's."""
        if not self._destination.upsert:
            return []
        key = _primary_key(contract) or _primary_key(self._batch.contract(self._batch.published[-1]))
        if not key or not contract.columns.keys() >= set(key):
            raise UsageError(f"An upsert needs a primary_key that blocks, of plain columns. Give {contract.name} one.")
        return key

    def _counts(self, target: Target) -> dict[str | None, int]:
        mark = target.column(LOAD)
        of_batch = sa.select(mark, sa.func.count()).where(target.column(BATCH) == batch_mark(self._batch))
        return {row[0]: row[1] for row in self._connection.execute(of_batch.group_by(mark))}

    def _has(self, target: Target, step: Report, count: int) -> bool:
        """After an upsert, later batches may have taken over any of a step's rows, so they cannot be counted."""
        if not self._destination.upsert:
            return count == step.published_rows
        return bool(count) or (self._life.is_in(step, self._destination) and self._any(target, sa.true()))

    def _left_to_others(self, target: Target, absent: Sequence[Report], superseded: int) -> list[Report]:
        """A team's own code leaves no marks. If the table has such rows, those that it was given may be among them."""
        given = [step for step in absent if any(h.bypassed_loader for h in self._life.handovers_of(step))]
        if superseded:  # format 1 does not say who followed a gate, but these marks show that our loader did
            given = [step for step in given if not is_untracked(step)]
        if not given or not self._any(target, target.column(BATCH).is_(None)):
            return []
        self._notes.append(
            f"Left out {counted(sum(step.published_rows for step in given), 'row')} that other code was given, "
            "since the table has rows that this loader did not write. If it lacks them, run load with --whole."
        )
        return given

    def _any(self, target: Target, condition: sa.ColumnElement[bool]) -> bool:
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
        connection, contract = self._connection, self._batch.contract(step)
        rows, target = AcceptedRows.of(self._batch, step), self._prepared(contract)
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
            self._key_of(contract),
            rows.absent,
            columns_left_by_later(self._batch, rows.columns),
        )
        if merged < sent:
            self._notes.append(f"Left alone, since a later batch has written there: {counted(sent - merged, 'row')}.")
        return merged

    def _send(self, target: Target, into: sa.TableClause, rows: AcceptedRows, step: Report) -> int:
        dialect, count = self._connection.dialect, 0
        marks = (batch_mark(self._batch), load_mark(self._batch, step))
        for columns in rows.chunks():
            sent = []
            for (name, column), values in zip(rows.columns.items(), columns, strict=True):
                kind = target.types[name]
                if harm := misfit(column, values, kind, dialect.name):
                    own = "of an unknown type" if isinstance(kind, sa.types.NullType) else kind.compile(dialect)
                    raise UsageError(
                        f'{self._destination} would {harm} a value of "{name}", which is {column.noun}: its column '
                        f"is {own}. Nothing was loaded. Change that column's type."
                    )
                sent.append(as_sent(column, values, kind, dialect.name))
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
