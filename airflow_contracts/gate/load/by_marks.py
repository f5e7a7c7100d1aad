"""Loads a table whose rows have our marks, which tell what it has of a batch."""

from collections import Counter

import sqlalchemy as sa

from airflow_contracts.base.report import Report
from airflow_contracts.connectors.sql.target import BATCH, LOAD
from airflow_contracts.gate.load.loading import Loading
from airflow_contracts.gate.load.marks import batch_mark, step_of
from airflow_contracts.gate.load.upserting import upsert


def load_by_marks(loading: Loading) -> None:
    batch = loading.batch
    counts_by_mark = row_counts_by_mark(loading)
    counts: Counter[str | None] = Counter()
    for mark, count in counts_by_mark.items():
        marked_step = step_of(batch, mark)
        counts[marked_step.attempt if marked_step else None] += count
    missing = [
        step
        for step in loading.life.steps
        if step.attempt not in loading.asked_for and not _table_has_step(loading, step, counts[step.attempt])
    ]
    absent = [step for step in missing if not counts[step.attempt]]
    loaded_by_others = loading.loaded_by_other_code(absent, was_ours=bool(counts[None]))
    steps = [
        step
        for step in loading.life.steps
        if step.attempt in loading.asked_for or (step in missing and step not in loaded_by_others)
    ]
    loading.note_superseded(counts[None])
    if loading.destination.upsert:
        for step in steps:
            upsert(loading, step)
        return
    for mark in counts_by_mark:
        if step_of(batch, mark) in (None, *steps):
            delete_marked(loading, mark)
    for step in steps:
        loading.append(step)


def row_counts_by_mark(loading: Loading) -> dict[str | None, int]:
    target = loading.target
    mark = target.column(LOAD)
    of_batch = sa.select(mark, sa.func.count()).where(target.has_mark(BATCH, batch_mark(loading.batch)))
    return {row[0]: row[1] for row in target.writing.connection.execute(of_batch.group_by(mark))}


def delete_marked(loading: Loading, mark: str | None) -> int:
    target = loading.target
    return target.delete(sa.and_(target.has_mark(BATCH, batch_mark(loading.batch)), target.has_mark(LOAD, mark)))


def _table_has_step(loading: Loading, step: Report, count: int) -> bool:
    """After an upsert, later batches may have taken over any of a step's rows, so they cannot be counted."""
    if not loading.destination.upsert:
        return count == step.published_rows
    return bool(count) or (loading.life.is_in(step, loading.destination) and loading.target.has_row())
