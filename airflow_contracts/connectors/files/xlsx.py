"""A sheet of an Excel workbook. Its cells are read as the text that they stand for, like those of a CSV file."""

import zipfile
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import islice, repeat
from types import ModuleType
from typing import IO, Any

import polars as pl
import pyarrow as pa

from airflow_contracts.base.errors import GateError, UsageError
from airflow_contracts.base.wording import listed, suggestion
from airflow_contracts.connectors.files.delimited import cells_as_records
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.header import HEAD_LINES, HeaderRow, likeliest_header
from airflow_contracts.connectors.records import CHUNK_CELLS, Header, Places, Records, UnreadableError
from airflow_contracts.contract.types.column import Dialect
from airflow_contracts.contract.types.series import all_but
from airflow_contracts.contract.types.sheet import SheetCells

MAX_SHEET_BYTES = 2 * 1024**3
MAX_OTHER_BYTES = 256 * 1024**2
"""Only the sheets are streamed. The rest, including the shared strings, is held in memory."""
_PYTHON_OVERHEAD = 8


class _NotText(str):
    """An error, a percentage or a number with a fraction, as it is displayed."""


class _Uncalculated(str):
    """The place of a formula that has no saved result."""


@dataclass
class _Rows:
    """Their cells are in one list, since a list for each row keeps the garbage collector busy."""

    numbers: list[int] = field(default_factory=list)
    """In the sheet."""
    cells: list[str] = field(default_factory=list)
    offsets: list[int] = field(default_factory=lambda: [0])


class XlsxReader:
    def __init__(self, file: SourceFile, dialect: Dialect, declared: Mapping[str, str]) -> None:
        self._file = file
        self._dialect = dialect
        self._footer = dialect.footer or 0
        with self._workbook() as workbook:
            self._sheet, row = self._choose_sheet(workbook, declared)
            below = filter(_is_filled, islice(self._lines(workbook[self._sheet]), row.at + 1, None))
            first = list(islice(below, HEAD_LINES + self._footer))
        self._width = row.width
        # A table need not start in column A.
        table = [row.lines[row.at], *first[: max(0, len(first) - self._footer)]]
        self._margin = min(next(at for at, cell in enumerate(line) if cell) for line in table)
        self._row = replace(row, lines=list(map(self._without_margin, row.lines[: row.at + 1])))
        self._names = self._row.names(declared)
        self._skipped = 0
        self.header = Header(self._names, row.title_lines, delimiter="\t")

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        self._skipped = 0
        for rows in self._rows(chunk_bytes):
            # Many times quicker than through Polars.
            cells = pl.Series("", pa.LargeListArray.from_arrays(rows.offsets, pa.array(rows.cells, pa.string_view())))
            repeats = self._row.repeats(cells, self._dialect.footer)
            self._skipped += len(repeats)
            kept = all_but(repeats, len(cells))
            if kept.any():
                records = self._as_records(rows, kept, cells.filter(kept))
                yield replace(records, places=Places("sheet_row", offsets=pl.Series(rows.numbers).filter(kept)))
        self.header = replace(self.header, footer_lines=self._skipped)

    def _rows(self, chunk_bytes: int) -> Iterator[_Rows]:
        rows = _Rows()
        size = 0
        width = len(self._names)
        most_cells = CHUNK_CELLS / _PYTHON_OVERHEAD
        most_size = chunk_bytes / _PYTHON_OVERHEAD
        with self._workbook() as workbook:
            lines = self._lines(workbook[self._sheet], checks_formulas=True)
            for number, whole in self._body(islice(lines, self._row.at + 1, None)):
                line = self._without_margin(whole)
                if _Uncalculated in map(type, line):
                    place = next(cell for cell in line if isinstance(cell, _Uncalculated))
                    raise UnreadableError(f"the formula in {place} has no saved result. Open the file and save it")
                rows.numbers.append(number)
                rows.cells += line
                if len(line) < width:
                    rows.cells += [""] * (width - len(line))
                rows.offsets.append(len(rows.cells))
                size += sum(map(len, line))
                if len(rows.cells) >= most_cells or size >= most_size:
                    yield rows
                    rows = _Rows()
                    size = 0
        if rows.numbers:
            yield rows

    def _body(self, lines: Iterator[list[str]]) -> Iterator[tuple[int, list[str]]]:
        """Without the footer or blank rows. In a table of one column, a blank row above a record is a null."""
        rows = self._without_footer(_without_blank_end(lines)) if self._footer else lines
        first = self._row.at + 2
        if len(self._names) == 1:
            return enumerate(_without_blank_end(rows), first)
        return ((number, row) for number, row in enumerate(rows, first) if _is_filled(row))

    def _without_footer(self, lines: Iterator[list[str]]) -> Iterator[list[str]]:
        waiting: deque[list[str]] = deque()
        for line in lines:
            waiting.append(line)
            if len(waiting) > self._footer:
                yield waiting.popleft()
        filled = list(filter(_is_filled, waiting))
        self._skipped += len(filled)
        if filled:
            cells = self._without_margin(filled[0])
            self.header = replace(self.header, footer_start=cells + [""] * (len(self._names) - len(cells)))

    def _without_margin(self, line: Sequence[str]) -> list[str]:
        """Cells left of the table move to the row's end, so that the row is malformed and no value is lost."""
        if not self._margin:
            return list(line)
        margin = line[: self._margin]
        cells = list(line[self._margin :])
        return [*cells, *[""] * (self._width - len(cells)), *margin] if any(margin) else cells

    def _as_records(self, rows: _Rows, kept: pl.Series, cells: pl.Series) -> Records:
        plain = cells_as_records(cells, cells.list.join("\t"), self._names, range(len(self._names)), self._dialect)
        # The quarantine's JSON cannot tell an error from a text, so these are stored beside it.
        marks = pa.array([cell if type(cell) is _NotText else None for cell in rows.cells], pa.string())
        starts = pl.Series(rows.offsets[:-1]).filter(kept)
        not_text = {name: marks.take((starts + at).to_arrow()) for at, name in enumerate(self._names)}
        everywhere = pl.int_range(len(cells), eager=True)
        marked = {
            name: SheetCells.of(column.shown(everywhere), not_text[name], self._dialect)
            for name, column in plain.cells.items()
        }
        return replace(plain, cells=marked, originals=not_text)

    def _choose_sheet(self, workbook: Any, declared: Mapping[str, str]) -> tuple[str, HeaderRow]:
        wanted = self._file.spec.sheet
        titles = [sheet.title for sheet in workbook.worksheets]
        if wanted is not None and wanted not in titles:
            raise UnreadableError(f'it has no sheet "{wanted}". {suggestion(str(wanted), titles)[:-1]}')
        sheets = [
            s for s in workbook.worksheets if s.title == wanted or (wanted is None and s.sheet_state == "visible")
        ]
        rows = {s.title: likeliest_header(list(islice(self._lines(s), HEAD_LINES)), declared) for s in sheets}
        found = {title: row for title, row in rows.items() if row}
        if not found:
            raise UnreadableError("it is empty")
        half = len(set(declared.values())) / 2
        most = max(row.matches for row in found.values())
        best = [title for title, row in found.items() if row.matches == most or row.matches > half]
        if len(best) > 1:
            raise UnreadableError(
                f"the data may be on any of the sheets {listed(best)}. Name one with sheet= or --sheet"
            )
        return best[0], found[best[0]]

    def _lines(self, sheet: Any, *, checks_formulas: bool = False) -> Iterator[list[str]]:
        for done, line in enumerate(_openpyxl().quick_lines(sheet, self._dialect.decimal_mark, _NotText)):
            if line is None:
                with self._workbook(formulas=True) if checks_formulas else nullcontext() as formulas:
                    yield from islice(self._parsed_lines(sheet, formulas and formulas[sheet.title]), done, None)
            else:
                yield _without_empty_end(line)

    def _parsed_lines(self, sheet: Any, with_formulas: Any) -> Iterator[list[str]]:
        text_of = _openpyxl().text_of
        # A sheet states its own size, and a wrong one would silently cut rows off.
        for view in filter(None, (sheet, with_formulas)):
            view.reset_dimensions()
        formula_rows = enumerate(with_formulas.iter_rows() if with_formulas else ())
        for number, row in enumerate(sheet.iter_rows()):
            texts = (text_of(cell, self._dialect.decimal_mark) for cell in row)
            line = [_NotText(text) if is_marked else text for text, is_marked in texts]
            if blanks := [at for at, cell in enumerate(row) if _may_lack_its_result(cell)]:
                formulas = next((cells for at, cells in formula_rows if at == number), ())
                for at in blanks:
                    if formulas and formulas[at].data_type == "f":
                        line[at] = _Uncalculated(formulas[at].coordinate)
            yield _without_empty_end(line)

    @contextmanager
    def _workbook(self, *, formulas: bool = False) -> Iterator[Any]:
        load = _openpyxl().load
        with self._file.open() as raw:
            try:
                _check_size(raw)
                yield load(raw, formulas=formulas)
            except (GateError, UnreadableError, MemoryError):
                raise
            except Exception:  # noqa: BLE001 - a damaged workbook raises nearly anything, and may quote a cell
                reason = "it is cut short, damaged, protected by a password or not .xlsx. Save it again as .xlsx"
                raise UnreadableError(reason if self._file.size else "it is empty") from None


def _openpyxl() -> ModuleType:
    try:
        import openpyxl  # noqa: F401, PLC0415 - an extra
    except ImportError:
        raise UsageError("Reading .xlsx needs an extra: pip install 'airflow-contracts[xlsx]'") from None
    from airflow_contracts.connectors.files import workbook  # noqa: PLC0415

    return workbook


def _without_empty_end(line: list[str]) -> list[str]:
    while line and not line[-1]:
        line.pop()
    return line


def _without_blank_end(lines: Iterator[list[str]]) -> Iterator[list[str]]:
    blanks = 0
    for line in lines:
        if _is_filled(line):
            yield from repeat([], blanks)
            yield line
            blanks = 0
        else:
            blanks += 1


def _is_filled(line: Sequence[str]) -> bool:
    return any(map(str.strip, line))


def _may_lack_its_result(cell: Any) -> bool:
    """Only a formula that gives text can have an empty result."""
    return cell.value is None and cell.data_type in ("n", "b", "e") and hasattr(cell, "column")


def _check_size(raw: IO[bytes]) -> None:
    members = zipfile.ZipFile(raw).infolist()
    sheets = sum(member.file_size for member in members if "/worksheets/" in member.filename)
    others = sum(member.file_size for member in members if member.filename.endswith(".xml")) - sheets
    if sheets > MAX_SHEET_BYTES or others > MAX_OTHER_BYTES:
        raise UnreadableError(
            f"unpacked, it is over the limit of {MAX_SHEET_BYTES >> 30} GiB of sheets or {MAX_OTHER_BYTES >> 20} MiB "
            "of texts. Save it as CSV"
        )
