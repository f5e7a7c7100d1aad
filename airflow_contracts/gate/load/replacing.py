"""Makes a batch replace a partition, whoever loaded it, except where a batch that was checked later has done so."""

import re
from collections.abc import Sequence

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.report import Report
from airflow_contracts.base.wording import counted
from airflow_contracts.connectors.sql.matching import matched
from airflow_contracts.connectors.sql.names import condition_of
from airflow_contracts.connectors.sql.staging import meets_none
from airflow_contracts.connectors.sql.target import BATCH
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.deduplicate.rules import Deduplicate
from airflow_contracts.gate.load.by_ledger import restore
from airflow_contracts.gate.load.keys import primary_key
from airflow_contracts.gate.load.loading import Loading
from airflow_contracts.gate.load.marks import batch_mark
from airflow_contracts.gate.load.superseded import remove_superseded
from airflow_contracts.store.deliveries import Partition

_QUOTED = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|`[^`]*`|:\w+""")
_CHANGING = re.compile(
    r"(?i)\b(?:select|current_(?:date|time|timestamp)|localtime(?:stamp)?|sysdate|utc_(?:date|timestamp))\b"
    r"|\b(?:now|today|curdate|getdate|\w+_timestamp)\s*\(\s*\)|\(\s*(?:table|from)\b"
)
_TIME_IN_WORDS = re.compile(r"(?i)(?:\(\s*|\b(?:date|timestamp|timestamptz)\s*)'(?:now|today|yesterday)'")


def refuse_changing_condition(where: str) -> None:
    """Later loads run it again, to tell which rows are that batch's."""
    if found := _CHANGING.search(_QUOTED.sub("", where)) or _TIME_IN_WORDS.search(where):
        raise UsageError(
            f"replace_where has {found[0].strip('( ')}, so it would name other rows when a replay is loaded. "
            "Give the values in parameters."
        )


def refuse_deduplication(contracts: Sequence[Contract]) -> None:
    if any(contract.rules_of(Deduplicate) for contract in contracts):
        raise UsageError(
            "replace_where would delete the rows that deduplicate skips as already published, and not put them back. "
            "Use one of the two."
        )


class Replacement:
    def __init__(self, loading: Loading, partition: Partition) -> None:
        self._loading = loading
        self._target = loading.target
        self._partition = partition.to_json()
        self._region = sa.and_(condition_of(partition.where, partition.parameters), meets_none(loading.taken))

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
        has_rows_to_keep = any(entry.row_count for entry in entries)
        if has_rows_to_keep and self._are_gone(loaded) and self._target.has_row(self._region):
            self._leave_out(steps)
        elif not self._target.has_marks:
            for step in loaded:
                if (entry := loading.entry_of(step)) and entry.row_count:
                    restore(loading, step, entry)
            self._add([step for step in steps if step not in loaded])
        elif self._target.count(self._marked) >= sum(step.published_rows for step in loaded):
            self._add([step for step in steps if step not in loaded])
        else:
            self._target.delete(self._marked)
            self._add(steps)

    @property
    def _marked(self) -> sa.ColumnElement[bool]:
        """Wherever they are, since a team may have moved a row out of the partition."""
        return self._target.has_mark(BATCH, batch_mark(self._loading.batch))

    def _are_gone(self, loaded: Sequence[Report]) -> bool:
        """Whether the table certainly has none of those steps' rows."""
        if self._target.has_marks:
            return not self._target.has_row(self._marked)
        for step in (step for step in loaded if step.published_rows):
            key = primary_key(self._loading.batch.contract(step))
            with self._loading.rows_of(step).staged() as staging, matched(staging) as match:
                if match.has_found or (key and not match.are_missing_gone(key)):
                    return False
        return True

    def _replace(self, steps: Sequence[Report]) -> None:
        loading = self._loading
        if self._target.has_marks:
            self._target.delete(self._marked)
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
