"""The passes over a batch that some rules take before any row is split."""

import pickle
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

import polars as pl

from airflow_contracts.base.errors import SourceError
from airflow_contracts.base.overlap import read_ahead
from airflow_contracts.base.scratch import scratch_faults, scratch_file
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.contract.rules.state import NONE_SKIPPED, RuleState
from airflow_contracts.contract.types.cells import no_positions
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.judge import Found, Judge

_HOLDING = "what the rules found"


def first_pass(context: BatchContext, batch: Batch, states: Sequence[RuleState]) -> None:
    for chunk in context.published_chunks():
        for state in states:
            state.preview(replace(chunk.rows, is_settled=True))
    with closing(batch.chunks(context.runtime.chunk_bytes)) as chunks:
        for chunk in chunks:
            for state in states:
                state.preview(chunk.rows)
    batch.rewind()


def judging_pass(
    context: BatchContext, batch: Batch, judge: Judge, followers: Sequence[str]
) -> Callable[[Chunk], Found]:
    """Runs every rule but the followers, and shows those the split. Gives what finds all in a chunk of the next pass.

    The findings wait in a file, so that no rule runs twice, or finds something else the second time.
    """
    leaders = [rule_id for rule_id in judge.states if rule_id not in followers]
    states = [judge.states[rule_id] for rule_id in followers]
    _preview_settled(context, states)
    file = context.entered(scratch_file(_HOLDING))
    with read_ahead(batch.chunks(context.runtime.chunk_bytes)) as chunks:
        for chunk in chunks:
            found = judge.find(chunk.rows, leaders)
            bad = judge.ledger.bad_rows(chunk, found.broken, found.skipped)
            for state in states:
                state.preview_split(chunk.rows, bad, found.skipped)
            with scratch_faults(_HOLDING):
                pickle.dump((chunk.size, found), file)
    with scratch_faults(_HOLDING):
        pickle.dump((None, None), file)
        file.seek(0)
    batch.rewind()

    def find(chunk: Chunk) -> Found:
        size, found = pickle.load(file)  # noqa: S301 - this process wrote it, and it has no name
        if size != chunk.size:
            raise SourceError("The source changed while it was being checked. Try again once it is complete.")
        return Found({**found.broken, **judge.find(chunk.rows, followers).broken}, found.skipped)

    return find


def _preview_settled(context: BatchContext, states: Sequence[RuleState]) -> None:
    for chunk in context.published_chunks():
        for state in states:
            state.preview_split(replace(chunk.rows, is_settled=True), no_positions(), NONE_SKIPPED)
    for chunk in context.discarded_chunks():
        every_row = pl.int_range(chunk.size, dtype=pl.UInt32, eager=True)
        for state in states:
            state.preview_split(replace(chunk.rows, is_settled=True), every_row, NONE_SKIPPED)
