"""The driver's side of a check on Spark."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

from pyspark.sql import functions as sql

from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.specs import Relation
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.spark import ID, PLACE_BITS, SparkFrame, frame_of, on_each_partition, spark_faults
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import Outcome
from airflow_contracts.contract.rules.expectation import BatchExpectation
from airflow_contracts.engine.judge import Judge
from airflow_contracts.engine.local import Judging
from airflow_contracts.engine.spark.across import Across, refuse_what_cannot_run
from airflow_contracts.engine.spark.partition import PARTS, Partitions, Tally, join_quarantine, keep_rows, write_rows
from airflow_contracts.engine.verdict.ledger import Ledger
from airflow_contracts.engine.verdict.newest import Newest
from airflow_contracts.engine.verdict.results import decide
from airflow_contracts.store import layout
from airflow_contracts.store.attempt import Attempt


@dataclass(frozen=True, kw_only=True)
class SparkJudging(Judging):
    frame: SparkFrame

    def judge_rows(
        self, data: Batch, newest: Newest | None, ledger: Ledger, attempt: Attempt | None
    ) -> dict[str, Outcome]:
        contract, frame = self.referenced(data.contract), self.frame
        list(data.chunks())  # it has no rows, but shows the members of objects
        by_row = replace(contract, rules=tuple(r for r in contract.rules if not isinstance(r, BatchExpectation)))
        across, judge = Across(frame, data.contract), Judge(by_row)
        with spark_faults(f"check {frame.address}"):
            sizes = dict(sorted(frame.snapshot.groupBy(sql.shiftright(ID, PLACE_BITS)).count().collect()))
            before = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
            folder, publishes = (attempt.folder, attempt.publishes) if attempt else (None, False)
            work = Partitions(by_row, frame.schema, before, newest, folder, publishes)
            tallies = sorted(on_each_partition(across.with_repeats(), work.judge), key=lambda tally: tally.first_row)
            for tally in tallies:
                ledger.absorb(tally.account)
                judge.absorb(tally.shares)
                if newest and tally.newest:
                    newest.absorb(tally.newest)
            if attempt:
                self._gather(tallies, attempt)
            whole = {rule.id: across.outcome(rule, ledger.total) for rule in contract.rules_of(BatchExpectation)}
        return judge.outcomes(ledger.total) | whole

    def keep(self, folder: Location) -> None:
        """A held batch's rows, as Parquet."""
        with spark_faults(f"keep the rows of {self.frame.address}"):
            kept = on_each_partition(self.frame.snapshot, partial(keep_rows, schema=self.frame.schema, folder=folder))
        _confirm(folder, names := [name for some in kept for name in some])
        if not names:
            write_rows(self.frame.schema.empty_table(), folder / "empty.parquet")

    def _gather(self, tallies: Sequence[Tally], attempt: Attempt) -> None:
        folder = attempt.folder
        _confirm(folder / layout.ACCEPTED, [name for tally in tallies for name in tally.accepted])
        _confirm(folder / PARTS, parts := [name for tally in tallies for name in tally.quarantined])
        for tally in tallies:
            attempt.index.absorb(tally.index)
        if parts:
            one_task = self.frame.snapshot.sparkSession.range(1, numPartitions=1)
            on_each_partition(one_task, lambda _: join_quarantine(folder, parts))
            with faults_as(StoreError, f"tidy {folder}"):
                layout.delete(folder / PARTS)


def spark_judging(contract: Contract, source: Any, session: Any, **options: Any) -> SparkJudging:
    refuse_what_cannot_run(contract)
    frame = frame_of(session, source) if isinstance(source, Relation) else SparkFrame(source)
    return SparkJudging(decide, frame=frame, **options)


def _confirm(folder: Location, written: Sequence[str]) -> None:
    found = {name for name in layout.names_in(folder) if not name.startswith(".")}
    if set(written) - found:
        raise UsageError(
            f"The driver cannot see what Spark's executors wrote to {folder}. Use a store that they share."
        )
    if found - set(written):
        raise StoreError(f"{folder} has files from a Spark task that was run twice. Try again.")
