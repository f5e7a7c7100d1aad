"""The sensor's look at a source in Spark."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

import pyarrow as pa

from airflow_contracts.base.specs import Relation
from airflow_contracts.connectors.spark import frame_of, on_each_partition, pieces_of, spark_faults, typed
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.types.column import folded
from airflow_contracts.engine.verdict.newest import Newest


def newest_in(
    contract: Contract, promise: Freshness, name: str, session: Any, source: Relation, as_of: datetime
) -> Newest | None:
    """None where the source lacks the column ``name``, which is the promise's or holds it."""
    frame = frame_of(session, source)
    names = list(map(folded, frame.schema.names))
    if folded(name) not in names:
        return None
    number = names.index(folded(name))
    schema, narrow = pa.schema([frame.schema.field(number)]), replace(contract, columns={name: contract.columns[name]})

    def look(batches: Iterable[pa.RecordBatch]) -> Newest:
        own = Newest(promise, (), as_of)
        for rows, _ in pieces_of(batches, schema):
            own.see(typed(narrow, rows)[1])
        return own

    newest = Newest(promise, (), as_of)
    with spark_faults(f"read {frame.address}"):
        for found in on_each_partition(frame.numbered.select(f"c{number}").toDF("c0"), look):
            newest.absorb(found)
    return newest
