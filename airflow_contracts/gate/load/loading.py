"""One load in progress: what the ways of loading share."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.report import Report
from airflow_contracts.base.wording import counted, listed, moment
from airflow_contracts.connectors.sql.ledger import LedgerEntry, LoadLedger
from airflow_contracts.connectors.sql.names import condition_of
from airflow_contracts.connectors.sql.staging import Staging, meets_none
from airflow_contracts.connectors.sql.target import BATCH, Target
from airflow_contracts.contract.rules.structure import ExtraColumns
from airflow_contracts.gate.load.in_place import Reach
from airflow_contracts.gate.load.marks import load_mark
from airflow_contracts.gate.load.sending import StepRows
from airflow_contracts.gate.load.utc_rows import refuse_to_mix_with_utc
from airflow_contracts.store.batches import StoredBatch, checks_in
from airflow_contracts.store.deliveries import Destination, Partition
from airflow_contracts.store.life import Life, is_untracked

log = logging.getLogger(__name__)
_PARAMETER = re.compile(r"(?<![:\w\\]):(?=\w+(?![:\w]))")
"""The colon that SQLAlchemy takes for the start of a parameter."""


@dataclass
class Loading:
    life: Life
    destination: Destination
    target: Target
    ledger: LoadLedger
    reach: Reach
    asked_for: Collection[str]
    """The attempts of the steps that are to be written again, even if the table has their rows."""
    written: int = 0
    removed: int = 0
    left_out: int = 0
    """Since a later batch has replaced the partition that they are in."""
    notes: list[str] = field(default_factory=list)

    @property
    def batch(self) -> StoredBatch:
        return self.life.batch

    @cached_property
    def entries(self) -> list[LedgerEntry]:
        """What the ledger had of the batch when the load began, of any of its checks."""
        return self.ledger.of_batch(self.batch.check.contract, self.batch.check.batch)

    def is_own(self, entry: LedgerEntry) -> bool:
        return entry in self.entries

    def entry_of(self, step: Report) -> LedgerEntry | None:
        return next((entry for entry in self.entries if entry.load_mark == load_mark(self.batch, step)), None)

    def enter(self, step: Report, row_count: int) -> None:
        check = self.batch.check
        partition = self.destination.partition
        replaced = partition.to_json() if partition else None
        mark = load_mark(self.batch, step)
        self.ledger.add(LedgerEntry(mark, check.contract, check.batch, check.attempt, row_count, replaced))

    def replaced_since(self, attempt: str) -> list[str]:
        """The partitions that batches checked after that attempt have replaced, as JSON."""
        entries = self.ledger.replacements_checked_after(attempt)
        return sorted({entry.replaced for entry in entries if entry.replaced and not self.is_own(entry)})

    @cached_property
    def taken(self) -> list[sa.TextClause]:
        """The conditions for the rows that are now a later batch's to write."""
        return conditions_of(self.replaced_since(self.batch.check.attempt))

    def rows_of(self, step: Report) -> StepRows:
        contract = self.batch.contract(step)
        if contract.extra_columns == "keep" and any(rule.id == ExtraColumns.id for rule in step.failures):
            log.warning("The batch has columns that are not in the contract. They are not loaded.")
        refuse_to_mix_with_utc(self.target, contract, self.batch, str(self.destination))
        return StepRows(self.target, self.batch, step, self.reach)

    @contextmanager
    def staged(self, rows: StepRows) -> Iterator[Staging]:
        """Without the rows that are a later batch's to write."""
        with rows.staged(self.taken) as staging:
            if self.taken:
                self.left_out += rows.step.published_rows - staging.count()
            yield staging

    def append(self, step: Report) -> int:
        rows = self.rows_of(step)
        if not self.taken:
            count = rows.insert()
        else:
            before = self.target.count(~meets_none(self.taken))
            with self.staged(rows) as staging:
                count = staging.insert()
            # A staged row lacks the defaults, so a condition may hold only once it is in the table.
            if self.target.count(~meets_none(self.taken)) != before:
                raise UsageError(
                    f"With the defaults of {self.destination}, rows would fall in a partition that a later batch has "
                    "replaced. Nothing was loaded. If they belong there, check this batch again."
                )
        self.written += count
        return count

    def loaded_by_other_code(self, absent: Sequence[Report], *, was_ours: bool) -> list[Report]:
        """The steps to skip, because a team's own code was given their rows and may have loaded them.

        Such code leaves no marks, so this is assumed whenever the table has rows that we did not write.
        """
        handed_over = [
            step for step in absent if any(handover.bypassed_loader for handover in self.life.handovers_of(step))
        ]
        if was_ours:  # format 1 did not record the loader, but an earlier check's rows show that it was ours
            handed_over = [step for step in handed_over if not is_untracked(step)]
        if not handed_over or not self._has_rows_of_others():
            return []
        self.notes.append(
            f"Left out {counted(sum(step.published_rows for step in handed_over), 'row')} that other code was given, "
            "since the table has rows that this loader did not write. If it lacks them, run load with --whole."
        )
        return handed_over

    def _has_rows_of_others(self) -> bool:
        if self.target.has_marks:
            return self.target.has_row(self.target.has_mark(BATCH, None))
        return self.target.count() > self.ledger.row_count()

    def note_superseded(self, count: int) -> None:
        if not count:
            return
        check = self.batch.check
        checks = (stored.check for stored in checks_in(self.batch.folder.parent) if stored.check.mode == "enforce")
        earlier = next((report for report in checks if report.attempt < check.attempt), None)
        why = f"The batch was checked again at {moment(datetime.fromisoformat(check.checked_at))}"
        if earlier and earlier.sources != check.sources:
            why += f", from {listed(check.sources, 3)} in place of {listed(earlier.sources, 3)}"
        rows = f"{counted(count, 'row')} of an earlier check"
        if self.destination.upsert:
            self.notes.append(f"The table had {rows}, and an upsert deletes none. {why}.")
        else:
            self.removed += count
            self.notes.append(f"Removed {rows}. {why}, and has published {counted(self.life.published, 'row')}.")

    def note_left_out(self) -> None:
        if self.left_out:
            self.notes.append(
                f"Left out {counted(self.left_out, 'row')}, since a later load has replaced their partition. "
                "To have this batch there instead, check it again and load that."
            )


def conditions_of(partitions: Collection[str]) -> list[sa.TextClause]:
    """They stand in one statement, so each is given parameters with names of its own."""
    return [_renamed(Partition.from_json(one), f"partition_{number}_") for number, one in enumerate(partitions)]


def _renamed(partition: Partition, prefix: str) -> sa.TextClause:
    parameters = {prefix + name: value for name, value in partition.parameters.items()}
    return condition_of(_PARAMETER.sub(f":{prefix}", partition.where) if parameters else partition.where, parameters)
