"""Finds the columns that a late upsert may still fill, because no later batch has written them."""

from collections.abc import Collection, Iterator

from airflow_contracts.gate.load.marks import batch_mark
from airflow_contracts.gate.load.rows import AcceptedRows
from airflow_contracts.store.batches import StoredBatch, current_in
from airflow_contracts.store.history import listed_batches
from airflow_contracts.store.layout import BATCHES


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
