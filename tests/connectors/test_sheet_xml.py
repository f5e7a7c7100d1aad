"""The fast path reads a workbook exactly as openpyxl does. SEEDS sets the number of examples."""

import io
import os
import random
import zipfile
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from openpyxl import Workbook
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from airflow_contracts.connectors.files import sheet_xml, workbook, xlsx

FORMATS = ["General", "0.00", "000", "0%", "yyyy-mm-dd", "[h]:mm:ss", "h:mm"]
NUMBERS = "0 -0 7 -7 007 1.50 1.0 -0.0 0.00001 1E-3 0.30000000000000004 9007199254740993 46000.25 1e300 .5".split()
TEXTS = ["a", " é😀 ", "", "a&amp;b", "&#10;", "a\r\nb", "a>b", "_x000D_", "_x005F_x0041_", "#N/A", "1.5", '"']
DAMAGE = ["", *'<>/"& 0A\1', '<!-- <c r="A1"/> -->', "</row>", '<row r="2"/>', "<row>", ' xmlns="x"', "<si/>", "\n"]


def text(rng):
    plain = f"<t{rng.choice(['', ' xml:space=' + chr(34) + 'preserve' + chr(34)])}>{rng.choice(TEXTS)}</t>"
    return rng.choice(
        [plain, plain, plain, f"<r>{plain}</r><r>{plain}</r>", f'{plain}<rPh sb="0" eb="1"><t>x</t></rPh>']
    )


def cell(rng, address):
    digits = f"{rng.uniform(-1, 1) * 10 ** rng.randrange(-5, 17):.{rng.randrange(16)}f}"
    number = f"<v>{rng.choice([digits, rng.choice(NUMBERS)])}</v>"
    rest = rng.choice(
        [
            *[f">{number}</c>", f' t="n">{number}</c>', f' t="s"><v>{rng.randrange(8)}</v></c>'] * 3,
            f' t="inlineStr"><is>{text(rng)}</is></c>',
            f"><f>1+1</f>{number}</c>",
            f' t="str"><f>A1</f><v>{rng.choice(TEXTS)}</v></c>',
            ' t="e"><v>#DIV/0!</v></c>',
            ' t="b"><v>1</v></c>',
            ' t="d"><v>2026-10-03T07:30:00</v></c>',
            "><f>1+1</f><v/></c>" if rng.random() < 0.1 else "/>",
        ]
    )
    return f'<c r="{address}"' + rng.choice(["", f' s="{rng.randrange(len(FORMATS))}"']) + rest


def row(rng, number):
    start = f'<row r="{number}"' + rng.choice(["", ' spans="1:5" x14ac:dyDescent="0.25"'])
    letters = [letter for letter in ("A", "B", "C", "D", "AA") if rng.random() < 0.8]
    if rng.random() < 0.01:
        rng.shuffle(letters)
    cells = "".join(cell(rng, f"{letter}{number}") for letter in letters)
    return f"{start}/>" if rng.random() < 0.1 else f"{start}>{cells}</row>"


def damaged(rng, xml):
    at = rng.choice([at for at, mark in enumerate(xml) if mark in '<>"']) + rng.randrange(2)
    return xml[:at] + rng.choice(DAMAGE) + xml[at + rng.randrange(2) :]


@pytest.fixture(scope="module")
def parts():
    book = Workbook()
    for number, name in enumerate(FORMATS, 1):
        book.active.cell(number, 1, 1).number_format = name
    file = io.BytesIO()
    book.save(file)
    with zipfile.ZipFile(file) as archive:
        found = {name: archive.read(name).decode() for name in archive.namelist()}
    if SHARED_STRINGS not in found["[Content_Types].xml"]:
        strings = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
        found["[Content_Types].xml"] = found["[Content_Types].xml"].replace("</Types>", strings)
    return found


def made(rng, parts, damage):
    head = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\r\n'
    rows = "".join(row(rng, number) for number in sorted(rng.sample(range(1, 15), 10)))
    own = {
        "xl/sharedStrings.xml": f'{head}<sst xmlns="{SHEET_MAIN_NS}">'
        + "".join(f"<si>{text(rng)}</si>" for _ in range(8))
        + "</sst>",
        "xl/worksheets/sheet1.xml": f'{head}<worksheet xmlns="{SHEET_MAIN_NS}" xmlns:x14ac="x"><dimension ref="A1"/>'
        f'<sheetData>{rows}</sheetData><mergeCells><mergeCell ref="A1:B1"/></mergeCells></worksheet>',
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, xml in (parts | own).items():
            archive.writestr(name, damaged(rng, xml) if name in own and rng.random() < damage else xml)
    return file.getvalue()


class Reader(xlsx.XlsxReader):
    def __init__(self, data, decimal_mark):
        self.data = data
        self._dialect = SimpleNamespace(decimal_mark=decimal_mark)

    def read(self):
        book = workbook.load(io.BytesIO(self.data), formulas=False)
        return [[(type(one), one) for one in line] for line in self._lines(book.active, checks_formulas=True)]

    def _workbook(self, *, formulas):
        return nullcontext(workbook.load(io.BytesIO(self.data), formulas=formulas))

    def outcome(self):
        try:
            return self.read()
        except Exception:  # noqa: BLE001 - the reader words them all alike
            return "damaged"


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "25"))))
@pytest.mark.parametrize("damage", [0, 0.5])
def test_it_agrees_with_openpyxl(parts, seed, damage, monkeypatch):
    rng = random.Random(seed)
    reader = Reader(made(rng, parts, damage), rng.choice(".,"))
    monkeypatch.setattr(sheet_xml, "_BLOCK_BYTES", rng.choice([7, 10_000]))
    monkeypatch.setattr(sheet_xml, "_JOINED", 3)
    quick = reader.outcome()
    with patch.object(sheet_xml, "_pieces", side_effect=sheet_xml.UnusualError):
        assert quick == reader.outcome()
    assert damage or quick != "damaged"


def test_the_usual_layout_takes_it(parts):
    data = made(random.Random(0), parts, 0)
    with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open("xl/sharedStrings.xml") as source:
        assert len(sheet_xml.shared_texts(source)) == 8
    lines = list(workbook.quick_lines(workbook.load(io.BytesIO(data), formulas=False).active, ".", str))
    assert len(lines) >= 10
    assert None not in lines


def test_rows_of_different_heights_do_not_each_parse_the_head():
    book = Workbook()
    for number in range(1, 21):
        book.active.append([number])
        book.active.row_dimensions[number].height = 10 + number
    file = io.BytesIO()
    book.save(file)
    with patch.object(sheet_xml, "_rows_in", wraps=sheet_xml._rows_in) as parse:
        lines = list(workbook.quick_lines(workbook.load(file, formulas=False).active, ".", str))
    assert lines == [[str(number)] for number in range(1, 21)]
    assert parse.call_count == 2
