"""What no partition can know alone: which keys repeat, and aggregates. Spark works them out on the typed values."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, reduce
from operator import and_
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql import Window
from pyspark.sql import functions as sql

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import listed
from airflow_contracts.connectors.spark import ID, SparkFrame, pieces_of, typed
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.aggregates import BatchExpectation
from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.expectation_sql import EXTREMES, RATIOS
from airflow_contracts.contract.rules.keys import KeyRule
from airflow_contracts.contract.rules.questions import GreatExpectations
from airflow_contracts.contract.rules.state import NO_RECORDS, Outcome
from airflow_contracts.contract.types.column import TEMPORAL, Column
from airflow_contracts.contract.types.series import all_but

SPARK = "spark"
"""The ``judged_by`` of these rules."""
_SPARK_TYPES = {"string": "string", "number": "double", "boolean": "boolean"}


class Across:
    def __init__(self, frame: SparkFrame, contract: Contract) -> None:
        self._frame = frame
        self._contract = contract
        expectations = contract.rules_of(BatchExpectation)
        self._aggregates = [rule for rule in expectations if not rule.columns or rule.type in {*EXTREMES, *RATIOS}]
        rules = [*contract.rules_of(KeyRule), *self._aggregates]
        self.rule_ids = {rule.id for rule in rules}
        self._columns = list(dict.fromkeys(column for rule in rules for column in rule.columns))
        unfit = [rule for rule in contract.rules if rule.reads_batch_twice or not rule.runs_in_partitions]
        if refused := [_named(rule) for rule in unfit if rule.id not in self.rule_ids]:
            raise UsageError(
                f"These rules need the whole batch in one process, and cannot run on Spark: {listed(refused)}. "
                "Remove them, or check this data as files."
            )

    def with_repeats(self) -> Any:
        """The rows, with a flag ``repeat<n>`` for each key rule. Each partition is a run of rows, in order."""
        rows = self._frame.checkpoint
        rules = self._contract.rules_of(KeyRule)
        for number, rule in enumerate(rules):
            key = list(map(self._values_of, rule.columns))
            occurrence = sql.row_number().over(Window.partitionBy(*key).orderBy(ID))
            complete = self._typed.where(reduce(and_, (part.isNotNull() for part in key)))
            flags = complete.select(ID, (occurrence > 1).alias(f"repeat{number}"))
            rows = rows.join(flags.where(f"repeat{number}"), ID, "left")
        return rows.repartitionByRange(ID).sortWithinPartitions(ID) if rules else rows

    def outcomes(self, gx: GreatExpectations, total: int) -> dict[str, Outcome]:
        found = {rule.id: self._outcome(rule, gx, total) for rule in self._aggregates}
        return {rule_id: replace(one, judged_by=one.judged_by and SPARK) for rule_id, one in found.items()}

    def _outcome(self, rule: BatchExpectation, gx: GreatExpectations, total: int) -> Outcome:
        if not rule.columns:
            return rule.judge_figure(gx, Fraction(total))
        if not total:
            return NO_RECORDS
        (column,) = rule.columns
        values = self._values_of(column)
        if rule.type in EXTREMES:
            extreme = pl.Series([self._typed.agg(getattr(sql, EXTREMES[rule.type])(values)).first()[0]])
            return rule.judge(gx, [extreme.cast(column.dtype)], total)
        aggregates = {
            "sum": sql.sum(values.cast("decimal(38,0)") if column.type == "integer" else values),
            "filled": sql.count(values),
            "distinct": sql.count_distinct(values),
            "read": sql.count_if(sql.col(f"read{self._columns.index(column)}")),
            None: sql.lit(1),
        }
        return rule.judge_ratio(gx, *self._typed.agg(*(aggregates[name] for name in RATIOS[rule.type])).first())

    def _values_of(self, column: Column) -> Any:
        return sql.col(f"value{self._columns.index(column)}")

    @cached_property
    def _typed(self) -> Any:
        # Spark sends the task to its executors, so it must not refer to self.
        contract = self._contract
        schema = self._frame.schema
        columns = self._columns

        def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for rows, added in pieces_of(batches, schema):
                _, chunk = typed(contract, rows)
                made = {ID: added[ID]}
                for number, field in enumerate(chunk.fields[column.name] for column in columns):
                    made[f"value{number}"] = _for_spark(field.typed.values, field.column)
                    made[f"read{number}"] = all_but(chunk.rows.unread([field.column]), chunk.size).to_arrow()
                yield from pa.table(made).to_batches()

        fields = (f"value{number} {_spark_type(column)}, read{number} boolean" for number, column in enumerate(columns))
        return self._frame.checkpoint.mapInArrow(task, ", ".join([f"{ID} long", *fields])).localCheckpoint()


def _named(rule: Rule) -> str:
    return f"{rule.id} ({rule.expectation.type})" if rule.expectation else rule.id


def _for_spark(values: pl.Series, column: Column) -> pa.Array:
    """Times go as their ticks, since Spark has no nanoseconds."""
    if column.type in TEMPORAL:
        return values.to_physical().cast(pl.Int64).to_arrow()
    return values.to_arrow().cast(pa.string()) if column.type == "string" else values.to_arrow()


def _spark_type(column: Column) -> str:
    return (
        f"decimal({column.precision},{column.scale})"
        if column.type == "decimal"
        else _SPARK_TYPES.get(column.type, "long")
    )
