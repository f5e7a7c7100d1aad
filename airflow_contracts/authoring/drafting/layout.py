"""Guesses a file's delimiter and header. The gate finds them by the contract's names, but there is no contract yet."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from airflow_contracts.authoring.drafting import names, personal
from airflow_contracts.connectors.endings import lines_of
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.footer import NULL_MARKERS, Ending, Lines
from airflow_contracts.connectors.files.formats import opener_of
from airflow_contracts.connectors.files.header import HEAD_BYTES, HEAD_LINES, find_header
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.contract.types.column import Dialect
from airflow_contracts.engine.verdict.masking import shape

_NAME_SHARE = 0.7
_DELIMITERS = ",;\t|"
_COMMON_WORDS = names.vocabulary("description title label value text note comment").union(
    personal.WORDS, names.MONEY, names.CODE, names.KEY, names.DATE, names.CATEGORY, names.RECENT
)
_NUMBER_OR_DATE = re.compile(r"(?!(?:19|20)[0-9]{2}$)[-+$]?[0-9][0-9 .,:/TZ+-]*")
"""Does not match a bare year, which is a common column name."""


def delimited_lines(head: str, dialect: Dialect) -> tuple[str, Lines]:
    """The delimiter that splits the first lines most evenly, and those lines as cells."""
    find_header(head, dialect, {})  # raises if the file is empty or unreadable with every delimiter
    split_by: dict[str, Lines] = {}
    for mark in _DELIMITERS:
        with suppress(UnreadableError):
            split_by[mark] = [
                line for line in find_header(head, replace(dialect, delimiter=mark), {})[1].lines if _count_filled(line)
            ]

    def score(mark: str) -> tuple[bool, int, int]:
        width, count = Counter(map(len, split_by[mark])).most_common(1)[0]
        header = _without_titles(split_by[mark])[0]
        # Below a one-cell header, "1,5" is a decimal number, not a two-cell header below a title.
        is_split = len(header) > 1 and (header is split_by[mark][0] or not all(map(_NUMBER_OR_DATE.fullmatch, header)))
        return (True, count * (len(header) == width), len(header)) if is_split else (False, count, -width)

    best = max(split_by, key=score)
    return best, split_by[best]


def sheet_lines(file: SourceFile) -> Lines:
    """With no declared names, the reader takes the first line as the header and reports longer lines as raw text."""
    reader = opener_of(file)(Dialect(), {})
    records = next(reader.records(HEAD_BYTES, ()), None)
    below = lines_of(records, 0, min(records.size, HEAD_LINES), reader.header) if records else ()
    return [reader.header.names or (), *below]


def header_in(lines: Lines, *, trusted: bool) -> Sequence[str]:
    header, *rows = _without_titles(lines)
    ending = Ending([[cell.strip() for cell in row] for row in rows], len(header))
    rows = rows[: len(rows) - ending.footer_size]
    if not (trusted or _is_header(header, [row for row in rows if row != header])):
        raise UnreadableError(
            "its first line may be data and not a header, so it is not copied into a draft. "
            "Add a header, or pass --header if it is one"
        )
    return header


def _without_titles(lines: Lines) -> Lines:
    """As in the gate, a title line fills at most half of the cells. Empty trailing cells do not count."""
    widths = (max((at for at, cell in enumerate(line, 1) if cell.strip()), default=0) for line in lines)
    usual = Counter(widths).most_common(1)[0][0]
    return lines[next((at for at, line in enumerate(lines) if _count_filled(line) > usual / 2), 0) :]


def _is_header(line: Sequence[str], rows: Lines) -> bool:
    """Needs positive evidence, because a record that is mistaken for the header would be copied into the draft."""
    below = {
        cell.strip(): {row[at].strip() for row in rows if len(row) > at} - {"", *NULL_MARKERS}
        for at, cell in enumerate(line)
        if cell.strip() not in ("", *NULL_MARKERS)
    }
    if any(_is_like_data(cell) or cell in values for cell, values in below.items()):
        return False
    named = {cell for cell in below if (words := names.words(cell)) and _COMMON_WORDS.issuperset(words)}
    unlike = {cell for cell, values in below.items() if values and _appearance(cell) not in map(_appearance, values)}
    if not named and any(personal.is_like_a_person(cell) and cell not in unlike for cell in below):
        return False
    is_above_numbers = any(all(map(_is_like_data, below[cell])) for cell in unlike)
    is_mostly_names = len(named | unlike) > len(below) * _NAME_SHARE
    return is_above_numbers or is_mostly_names or bool(named and all(cell == cell.lower() for cell in below))


def _is_like_data(cell: str) -> bool:
    return personal.is_personal_value(cell.replace("\n", " ")) or bool(_NUMBER_OR_DATE.fullmatch(cell))


def _appearance(cell: str) -> tuple[str, bool, bool]:
    return shape(cell[0]), any(map(str.isdigit, cell)), "_" in cell


def _count_filled(line: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in line)
