"""One partition's share of a check. It runs on a Spark executor."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from airflow_contracts.connectors.spark import ID, PLACE_BITS, pieces_of, typed
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import RowRule
from airflow_contracts.contract.rules.keys import KeyRule
from airflow_contracts.contract.rules.state import Broken, ChunkRows, RuleState
from airflow_contracts.engine.anomalies.sample import Sample
from airflow_contracts.engine.gx.feed import Feed
from airflow_contracts.engine.judge import Judge, without_exempt
from airflow_contracts.engine.sink import PartitionSink
from airflow_contracts.engine.spark.across import SPARK
from airflow_contracts.engine.verdict.ledger import Account


@dataclass
class Tally:
    """What goes back to the driver. It has counts, a few bad values, and its share of the profile's sample."""

    account: Account
    states: Mapping[str, RuleState]
    """Of the rules about the whole batch."""
    sink: PartitionSink
    sample: Sample | None
    first_row: int = 0


@dataclass(frozen=True)
class Partitions:
    contract: Contract
    states: Mapping[str, RuleState]
    gx: Feed
    sink: PartitionSink
    schema: pa.Schema
    rows_before: Mapping[int, int]
    sample: Sample | None

    def judge(self, batches: Iterable[pa.RecordBatch]) -> Tally:
        row_rules = {rule.id for rule in self.contract.rules_of(RowRule)}
        own = {rule_id: deepcopy(state) for rule_id, state in self.states.items() if rule_id not in row_rules}
        judge = Judge(self.contract, {**self.states, **own}, self.gx)
        tally = Tally(judge.ledger.account, own, deepcopy(self.sink), deepcopy(self.sample))
        for rows, added in pieces_of(batches, self.schema):
            numbers = self._numbers(added)
            tally.first_row = tally.first_row or numbers[0]
            batch, chunk = typed(self.contract, rows, numbers)
            breaches, bad = judge.split(chunk, self._broken_keys(chunk.rows, added))
            tally.sink.write(batch, chunk, breaches, bad)
            if tally.sample:
                tally.sample.see(chunk.rows, bad)
        return tally

    def _numbers(self, added: pa.Table) -> pl.Series:
        ids = pl.Series("", added[ID])
        before = (ids // (1 << PLACE_BITS)).replace_strict(dict(self.rows_before), return_dtype=pl.Int64)
        return before + ids % (1 << PLACE_BITS) + 1

    def _broken_keys(self, rows: ChunkRows, added: pa.Table) -> dict[str, Broken]:
        found = {}
        for number, rule in enumerate(self.contract.rules_of(KeyRule)):
            is_broken = pl.Series("", added[f"repeat{number}"]).fill_null(False)
            if not rule.null_passes:
                for column in rule.columns:
                    is_broken |= rows.values(column).is_null()
            found[rule.id] = without_exempt(Broken(is_broken.arg_true(), SPARK), rule, rows)
        return found
