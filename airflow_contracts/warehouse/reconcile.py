"""Makes a table hold what a batch has published so far, within a transaction that has the table's lock."""

import secrets
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

import polars as pl
import sqlalchemy as sa

from airflow_contracts.contract import Contract
from airflow_contracts.errors import StoreError, UsageError
from airflow_contracts.report import Report
from airflow_contracts.rules.keys import PrimaryKey
from airflow_contracts.store.batches import checks_in
from airflow_contracts.store.deliveries import Destination, Load
from airflow_contracts.store.life import Life
from airflow_contracts.warehouse.fit import as_sent, misfit
from airflow_contracts.warehouse.local_times import refuse_to_mix_with_utc
from airflow_contracts.warehouse.marks import BATCH, LOAD, batch_mark, load_mark, step_of
from airflow_contracts.warehouse.rows import AcceptedRows
from airflow_contracts.warehouse.target import Target, prepared
from airflow_contracts.warehouse.upsert import merge, staging_for
from airflow_contracts.warehouse.writing import send
from airflow_contracts.wording import counted, listed, moment


class Reconciliation:
    def __init__(self, connection: sa.Connection, life: Life, destination: Destination) -> None:
        self._connection = connection
        self._life = life
        self._batch = life.batch
        self._destination = destination
        self._notes: list[str] = []

    def run(self, asked_for: Collection[str], *, is_command: bool) -> Load:
        """The reports whose attempts are ``asked_for`` are written again even if the table has their rows."""
        batch = self._batch
        target = self._prepared(batch.contract(batch.published[-1]))
        found = self._counts(target)
        superseded = sum(count for mark, count in found.items() if step_of(batch, mark) is None)
        whole = [s for s in self._life.steps if found.get(load_mark(batch, s)) == s.published_rows]
        lacking = [step for step in self._life.steps if step not in whole and step.attempt not in asked_for]
        others = [] if superseded else self._left_to_own_tasks(target, lacking, found)
        steps = [s for s in self._life.steps if s.attempt in asked_for or (s in lacking and s not in others)]
        if not self._destination.upsert:
            self._delete(target, keeping=[step for step in whole if step not in steps])
        if superseded:
            self._note_superseded(superseded)
        return Load(
            self._destination,
            datetime.now(UTC),
            reports=[report.attempt for report in batch.published],
            written=sum(map(self._write, steps)),
            removed=0 if self._destination.upsert else superseded,
            notes=self._notes,
            may_be_a_copy=is_command and not self._has_unmarked_rows(target),
        )

    def _prepared(self, contract: Contract) -> Target:
        """A table that is made now must take the rows of every step, whichever contract judged them."""
        never_null = set.intersection(*(self._batch.contract(step).never_null for step in self._batch.published))
        return prepared(self._connection, self._destination.table, contract, self._key_of(contract), never_null)

    def _key_of(self, contract: Contract) -> list[str]:
        if not self._destination.upsert:
            return []
        rules = (rule for rule in contract.rules_of(PrimaryKey) if not contract.only_warns(rule))
        key = [part.name for rule in rules for part in rule.parts]
        if not key or not contract.columns.keys() >= set(key):
            raise UsageError(f"An upsert needs a primary_key that blocks, of plain columns. Give {contract.name} one.")
        return key

    def _counts(self, target: Target) -> dict[str | None, int]:
        mark = target.column(LOAD)
        of_batch = sa.select(mark, sa.func.count()).where(target.column(BATCH) == batch_mark(self._batch))
        return {row[0]: row[1] for row in self._connection.execute(of_batch.group_by(mark))}

    def _left_to_own_tasks(
        self, target: Target, lacking: Sequence[Report], found: Collection[str | None]
    ) -> list[Report]:
        """A team's own task leaves no marks. If the table has such rows, those that it was handed may be among them."""
        marked = [step_of(self._batch, mark) for mark in found]
        handed = [s for s in lacking if s not in marked and any(h.for_own_task for h in self._life.handovers_of(s))]
        if not handed or not self._has_unmarked_rows(target):
            return []
        self._notes.append(
            f"Left out {counted(sum(step.published_rows for step in handed), 'row')} that another task was handed, "
            "since the table has rows that this loader did not write. If it lacks them, run load with --whole."
        )
        return handed

    def _has_unmarked_rows(self, target: Target) -> bool:
        return bool(self._connection.execute(sa.select(1).where(target.column(BATCH).is_(None)).limit(1)).first())

    def _delete(self, target: Target, keeping: Sequence[Report]) -> None:
        mark, kept = target.column(LOAD), [load_mark(self._batch, step) for step in keeping]
        of_batch = target.column(BATCH) == batch_mark(self._batch)
        self._connection.execute(target.table.delete().where(of_batch, sa.or_(mark.is_(None), mark.not_in(kept))))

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
        refuse_to_mix_with_utc(connection, target, contract, str(self._destination))
        target = target.without(contract.columns.keys() - rows.columns.keys())
        if not self._destination.upsert:
            return self._send(target, target.table, rows, step)
        staging = staging_for(connection, target, f"contract_load_{secrets.token_hex(6)}")
        sent = self._send(target, staging, rows, step)
        merged = merge(connection, target, staging, self._key_of(contract), rows.absent)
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
