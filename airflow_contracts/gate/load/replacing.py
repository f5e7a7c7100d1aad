"""Makes a batch replace a partition, whoever loaded it, except where a batch that was checked later has done so."""

from collections.abc import Sequence

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.report import Report
from airflow_contracts.base.wording import counted
from airflow_contracts.connectors.sql.names import condition_of
from airflow_contracts.connectors.sql.staging import meets_none
from airflow_contracts.connectors.sql.target import BATCH
from airflow_contracts.gate.load.loading import Loading
from airflow_contracts.gate.load.marks import batch_mark
from airflow_contracts.gate.load.superseded import remove_superseded
from airflow_contracts.store.deliveries import Partition


class Replacement:
    def __init__(self, loading: Loading, partition: Partition) -> None:
        self._loading = loading
        self._target = loading.target
        self._partition = partition.to_json()
        self._region = sa.and_(condition_of(partition.where, partition.parameters), meets_none(loading.taken))
        self._ours = self._region
        if loading.target.has_marks:
            self._ours = sa.and_(self._region, loading.target.has_mark(BATCH, batch_mark(loading.batch)))

    def run(self) -> None:
        loading = self._loading
        steps = loading.batch.published
        remove_superseded(loading)
        if self._partition in loading.replaced_since(loading.batch.check.attempt):
            self._leave_out(steps)
            return
        entries = [entry for entry in loading.entries if entry.replaced == self._partition]
        entries = [entry for entry in entries if entry.check_attempt == loading.batch.check.attempt]
        if not entries or steps[0].attempt in loading.asked_for:
            self._replace(steps)
            return
        # A replay or a release adds to what its batch has put there, and spares what others have added since.
        loaded = [step for step in steps if loading.entry_of(step) in entries]
        present = self._target.count(self._ours)
        if present >= sum(step.published_rows for step in loaded):
            self._add([step for step in steps if step not in loaded])
        elif not present and any(entry.row_count for entry in entries) and self._target.has_row(self._region):
            self._leave_out(steps)
        else:
            self._target.delete(self._ours)
            self._add(steps)

    def _replace(self, steps: Sequence[Report]) -> None:
        loading = self._loading
        if self._target.has_marks:
            self._target.delete(self._target.has_mark(BATCH, batch_mark(loading.batch)))
            others = self._target.delete(self._region)
        else:
            deleted = self._target.delete(self._region)
            own = sum(entry.row_count for entry in map(loading.entry_of, steps) if entry)
            others = max(0, deleted - own)
        if others:
            loading.removed += others
            loading.notes.append(f"Removed {counted(others, 'row')} that the partition had before.")
        self._add(steps)

    def _add(self, steps: Sequence[Report]) -> None:
        """The condition is tried in the table itself, where a row has its defaults and its generated columns."""
        loading = self._loading
        expected = self._target.count(self._region)
        for step in steps:
            count = loading.append(step) if step.published_rows else 0
            loading.enter(step, count)
            expected += count
        if outside := expected - self._target.count(self._region):
            raise UsageError(
                f"replace_where is false or null for {counted(outside, 'row')} of the batch, in {loading.destination}. "
                "Nothing was loaded. Correct the condition or its parameters, or let the contract catch such rows."
            )

    def _leave_out(self, steps: Sequence[Report]) -> None:
        for step in steps:
            self._loading.left_out += step.published_rows
            if not self._loading.entry_of(step):
                self._loading.enter(step, 0)
