"""Opens a workbook with openpyxl, which is an extra, and gives each cell as the text that it stands for."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import IO, Any

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape
from openpyxl.xml import functions
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from airflow_contracts.connectors.files import sheet_xml

# The built-in formats of East Asia and Thailand, which a file names only by number and openpyxl does not know.
_REGIONAL_FORMATS = dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 82)], "yyyy-mm-dd") | {79: "[h]:mm:ss"}
_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')


class _Reader(ExcelReader):
    shared_strings: Any

    def read_strings(self) -> None:
        """Keeps the escapes. openpyxl removes every x005F_, after which an escape and its look-alike are the same."""
        package: Any = self.package
        if part := package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as source, suppress(sheet_xml.UnusualError):
                self.shared_strings = sheet_xml.shared_texts(source)
                return
            with self.archive.open(part.PartName[1:]) as source:
                for _, node in functions.iterparse(source):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        text: Any = Text.from_tree(node)
                        self.shared_strings.append(text.content)
                        node.clear()


def load(raw: IO[bytes], *, formulas: bool) -> Any:
    with warnings.catch_warnings(action="ignore"):
        reader: Any = _Reader(raw, read_only=True, data_only=not formulas, keep_links=False)
        reader.read()
    # Dates are converted here instead, since openpyxl quotes one that is out of range in a warning.
    reader.wb._date_formats = set()
    return reader.wb


def quick_lines(sheet: Any, decimal_mark: str, marked: Callable[[str], str]) -> Iterator[list[str] | None]:
    """The texts of each row. A last None means that the rest must be read cell by cell."""

    def of_cell(cell: Any) -> str:
        text, is_marked = text_of(cell, decimal_mark)
        return marked(text) if is_marked else text

    texts = sheet_xml.CellTexts(
        sheet,
        of_cell=of_cell,
        of_text=_unescaped,
        of_number=lambda text: marked(text.replace(".", decimal_mark)) if "." in text else text,
        is_plain_number=lambda cell: _kind_of(_format_of(cell)) == "number",
    )
    try:
        yield from sheet_xml.lines(sheet, texts)
    except sheet_xml.UnusualError:
        yield None


def text_of(cell: Any, decimal_mark: str) -> tuple[str, bool]:
    """Also tells whether the cell is an error, a percentage or a fraction, which a text may look like."""
    value = cell.value
    if value is None:
        return "", False
    if isinstance(value, str):
        return _unescaped(value), cell.data_type == "e"
    if isinstance(value, bool):
        return str(value).upper(), False
    if not isinstance(value, int | float):
        return _time_text(value), False
    number_format = _format_of(cell)
    kind = _kind_of(number_format)
    if kind in ("date", "duration"):
        try:
            return _time_text(from_excel(value, cell.parent.parent.epoch, timedelta=kind == "duration")), False
        except (OverflowError, ValueError):
            return "#VALUE!", True
    # Digits past the 15th are the noise of arithmetic, unless a program wrote a whole number out in full.
    number = Decimal(value if isinstance(value, int) else f"{value or 0:.15g}")
    if kind == "percentage":
        return f"{number.scaleb(2):f}%".replace(".", decimal_mark), True
    if kind == "code" and number == number.to_integral_value():
        return "-" * (number < 0) + f"{abs(number):f}".zfill(len(number_format)), False
    text = f"{number:f}"
    return text.replace(".", decimal_mark), "." in text


def _format_of(cell: Any) -> str:
    return _REGIONAL_FORMATS.get(cell.style_array.numFmtId) or str(cell.number_format)


@lru_cache
def _kind_of(number_format: str) -> str:
    if is_date_format(number_format):
        return "duration" if is_timedelta_format(number_format) else "date"
    if "%" in _LITERALS.sub("", number_format):
        return "percentage"
    # A code such as 007 is stored as 7, with a format of zeros.
    return "code" if set(number_format) == {"0"} else "number"


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    # An escape is a unit of UTF-16, so one character may take two.
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _time_text(value: Any) -> str:
    if isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        return "-" * (value.days < 0) + str(hours) + str(rest).removeprefix("0")
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return value.isoformat() if isinstance(value, date) else str(value)
