"""Quarantined rows on their way out for repair, and back: as JSON Lines, or as CSV that is safe in a spreadsheet."""

import codecs
import csv
import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.text import TextFile
from airflow_contracts.connectors.part import Provenance
from airflow_contracts.connectors.records import MAX_RECORD_BYTES, UnreadableError
from airflow_contracts.connectors.stored_rows import source_finder
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.json import DECODER, Parsed, parse_json, written
from airflow_contracts.store.quarantine import QuarantinedRow
from airflow_contracts.store.repaired_rows import RepairedRows, repaired_rows

ROW = "#row"
REASONS = "#reasons"
RECORD = "#record"
ATTEMPT = "#attempt"
# What a spreadsheet would run as a formula, or save again as something else: 007, a date, 1e5, a long id.
_NEEDS_ESCAPE = re.compile(r"""(?is)\s*[-=+@'"#(.$0-9\uff1d\uff0b\uff0d\uff20].*|[\t\r\n].*|true|false""")
_HARMLESS = re.compile(r"0|[1-9][0-9]{0,10}")
_PIECE_BYTES = 1024 * 1024


def write_csv(entries: Callable[[], Iterable[QuarantinedRow]], attempt: str, binary: IO[bytes]) -> None:
    out = codecs.getwriter("utf-8")(binary)
    names = list(dict.fromkeys(name for entry in entries() for name in _members(entry.data)))
    out.write("\ufeff")  # or Excel takes the text for the system's code page
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow([ROW, REASONS, RECORD, *map(_escape_for_spreadsheet, names), ATTEMPT])
    for entry in entries():
        members = _members(entry.data)
        raw = entry.data if isinstance(entry.data, str) else ""
        reasons = "; ".join(reason["message"] for reason in entry.reasons)
        cells = [_as_cell(members.get(name)) for name in names]
        writer.writerow([entry.row, *map(_escape_for_spreadsheet, (reasons, raw, *cells, attempt))])


def json_lines(entries: Iterable[QuarantinedRow], attempt: str) -> Iterator[bytes]:
    return (b'{"attempt":"%s",%s' % (attempt.encode(), entry.line[1:]) for entry in entries)


@dataclass(frozen=True)
class Exported:
    """The batch that a file of repairs must belong to."""

    assigned_since: Mapping[str, Container[int]]
    """For each attempt that an export may name, the rows that have been changed since, which it would undo."""
    sources: list[Provenance]
    released: set[int]
    """Rows that are already released. If the file still has them, they are ignored."""


def read_repairs(
    file: SourceFile, waiting: Iterable[QuarantinedRow], contract: Contract, batch: Exported
) -> Iterator[tuple[int, str]]:
    """The repaired data as JSON, by row number. Unchanged rows are left out."""
    with repaired_rows() as repairs:
        is_json = _read_file(file, batch.assigned_since, repairs)
        known = set(batch.released)
        source_of = source_finder(batch.sources)
        types = {key: column.type for column in contract.columns.values() for key in column.source_keys}
        for entry in (entry for entry in waiting if entry.row in repairs):
            known.add(entry.row)
            # Delimited text is parsed later with the contract's decimal and thousands marks, so edits stay text.
            source = source_of(entry.file)
            read_as = {key: types[key] for key in types.keys() & source.folders.keys()} if source.delimiter else types
            repair = DECODER.decode(repairs[entry.row])
            repaired = dict(repair)["data"] if is_json else _apply_csv_edits(entry.data, dict(repair), read_as)
            added = set(map(folded, _members(repaired))) - set(map(folded, _members(entry.data))) - types.keys()
            if added and isinstance(entry.data, tuple):
                raise UsageError(
                    f"{file.address} gives row {entry.row} a new key that is not a column. Check its spelling."
                )
            if repaired != entry.data:
                yield entry.row, written(repaired)
        if unknown := sorted(repairs.keys() - known):
            raise UsageError(
                f"{file.address} has row {unknown[0]}, which is not in this batch's quarantine. Export it again."
            )


def _read_file(file: SourceFile, assigned_since: Mapping[str, Container[int]], rows: RepairedRows) -> bool:
    """Puts each of its rows in ``rows``, as JSON. Returns whether it is JSON Lines."""
    try:
        source = TextFile(file, None)
        with source.decoding():
            is_json = next(filter(str.strip, _lines(source)), "").lstrip().startswith("{")
            for row, its_attempt, text in (_json_rows if is_json else _csv_rows)(_lines(source), file.address):
                if its_attempt and its_attempt not in assigned_since:
                    raise UsageError(f"{file.address} is of another batch, or of an earlier check. Export this one.")
                if its_attempt and row in assigned_since[its_attempt]:
                    raise UsageError(f"Row {row} was changed after {file.address} was exported. Export it again.")
                if row in rows:
                    raise UsageError(f"{file.address} has row {row} twice. Keep one.")
                rows[row] = text
    except UnreadableError:
        raise UsageError(f"{file.address} is not UTF-8. Save it as CSV UTF-8, or as JSON Lines.") from None
    return is_json


def _lines(source: TextFile) -> Iterator[str]:
    """With their line ends."""
    last = b""
    for piece in source.pieces(_PIECE_BYTES):
        *lines, last = (last + piece).splitlines(keepends=True)
        yield from map(bytes.decode, lines)
    yield last.decode()


def _json_rows(lines: Iterator[str], file: str) -> Iterator[tuple[int, Any, str]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = dict(DECODER.decode(line))
                if "data" not in record:
                    raise KeyError
                yield int(record["row"]), record.get("attempt"), line
            except (ValueError, KeyError, TypeError, RecursionError):
                raise UsageError(
                    f'{file}:{number}: this is not a JSON object with "row" and "data". Mend it.'
                ) from None


def _csv_rows(lines: Iterator[str], file: str) -> Iterator[tuple[int, Any, str]]:
    header = next(lines)
    delimiter = re.match(rf'"?{ROW}"?([,;\t])', header)
    if not delimiter:
        raise UsageError(f"{file} is not an exported quarantine. Start from `quarantine export`.")
    csv.field_size_limit(MAX_RECORD_BYTES)
    reader = csv.reader(chain([header], lines), delimiter=delimiter[1], strict=True)
    try:
        names = next(reader)
        for cells in filter(any, reader):
            by_name = dict(zip(names, cells, strict=True))
            attempt = by_name.pop(ATTEMPT, "").removeprefix("'")
            yield int(cells[0]), attempt, json.dumps(by_name)
    except UnicodeError:
        raise
    except (ValueError, csv.Error):
        raise UsageError(
            f"{file}:{reader.line_num}: the line needs a row number, and a cell for each column."
        ) from None


def _apply_csv_edits(stored: Parsed, cells: Mapping[str, str], types: Mapping[str, str]) -> Parsed:
    """A cell that was not edited keeps its stored value, and so its JSON type."""
    members = _members(stored)
    for heading, cell in cells.items():
        name = heading.removeprefix("'")
        text = cell.removeprefix("'")
        if heading not in (ROW, REASONS, RECORD) and text != _as_cell(members.get(name)):
            members[name] = as_value(text, types.get(folded(name)))
    if isinstance(stored, str) and not members:
        return cells.get(RECORD, stored).removeprefix("'")
    return tuple(members.items())


def as_value(text: str, kind: str | None) -> Parsed:
    if kind in ("integer", "number", "boolean", "array", "object"):
        with suppress(ValueError):
            return parse_json(text.lower() if kind == "boolean" else text)
    return text or None


def _members(data: Parsed) -> dict[str, Parsed]:
    return dict(data) if isinstance(data, tuple) else {}


def _as_cell(value: Parsed) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else written(value)


def _escape_for_spreadsheet(text: str) -> str:
    return f"'{text}" if _NEEDS_ESCAPE.fullmatch(text) and not _HARMLESS.fullmatch(text) else text
