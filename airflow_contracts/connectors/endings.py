"""Follows a delimited file or a sheet to its end, to compare its last lines with the records above them."""

import json
import math
import re
from collections import Counter, deque
from collections.abc import Iterable, Mapping

import polars as pl

from airflow_contracts.connectors.files.delimited import cells_as_records
from airflow_contracts.connectors.files.footer import LAST_LINES, Ending, Lines, may_be_sums
from airflow_contracts.connectors.records import Header, Records, UnreadableError
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.allowed import Allowed
from airflow_contracts.contract.rules.patterns import Pattern, found_in
from airflow_contracts.contract.rules.required import Required
from airflow_contracts.contract.types.aliases import cells_of
from airflow_contracts.contract.types.column import NUMERIC, folded
from airflow_contracts.contract.types.nested import Field, read_field

_ROUNDING = 1e-5
"""A total may be of the amounts before they were rounded."""
_FEW_RECORDS = 10
_COUNT = re.compile(" *[0-9]{1,18} *")
_CHANCE_ADDENDS = 2
"""Ids are 1, 2 and 3."""
_SIGNS_OF_A_SUM = 3


class Follower:
    def __init__(self, header: Header) -> None:
        self._header = header
        self._keys = set(map(folded, header.names or ()))
        self._last: deque[tuple[Records, dict[str, pl.Series]]] = deque()
        self._sums: dict[str, float] = {}
        self._addends: Counter[str] = Counter()
        """How many of a column's numbers are not zero. A few are enough to know."""
        self._incomplete: set[str] = set()
        self._rows = 0

    def see(self, records: Records, fields: Iterable[Field] = ()) -> None:
        numbers = {}
        for field in fields:
            column = field.column
            if column.type in NUMERIC and not column.in_array and self._keys.intersection(column.source_keys):
                values = numbers[column.name] = field.typed.values
                self._sums[column.name] = self._sums.get(column.name, 0) + _sum(values)
                if self._addends[column.name] < LAST_LINES * 2:
                    self._addends[column.name] += int((values != 0).sum())
                if len(field.typed.mistyped) or len(records.malformed):
                    self._incomplete.add(column.name)
        self._rows += records.size
        self._last.append((records, numbers))
        while sum(kept.size for kept, _ in self._last) - self._last[0][0].size >= LAST_LINES:
            self._last.popleft()

    def ending(self) -> Ending:
        tails = (lines_of(kept, max(0, kept.size - LAST_LINES), kept.size, self._header) for kept, _ in self._last)
        lines = [[cell.strip() for cell in line] for tail in tails for line in tail][-LAST_LINES:]
        suspects = (at for at in range(len(lines)) if may_be_sums(lines, at))
        # A first cell that is filled may be an id, so such a line needs one more sign.
        sums = [
            at for at in suspects if self._signs(lines[at], len(lines) - at) >= _SIGNS_OF_A_SUM + bool(lines[at][0])
        ]
        return Ending(lines, len(self._header.names or ()), sums)

    def confirm_footer(self, cells: list[str], contract: Contract) -> None:
        """``cells`` are of the first line that ``csv.footer`` left out."""
        names = self._header.names or ()
        fitted = [*cells, *[""] * len(names)][: len(names)]
        line = cells_as_records(pl.Series([fitted]), pl.Series([""]), names, range(len(names)), contract.dialect)
        by_key = {folded(name): one for name, one in line.cells.items()}
        own = (column for column in contract.columns.values() if self._keys.intersection(column.source_keys))
        fields = {column.name: read_field(column, cells_of(column, by_key, 1), 1) for column in own}
        broken = _broken_columns(fields, contract)
        if any(folded(names[0]) in fields[name].column.source_keys for name in broken):
            return
        numbers = {name: _sum(one.typed.values) for name, one in fields.items() if one.column.type in NUMERIC}
        summed = [name for name, number in numbers.items() if number and _is_close(number, self._sums.get(name, 0))]
        if sum(_signs_of_sum(numbers[name], self._addends[name]) for name in summed) >= _SIGNS_OF_A_SUM:
            return
        # A count may include the header and itself. Among few records, any small number would then be one.
        counts = range(self._rows, self._rows + (3 if self._rows > _FEW_RECORDS else 1))
        counting = [at for at, cell in enumerate(cells) if _COUNT.fullmatch(cell) and int(cell) in counts]
        self.see(line, fields.values())
        is_cut = len(cells) < len(names)
        is_flawed = bool(broken) or is_cut or any(map(str.strip, cells[len(names) :]))
        if self.ending().ends_in_a_record(counting, adds_up=bool(summed), is_flawed=is_flawed):
            raise UnreadableError(
                f"csv.footer would leave out record {self._rows:,}, which is like the others, so the footer is missing "
                "or the file is cut short. Send it again, or correct csv.footer. If that line is a footer, "
                "set csv.check_footer: false"
            )

    def _signs(self, cells: list[str], from_end: int) -> int:
        """How far beyond chance a row's numbers are the sums of their columns. One may count the records."""
        signs = 0
        for name, whole in self._sums.items():
            tail = pl.concat(numbers[name].tail(from_end) for _, numbers in self._last).tail(from_end)
            above = whole - _sum(tail)
            # A total may be in another notation than its column, such as $1,200.
            is_mistyped_sum = (
                name in self._incomplete and tail[0] is None and _digits(f"{above:f}") in map(_digits, cells)
            )
            if not (number := above if is_mistyped_sum else _sum(tail.head(1))):
                continue
            addends = self._addends[name] - int((tail != 0).sum())
            if _is_close(number, above):
                signs += _signs_of_sum(number, addends)
            elif name in self._incomplete and 0 < above < number:
                signs += addends - 1
            elif number != self._rows - from_end:
                return 0
        return signs


def _signs_of_sum(number: float, addends: int) -> int:
    """Small and round numbers add up by chance, and one that repeats another is no sum at all."""
    if addends < _CHANCE_ADDENDS:
        return 0
    return len(_digits(f"{number:f}")) + (not number.is_integer()) + addends - _CHANCE_ADDENDS


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text)).strip("0")


def lines_of(records: Records, start: int, end: int, header: Header) -> Lines:
    """The cells as received. Those of a malformed record are only roughly split."""
    rows = map(json.loads, records.received(pl.int_range(start, end, eager=True)))
    return [
        [cell.strip('"') for cell in row.split(header.delimiter)]
        if isinstance(row, str)
        else ["" if row.get(name) is None else str(row[name]) for name in header.names or ()]
        for row in rows
    ]


def _broken_columns(fields: Mapping[str, Field], contract: Contract) -> set[str]:
    broken = {name for name, field in fields.items() if len(field.typed.mistyped)}
    for rule in contract.rules:
        if isinstance(rule, Required | Allowed | Pattern) and rule.column.name in fields:
            values = fields[rule.column.name].typed.values
            if values.has_nulls():
                is_broken = isinstance(rule, Required)
            elif isinstance(rule, Pattern):
                is_broken = not found_in(values, f"^(?:{rule.pattern})$").item()
            else:
                is_broken = isinstance(rule, Allowed) and values.item() not in rule.choices.values.to_list()
            if is_broken:
                broken.add(rule.column.name)
    return broken


def _sum(values: pl.Series) -> float:
    return float(values.cast(pl.Float64).sum())


def _is_close(number: float, total: float) -> bool:
    return math.isclose(number, total, rel_tol=_ROUNDING)
