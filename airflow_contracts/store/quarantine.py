"""The quarantine's format: one line of JSON for each bad row."""

import io
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias, TypeVar, get_args

import polars as pl

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import Report
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.connectors.records import Unit
from airflow_contracts.contract.rules.base import RowRule
from airflow_contracts.contract.types.json import DECODER, Parsed
from airflow_contracts.engine.verdict.ledger import Breach
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.layout import DISCARDED, QUARANTINE

T = TypeVar("T")
Parse: TypeAlias = Callable[[list[bytes]], Iterable[T]]

_ROWS_AT_ONCE = 25_000
_FEW_BYTES = 64 * 1024


@dataclass(frozen=True)
class QuarantinedRow:
    line: bytes
    row: int
    file: str | None
    data: Parsed
    reasons: list[dict[str, str]]
    place: tuple[Unit, int] | None = None
    """Where the record starts in its file, if that is known."""
    masked: tuple[str, ...] = ()
    """The paths that an earlier step masked. They stay so, though what showed a slip may have been mended."""
    partition: int | None = None
    """Of a message, whose place is its offset."""

    @property
    def broken(self) -> list[str]:
        return [reason["rule"] for reason in self.reasons]

    def with_masked(self, paths: Collection[str]) -> "QuarantinedRow":
        """For a row that has just been judged, and so has none yet."""
        if not paths:
            return self
        return quarantined_row(b'%s,"masked":%s}\n' % (self.line.rstrip()[:-1], json.dumps(sorted(paths)).encode()))

    @property
    def place_in_words(self) -> str | None:
        if self.place and self.partition is not None:
            return f"partition {self.partition}, offset {self.place[1]}"
        return f"{self.place[0].replace('_', ' ')} {self.place[1]:,}" if self.place else None


def quarantined_row(line: bytes) -> QuarantinedRow:
    record = dict(DECODER.decode(line.decode()))
    place = next(((unit, int(record[unit])) for unit in get_args(Unit) if unit in record), None)
    reasons = list(map(dict, record["reasons"]))
    masked = tuple(record.get("masked", ()))
    partition = int(record["partition"]) if "partition" in record else None
    row = int(record["row"])
    return QuarantinedRow(line, row, record.get("file"), record["data"], reasons, place, masked, partition)


def quarantined_rows(batch: StoredBatch, report: Report, *, missing_ok: bool = False) -> Iterator[QuarantinedRow]:
    """With ``missing_ok``, a quarantine that was purged has no entries."""
    return read_quarantine(batch, report, partial(map, quarantined_row), _FEW_BYTES, missing_ok=missing_ok)


def read_quarantine(
    batch: StoredBatch, report: Report, parse: Parse[T], size: int, *, missing_ok: bool = False
) -> Iterator[T]:
    """``parse`` is given about ``size`` bytes of lines at a time."""
    file = batch.data_folder(report) / QUARANTINE
    with faults_as(StoreError, f"read {file}"):
        if not report.quarantine or (missing_ok and not file.fs.exists(file.path)):
            return
        count = 0
        for lines in _lines_of(file, size):
            count += len(lines)
            yield from parse(lines)
    if report.rows and count != report.rows.quarantined:
        raise StoreError(
            f"{file} has {count:,} rows, and its report says {report.rows.quarantined:,}. Restore the file."
        )


def read_discarded(batch: StoredBatch, discard: Report, parse: Parse[T], size: int) -> Iterator[T]:
    file = batch.data_folder(discard) / DISCARDED
    with faults_as(StoreError, f"read {file}"):
        for lines in _lines_of(file, size):
            yield from parse(lines)


def _lines_of(file: Location, size: int) -> Iterator[list[bytes]]:
    with file.fs.open(file.path, "rb") as raw:
        while piece := raw.read(size):
            yield io.BytesIO(piece if piece.endswith(b"\n") else piece + raw.readline()).readlines()


def quarantine_lines(chunk: Chunk, breaches: Sequence[Breach], bad: pl.Series) -> Iterator[tuple[pl.Series, pl.Series]]:
    """Gives some lines at a time, with the positions of their rows."""
    places = chunk.records.places
    for start in range(0, len(bad), _ROWS_AT_ONCE):
        positions = bad.slice(start, _ROWS_AT_ONCE)
        reasons = (
            pl.concat(_reasons(breach, positions[0], positions[-1]) for breach in breaches)
            .sort("position", maintain_order=True)
            .group_by("position", maintain_order=True)
            .agg("reason")
        )
        place = [pl.lit(f',"{places.unit}":'), pl.lit(places.at(positions))] if places else []
        if places and places.partitions is not None:
            place = [pl.lit(',"partition":'), pl.lit(places.partitions.gather(positions)), *place]
        line = pl.concat_str(
            pl.lit('{"row":'),
            pl.lit(chunk.row_numbers(positions)),
            (',"file":' + pl.lit(_files(chunk, positions))).fill_null(""),
            *place,
            pl.lit(',"data":'),
            pl.lit(chunk.records.received(positions)),
            pl.lit(',"reasons":['),
            pl.col("reason").list.join(","),
            pl.lit("]}\n"),
        )
        yield reasons.select(line).to_series(), positions


def _files(chunk: Chunk, positions: pl.Series) -> pl.Series:
    """As JSON. Null where the batch has only one."""
    if chunk.records.files is not None:
        return chunk.records.files.gather(positions)
    files: list[str | None] = [piece.part.address for piece in chunk.pieces] or [chunk.file]
    starts = pl.Series([piece.first_row - chunk.first_row for piece in chunk.pieces] or [0], dtype=positions.dtype)
    as_json = pl.Series([file and json.dumps(file) for file in files], dtype=pl.String)
    return as_json.gather(starts.search_sorted(positions, side="right") - 1)


def _reasons(breach: Breach, first: int, last: int) -> pl.DataFrame:
    found = breach.positions.to_frame("position")
    in_range = pl.col("position").is_between(first, last)
    details = [pl.lit(detail) for detail in (breach.places, breach.hints) if detail is not None]
    if not details:
        return found.lazy().filter(in_range).with_columns(reason=pl.lit(_reason(breach.rule, ""))).collect()
    found = found.with_columns(detail=pl.concat_str(details, separator=": ", ignore_nulls=True)).filter(in_range)
    distinct = found["detail"].unique().to_list()
    texts = [_reason(breach.rule, detail) for detail in distinct]
    return found.select("position", reason=pl.col("detail").replace_strict(distinct, texts, return_dtype=pl.String))


def _reason(rule: RowRule, detail: str) -> str:
    message = f"{rule.reason} ({detail})" if detail else rule.reason
    return json.dumps({"rule": rule.id, "kind": rule.kind, "message": message}, ensure_ascii=False)
