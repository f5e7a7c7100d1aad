"""A replay under other settings for reading publishes nothing that a check would not."""

import io

import pytest
from openpyxl import Workbook

from airflow_contracts import check, replay
from tests.kit import Checked, contract, write

SUMS = "tolerance: 9\ncolumns: {shop: {type: string}, amount: {type: integer%s}}\n"


@pytest.fixture
def place(tmp_path):
    return {"store": tmp_path / "store", "batch": "b"}


@pytest.mark.parametrize("footer", ["Total,$30", ",$30"])
def test_a_footer_that_was_quarantined_is_not_published_once_it_has_a_type(tmp_path, place, footer):
    check(contract(SUMS % ""), write(tmp_path / "in.csv", f"shop,amount\nA,10\nB,$20\n{footer}\n"), **place)
    result = Checked.of(replay(contract(SUMS % ", symbol: $" + "csv: {footer: 1}"), **place))
    assert result.values("amount") == [20]
    assert "header or a footer" in result.rule("record").message


@pytest.mark.parametrize("files", [1, 2])
@pytest.mark.parametrize("total", ["325", "$325"])
def test_a_quarantined_total_with_no_label_waits_until_it_is_declared_a_record(tmp_path, place, total, files):
    for number in range(files):
        write(tmp_path / f"in/{number}.csv", f"shop,amount\nA,120\nB,205\n,{total}\n")
    assert check(contract(SUMS % ", max: 300"), tmp_path / "in", **place).rows.quarantined == files
    looser = SUMS % ", symbol: $"
    assert replay(contract(looser), **place).rows.accepted == 0
    assert replay(contract(looser), set="shop = 'unknown'", **place).rows.accepted == 0
    assert replay(contract(looser + "csv: {footer: 0}"), **place).rows.accepted == files


def test_a_repair_in_bulk_leaves_a_total_alone(tmp_path, place):
    check(contract(SUMS % ""), write(tmp_path / "in.csv", "shop,amount\nA,10\nB,$20\nTotal,$30\n"), **place)
    result = Checked.of(replay(contract(SUMS % ""), set="amount = replace(amount, '$', '')", **place))
    assert result.values("amount") == [20]


def test_an_escape_that_was_read_as_text_is_not_published_under_escapes(tmp_path, place):
    check(contract(SUMS % ""), write(tmp_path / "in.csv", "shop,amount\nA,1\n\\N,2\n"), **place)
    assert replay(contract(SUMS % "" + "csv: {escape: '\\'}"), **place).rows.accepted == 0
    assert Checked.of(replay(contract(SUMS % "" + "csv: {null_values: ['\\N']}"), **place)).values("shop") == [None]


def test_a_workbooks_number_keeps_its_value_under_other_marks(tmp_path, place):
    book = Workbook()
    for row in (["v"], [1], [1.234]):
        book.active.append(row)
    book.save(data := io.BytesIO())
    body = "tolerance: 1\ncolumns: {v: {type: decimal, scale: %d}}\n"
    check(contract(body % 2), write(tmp_path / "in.xlsx", data.getvalue()), **place)
    result = Checked.of(replay(contract(body % 3 + "csv: {thousands: '.'}"), **place))
    assert list(map(str, result.values("v"))) == ["1.234"]


@pytest.mark.parametrize("declared", ["", ", shop: {type: integer}"], ids=["undeclared", "integer"])
def test_a_folders_value_is_read_by_todays_contract(tmp_path, place, declared):
    source = write(tmp_path / "shop=007/in.csv", "n\n1\n-1\n")
    check(contract(f"tolerance: 1\ncolumns: {{n: {{type: integer, min: 0}}{declared}}}"), source, **place)
    today = contract("columns: {n: {type: integer}, shop: {type: string, required: true, pii: direct}}")
    result = Checked.of(replay(today, **place))
    assert result.values("shop") == ["007"]
    assert "=007" not in result.report.sources[0]


@pytest.mark.parametrize("name", ["a.csv.tmp", "a.unknown"])
def test_an_error_names_no_personal_value_of_a_folder(tmp_path, name):
    write(tmp_path / "t/user=dewi" / name, "n\n1\n")
    with pytest.raises(Exception, match=r"user=\*\*\*") as raised:
        check(contract("columns: {n: {type: integer}, user: {type: string, pii: direct}}"), tmp_path / "t")
    assert "dewi" not in str(raised.value)


def test_a_file_that_a_list_reaches_twice_through_a_link_is_read_once(tmp_path):
    write(tmp_path / "2026/in.csv", "n\n1\n")
    (tmp_path / "latest").symlink_to("2026")
    assert check(contract("columns: {n: {type: integer}}"), [tmp_path / "2026", tmp_path / "latest"]).rows.total == 1


@pytest.mark.parametrize("tolerance", [0, 9], ids=["held", "published"])
@pytest.mark.parametrize("beside", [None, "n\n3\nx\n"], ids=["alone", "beside a header"])
def test_an_object_with_none_of_the_columns_waits_until_it_has_one(tmp_path, place, tolerance, beside):
    write(tmp_path / "t/day=1/a.jsonl", '{"n": 1}\n{"count": 2}\n')
    if beside:
        write(tmp_path / "t/day=1/b.csv", beside)
    body = "tolerance: %d\ncolumns: {day: {type: integer}, n: {type: integer%s}}"
    first = Checked.of(check(contract(body % (tolerance, "")), tmp_path / "t", **place))
    assert first.bad[2] == ["record"]
    assert Checked.of(replay(contract(body % (tolerance, "")), **place)).bad == first.bad
    assert 2 in Checked.of(replay(contract(body % (9, ", aliases: count")), **place)).values("n")


def test_a_batch_whose_footer_was_left_out_is_replayed_whole(tmp_path, place):
    source = write(tmp_path / "in.csv", "shop,amount\nA,10\nB,20\n")
    assert check(contract(SUMS % "" + "csv: {footer: 1}"), source, **place).verdict == "failed"
    assert Checked.of(replay(contract(SUMS % ""), **place)).values("amount") == [10, 20]


def test_a_reference_may_lack_its_column_in_some_records(tmp_path):
    known = write(tmp_path / "known.jsonl", '{"n": 1}\n{"other": 2}\n')
    body = f"columns: {{n: {{type: integer, references: {{file: {known}}}}}}}"
    assert check(contract(body), write(tmp_path / "in.csv", "n\n1\n")).verdict == "passed"
