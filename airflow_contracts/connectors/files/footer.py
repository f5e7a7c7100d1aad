"""Tells a file's last lines from its records, for the gate and for ``init``. Either verdict needs evidence."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

Lines: TypeAlias = Sequence[Sequence[str]]

LAST_LINES = 60
"""Enough for a footer, and for the records that it is compared with."""
LAST_ROWS = 3
"""How many of a file's last good rows may be an undeclared total."""
NULL_MARKERS = ("NA", "N/A", "n/a", "na", "#N/A", "NULL", "null", "Null", "None", "NaN", "nan", "NaT", "\\N", "-", "?")

_LONGEST = 10
_FEW_WORDS = 3
_UNIT_CHARACTERS = 3
_TOTAL = re.compile(r"(?i)(?:grand |sub-?)?totals?(?: [a-z]+)? *(?::.*)?|(?:sum|jumlah) *:?")
_SUMMARY = re.compile(r"(?i)\b(?:(?:sub)?totals?|sum|balance|average|count|checksum|jumlah|saldo)\b")
_ROW_COUNT = re.compile(r"(?i)\(?[0-9][0-9,.]* (?:rows?|records?)(?: selected| affected)?\)?\.?")
MAY_BE_TOTAL = r'[^"a-zA-Z0-9]*(?i:(?:grand |sub-?)?total|sum|jumlah|[0-9][0-9,.]* r)'
"""For Polars: one cell of every line that ``is_total`` starts like this."""
_NOTICE = re.compile(
    r"(?i)\(?[0-9][0-9,.]* (?:rows?|records?)\b|(?:row|record)s?(?: count)? *[:=]"
    r"|\u00a9|copyright (?:\u00a9|\(c\)|[0-9]{4})"
    r"|(?:report |file )?(?:generated|exported|printed|downloaded)(?: (?:on|at|by|from)\b|:)|(?:source|notes?):"
    r"|\W*end of (?:file|report|data|statement)|(?:end|eof|footer|trailer|trl)$|[-=*_]{3,}$"
)
_NUMBER = re.compile(r"\W*[0-9][0-9 .,']*\W*")
_AMOUNT = re.compile(rf"\W*\w{{0,3}}{_NUMBER.pattern}\w{{0,3}}\W*")
_DIGIT = re.compile("[0-9]")
_SERIAL = re.compile("([^0-9]*)([0-9]{1,18})")


@dataclass(frozen=True)
class Ending:
    lines: Lines
    """The cells of a file's last records, trimmed."""
    width: int
    sums: Collection[int] = ()
    """The lines that have no label, and whose numbers are the sums of their columns."""

    def is_total(self, at: int) -> bool:
        return at in self.sums or is_total(self.lines[at])

    @property
    def has_total(self) -> bool:
        """The gate refuses a file whose last good rows have one, until ``csv.footer`` is set."""
        whole = [at for at, line in enumerate(self.lines) if len(line) == self.width]
        return any(map(self.is_total, whole[-LAST_ROWS:]))

    @property
    def footer_size(self) -> int:
        rows = self._rows
        for start in range(max(1, len(rows) - _LONGEST), len(rows)):
            body = rows[:start]
            first, *rest = rows[start:]
            starts_here = start in self.sums or _is_footer(first, body)
            if starts_here and all(_is_footer(row, body) or _is_remark(row) for row in rest):
                return len(rows) - start
        return 0

    @property
    def ends_oddly(self) -> bool:
        """Whether a last line that broke a rule may well be no record."""
        *body, row = self._rows
        is_sparse = len(self.lines[-1]) != self.width or not row[0] or row.count("") * 2 > len(row)
        return is_sparse or is_total(row) or _is_footer(row, body) or _is_below_numbers(row[0], _column(body, 0))

    def ends_in_a_record(self, counting: Collection[int], *, adds_up: bool, is_flawed: bool) -> bool:
        """Of a last line whose first cell breaks no rule.

        ``counting`` has its cells that are the number of records, and ``adds_up`` says that one is its column's sum.
        """
        *body, row = self._rows
        label = row[0]
        above = _column(body, 0)
        if _counts_up([*above[-2:], label]):
            # A total may be numbered with the records.
            return not (adds_up and any(map(_SUMMARY.search, row)))
        if 0 in counting and (adds_up or all(len(cell) > len(label) for cell in above)):
            return False
        if is_flawed and (counting or adds_up or not _is_mostly_alike(row, body)):
            return False
        return self._has_a_records_looks(adds_up=adds_up or bool(counting))

    def _has_a_records_looks(self, *, adds_up: bool) -> bool:
        *body, row = self._rows
        label = row[0]
        above = _column(body, 0)
        is_notice = _NOTICE.match(label) and not any(map(_NOTICE.match, above))
        is_summary = any(_TOTAL.fullmatch(cell) or (adds_up and _SUMMARY.search(cell)) for cell in row)
        if self.is_total(len(body)) or _is_footer(row, body) or is_notice or is_summary:
            return False
        # In a bank's file, the trailer has a code of its own, or nines for a key.
        has_own_code = len(above) > 1 and len(set(above)) == 1 and len(above[0]) == 1 and label != above[0]
        if has_own_code or re.fullmatch("9{4,}", label):
            return False
        if above and all(map(_DIGIT.search, above)):
            return bool(_DIGIT.search(label)) and not _SUMMARY.match(label)
        if self.width == 1 or any(not cell and len(_column(body, at)) == len(body) for at, cell in enumerate(row)):
            return False
        if label in above or {len(cell) for cell in above} == {len(label)}:
            return not _SUMMARY.match(label)
        return not (adds_up or any(map(_SUMMARY.search, row)))

    @property
    def _rows(self) -> list[list[str]]:
        return [[*line, *[""] * (self.width - len(line))] for line in self.lines]


def is_total(cells: Sequence[str]) -> bool:
    """Such as a label with amounts and their units, or a count of rows."""
    label, *others = [cell.strip() for cell in cells if cell.strip()] or [""]
    if not others:
        return bool(_ROW_COUNT.fullmatch(label) or (_TOTAL.fullmatch(label) and label[-1].isdigit()))
    amounts = [cell for cell in others if len(cell) > _UNIT_CHARACTERS or _AMOUNT.fullmatch(cell)]
    return bool(_TOTAL.fullmatch(label) and amounts and all(map(_AMOUNT.fullmatch, amounts)))


def may_be_sums(lines: Lines, at: int) -> bool:
    """Whether the line has only amounts, and leaves empty a cell that most records fill."""
    cells = ["" if cell in NULL_MARKERS else cell for cell in lines[at]]
    if not any(cells) or not all(map(_AMOUNT.fullmatch, filter(None, cells))):
        return False
    return any(not cell and len(_column(lines[:at], column)) * 2 > at for column, cell in enumerate(cells))


def _is_footer(row: list[str], body: list[list[str]]) -> bool:
    filled = [at for at, cell in enumerate(row) if cell]
    if not filled or not body:
        return False
    label = row[filled[0]]
    above = _column(body, filled[0])
    if is_total(row):
        return not any(map(is_total, body))
    is_below_numbers = _is_below_numbers(label, above)
    if _NOTICE.match(label):
        has_a_records_shape = len(filled) == len(row) == len(body[-1]) > 1 and not is_below_numbers
        return not has_a_records_shape and not any(map(_NOTICE.match, above))
    if not row[0] and all(_NUMBER.fullmatch(row[at]) for at in filled):
        # Totals with no label leave empty what no record does.
        always_filled = [at for at in range(len(row)) if all(line[at : at + 1] not in ([], [""]) for line in body)]
        return always_filled[:1] == [0] and len(set(always_filled) - set(filled)) > 1
    if is_below_numbers and _SUMMARY.search(label):
        return True
    return _is_remark(row) and not any(map(_is_remark, body)) and is_below_numbers


def _column(lines: Lines, at: int) -> list[str]:
    """Its values, without the nulls."""
    return [line[at] for line in lines if len(line) > at and line[at] and line[at] not in NULL_MARKERS]


def _counts_up(cells: Sequence[str]) -> bool:
    """Whether they are three ids in a row, such as A-8, A-9 and A-10."""
    found = [match for cell in cells if (match := _SERIAL.fullmatch(cell))]
    steps = [int(late[2]) - int(early[2]) for early, late in pairwise(found) if early[1] == late[1]]
    return steps == [1, 1]


def _is_mostly_alike(row: list[str], body: list[list[str]]) -> bool:
    """Whether most filled cells repeat one above them, or have its digits and marks. The first counts twice."""

    def looks(cell: str) -> str:
        return _DIGIT.sub("9", cell)

    alike = [at for at, cell in enumerate(row) if cell and looks(cell) in map(looks, _column(body, at))]
    filled = len(row) - row.count("")
    return filled > 1 and (len(alike) + (0 in alike)) * 2 > filled


def _is_below_numbers(label: str, above: Sequence[str]) -> bool:
    return bool(above) and all(cell[0].isdigit() for cell in above) and label[:1].isalpha()


def _is_remark(row: list[str]) -> bool:
    """Whether it starts with a few words, and leaves half of the cells empty."""
    return len(row[0].split()) >= _FEW_WORDS and row.count("") * 2 >= len(row)
