"""Upserts a step's rows, as if the batches had been loaded in the order of their times."""

from collections.abc import Sequence

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.report import Report
from airflow_contracts.base.wording import counted
from airflow_contracts.connectors.sql.ledger import LedgerEntry
from airflow_contracts.connectors.sql.matching import drop_shared_keys
from airflow_contracts.connectors.sql.upsert import Upsert
from airflow_contracts.gate.load.keys import upsert_key
from airflow_contracts.gate.load.later import columns_unwritten_by_later_batches, stored_rows
from airflow_contracts.gate.load.loading import Loading
from airflow_contracts.gate.load.marks import load_mark
from airflow_contracts.gate.load.sending import StepRows


def upsert(loading: Loading, step: Report) -> None:
    batch = loading.batch
    rows = loading.rows_of(step)
    key = upsert_key(batch, batch.contract(step))
    # With no marks to tell which rows are a later batch's, its stored rows do.
    entries = loading.ledger.judged_after(load_mark(batch, step))
    later = [_rows_of_later(loading, entry, key) for entry in entries if not (loading.is_own(entry) or entry.replaced)]
    with loading.staged(rows) as staging:
        staged = staging.count()
        merging = Upsert(staging, key, rows.accepted.absent)
        if later:
            merging.refuse_folded_keys()
            # Had these rows come first, the later batches would have kept their values in the columns that they lack.
            merging.update([name for name in rows.accepted.columns if all(name not in one.names for one in later)])
        for one in later:
            with one.staged() as theirs:
                drop_shared_keys(staging, theirs, key)
        merged = merging.merge(columns_unwritten_by_later_batches(batch, rows.accepted.columns))
    loading.written += merged
    if merged < staged:
        loading.notes.append(f"Left alone, since a later batch has written there: {counted(staged - merged, 'row')}.")


def _rows_of_later(loading: Loading, entry: LedgerEntry, key: Sequence[str]) -> StepRows:
    rows = stored_rows(loading, entry)
    if rows is None or not set(rows.names) >= set(key):
        raise UsageError(
            f'{loading.destination} has had the later batch "{entry.batch}", whose keys are not in this store, so an '
            "upsert could undo it. Nothing was loaded. To overwrite its rows, check this batch again as of now."
        )
    return rows
