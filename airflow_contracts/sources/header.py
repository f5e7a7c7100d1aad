"""Finds the header of delimited text, and its delimiter, by the contract's column names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from airflow_contracts.sources.grammar import Grammar
from airflow_contracts.sources.records import UnreadableError, check_names
from airflow_contracts.values.column import Dialect, folded

HEAD_BYTES = 1024 * 1024
HEAD_LINES = 100
_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=([ -/:-@\[-`{-~\t])"?[,;\t]*(?:\r\n|\n|\r)', re.IGNORECASE)


@dataclass(frozen=True)
class HeaderLine:
    grammar: Grammar
    names: tuple[str, ...]
    width: int
    """The number of cells, nameless last ones included."""
    title_lines: int
    end: int
    """The offset of the first record, in bytes of UTF-8."""


@dataclass(frozen=True)
class _Candidate:
    grammar: Grammar
    written: list[str]
    lines: list[list[str]]
    matches: int
    at: int


def find_header(head: str, dialect: Dialect, declared: Mapping[str, str]) -> HeaderLine:
    if "\0" in head[:200]:
        raise UnreadableError(
            "it is not text, or is UTF-16 with no byte-order mark. Name its format, or its encoding in csv.encoding"
        )
    hint = _EXCEL_HINT.match(head)
    start = hint.end() if hint else 0
    # With one column the header cannot tell, so the first choice is a mark that numbers do not use.
    usual = sorted(_DELIMITERS, key=lambda mark: mark in (dialect.decimal_mark, dialect.thousands))
    marks = dialect.delimiter or (hint[1] if hint else usual)
    candidates = [found for mark in marks for found in _candidates(head[start:], Grammar(mark), declared)]
    if not candidates:
        raise UnreadableError("it is empty" if not head[start:].strip() else "its first line has an unclosed quote")
    best = max(candidates, key=lambda found: (found.matches, -found.at, len(found.lines[found.at])))
    cells = [cell.strip() for cell in best.lines[best.at]]
    named = max(number for number, cell in enumerate(cells, 1) if cell)
    names = tuple(cell or f"column_{number}" for number, cell in enumerate(cells[:named], 1))
    check_names(names, declared)
    titles = [filled for line in best.lines[: best.at] if (filled := _filled(line))]
    if any(filled > named / 2 for filled in titles):
        raise UnreadableError(
            f"its header is on line {best.at + 1 + bool(hint)}, and a line above the header may be data. "
            "Remove that line, or move the header to the top"
        )
    end = len((head[:start] + "".join(best.written[: best.at + 1])).encode())
    return HeaderLine(best.grammar, names, len(cells), len(titles), end)


def _candidates(head: str, grammar: Grammar, declared: Mapping[str, str]) -> list[_Candidate]:
    written = grammar.records(head).head(HEAD_LINES)
    records = written.str.strip_chars_end("\r\n")
    unclosed = grammar.unclosed(records).arg_true()
    lines: list[list[str]] = grammar.cells(records.head(unclosed[0]) if len(unclosed) else records).to_list()
    texts = written.to_list()
    return [
        _Candidate(grammar, texts, lines, len(declared.keys() & map(folded, line)), at)
        for at, line in enumerate(lines)
        if any(cell.strip().strip(_DELIMITERS) for cell in line)
    ]


def _filled(line: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in line)
