"""Finds the last lines of a file that are no records. A wrong guess would drop records, so each needs evidence."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from airflow_contracts.authoring.drafting.candidates import NULL_MARKERS
from airflow_contracts.connectors.files.footer import LAST_ROWS, is_total

Lines: TypeAlias = Sequence[Sequence[str]]

LAST_LINES = 60
"""Enough for a footer, and for the records that it is compared with."""
_LONGEST = 10
_FEW_WORDS = 3
_NOTICE = re.compile(
    r"(?i)\(?[0-9][0-9,.]* (?:rows?|records?)\b|(?:row|record)s?(?: count)? *[:=]"
    r"|\u00a9|copyright (?:\u00a9|\(c\)|[0-9]{4})"
    r"|(?:report |file )?(?:generated|exported|printed|downloaded)(?: (?:on|at|by|from)\b|:)|(?:source|notes?):"
    r"|\W*end of (?:file|report|data|statement)|(?:eof|trailer|trl)$|[-=*_]{3,}$"
)
_AMOUNT = re.compile(r"\W*[0-9][0-9 .,']*\W*")
_SUMMARY = re.compile(r"(?i)\b(?:totals?|sum|balance|jumlah|saldo)\b")


def footer_size(lines: Lines, width: int) -> int:
    """``lines`` are the last records of a file whose header has ``width`` cells."""
    rows = [[cell.strip() for cell in line] + [""] * (width - len(line)) for line in lines]
    for start in range(max(1, len(rows) - _LONGEST), len(rows)):
        body = rows[:start]
        first, *rest = rows[start:]
        if _is_footer(first, body) and all(_is_footer(row, body) or _is_remark(row) for row in rest):
            return len(rows) - start
    return 0


def ends_like_a_total(lines: Lines, width: int) -> bool:
    """The gate refuses a file whose last good rows do, until ``csv.footer`` is set."""
    whole = [line for line in lines if len(line) == width]
    return bool(whole) and any(map(is_total, whole[-LAST_ROWS:]))


def _is_footer(row: list[str], body: list[list[str]]) -> bool:
    filled = [at for at, cell in enumerate(row) if cell]
    if not filled:
        return False
    label = row[filled[0]]
    above = [line[filled[0]] for line in body if len(line) > filled[0] and line[filled[0]] not in ("", *NULL_MARKERS)]
    if is_total(row):
        return not any(map(is_total, body))
    is_below_numbers = bool(above) and all(cell[0].isdigit() for cell in above) and label[0].isalpha()
    if _NOTICE.match(label):
        has_a_records_shape = len(filled) == len(row) == len(body[-1]) > 1 and not is_below_numbers
        return not has_a_records_shape and not any(map(_NOTICE.match, above))
    if not row[0] and all(_AMOUNT.fullmatch(row[at]) for at in filled):
        # Totals with no label leave empty what no record does.
        always_filled = [at for at in range(len(row)) if all(line[at : at + 1] not in ([], [""]) for line in body)]
        return always_filled[:1] == [0] and len(set(always_filled) - set(filled)) > 1
    if is_below_numbers and _SUMMARY.search(label):
        return True
    return _is_remark(row) and not any(map(_is_remark, body)) and is_below_numbers


def _is_remark(row: list[str]) -> bool:
    """Whether it starts with a few words, and leaves half of the cells empty."""
    return len(row[0].split()) >= _FEW_WORDS and row.count("") * 2 >= len(row)
