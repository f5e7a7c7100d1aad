"""The kept copy of a held batch's file, read as the original was, with any repaired rows in their places."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

import polars as pl

from airflow_contracts.base.errors import SourceError, UsageError
from airflow_contracts.base.locations import Location
from airflow_contracts.base.specs import File
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.kafka import decoded
from airflow_contracts.connectors.part import Provenance
from airflow_contracts.connectors.records import Header, Opener, Reader, Records, check_names
from airflow_contracts.connectors.stored_rows import as_records, filled_block
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.column import Dialect
from airflow_contracts.contract.types.json import DECODER, written
from airflow_contracts.contract.types.series import all_but


@dataclass
class Repairs:
    """Repaired data by row number. All files of a batch share it, since row numbers run across them."""

    data: Mapping[int, str] = field(default_factory=dict)
    originals: Mapping[int, str] = field(default_factory=dict)
    """The same rows as they were first quarantined."""
    next_row: int = 1

    def confirm_same_record(self, row: int, received: str) -> None:
        """Under other settings a text may be split differently, and the repair would overwrite another record."""
        own = DECODER.decode(received)
        original = DECODER.decode(self.originals[row])
        # A quarantined row also has the columns of its folders, after its own.
        if own != (original[: len(own)] if isinstance(own, tuple) else original):
            raise UsageError(
                f"Row {row:,} is no longer read as the record that was repaired, so the batch's repairs do not fit. "
                "Check its source again, and repair that."
            )


class KeptFile(SourceFile):
    def __init__(self, location: Location, source: Provenance, repairs: Repairs) -> None:
        super().__init__(
            location, File(location, format=source.format, sheet=source.sheet), location.fs.info(location.path)
        )
        self.address = source.address
        self.has_places = source.has_places
        self.repairs = repairs
        self._modified = source.modified
        self._names = tuple(source.names)
        self.is_file = source.format != decoded.FORMAT

    def opener(self) -> Opener:
        return partial(self._reader, super().opener() if self.is_file else partial(decoded.KeptMessages, self))

    def _reader(self, opener: Opener, dialect: Dialect, declared: Mapping[str, str]) -> Reader:
        self.repairs.next_row = 1  # every pass opens all files before it reads any
        if self.spec.format == "jsonl" and self._names:
            check_names(self._names, declared)
            reader: Reader = _TableRows(opener(Dialect(), declared) if self.size else None, Header(self._names))
        else:
            reader = opener(dialect, declared)
        return Repaired(reader, self.address, self.repairs, dialect) if self.repairs.data else reader

    def modified(self) -> datetime:
        if self._modified is None:
            raise SourceError(f"When {self.address} was modified is not known. Give the contract's freshness a column.")
        return datetime.fromisoformat(self._modified)


@dataclass
class _TableRows:
    """A table's rows, kept as JSON Lines. The header gives the columns even if there are no rows."""

    lines: Reader | None
    header: Header

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        return self.lines.records(chunk_bytes, only) if self.lines else iter(())


class Repaired:
    def __init__(self, reader: Reader, address: str, repairs: Repairs, dialect: Dialect) -> None:
        self.header = replace(reader.header, types={})
        self._reader = reader
        self._address = address
        self._repairs = repairs
        self._dialect = dialect

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        source = self._reader.header.describing(Provenance(self._address))
        for records in self._reader.records(chunk_bytes, only):
            numbers = range(self._repairs.next_row, self._repairs.next_row + records.size)
            self._repairs.next_row += records.size
            repaired = sorted(self._repairs.data.keys() & numbers)
            if records.originals and not repaired:
                yield records
            else:
                yield from self._with_repairs(records, numbers, repaired, source, chunk_bytes)
        self.header = replace(self._reader.header, types={})

    def _with_repairs(
        self, records: Records, numbers: range, repaired: list[int], source: Provenance, chunk_bytes: int
    ) -> Iterator[Records]:
        if source.delimiter or not source.names:
            known = sorted(self._repairs.originals.keys() & numbers)
            for row, text in zip(known, records.received(_positions(known, numbers)), strict=True):
                self._repairs.confirm_same_record(row, text)
        if _is_all_typed(records):
            # The other rows are judged from their originals, so only those that turn out bad are written as JSON.
            stand_in = written(tuple((name, b"0") for name in records.cells))
            data = pl.repeat(stand_in, records.size, eager=True)
        else:
            data = records.received(pl.int_range(records.size, eager=True))
        positions = _positions(repaired, numbers)
        data = data.scatter(positions, pl.Series([self._repairs.data[row] for row in repaired], dtype=pl.String))
        is_original = all_but(positions, records.size)
        columns = {"row": numbers, "data": data, "is_repaired": ~is_original, "is_original": is_original}
        rows = filled_block(pl.DataFrame(columns))

        def received(start: int, own_positions: pl.Series) -> pl.Series:
            at = own_positions + start
            return records.received(at).zip_with(is_original.gather(at), data.gather(at))

        start = 0
        for part in as_records(rows, source, self._dialect, chunk_bytes, records.originals, places=records.places):
            yield replace(part, received=partial(received, start))
            start += part.size


def _positions(rows: list[int], numbers: range) -> pl.Series:
    return pl.Series(rows, dtype=pl.Int64) - numbers.start


def _is_all_typed(records: Records) -> bool:
    is_typed = (isinstance(cells, ArrowCells) and name in records.originals for name, cells in records.cells.items())
    return bool(records.originals) and not len(records.malformed) and all(is_typed)
