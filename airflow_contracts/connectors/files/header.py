"""Finds the header among the first lines of a file or a sheet, by the contract's column names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import polars as pl

from airflow_contracts.connectors.files.footer import is_total
from airflow_contracts.connectors.files.grammar import LINE_END, Grammar
from airflow_contracts.connectors.files.text import check_is_text
from airflow_contracts.connectors.records import UnreadableError, check_names
from airflow_contracts.contract.types.column import Dialect, folded
from airflow_contracts.contract.types.series import VALUE, computed

HEAD_BYTES = 2 * 1024 * 1024
HEAD_LINES = 100
_DELIMITERS = ",;\t|"
_LINE = re.compile(rf"[^\r\n]*{LINE_END}|[^\r\n]+")
_EXCEL_HINT = re.compile(r'"?sep=([ -/:-@\[-`{-~\t])"?[,;\t]*(?:\r\n|\n|\r)', re.IGNORECASE)


@dataclass(frozen=True)
class HeaderRow:
    """The line that is most like a header."""

    lines: Sequence[Sequence[str]]
    at: int
    matches: int
    declared: Mapping[str, str]

    @property
    def cells(self) -> Sequence[str]:
        return self.lines[self.at]

    @property
    def width(self) -> int:
        """The number of cells, including empty trailing ones."""
        return len(self.cells)

    def names(self, declared: Mapping[str, str]) -> tuple[str, ...]:
        cells = [cell.strip() for cell in self.cells]
        named = max(number for number, cell in enumerate(cells, 1) if cell)
        names = tuple(cell or f"column_{number}" for number, cell in enumerate(cells[:named], 1))
        check_names(names, declared)
        if any(_filled(line) > named / 2 for line in self.lines[: self.at]):
            raise UnreadableError(
                "a line above the header may be data. Remove that line, or move the header to the top"
            )
        return names

    @property
    def title_lines(self) -> int:
        return sum(bool(_filled(line)) for line in self.lines[: self.at])

    def may_repeat(self, cells: pl.Series) -> pl.Series:
        """Whether each cell is one of the header's. It tries the usual spellings, as folding every cell is slow."""
        return computed(cells, _is_spelling_of((*self.cells, *self.declared)))

    @property
    def first_named(self) -> int:
        return next(at for at, cell in enumerate(self.cells) if cell.strip())

    def repeats(self, rows: pl.Series, footer: int | None) -> pl.Series:
        """The positions at which the header comes again, as in files that were joined. Each row is a list of cells."""
        suspects = self.may_repeat(rows.list.get(self.first_named, null_on_oob=True)).arg_true()
        header = [cell for cell in self.cells if cell.strip()]
        if len(header) == 1:
            suspects = suspects.filter(rows.gather(suspects).list.first().str.starts_with("\ufeff"))
        names = list(map(self._column_called, header))
        found = []
        for position, row in zip(suspects, rows.gather(suspects).to_list(), strict=True):
            cells = [self._column_called(cell.strip('\ufeff"')) for cell in row if cell.strip("\ufeff ")]
            if cells == names:
                if footer or (footer is None and position and is_total(rows[position - 1].to_list())):
                    raise UnreadableError(
                        "its header comes again, below a footer. Give the files that were joined apart"
                    )
                found.append(position)
            elif sorted(cells) == sorted(names):
                raise UnreadableError("its header comes again, in another order. Give the files that were joined apart")
        return pl.Series(found, dtype=pl.UInt32)

    def _column_called(self, cell: str) -> str:
        return self.declared.get(folded(cell), folded(cell))


@lru_cache(4)
def _is_spelling_of(names: tuple[str, ...]) -> pl.Expr:
    """Cached, since a batch may have thousands of small files with one header."""
    spellings = set()
    for cell in filter(str.strip, names):
        cased = {change(cell.strip()) for change in (str, str.lower, str.upper, str.title)} | {cell}
        spellings |= {form.format(name) for name in cased for form in ("{}", " {}", "\ufeff{}", '\ufeff"{}"')}
    return VALUE.is_in(list(spellings))


def likeliest_header(lines: Sequence[Sequence[str]], declared: Mapping[str, str]) -> HeaderRow | None:
    matches = [len(declared.keys() & map(folded, line)) for line in lines]
    best_first = sorted(range(len(lines)), key=matches.__getitem__, reverse=True)
    return next((HeaderRow(lines, at, matches[at], declared) for at in best_first if _filled(lines[at])), None)


def find_header(head: str, dialect: Dialect, declared: Mapping[str, str]) -> tuple[Grammar, HeaderRow, int]:
    """Also returns the offset of the first record, in bytes of UTF-8."""
    check_is_text(head)
    hint = _EXCEL_HINT.match(head)
    start = hint.end() if hint else 0
    # A one-column header fits every delimiter, so prefer one that the file's numbers do not contain.
    usual = sorted(_DELIMITERS, key=lambda mark: mark in (dialect.decimal_mark, dialect.thousands))
    found = []
    for grammar in (Grammar.of(mark, dialect) for mark in dialect.delimiter or (hint[1] if hint else usual)):
        written, lines = first_lines(head[start:], grammar)
        if row := likeliest_header(lines, declared):
            found.append((grammar, row, head[:start] + "".join(written[: row.at + 1])))
    if not found:
        raise UnreadableError("it has an unclosed quote in its header" if '"' in head else "it is empty")
    grammar, row, top = max(found, key=lambda one: (one[1].matches, -one[1].at, one[1].width))
    if len(top.encode()) > HEAD_BYTES // 2:
        raise UnreadableError(f"its header does not end within the limit of {HEAD_BYTES >> 21} MiB")
    return grammar, row, len(top.encode())


def first_lines(text: str, grammar: Grammar) -> tuple[list[str], list[list[str]]]:
    """The first records as written, and their cells. Lines with no quote or escape need no grammar."""
    plain = [line[0] for line in islice(_LINE.finditer(text), HEAD_LINES)]
    if any(mark in line for mark in grammar.marks for line in plain):
        return first_lines_by_grammar(text, grammar)
    return plain, [line.rstrip("\r\n").split(grammar.delimiter) for line in plain]


def first_lines_by_grammar(text: str, grammar: Grammar) -> tuple[list[str], list[list[str]]]:
    written = grammar.records(text).head(HEAD_LINES)
    records = written.str.strip_chars_end("\r\n")
    unclosed = grammar.unclosed(records).arg_true()
    return written.to_list(), grammar.cells(records.head(unclosed[0]) if len(unclosed) else records).to_list()


def _filled(line: Sequence[str]) -> int:
    return sum(bool(cell.strip().strip(_DELIMITERS)) for cell in line)
