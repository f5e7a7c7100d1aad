"""The executor for Spark. The driver starts the rules, and each partition is judged where it is."""

from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import cast

from pyspark.sql import functions as sql

from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.spark import ID, PLACE_BITS, SparkSnapshot, on_each_partition, spark_faults
from airflow_contracts.contract.rules.state import Outcome, RuleState, Settled
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.judge import Judge
from airflow_contracts.engine.sink import Sink
from airflow_contracts.engine.spark.across import Across
from airflow_contracts.engine.spark.partition import Partitions
from airflow_contracts.engine.verdict.ledger import Ledger


class SparkExecutor:
    def __init__(self, context: BatchContext) -> None:
        self._context = context
        self._frame = cast("SparkSnapshot", context.snapshot).frame
        self._across = Across(self._frame, context.contract)

    def run(self, batch: Batch, sink: Sink, given: Mapping[str, RuleState]) -> tuple[Ledger, dict[str, Outcome]]:
        contract = batch.contract
        list(batch.chunks())  # the driver's part has no rows, but shows the members of objects
        started = {**given, **dict.fromkeys(self._across.rule_ids, Settled())}
        states = {rule.id: started.get(rule.id) or rule.start(self._context) for rule in contract.rules}
        judge = Judge(contract, states, self._context.gx)
        with spark_faults(f"check {self._frame.address}"):
            sizes = self._partition_sizes()
            rows_before = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
            if sample := self._context.sample:
                sample.total = sum(sizes.values())
            work = Partitions(
                contract, states, self._context.gx, sink.for_partition(), self._frame.schema, rows_before, sample
            )
            tallies = on_each_partition(self._across.with_repeats(), work.judge)
            tallies.sort(key=lambda tally: tally.first_row)
            for tally in tallies:
                judge.ledger.merge(tally.account)
                for rule_id, state in tally.states.items():
                    states[rule_id].merge(state)
                if sample and tally.sample:
                    sample.merge(tally.sample)
            sink.gather([tally.sink for tally in tallies], self._in_one_task)
            aggregates = self._across.outcomes(self._context.gx, judge.ledger.total)
        return judge.ledger, judge.outcomes() | aggregates

    def _partition_sizes(self) -> dict[int, int]:
        return dict(sorted(self._frame.checkpoint.groupBy(sql.shiftright(ID, PLACE_BITS)).count().collect()))

    def _in_one_task(self, work: Callable[[], None]) -> None:
        on_each_partition(self._frame.checkpoint.sparkSession.range(1, numPartitions=1), lambda _: work())
