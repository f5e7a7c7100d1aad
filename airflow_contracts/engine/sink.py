"""The seam for sinks: where an executor puts the rows that it has split. The store implements it."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

import polars as pl

from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.contract.rules.state import Skipped
from airflow_contracts.engine.verdict.ledger import Breach


class PartitionSink(Protocol):
    """A sink's stand-in in another process. It comes back knowing what it wrote."""

    def write(self, batch: Batch, chunk: Chunk, breaches: Sequence[Breach], bad: pl.Series) -> None: ...


class Sink(Protocol):
    def write_good(self, chunk: Chunk, bad: pl.Series, skipped: Skipped) -> None:
        """The chunk's rows, except those that are bad or skipped."""

    def write_bad(self, chunk: Chunk, breaches: Sequence[Breach], bad: pl.Series) -> None: ...

    def for_partition(self) -> PartitionSink: ...

    def gather(self, partitions: Sequence[Any], run_remotely: Callable[[Callable[[], None]], None]) -> None:
        """Take over what the stand-ins wrote, given in the order of their rows."""


class NoSink:
    """For a check without a store."""

    def write_good(self, chunk: Chunk, bad: pl.Series, skipped: Skipped) -> None:
        return None

    def write_bad(self, chunk: Chunk, breaches: Sequence[Breach], bad: pl.Series) -> None:
        return None

    def write(self, batch: Batch, chunk: Chunk, breaches: Sequence[Breach], bad: pl.Series) -> None:
        return None

    def for_partition(self) -> Self:
        return self

    def gather(self, partitions: Sequence[Any], run_remotely: Callable[[Callable[[], None]], None]) -> None:
        return None
