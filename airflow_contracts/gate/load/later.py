"""Finds in the store what other batches and checks have written to a table."""

from collections.abc import Collection, Iterator

from airflow_contracts.connectors.sql.ledger import LedgerEntry
from airflow_contracts.gate.load.loading import Loading
from airflow_contracts.gate.load.marks import batch_mark, step_of
from airflow_contracts.gate.load.rows import AcceptedRows
from airflow_contracts.gate.load.sending import StepRows
from airflow_contracts.store.batches import StoredBatch, checks_in, current_in
from airflow_contracts.store.history import listed_batches
from airflow_contracts.store.layout import BATCHES, Store


def columns_unwritten_by_later_batches(batch: StoredBatch, columns: Collection[str]) -> Iterator[tuple[str, set[str]]]:
    """For each later batch in turn, its mark, and the columns that it and all batches in between lacked."""
    earliest_first = [listed.check for listed in reversed(listed_batches(batch.contract_folder))]
    attempts = [entry.attempt for entry in earliest_first]
    if batch.check.attempt not in attempts:
        return
    unwritten = set(columns)
    for entry in earliest_first[attempts.index(batch.check.attempt) + 1 :]:
        later = current_in(batch.contract_folder / BATCHES / entry.batch)
        if later is None or not later.published:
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
