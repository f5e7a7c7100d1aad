"""A table or a query as a batch. Its rows arrive as JSON Lines that have a header."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from typing import IO, Any
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa
import sqlalchemy as sa

from airflow_contracts.base.connecting import address_of
from airflow_contracts.base.errors import SourceError
from airflow_contracts.base.overlap import read_ahead
from airflow_contracts.base.scratch import scratch_faults, scratch_file
from airflow_contracts.base.specs import Relation
from airflow_contracts.connectors.files.json_lines import records_of
from airflow_contracts.connectors.part import OwnReader, Provenance
from airflow_contracts.connectors.records import (
    CHUNK_BYTES,
    CHUNK_ROWS,
    MAX_RECORD_BYTES,
    Header,
    Records,
    UnreadableError,
    check_names,
)
from airflow_contracts.connectors.sql.cursor import Cursor, names_in, reading
from airflow_contracts.connectors.sql.faults import database_faults
from airflow_contracts.connectors.sql.names import rows_of, statement_of
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import folded

_HOLDING = "the table's rows"
_FIRST_ROWS = 16
_MOST_ROWS = 2000
_GROWTH = 8
_PIECE_BYTES = 8 * 1024 * 1024


class Selection(OwnReader):
    """The rows of one statement, and so of one snapshot."""

    def __init__(
        self,
        connection: sa.Connection,
        statement: Any,
        address: str,
        contract: Contract | None,
        spool: IO[bytes] | None = None,
    ) -> None:
        """Rows go to the spool as they pass. By the time that a batch is held, its table may have changed."""
        self.address, self.name = address, "rows.jsonl.zst"
        columns = contract.columns if contract else {}
        flags = {folded(name) for name, column in columns.items() if column.type == "boolean"}
        with database_faults(SourceError, f"read {address}"):
            self._cursor = Cursor(connection, statement, flags)
        self.header = Header(tuple(name.strip() for name in self._cursor.names))
        self._spool = spool
        self._count = _FIRST_ROWS

    @property
    def label(self) -> str:
        return self.address

    def provenance(self) -> Provenance:
        return Provenance(self.address, "jsonl", names=self.header.names or ())

    def reader(self, declared: Mapping[str, str]) -> "Selection":
        check_names(self._cursor.names, declared)
        return self

    def records(self, chunk_bytes: int, only: str | None) -> Iterator[Records]:
        with read_ahead(self._lines(chunk_bytes)) as pieces:
            for lines in pieces:
                if (lines.str.len_bytes() > MAX_RECORD_BYTES).any():
                    raise UnreadableError(
                        f"a row is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB. Select fewer columns"
                    )
                yield from records_of(lines, only, chunk_bytes)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        assert self._spool  # noqa: S101 - whoever keeps a copy gives one
        for _ in self._lines(CHUNK_BYTES):  # those that a check which stopped early has left
            pass
        self._spool.seek(0)
        yield self._spool

    def _lines(self, chunk_bytes: int) -> Generator[pl.Series, None, None]:
        while fetched := self._fetch(min(chunk_bytes, _PIECE_BYTES)):
            # A json column keeps its own line breaks, which are only white space.
            lines = pl.Series(fetched, dtype=pl.String).str.replace_many(["\n", "\r"], [" "])
            if self._spool:
                packed = pa.compress((lines + "\n").str.join().cast(pl.Binary).item(), "zstd", asbytes=True)
                with scratch_faults(_HOLDING):
                    self._spool.write(packed)
                    self._spool.flush()
            yield lines

    def _fetch(self, budget: int) -> list[str]:
        """A few rows at a time, since the next may be far longer than those so far."""
        lines, size = list[str](), 0
        with database_faults(SourceError, f"read {self.address}"):
            while size < budget and len(lines) < CHUNK_ROWS and (some := self._cursor.lines(self._count)):
                lines += some
                size += (length := sum(map(len, some)))
                self._count = max(1, min(_MOST_ROWS, self._count * _GROWTH, budget * len(some) // length))
        return lines


@contextmanager
def whole(engine: sa.Engine, source: Relation, contract: Contract | None, *, keep: bool) -> Iterator[Selection]:
    with reading(engine, source, address := address_of(source)) as connection, ExitStack() as stack:
        spool = stack.enter_context(scratch_file(_HOLDING)) if keep else None
        with database_faults(SourceError, f"read {address}"):
            statement = statement_of(source)
        yield Selection(connection, statement, address, contract, spool)


@dataclass(frozen=True)
class OneColumn:
    """Lets the database narrow a column down to the values that matter."""

    connection: sa.Connection
    rows: Any
    column: Any
    address: str
    contract: Contract

    def distinct(self) -> Selection:
        return self._selection(sa.select(self.column).select_from(self.rows).distinct())

    def newest(self, horizon: datetime) -> Selection | None:
        """The greatest time, and the greatest that is not beyond the horizon. None where times are stored as text."""
        greatest = sa.select(sa.func.max(self.column).label(self.column.name)).select_from(self.rows)
        try:
            with self.connection.begin_nested():
                found = self.connection.scalar(greatest)
        except sa.exc.DBAPIError:  # such as an infinite time, or a type with no order
            return None
        if not isinstance(found, date):
            return None
        local = horizon.astimezone(ZoneInfo(self.contract.timezone))
        limit: date = local.date()
        if isinstance(found, datetime):
            limit = local if found.tzinfo else local.replace(tzinfo=None)
        return self._selection(greatest if found <= limit else sa.union(greatest, greatest.where(self.column <= limit)))

    def _selection(self, statement: Any) -> Selection:
        return Selection(self.connection, statement, self.address, self.contract)


@contextmanager
def one_column(engine: sa.Engine, source: Relation, name: str, contract: Contract) -> Iterator[OneColumn | None]:
    """None where the source has no such column."""
    with reading(engine, source, address := address_of(source)) as connection:
        with database_faults(SourceError, f"read {address}"):
            rows = rows_of(source)
            own = [found for found in names_in(connection, rows) if folded(found) == folded(name)]
        yield OneColumn(connection, rows, sa.column(own[0]), address, contract) if own else None
