"""Workbooks."""

import io
import sys
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from openpyxl import Workbook

from airflow_contracts import UsageError
from tests.kit import checked

ORDERS = "tolerance: 2\ncolumns: {id: {type: string}, n: {type: integer}}"
TABLE = [["id", "n"], ["a", 1], ["b", 2]]


def workbook(prepare=None, **sheets):
    book = Workbook()
    file = io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if prepare:
        prepare(book)
    book.save(file)
    return file.getvalue()


def edited(data, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as before, zipfile.ZipFile(file, "w") as after:
        assert old in before.read("xl/worksheets/sheet1.xml")
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(old, new))
    return file.getvalue()


@pytest.mark.parametrize("chunk_bytes", [2**25, 1])
def test_cells_are_what_they_stand_for(chunk_bytes):
    rows = [
        ["Orders for October"],
        [],
        ["Code ", "price", "paid", "day", "at", 2026],
        [7, 19.99, True, date(2026, 10, 3), datetime(2026, 10, 3, 7, 30), 150000.0],
        [],
        ["x", "1.299,50", "no", "03/10/2026"],
        ["y", "#DIV/0!"],
        ["z", 1, None, None, None, None, "a remark"],
    ]
    data = workbook(lambda book: setattr(book["a"]["A4"], "number_format", "000"), a=rows)
    body = """
tolerance: 2
timezone: Asia/Jakarta
csv: {thousands: "."}
columns:
  code: {type: string}
  price: {type: decimal, scale: 2}
  paid: {type: boolean}
  day: {type: date, format: "%d/%m/%Y"}
  at: {type: timestamp}
  2026: {type: integer}
"""
    result = checked(body, data, "in.XLSX", chunk_bytes=chunk_bytes)
    assert result.accepted.to_pydict() == {
        "code": ["007", "x"],
        "price": [Decimal("19.99"), Decimal("1299.50")],
        "paid": [True, False],
        "day": [date(2026, 10, 3)] * 2,
        "at": [datetime(2026, 10, 3, 0, 30, tzinfo=UTC), None],
        "2026": [150000, None],
    }
    assert result.bad == {3: ["price.type"], 4: ["record"]}
    assert result.report.title_lines == 1


def test_the_sheet_is_the_one_with_the_contracts_columns_or_the_one_named():
    assert checked(ORDERS, workbook(notes=[["read me"]], data=TABLE), "in.xlsx").values("n") == [1, 2]
    two = workbook(jan=TABLE, feb=TABLE[:2])
    assert "jan, feb. Name one with sheet=" in checked(ORDERS, two, "in.xlsx").report.summary
    assert checked(ORDERS, two, "in.xlsx", {"sheet": "feb"}).values("n") == [1]
    assert 'Did you mean "feb"' in checked(ORDERS, two, "in.xlsx", {"sheet": "Feb"}).report.summary


def test_a_table_need_not_start_in_the_corner():
    rows = [["Title"], [], *([None, None, *row] for row in [*TABLE, *[["c", 3]] * 100]), ["stray", None, "d"]]
    result = checked(ORDERS, workbook(a=rows), "in.xlsx")
    assert result.failed == {"record": 1}
    assert result.accepted.shape == (102, 2)


def test_a_sheet_that_understates_its_size_loses_no_row():
    assert checked(ORDERS, edited(workbook(a=TABLE), b'ref="A1:B3"', b'ref="A1:B2"'), "in.xlsx").values("n") == [1, 2]


def test_a_formula_counts_by_its_saved_result_and_is_never_taken_for_null():
    data = workbook(a=[*TABLE, ["c", "=1+2"]])
    assert "the formula in B4 has no saved result" in checked(ORDERS, data, "in.xlsx").report.summary
    assert checked(ORDERS, edited(data, b"</f>", b"</f><v>3</v>"), "in.xlsx").values("n") == [1, 2, 3]


@pytest.mark.parametrize(
    ("data", "words"), [(workbook(a=TABLE)[:-99], "cut short"), (workbook(a=[]), "empty")], ids=["cut", "empty"]
)
def test_a_broken_workbook_is_a_verdict(data, words):
    assert words in checked(ORDERS, data, "in.xlsx").rule("readable").message


def test_without_the_extra_it_names_the_install_command(monkeypatch):
    data = workbook(a=TABLE)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(UsageError, match=r"airflow-contracts\[xlsx\]"):
        checked(ORDERS, data, "in.xlsx")
