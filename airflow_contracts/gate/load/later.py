"""Finds in the store what other batches and checks have written to a table."""

from collections.abc import Collection, Iterator
from itertools import dropwhile, islice

from airflow_contracts.connectors.sql.ledger import LedgerEntry
from airflow_contracts.gate.load.loading import Loading
from airflow_contracts.gate.load.marks import batch_mark, step_of
from airflow_contracts.gate.load.rows import AcceptedRows
from airflow_contracts.gate.load.sending import StepRows
from airflow_contracts.store.batches import StoredBatch, checks_in
from airflow_contracts.store.entries import stamp
from airflow_contracts.store.history import confirmed
from airflow_contracts.store.layout import Store
from airflow_contracts.store.timeline import Timeline


def columns_unwritten_by_later_batches(batch: StoredBatch, columns: Collection[str]) -> Iterator[tuple[str, set[str]]]:
    """For each later batch in turn, its mark, and the columns that it and all batches in between lacked."""
    timeline = Timeline(batch.contract_folder)
    since = timeline.batches("published", first=stamp(batch.check.as_of), earliest_first=True)
    from_own = dropwhile(lambda listed: listed.check.attempt != batch.check.attempt, since)
    unwritten = set(columns)
    for later in confirmed(timeline.folder, islice(from_own, 1, None)):
        if not later.published:
            continue
        for step in later.published:
            unwritten -= AcceptedRows.of(later, step).columns.keys()
        if not unwritten or later.is_purged:
            return
        yield batch_mark(later), unwritten


def stored_rows(loading: Loading, entry: LedgerEntry) -> StepRows | None:
    """The rows of a ledger's entry, from the store that has the batch being loaded. None if they are not there."""
    folder = Store(loading.batch.contract_folder.parent).batch_folder(entry.contract, entry.batch)
    batch = next((stored for stored in checks_in(folder) if stored.check.attempt == entry.check_attempt), None)
    if batch is None or batch.is_purged:
        return None
    step = step_of(batch, entry.load_mark)
    return StepRows(loading.target, batch, step, loading.reach) if step else None
