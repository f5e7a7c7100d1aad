"""For expectations that need their columns whole, and so hold them in memory."""

from collections.abc import Callable, Sequence

import polars as pl

from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.state import NO_RECORDS, ChunkRows, Outcome, RuleState
from airflow_contracts.contract.types.column import Column


class WholeColumns(RuleState):
    def __init__(self, columns: Sequence[Column], judge: Callable[[list[pl.Series], int], Outcome]) -> None:
        self._columns = columns
        self._judge = judge
        self._chunks: list[list[pl.Series]] = []

    def see(self, rows: ChunkRows) -> None:
        self._chunks.append(rows.readable(self._columns))

    def finish(self, total: int) -> Outcome:
        if self._columns and not total:
            return NO_RECORDS
        whole = [pl.concat(pieces) for pieces in zip(*self._chunks, strict=True)]
        self._chunks = []
        return self._judge(whole, total)


def about_batch(rule: Rule, observed: str | None, judged_by: str, *, success: bool) -> Outcome:
    message = f"The batch {'keeps' if success else 'breaks'} the promise that {rule.sentence}"
    found = f": found {observed}" if observed and not rule.reads_pii else ""
    return Outcome("passed" if success else "failed", message + found, judged_by)
