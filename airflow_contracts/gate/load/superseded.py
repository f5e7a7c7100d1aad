"""Removes the rows that an earlier check of the batch loaded, where the ledger has it on record."""

from collections.abc import Sequence

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.ledger import LedgerEntry
from airflow_contracts.connectors.sql.matching import matched
from airflow_contracts.gate.load.by_marks import delete_marked, row_counts_by_mark
from airflow_contracts.gate.load.keys import primary_key
from airflow_contracts.gate.load.later import stored_rows
from airflow_contracts.gate.load.loading import Loading, conditions_of
from airflow_contracts.gate.load.marks import step_of


def remove_superseded(loading: Loading) -> None:
    """Without marks, the rows in the partition that the load replaces are left for it to delete."""
    target = loading.target
    partition = loading.destination.partition
    replaced = [partition.to_json()] if partition else []
    marked = row_counts_by_mark(loading) if target.has_marks else {}
    count = 0
    for mark in marked:
        if step_of(loading.batch, mark) is None:
            count += delete_marked(loading, mark)
    for entry in loading.entries:
        if entry.check_attempt == loading.batch.check.attempt:
            continue
        gone_anyway = [*replaced, *loading.replaced_since(entry.check_attempt)]
        if entry.row_count and entry.load_mark not in marked and entry.replaced not in gone_anyway:
            count += _remove_by_values(loading, entry, conditions_of(gone_anyway))
        loading.ledger.remove(entry)
    loading.note_superseded(count)


def _remove_by_values(loading: Loading, entry: LedgerEntry, gone_anyway: Sequence[sa.TextClause]) -> int:
    rows = stored_rows(loading, entry)
    if rows is None:
        raise _refusal(loading, entry, "their copy in the store has been purged")
    with rows.staged(gone_anyway) as staging, matched(staging) as match:
        if match.is_ambiguous:
            raise _refusal(loading, entry, "it has other rows with the same values")
        if match.has_missing and not match.are_missing_gone(primary_key(rows.batch.contract(rows.step))):
            raise _refusal(loading, entry, "some have been changed or deleted")
        return match.delete_found()


def _refusal(loading: Loading, entry: LedgerEntry, reason: str) -> UsageError:
    return UsageError(
        f"{loading.destination} was given rows by an earlier check of this batch, which cannot be removed exactly: "
        f"{reason}. Nothing was loaded. Delete what is left of them, run this, and load again:\n"
        f"{loading.ledger.statement_that_forgets(entry)}"
    )
