"""The rows that wait in a published batch's quarantine, or were discarded from it, as a replay is to judge them."""

import json
import math
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import polars as pl

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.files.footer import MAY_BE_TOTAL, is_total
from airflow_contracts.connectors.part import Provenance
from airflow_contracts.connectors.stored_rows import StoredRow, StoredRows, block_of, filled_block, source_finder
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import PLAIN, Column, folded
from airflow_contracts.contract.types.json import DECODER, Parsed, written
from airflow_contracts.contract.types.series import all_but
from airflow_contracts.contract.types.text import from_text
from airflow_contracts.store.attempt import read_sources
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.plain_rows import layout_of, plain_rows, without_known_keys
from airflow_contracts.store.quarantine import Parse, QuarantinedRow, quarantined_row, read_discarded, read_quarantine
from airflow_contracts.store.typed_rows import TypedRows

_SCANNED_BYTES = 2 * 1024 * 1024
_FIRST_LINES = 100
_NAME_START = 200
"""Polars refuses a very long pattern."""
_SAMPLE_ISO_TIMES = pl.Series(["2026-03-04", "2026-03-04 05:06:07", "2026-03-04 05:06:07.000000"])

_Read: TypeAlias = Callable[[Parse[pl.DataFrame], int], Iterator[pl.DataFrame]]


def waiting_rows(
    stored: StoredBatch, repairs: Mapping[int, str], contract: Contract, chosen: Container[int] | None = None
) -> StoredRows:
    """Those of a held batch come without their original types, and serve only to choose among them."""
    return _stored_rows(stored, partial(read_quarantine, stored, stored.current), repairs, contract, chosen)


def discarded_rows(stored: StoredBatch, contract: Contract) -> list[StoredRows]:
    """Of each discard."""
    discards = (step for step in stored.reports if step.action and step.action.kind == "discard")
    return [_stored_rows(stored, partial(read_discarded, stored, step), {}, contract, None) for step in discards]


def _stored_rows(
    stored: StoredBatch,
    read: _Read,
    repairs: Mapping[int, str],
    contract: Contract,
    chosen: Container[int] | None,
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

    source_of = source_finder(sources)

    def exact(entry: QuarantinedRow) -> StoredRow:
        repair = repairs.get(entry.row)
        text = repair or written(entry.data)
        source = source_of(entry.file)
        is_doubtful = False
        if source.delimiter and isinstance(data := DECODER.decode(repair) if repair else entry.data, tuple):
            cells = [value for name, value in data if name in source.names and isinstance(value, str)]
            has_escapes = has_new_escapes and not (repair or source.is_workbook) and "\\" in "".join(cells)
            has_totals = entry.row in source.totals or is_total(cells)
            is_footer = entry.row > last_record or (contract.dialect.footer != 0 and has_totals)
            is_doubtful = has_escapes or is_footer or (len(cells) > 1 and cells == list(source.names))
        mistyped = _still_mistyped(entry, text, unchanged) if untyped and _has_types(source) else None
        unit, place = entry.place or (None, None)
        row = StoredRow(entry.row, text, json.dumps(entry.file), repair is not None, mistyped, is_doubtful, unit, place)
        return row._replace(partition=entry.partition)

    needs_exact = pl.lit(True) if untyped else _may_be_doubtful(sources, last_record)

    def blocks(lines: list[bytes]) -> Iterator[pl.DataFrame]:
        plain = plain_rows(lines, repairs).filter(~needs_exact)
        if len(plain) == len(lines) and chosen is None:
            yield filled_block(plain)
            return
        entries = ((at, quarantined_row(lines[at])) for at in all_but(plain["position"], len(lines)).arg_true())
        others = {at: exact(entry) for at, entry in entries if chosen is None or entry.row in chosen}
        if chosen is not None:
            plain = plain.filter(pl.Series([row in chosen for row in plain["row"]], dtype=pl.Boolean))
        if len(block := pl.concat([filled_block(plain), block_of(list(others.values()))])):
            # In the order of the lines, since a choice pairs the rows with them.
            yield block[pl.concat([plain["position"], pl.Series(list(others), dtype=pl.UInt32)]).arg_sort()]

    key_lists = partial(_key_lists, read, blocks, sources, repairs)
    originals = TypedRows(stored.data_folder(first))
    return StoredRows(partial(read, blocks), key_lists, originals, sources, contract)


def _key_lists(
    read: _Read, blocks: Parse[pl.DataFrame], sources: Sequence[Provenance], repairs: Mapping[int, str]
) -> list[tuple[str, ...]]:
    """Of the objects whose source has a header. Most have the same keys as the last, and are not taken apart."""
    if not any(source.names for source in sources):
        return []
    source_of = source_finder(sources)
    found: dict[tuple[str, ...], None] = {}
    last: tuple[str, ...] = ()

    def new_blocks(lines: list[bytes]) -> Iterator[pl.DataFrame]:
        for part in [lines] if last else [lines[:_FIRST_LINES], lines[_FIRST_LINES:]]:
            if rest := without_known_keys(part, last, repairs):
                yield from blocks(rest)

    data = pl.col("data")
    for block in read(new_blocks, _SCANNED_BYTES):
        firsts = block.filter(data.str.starts_with("{"), pl.struct("file", layout_of(data)).is_first_distinct())
        for file, text in firsts.select("file", "data").iter_rows():
            if source_of(json.loads(file)).names:
                last = tuple(key for key, _ in DECODER.decode(text))
                found[last] = None
    return list(found)


def _may_be_doubtful(sources: Sequence[Provenance], last_record: float) -> pl.Expr:
    """True of every plain row that may be a header or a footer, and of few others."""
    delimited = [source for source in sources if source.delimiter]
    if not delimited:
        return pl.lit(False)
    first_names = {f'"{name}"'[:_NAME_START] for source in delimited for name in source.names[:1]}
    totals = pl.Series([row for source in delimited for row in source.totals], dtype=pl.Int64)
    return pl.any_horizontal(
        pl.col("row") > last_record,
        pl.col("row").is_in(totals.implode()),
        pl.col("data").str.contains(f'": ?"{MAY_BE_TOTAL}'),
        *(pl.col("data").str.contains(f": ?{pl.escape_regex(name)}") for name in first_names),
    )


def _has_types(source: Provenance) -> bool:
    return bool(source.names) and source.delimiter is None and source.format != "jsonl"


def _type_settings(column: Column) -> list[Column]:
    return [replace(path, description=None, pii=None, parts=()) for path in column.walk()]


def _still_mistyped(entry: QuarantinedRow, data: str, columns: Collection[Column]) -> list[str]:
    broken = {reason["rule"] for reason in entry.reasons}
    failed = (
        folded(candidate.name)
        for candidate in columns
        if any(f"{path.name}.type" in broken for path in candidate.walk())
    )
    before = _by_key(entry.data)
    after = _by_key(DECODER.decode(data))
    return [key for key in failed if before.get(key) == after.get(key)]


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
