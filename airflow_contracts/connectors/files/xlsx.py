"""A sheet of an Excel workbook. Its cells are read as the text that they stand for, like those of a CSV file."""

import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime
from itertools import islice
from typing import IO, Any

import polars as pl

from airflow_contracts.base.errors import GateError, UsageError
from airflow_contracts.base.wording import listed, suggestion
from airflow_contracts.connectors.files.delimited import cells_as_records
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.header import HEAD_LINES, HeaderRow, likeliest_header
from airflow_contracts.connectors.records import CHUNK_CELLS, Header, Records, UnreadableError
from airflow_contracts.contract.types.column import Dialect

MAX_SHEET_BYTES = 2 * 1024**3
MAX_OTHER_BYTES = 256 * 1024**2
"""Only the sheets are streamed. The rest, including the shared strings, is held in memory."""
_PYTHON_OVERHEAD = 8


class XlsxReader:
    def __init__(self, file: SourceFile, dialect: Dialect, declared: Mapping[str, str]) -> None:
        self._file = file
        self._dialect = dialect
        with self._workbook() as workbook:
            self._sheet, row = self._choose_sheet(workbook, declared)
        self._width = row.width
        # A table need not start in column A.
        self._margin = min(next(at for at, cell in enumerate(line) if cell) for line in row.lines[row.at :] if line)
        self._names = replace(row, lines=list(map(self._without_margin, row.lines))).names(declared)
        self._first_record = row.at + 1
        self.header = Header(self._names, row.title_lines, delimiter="\t")

    def records(self, chunk_bytes: int, only: str | None) -> Iterator[Records]:
        rows: list[list[str]] = []
        cells = size = 0
        with self._workbook() as workbook, self._workbook(formulas=True) as formulas:
            lines = self._lines(workbook[self._sheet], formulas[self._sheet])
            for line in map(self._without_margin, islice(lines, self._first_record, None)):
                if any(cell.strip() for cell in line):
                    rows.append(line + [""] * (len(self._names) - len(line)))
                    cells = cells + len(rows[-1])
                    size = size + sum(map(len, line))
                if rows and max(cells / CHUNK_CELLS, size / chunk_bytes) * _PYTHON_OVERHEAD >= 1:
                    yield self._as_records(rows)
                    rows = []
                    cells = 0
                    size = 0
        if rows:
            yield self._as_records(rows)

    def _without_margin(self, line: Sequence[str]) -> list[str]:
        """Cells left of the table move to the row's end, so that the row is malformed and no value is lost."""
        margin = line[: self._margin]
        cells = list(line[self._margin :])
        return [*cells, *[""] * (self._width - len(cells)), *margin] if any(margin) else cells

    def _as_records(self, rows: list[list[str]]) -> Records:
        cells = pl.Series(rows, dtype=pl.List(pl.String))
        return cells_as_records(cells, cells.list.join("\t"), self._names, range(len(self._names)), self._dialect)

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
        most = max(row.matches for row in found.values())
        best = [title for title, row in found.items() if row.matches == most or row.matches > len(declared) / 2]
        if len(best) > 1:
            raise UnreadableError(
                f"the data may be on any of the sheets {listed(best)}. Name one with sheet= or --sheet"
            )
        return best[0], found[best[0]]

    def _lines(self, sheet: Any, with_formulas: Any = None) -> Iterator[list[str]]:
        # A sheet states its own size, and a wrong one would silently cut rows off.
        for view in filter(None, (sheet, with_formulas)):
            view.reset_dimensions()
        formula_rows = enumerate(with_formulas.iter_rows() if with_formulas else ())
        for number, row in enumerate(sheet.iter_rows()):
            blanks = [at for at, c in enumerate(row) if c.value is None and c.data_type == "n" and hasattr(c, "column")]
            formulas = next((cells for at, cells in formula_rows if at == number), ()) if blanks else ()
            if uncalculated := [formulas[at].coordinate for at in blanks if formulas and formulas[at].data_type == "f"]:
                raise UnreadableError(
                    f"the formula in {uncalculated[0]} has no saved result. Open the file and save it"
                )
            line = [self._text(cell) for cell in row]
            while line and not line[-1]:
                line.pop()
            yield line

    def _text(self, cell: Any) -> str:
        value = cell.value
        if value is None or isinstance(value, str):
            return value or ""
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, date):
            return value.isoformat().removesuffix("T00:00:00") if isinstance(value, datetime) else value.isoformat()
        if isinstance(value, int | float) and value == int(value) and abs(value) < 2**63:
            # A code such as 007 is stored as 7, with a format of zeros.
            return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
        return str(value).replace(".", self._dialect.decimal_mark) if isinstance(value, float) else str(value)

    @contextmanager
    def _workbook(self, *, formulas: bool = False) -> Iterator[Any]:
        try:
            from openpyxl import load_workbook  # noqa: PLC0415 - an extra
        except ImportError:
            raise UsageError("Reading .xlsx needs an extra: pip install 'airflow-contracts[xlsx]'") from None
        with self._file.open() as raw:
            try:
                _check_size(raw)
                with warnings.catch_warnings(action="ignore"):
                    workbook = load_workbook(raw, read_only=True, data_only=not formulas, keep_links=False)
                yield workbook
            except (GateError, UnreadableError, MemoryError):
                raise
            except Exception:  # noqa: BLE001 - a damaged workbook raises nearly anything, and may quote a cell
                reason = "it is cut short, damaged, protected by a password or not .xlsx. Save it again as .xlsx"
                raise UnreadableError(reason if self._file.size else "it is empty") from None


def _check_size(raw: IO[bytes]) -> None:
    members = zipfile.ZipFile(raw).infolist()
    sheets = sum(member.file_size for member in members if "/worksheets/" in member.filename)
    others = sum(member.file_size for member in members if member.filename.endswith(".xml")) - sheets
    if sheets > MAX_SHEET_BYTES or others > MAX_OTHER_BYTES:
        raise UnreadableError(
            f"unpacked, it is over the limit of {MAX_SHEET_BYTES >> 30} GiB of sheets or {MAX_OTHER_BYTES >> 20} MiB "
            "of texts. Save it as CSV"
        )
