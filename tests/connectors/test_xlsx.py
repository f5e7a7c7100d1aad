"""Workbooks."""

import io
import sys
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from openpyxl import Workbook
from openpyxl.utils.datetime import MAC_EPOCH
from openpyxl.xml.constants import SHEET_MAIN_NS

from airflow_contracts import UsageError, check, release, replay
from airflow_contracts.base.runtime import Runtime
from tests.kit import Checked, checked, contract, write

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
        assert any(old in before.read(name) for name in before.namelist())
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


def one_cell(xml, number_format="General"):
    """A sheet whose only record has this cell, given from its attributes on."""
    data = workbook(lambda book: setattr(book["a"]["A2"], "number_format", number_format), a=[["v"], [424242]])
    return edited(data, b't="n"><v>424242</v>', xml.encode())


def with_errors():
    def as_text(book):
        book["a"]["B2"].data_type = "s"

    return workbook(as_text, a=[["n", "v"], [-1, "#N/A"], [-1, "#N/A"], [0, None], [-1, "#REF!"], [-1, "x"]])


@pytest.mark.parametrize("kind", ["string", "integer", "date", "array, items: {type: string}"])
@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#SPILL!", "#GETTING_DATA"])
def test_an_error_cell_fails_type(kind, error):
    result = checked(f"columns: {{v: {{type: {kind}, required: true}}}}", one_cell(f't="e"><v>{error}</v>'), "in.xlsx")
    assert result.failed == {"v.type": 1}
    assert result.quarantined[0]["data"] == {"v": error}
    assert "mend the formula" in result.quarantined[0]["reasons"][0]["message"]


def test_an_error_cell_is_no_value_of_any_type():
    assert checked("columns: {v: {type: any}}", one_cell('t="e"><v>#N/A</v>'), "in.xlsx").failed == {"v.type": 1}


def test_an_error_may_be_declared_to_be_null():
    body = 'tolerance: 1\ncsv: {null_values: ["#N/A"]}\ncolumns: {n: {type: integer}, v: {type: string}}'
    result = checked(body, with_errors(), "in.xlsx")
    assert result.values("v") == [None, None, None, "x"]
    assert result.bad == {4: ["v.type"]}


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize("chunk_bytes", [2**25, 1])
def test_an_error_stays_one_on_replay_until_it_is_repaired_and_its_look_alike_is_text(tmp_path, held, chunk_bytes):
    def terms(lowest, tolerance="100%"):
        return contract(
            f"tolerance: {tolerance}\ncolumns: {{n: {{type: integer, min: {lowest}}}, v: {{type: string}}}}"
        )

    def repaired(report, old, new):
        return write(tmp_path / "fixed.jsonl", Path(report.quarantine).read_text().replace(old, new))

    place = {"store": tmp_path / "store", "batch": "b", "runtime": Runtime(chunk_bytes=chunk_bytes)}
    first = terms(0, 0 if held else "100%")
    report = check(first, write(tmp_path / "in.xlsx", with_errors()), **place)
    if held:
        replay(first, fixed=repaired(report, '"n":"-1"', '"n":"-2"'), **place)
        release(first, by="a", reason="b", **place)
    second = Checked.of(replay(terms(-2), **place))
    assert second.values("v") == ["#N/A", "x"]
    assert second.bad == {2: ["v.type"], 4: ["v.type"]}
    third = Checked.of(replay(terms(-2), fixed=repaired(second.report, "#REF!", "y"), **place))
    assert third.values("v") == ["y"]
    assert third.bad == {2: ["v.type"]}


@pytest.mark.parametrize(
    ("stored", "number_format", "text"),
    [
        ("0.30000000000000004", "General", "0.3"),
        ("110.00000000000001", "0.00", "110"),
        ("6.9999999999999991", "000", "007"),
        ("-7", "000", "-007"),
        ("0.33333333333333331", "General", "0.333333333333333"),
        ("1.2345678901234501E+18", "General", "1234567890123450000"),
        ("9007199254740993", "General", "9007199254740993"),
        ("1.0000000000000001E-5", "General", "0.00001"),
        ("-0.0", "General", "0"),
        ("7.0000000000000007E-2", "0%", "0.07"),
        ("10", "0%", "10"),
        ("1.5", "[h]:mm:ss", "36:00:00"),
        ("-0.25", "[h]:mm", "-6:00:00"),
        ("0.5", "h:mm", "12:00:00"),
    ],
)
def test_a_number_has_the_spreadsheets_digits(stored, number_format, text):
    data = one_cell(f"><v>{stored}</v>", number_format)
    assert checked("columns: {v: {type: string}}", data, "in.xlsx").values("v") == [text]


def test_a_percentage_is_a_fraction_unless_its_column_has_that_symbol(tmp_path):
    place = {"store": tmp_path / "store", "batch": "b"}
    data = one_cell("><v>0.015</v>", "0.0%")
    body = 'csv: {decimal: ","}\ncolumns: {v: {type: number, %s}}'
    held = Checked.of(check(contract(body % "min: 1"), write(tmp_path / "in.xlsx", data), **place))
    assert held.failed == {"v.range": 1}
    assert held.quarantined[0]["data"] == {"v": "1,5%"}
    assert Checked.of(replay(contract(body % "min: 0"), **place)).values("v") == [0.015]
    assert checked(body % "symbol: '%'", data, "in.xlsx").values("v") == [1.5]


@pytest.mark.parametrize("number", [14, 15, 22, 27, 31, 36, 50, 55, 58, 71, 77, 81])
def test_every_built_in_date_format_is_a_date(number):
    data = edited(one_cell("><v>46315</v>", "mm-dd-yy"), b'numFmtId="14"', b'numFmtId="%d"' % number)
    assert checked("columns: {v: {type: date}}", data, "in.xlsx").values("v") == [date(2026, 10, 20)]


def test_days_may_count_from_1904():
    data = workbook(lambda book: setattr(book, "epoch", MAC_EPOCH), a=[["v"], [date(2026, 10, 20)]])
    assert checked("columns: {v: {type: date}}", data, "in.xlsx").values("v") == [date(2026, 10, 20)]


def test_a_date_beyond_the_calendar_is_an_error_and_no_warning_quotes_it(recwarn):
    result = checked("columns: {v: {type: string}}", one_cell("><v>81234567890</v>", "mm-dd-yy"), "in.xlsx")
    assert result.failed == {"v.type": 1}
    assert not [warning for warning in recwarn if "81234567890" in str(warning.message)]


def shared(text):
    file = io.BytesIO()
    part = b"xl/sharedStrings.xml"
    kind = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    data = edited(
        one_cell('t="s"><v>1</v>'), b"</Types>", b'<Override PartName="/%s" ContentType="%s"/></Types>' % (part, kind)
    )
    with zipfile.ZipFile(io.BytesIO(data)) as before, zipfile.ZipFile(file, "w") as after:
        for name in set(before.namelist()) - {part.decode()}:
            after.writestr(name, before.read(name))
        after.writestr(part.decode(), f'<sst xmlns="{SHEET_MAIN_NS}"><si><t>v</t></si><si><t>{text}</t></si></sst>')
    return file.getvalue()


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        ("a_x000D__x000a_b", "a\r\nb"),
        ("a_x005F_x000D_b", "a_x000D_b"),
        ("a_x005F_x005F_b", "a_x005F_b"),
        ("box005F_1 _x12_", "box005F_1 _x12_"),
        ("_xD83D__xDE00_", "\U0001f600"),
    ],
)
def test_escapes_are_decoded_once(stored, text):
    inline = one_cell(f't="inlineStr"><is><t>{stored}</t></is>')
    for data in (shared(stored), inline, one_cell(f't="str"><f>B1</f><v>{stored}</v>')):
        assert checked("columns: {v: {type: string}}", data, "in.xlsx").values("v") == [text]


@pytest.mark.parametrize("footer", [3, 4])
def test_a_footer_counts_the_blank_rows_within_it(footer):
    rows = [*([None, *row] for row in TABLE), [], ["Total", None, "=SUM(C2:C3)"], [], ["Printed today"], [" "]]
    result = checked(f"csv: {{footer: {footer}}}\n{ORDERS}", workbook(a=rows), "in.xlsx")
    assert result.accepted.to_pydict() == {"id": ["a", "b"], "n": [1, 2]}
    assert result.report.title_lines == 2


def test_a_repeated_header_is_no_record():
    result = checked(ORDERS, workbook(a=[*TABLE, ["ID", "n"], ["id", 3]]), "in.xlsx")
    assert result.values("n") == [1, 2, 3]
    assert result.report.title_lines == 1


def test_a_blank_row_within_one_column_is_a_null():
    data = workbook(a=[["v"], ["a"], [], ["b"], [], ["Total"], []])
    assert checked("csv: {footer: 1}\ncolumns: {v: {type: string}}", data, "in.xlsx").values("v") == ["a", None, "b"]


def test_a_sheet_loses_no_record_to_its_footer_and_gains_no_total():
    lost = checked(f"csv: {{footer: 1}}\n{ORDERS}", workbook(a=[[None, *row] for row in TABLE]), "in.xlsx")
    assert "would leave out record 2" in lost.report.summary
    totalled = [["id", "n"], ["a", 120], ["b", 205], [None, 325]]
    gained = checked("columns: {id: {type: string}, n: {type: integer}}", workbook(a=totalled), "in.xlsx")
    assert "a line of totals" in gained.report.summary
