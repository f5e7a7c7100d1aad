"""What an attempt keeps of the rows that it skipped."""

from typing import IO

import polars as pl
import pyarrow as pa

from airflow_contracts.base.locations import Location
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.state import Skipped
from airflow_contracts.contract.types.series import all_but
from airflow_contracts.store import layout
from airflow_contracts.store.accepted import AcceptedWriter


class SkippedWriter:
    """Lists them all. Copies of other batches' rows are kept too, for a replay, and to make their keys again."""

    def __init__(self, attempt: Location, contract: Contract, *, keeps_rows: bool) -> None:
        self._attempt = attempt
        self._contract = contract
        self._keeps_rows = keeps_rows
        self._list: IO[bytes] | None = None
        self._rows: AcceptedWriter | None = None

    def write(self, chunk: Chunk, skipped: Skipped) -> None:
        if not len(skipped.positions):
            return
        self._list = self._list or layout.create(self._attempt / layout.SKIPPED)
        lines = pl.DataFrame({"row": chunk.row_numbers(skipped.positions), "published_by": skipped.batches})
        self._list.write(lines.write_ndjson().encode())
        if self._keeps_rows and len(skipped.of_other_batches):
            self._rows = self._rows or AcceptedWriter(self._attempt / layout.SKIPPED_ROWS, self._contract.never_null)
            others = all_but(skipped.of_other_batches, chunk.size).arg_true()
            self._rows.write(chunk.without(others, list(self._contract.columns)))

    def close(self) -> None:
        if self._list:
            self._list.close()

    def finish(self, schema: pa.Schema | None) -> None:
        """Without a schema, the attempt publishes nothing, and the rows go."""
        self.close()
        if self._rows and schema:
            self._rows.finish(schema)
        elif self._rows:
            layout.delete(self._attempt / layout.SKIPPED_ROWS)
