"""The rows that wait in a published batch's quarantine, or were discarded from it, as a replay is to judge them."""

import math
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from dataclasses import replace
from functools import partial

import polars as pl

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.files.footer import is_total
from airflow_contracts.connectors.part import Provenance
from airflow_contracts.connectors.stored_rows import StoredRow, StoredRows, source_of
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import PLAIN, Column, folded
from airflow_contracts.contract.types.json import DECODER, Parsed, written
from airflow_contracts.contract.types.text import from_text
from airflow_contracts.store.attempt import read_sources
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.quarantine import QuarantinedRow, discarded_by, quarantined_rows
from airflow_contracts.store.typed_rows import TypedRows

_SAMPLE_ISO_TIMES = pl.Series(["2026-03-04", "2026-03-04 05:06:07", "2026-03-04 05:06:07.000000"])


def waiting_rows(
    stored: StoredBatch, repairs: Mapping[int, str], contract: Contract, chosen: Container[int] | None = None
) -> StoredRows:
    """Those of a held batch come without their original types, and serve only to choose among them."""

    def entries() -> Iterator[QuarantinedRow]:
        return (entry for entry in quarantined_rows(stored, stored.current) if chosen is None or entry.row in chosen)

    return _stored_rows(stored, entries, repairs, contract)


def discarded_rows(stored: StoredBatch, contract: Contract) -> list[StoredRows]:
    """Of each discard."""
    discards = (step for step in stored.reports if step.action and step.action.kind == "discard")
    return [_stored_rows(stored, partial(discarded_by, stored, step), {}, contract) for step in discards]


def _stored_rows(
    stored: StoredBatch, entries: Callable[[], Iterator[QuarantinedRow]], repairs: Mapping[int, str], contract: Contract
) -> StoredRows:
    sources = read_sources(stored)
    first = stored.published[0] if stored.published else stored.current
    # Format 1 kept typed rows only as JSON.
    untyped = [source for source in sources if _has_types(source)] if first.format == 1 and stored.published else []
    if untyped and stored.current.quarantine:
        _refuse_to_guess_dates(contract, stored)
    as_read = stored.contract(first)
    if first.format == 1 and stored.published and stored.current.quarantine and any(s.is_workbook for s in sources):
        _refuse_to_guess_numbers(contract, as_read, stored)
    more_footer = (contract.dialect.footer or 0) - (as_read.dialect.footer or 0)
    last_record = first.rows.total - more_footer if first.rows and len(sources) == 1 else math.inf
    has_new_escapes = contract.dialect.escape == "\\" != as_read.dialect.escape
    before = stored.contract().columns if untyped else {}
    unchanged = [
        candidate
        for name, candidate in contract.columns.items()
        if name in before and _type_settings(before[name]) == _type_settings(candidate)
    ]

    def rows() -> Iterator[StoredRow]:
        for entry in entries():
            repair = repairs.get(entry.row)
            row = StoredRow(
                entry.row, repair or written(entry.data), entry.file, is_repaired=repair is not None, place=entry.place
            )
            source = source_of(entry.file, sources)
            if source.delimiter and isinstance(data := DECODER.decode(repair) if repair else entry.data, tuple):
                cells = [value for name, value in data if name in source.names and isinstance(value, str)]
                has_escapes = has_new_escapes and not (repair or source.is_workbook) and "\\" in "".join(cells)
                has_totals = entry.row in source.totals or is_total(cells)
                is_footer = entry.row > last_record or (contract.dialect.footer != 0 and has_totals)
                row = replace(
                    row, is_doubtful=has_escapes or is_footer or (len(cells) > 1 and cells == list(source.names))
                )
            if source in untyped:
                row = replace(row, mistyped=_still_mistyped(entry, row.data, unchanged))
            yield row

    return StoredRows(rows, TypedRows(stored.data_folder(first)), sources, contract.dialect)


def _has_types(source: Provenance) -> bool:
    return bool(source.names) and source.delimiter is None and source.format != "jsonl"


def _type_settings(column: Column) -> list[Column]:
    return [replace(path, description=None, pii=None, parts=()) for path in column.walk()]


def _still_mistyped(entry: QuarantinedRow, data: str, columns: Collection[Column]) -> frozenset[str]:
    broken = {reason["rule"] for reason in entry.reasons}
    failed = (
        folded(candidate.name)
        for candidate in columns
        if any(f"{path.name}.type" in broken for path in candidate.walk())
    )
    before = _by_key(entry.data)
    after = _by_key(DECODER.decode(data))
    return frozenset(key for key in failed if before.get(key) == after.get(key))


def _by_key(data: Parsed) -> dict[str, Parsed]:
    return {folded(name): value for name, value in data} if isinstance(data, tuple) else {}


def _refuse_to_guess_numbers(contract: Contract, as_read: Contract, stored: StoredBatch) -> None:
    has_percentages = any(column.symbol == "%" for column in contract.paths)
    if has_percentages or contract.dialect.decimal_mark != as_read.dialect.decimal_mark:
        raise UsageError(
            f'The batch "{stored.check.batch}" was stored without telling its workbook\'s numbers from texts, so they '
            "could be misread under another decimal mark, or a symbol of %. Check its source again."
        )


def _refuse_to_guess_dates(contract: Contract, stored: StoredBatch) -> None:
    for column in (column for column in contract.paths if column.time_format):
        in_iso = from_text(_SAMPLE_ISO_TIMES, replace(column, time_format=None), PLAIN)
        if (from_text(_SAMPLE_ISO_TIMES, column, PLAIN) != in_iso).any():
            raise UsageError(
                f'The batch "{stored.check.batch}" was stored without its types, so under the format of '
                f'"{column.name}" a day could be taken for a month. Check its source again, or if that column is '
                "not text there, replay it under a contract that gives it no format."
            )
