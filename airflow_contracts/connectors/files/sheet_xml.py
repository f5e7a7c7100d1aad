"""The fast path for a workbook: XML in the usual layout is cut at its tags, and equal cells are read only once.

Plain texts and numbers are taken as they stand, and openpyxl reads any other cell. At the first doubt about the layout,
``UnusualError`` leaves the rest to openpyxl, which also says what is damaged.
"""

import codecs
import io
import re
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate, islice, repeat
from typing import IO, Any
from xml.etree.ElementTree import fromstring

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.text import Text
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.worksheet._reader import WorkSheetParser, _cast_number  # type: ignore[attr-defined]
from openpyxl.xml.constants import SHEET_MAIN_NS

_BLOCK_BYTES = 256 * 1024
_MAX_HEAD = 64 * 1024
_MAX_PIECE = 16 * 1024**2
_MAX_REMEMBERED = 1024**2
_JOINED = 1024
_LETTERS = list(map(get_column_letter, range(1, 1000)))
# No other encoding, and no entity, comment or instruction, in which a tag may mean something else.
_HEAD = re.compile(
    r"""(?:<\?xml version=.1\.0.(?: encoding=.(?i:utf-8).)?(?: standalone=.\w+.)? ?\?>)?(?:[^<]|<[^!?])*"""
)
_TEXT = r'<t(?: xml:space="preserve")?>([^<>&\x00-\x1f\ufffe\uffff]+)</t>'
_SHARED_TEXT = re.compile(f"{_TEXT}</si>")
_CELL_START = re.compile(r'<c r="([A-Z]{1,3})[1-9][0-9]{0,8}"')
_ROW_ATTRIBUTES = re.compile(r'(?: (?!xmlns)[\w:]+="[\w:. -]*")* ?/?>')
_VALUES = re.compile(r'"[^"]*"')
_PLAIN_CELL = re.compile(
    r'(?: s="([0-9]{1,9})")?(?:'
    r' t="s"><v>([0-9]+)</v>'
    # With at most 15 digits and no needless zero, a number is its own text.
    r'|(?: t="n")?><v>(?!-0<)(-?(?=[0-9.]{1,15}<)(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?)</v>'
    rf'| t="inlineStr"><is>{_TEXT}</is>'
    r")</c>"
)
_NUMBER_CELL = re.compile(r'(?: s="([0-9]{1,9})")?(?: t="n")?><v>([-+.0-9Ee]+)</v></c>')


class UnusualError(Exception):
    pass


@contextmanager
def _any_error_as_unusual() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception:  # noqa: BLE001 - openpyxl meets the same error, if it is one
        raise UnusualError from None


def _require(condition: object) -> None:
    if not condition:
        raise UnusualError


def _pieces(source: IO[bytes], separator: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it is the last."""
    pending = ""
    for block in codecs.iterdecode(iter(lambda: source.read(_BLOCK_BYTES), b""), "utf-8-sig"):
        *whole, pending = (pending + block).split(separator)
        yield from zip(whole, repeat(False))
        _require(len(pending) < _MAX_PIECE)
    yield pending, True


def _element(tag: str, rest: str) -> Any:
    _require("<row" not in rest and "<si" not in rest)
    return fromstring(f'<{tag} xmlns="{SHEET_MAIN_NS}"{rest}')  # noqa: S314 - no entity can be declared after a tag


class SharedTexts:
    """A sheet may refer to any of them at any point. Joined, they take a fraction of a list's memory."""

    def __init__(self, texts: Iterator[str]) -> None:
        self._blocks: list[str] = []
        self._starts = array("I")
        self._ends = array("I")
        while block := list(islice(texts, _JOINED)):
            offsets = list(accumulate(map(len, block), initial=0))
            self._blocks.append("".join(block))
            self._starts.fromlist(offsets[:-1])
            self._ends.fromlist(offsets[1:])

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, number: int) -> str:
        start = self._starts[number]
        return self._blocks[number % len(self._ends) // _JOINED][start : self._ends[number]]


def shared_texts(source: IO[bytes]) -> SharedTexts:
    with _any_error_as_unusual():
        texts = SharedTexts(_each_shared_text(source))
        _require(texts)
        return texts


def _each_shared_text(source: IO[bytes]) -> Iterator[str]:
    pieces = _pieces(source, "<si>")
    head, _ = next(pieces)
    _require(len(head) < _MAX_HEAD and _HEAD.fullmatch(head))
    probe = fromstring(f"{head}<si/></sst>")  # noqa: S314 - the head declares no entity
    _require([child.tag for child in probe] == [f"{{{SHEET_MAIN_NS}}}si"])
    for piece, is_last in pieces:
        item = piece
        if is_last:
            item, end, tail = piece.rpartition("</sst>")
            _require(end and not tail.strip(" \t\r\n"))
        plain = _SHARED_TEXT.fullmatch(item)
        text: Any = None if plain else Text.from_tree(_element("si", f">{item}"))
        yield plain[1] if plain else text.content


class CellTexts(dict[str, str]):
    """The text of each cell of a sheet, by the XML that follows its address."""

    def __init__(
        self,
        sheet: Any,
        *,
        of_cell: Callable[[Any], str],
        of_text: Callable[[str], str],
        of_number: Callable[[str], str],
        is_plain_number: Callable[[Any], bool],
    ) -> None:
        self._sheet = sheet
        self._shared: SharedTexts | list[str] = sheet._shared_strings
        self._parser: Any = WorkSheetParser(io.BytesIO(), sheet._shared_strings, data_only=True)
        self._of_cell = of_cell
        self._of_text = of_text
        self._of_number = of_number
        self._is_plain_style = lru_cache(lambda style: is_plain_number(ReadOnlyCell(sheet, 1, 1, 0, "n", int(style))))
        self._characters = 0

    def __missing__(self, xml: str) -> str:
        self._characters += len(xml)
        if self._characters > _MAX_REMEMBERED:
            self._characters = 0
            self.clear()
        text = self._read(xml)
        self[xml] = text
        return text

    def _read(self, xml: str) -> str:
        if plain := _PLAIN_CELL.fullmatch(xml):
            style, shared, number, inline = plain.groups()
            if not number:
                return self._of_text(inline or self._shared[int(shared)])
            if self._is_plain_style(style or 0):
                return self._of_number(number)
        if other := _NUMBER_CELL.fullmatch(xml):
            return self._of_cell(ReadOnlyCell(self._sheet, 1, 1, _cast_number(other[2]), "n", int(other[1] or 0)))
        element = _element("c", f' r="A1"{xml}')
        cell = ReadOnlyCell(self._sheet, **self._parser.parse_cell(element))
        is_formula = element.find(f"{{{SHEET_MAIN_NS}}}f") is not None
        _require(not is_formula or cell.value is not None or cell.data_type == "str")
        return self._of_cell(cell)


def lines(sheet: Any, texts: CellTexts) -> Iterator[list[str]]:
    """One for each row from the first, including those that the file leaves out."""
    with _any_error_as_unusual(), sheet._get_source() as source:
        pieces = _pieces(source, '<row r="')
        head, _ = next(pieces)
        _require(len(head) < _MAX_HEAD and _HEAD.fullmatch(head) and head.endswith("<sheetData>"))

        @lru_cache
        def check_row(rest: str) -> None:
            _require(_rows_in(f'{head}<row r="1"{rest}</sheetData></worksheet>') == [(1, [])])

        @lru_cache(4096)
        def is_empty(attributes: str) -> bool:
            _require(_ROW_ATTRIBUTES.fullmatch(attributes))
            end = "" if attributes.endswith("/>") else "</row>"
            # Only the names matter. Each row may have a height of its own, and the head is slow to parse.
            check_row(_VALUES.sub('""', attributes) + end)
            return not end

        done = 0
        for piece, is_last in pieces:
            row = piece
            if is_last:
                row, end, tail = piece.partition("</sheetData>")
                _require(end and not _rows_in(head + end + tail))
            start, *cells = _CELL_START.split(row.removesuffix("</row>"))
            digits, _, attributes = start.partition('"')
            number = int(digits)
            is_whole = row == start if is_empty(attributes) else row.endswith("</row>")
            _require(is_whole and number > done and digits == str(number))
            line = _placed(cells[::2], list(map(texts.__getitem__, cells[1::2])))
            for _ in range(done + 1, number):
                yield []
            yield line
            done = number
        _require(done)


def _rows_in(xml: str) -> list[Any]:
    parser: Any = WorkSheetParser(io.BytesIO(xml.encode()), [])
    return list(parser.parse())


def _placed(letters: list[str], texts: list[str]) -> list[str]:
    if letters == _LETTERS[: len(letters)]:
        return texts
    line: list[str] = []
    for column, text in zip(map(column_index_from_string, letters), texts, strict=True):
        _require(column > len(line))
        line += [""] * (column - 1 - len(line))
        line.append(text)
    return line
