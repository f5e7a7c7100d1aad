"""``init``: every draft here is also checked against its own sample."""

import gzip
import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest
import yaml

from airflow_contracts import File, Table, check
from airflow_contracts.authoring.drafting import survey
from airflow_contracts.cli.app import main
from airflow_contracts.contract import parse_contract
from tests.kit import write


@pytest.fixture
def init(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(["init", *map(str, arguments)])
        return ending.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def draft(init, tmp_path):
    """The draft's keys, with its text under "text", and the warnings and the number of rows that a check finds."""

    def run(data, name="orders.csv", *options):
        path = write(tmp_path / name, data) if data is not None else tmp_path / name
        status, text, errors = init(path, *options)
        assert status == 0
        assert errors == "" or "skips a footer" in errors
        report = check(parse_contract(text, "draft"), path)
        assert report.verdict == "passed"
        assert list(report.failures) == []
        return yaml.safe_load(text) | {"text": text, "errors": errors, "rows": report.rows.total}

    return run


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("n", ["1", "-20"], {"type": "integer"}),
        ("n", ["007", "12"], {"type": "string"}),
        ("zipCode", ["90210", "10001"], {"type": "string", "pii": "indirect"}),
        ("n", ["12345678901234567890123", "1"], {"type": "string"}),
        ("n", ["1.5", "2.12345"], {"type": "number"}),
        ("n", ["0.12345678901234567891", "1"], {"type": "string"}),
        ("n", ["19.99", "5"], {"type": "decimal", "scale": 2}),
        ("price", ["10.0", "20.0"], {"type": "decimal", "scale": 2}),
        ("price", ["150.000", "75.000"], {"type": "string"}),
        ("price", ["1.500.000", "75.000"], {"type": "integer"}),
        ("ok", ["Y", "n"], {"type": "boolean"}),
        ("grade", ["F", "F"], {"type": "string"}),
        ("at", ["2020-01-02", "2020-01-03"], {"type": "date"}),
        ("at", ["2020-01-02", "2020-01-03 10:00"], {"type": "timestamp"}),
        ("at", ["2020-01-03T10:00:00.123456789Z"], {"type": "timestamp", "unit": "ns"}),
        ("at", ["01/02/2020", "13/02/2020"], {"type": "date", "format": "%d/%m/%Y"}),
        ("at", ["1/2/2020 3:04 PM", "2/13/2020 1:00 AM"], {"type": "timestamp", "format": "%m/%d/%Y %I:%M %p"}),
        ("at", ["01/02/2020", "03/02/2020"], {"type": "string"}),
        ("at", ["13/02/2020", "02/13/2020"], {"type": "string"}),
        ("order_date", ["20200102"], {"type": "date", "format": "%Y%m%d"}),
        ("n", ["20200102"], {"type": "integer"}),
        ("n", ["$20.5", '"($1,036.47)"', "3"], {"type": "decimal", "scale": 2, "symbol": "$"}),
        ("n", ['"-1.123,45 €"', '"50,00 €"'], {"type": "decimal", "scale": 2, "symbol": "€"}),
        ("n", ["Rp. 1.500.000", "Rp. 75.000"], {"type": "integer", "symbol": "Rp."}),
        ("n", ["Rp 150.000", "Rp 75.000"], {"type": "string"}),
        ("n", ["5.00 EUR", "6.00 EUR"], {"type": "decimal", "scale": 2, "symbol": "EUR"}),
        ("n", ["1.5%", "-2%"], {"type": "number", "symbol": "%"}),
        ("n", ["12.50-", "(3.00)"], {"type": "decimal", "scale": 2, "symbol": "¤"}),
        ("n", ["(1)", "2"], {"type": "string"}),
        ("room_no", ["RM101", "RM101"], {"type": "string"}),
        ("created_at", ["1709632800", "1709632801.5"], {"type": "timestamp", "format": "epoch_s"}),
        ("eventTimeMs", ["1709632800000"], {"type": "timestamp", "format": "epoch_ms"}),
        ("ts", ["1709632800.1234567"], {"type": "timestamp", "format": "epoch_s", "unit": "ns"}),
        ("ts", ["1709632800000", "1709632800"], {"type": "integer"}),
        ("created_by", ["1709632800"], {"type": "integer"}),
        ("IBANNumber", ["x"], {"type": "string", "pii": "direct"}),
        ("n", ["DE00123456780000000000", "x"], {"type": "string", "pii": "direct"}),
        ("n", ["Rent to GB82 WEST 1234 5698 7654 32", "x", "z"], {"type": "string", "pii": "direct"}),
        ("n", ["AB12CDEF34567890", "1B12CDEF34567890", "2B12CDEF34567890"], {"type": "string"}),
    ],
)
def test_types(draft, name, cells, expected):
    data = f"x,{name}\n" + "".join(f"1,{cell}\n" for cell in cells)
    assert draft(data)["columns"][name] == {"required": True, **expected}


def test_a_european_export_with_a_title(draft):
    data = "Umsatz März\n\nStadt;Preis;Tag;Land\nKöln;1.234,50;31.01.2020;NA\nBonn;n/a;01.02.2020;DE\n"
    found = draft(gzip.compress(data.encode("cp1252")), "Umsatz 2020-03.csv.gz", "--encoding=cp1252")
    assert found["csv"] == {
        "delimiter": ";",
        "encoding": "cp1252",
        "null_values": ["n/a"],
        "decimal": ",",
        "thousands": ".",
    }
    assert found["columns"]["Preis"] == {"type": "decimal", "scale": 2}
    assert found["columns"]["Land"] == {"type": "string", "required": True}
    assert found["name"] == "umsatz"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_utf8_and_text_with_a_byte_order_mark_need_no_option(draft, encoding):
    found = draft("id,café\n1,é\n".encode(encoding))
    assert list(found["columns"]) == ["id", "café"]
    assert "csv" not in found


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.csv", "id,city\n1,Köln\n"),
        ("x.jsonl", '{"id": 1, "city": "Köln"}\n'),
        ("x.json", '[{"id": 1, "city": "Köln"}]'),
    ],
)
def test_any_other_encoding_must_be_named(init, draft, tmp_path, name, text, encoding):
    status, printed, errors = init(write(tmp_path / name, text.encode(encoding)))
    assert status == 2
    assert printed == ""
    assert name in errors
    assert "--encoding" in errors
    assert draft(None, name, "--encoding", encoding)["csv"] == {"encoding": encoding}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("x.csv", "id,city\n1,Bonn\n".encode("utf-16-le")),
        ("x.jsonl", '{"id": 1}\n'.encode("utf-16-le")),
        ("x.csv", b"id,city\n" + b"1,Bonn\n" * 400_000 + b"2,K\xf6ln\n"),
    ],
    ids=["UTF-16 that is valid UTF-8", "the same in JSON", "a bad byte beyond the first 2 MiB"],
)
def test_a_wrong_encoding_is_found_even_if_the_start_decodes(init, tmp_path, name, data):
    status, _, errors = init(write(tmp_path / name, data))
    assert status == 2
    assert "--encoding" in errors


@pytest.mark.parametrize("encoding", ["klingon", "base64", ""])
def test_an_unknown_encoding_is_refused(init, tmp_path, encoding):
    status, _, errors = init(write(tmp_path / "x.csv", "id\n1\n"), f"--encoding={encoding}")
    assert status == 2
    assert f'--encoding "{encoding}" is unknown' in errors


def test_a_year_may_name_a_column(draft):
    assert list(draft("state,2021\nOhio,1.5\nIowa,2.5\n")["columns"]) == ["state", "2021"]


def test_one_column_of_decimal_commas(draft):
    assert draft("price\n1,5\n2,25\n3,5\n")["columns"] == {"price": {"type": "decimal", "scale": 2, "required": True}}


def test_keys_and_value_sets_are_marked_and_personal_values_are_never_written(draft):
    people = [("Budi", "budi@example.com", "Siti", "A"), ("Ani", "ani@example.com", "Joko", "B")]
    rows = (f"{n % 2},{n},{('new', 'paid')[n % 2]},{','.join(people[n % 2])}\n" for n in range(30))
    header = "shop_id,order_id,status,name,channel,handled,blood_type\n"
    found = draft(header + "".join(rows), "x.csv", "--name=sales", "--owner=checkout")
    assert found["name"] == "sales"
    assert found["owner"] == "checkout"
    assert found["primary_key"] == ["order_id"]
    assert {name: keys["allowed"] for name, keys in found["columns"].items() if "allowed" in keys} == {
        "status": ["new", "paid"]
    }
    assert [name for name, keys in found["columns"].items() if "pii" in keys] == ["name", "channel", "blood_type"]
    assert not any(value in found["text"] for person in people for value in person[:3])
    guesses = [line for line in found["text"].splitlines() if any(key in line for key in ("_key", "allowed:", "pii"))]
    assert len(guesses) == 5
    assert all("# guess: " in line for line in guesses)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("x.csv", "Budi,budi@example.com\nAni,ani@example.com\n"),
        ("x.csv", "Budi,31\nAni,28\n"),
        ("x.csv", "Budi Santoso,Jakarta\nAni,Bandung\n"),
        ("x.csv", "Budi,paid\nAni,new\n"),
        ("x.json", '{"Budi@example.com": 1}'),
        ("x.json", '{"Budi DE89370400440532013000": 1}'),
    ],
)
def test_a_first_line_that_may_be_data_is_not_copied_unless_the_user_says(init, draft, tmp_path, name, data):
    status, text, errors = init(write(tmp_path / name, data))
    assert status == 2
    assert text == ""
    assert "--header" in errors
    assert "Budi" not in errors
    assert "Budi" in draft(data, name, "--header")["text"]


@pytest.mark.parametrize(("hours", "is_live"), [(1, True), (30, False), (-5, False)])
def test_freshness_is_a_comment_unless_the_sample_passes_it(draft, hours, is_live):
    time = (datetime.now(UTC) - timedelta(hours=hours)).isoformat()
    found = draft(f"due,birth_date,created_at\n{time},{time},{time}\n")
    assert ("freshness" in found) == is_live
    assert "freshness: {column: created_at, max_age: 24h}" in found["text"]


def test_malformed_rows_are_told_and_tolerated(init, tmp_path):
    path = write(tmp_path / "x.csv", "id,n\n1,2\n2\n3,4\n")
    _, text, errors = init(path)
    assert all("1 record is malformed" in told for told in (text, errors))
    assert yaml.safe_load(text)["columns"]["n"] == {"type": "integer", "required": True}
    assert check(parse_contract(text, "draft"), path).verdict == "partial"


@pytest.mark.parametrize(("data", "message"), [("", "empty"), ("id,n\n", "no well-formed"), ('id,n\n1,"x\n', "quote")])
def test_a_sample_that_teaches_nothing_is_refused(init, tmp_path, data, message):
    status, text, errors = init(write(tmp_path / "x.csv", data))
    assert status == 2
    assert text == ""
    assert message in errors


def test_nested_json(draft):
    first = {"n": "12", "mixed": 1, "user": {"name": "Budi", "n": 1}, "items": [{"price": 1.5}], "seen": {"a@b.id": 1}}
    second = {"n": "13", "mixed": "x", "user": None, "items": [{"price": 2, "tags": []}]}
    found = draft(lines(first, second), "x.jsonl")
    item = {
        "price": {"type": "decimal", "scale": 2, "required": True},
        "tags": {"type": "array", "items": {"type": "any"}},
    }
    user = {"name": {"type": "string", "required": True, "pii": "direct"}, "n": {"type": "integer", "required": True}}
    assert found["columns"] == {
        "n": {"type": "string", "required": True},
        "mixed": {"type": "any", "required": True},
        "user": {"type": "object", "columns": user},
        "items": {"type": "array", "required": True, "items": {"type": "object", "required": True, "columns": item}},
        "seen": {"type": "any", "pii": "direct"},
    }
    assert "price: exact" in found["text"]


def test_parquet_keeps_its_own_types(draft):
    table = pa.table(
        {
            "tax": pa.array([Decimal("1.500")], pa.decimal128(9, 3)),
            "whole": [1.0],
            "nan": [float("nan")],
            "at": pa.array([1], pa.timestamp("ns")),
            "map": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())),
            "point": [{"x": [1]}],
            "bytes": [b"\xff"],
            "label": pa.array(["a"]).dictionary_encode(),
        }
    )
    columns = draft(table, "x.parquet")["columns"]
    assert [keys["type"] for keys in columns.values()] == "decimal number any timestamp any object any string".split()
    assert columns["tax"]["precision"] == 9
    assert columns["tax"]["scale"] == 3
    assert columns["at"]["unit"] == "ns"


def test_a_workbook_with_a_title_and_a_second_sheet(init, draft, tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["Sales"], [], ["id", "price", "day"], [1, 2.5, datetime(2020, 1, 2)]):
        workbook.active.append(row)
    workbook.save(tmp_path / "x.xlsx")
    assert [keys["type"] for keys in draft(None, "x.xlsx")["columns"].values()] == ["integer", "decimal", "date"]
    second = workbook.create_sheet("More")
    second["A1"] = "code"
    second["A2"] = "a"
    workbook.save(tmp_path / "x.xlsx")
    assert "--sheet" in init(tmp_path / "x.xlsx")[2]
    contract = parse_contract(init(tmp_path / "x.xlsx", "--sheet=More")[1], "draft")
    assert list(contract.columns) == ["code"]
    assert check(contract, File(tmp_path / "x.xlsx", sheet="More")).verdict == "passed"


def test_several_files_are_one_sample(init, tmp_path):
    write(tmp_path / "a.csv", "id,n,only\n1,1,x\n2,2,y\n")
    write(tmp_path / "b.jsonl", lines({"ID": 1, "n": 1.125}))
    text = init(tmp_path)[1]
    assert "primary_key" not in text
    assert [(keys["type"], "required" in keys) for keys in yaml.safe_load(text)["columns"].values()] == [
        ("integer", True),
        ("number", True),
        ("string", False),
    ]
    assert check(parse_contract(text, "draft"), tmp_path).verdict == "passed"


def test_the_last_chunk_counts_as_much_as_the_first(draft, monkeypatch):
    monkeypatch.setattr(survey, "_CHUNK_BYTES", 500)
    found = draft("id,order_id,n,day\n" + "".join(f"{n},{n},1,01/02/2020\n" for n in range(200)) + "7,200,,1/13/2020\n")
    assert found["primary_key"] == ["order_id"]
    assert found["columns"]["n"] == {"type": "integer"}
    assert found["columns"]["day"]["format"] == "%m/%d/%Y"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("in.csv", "Budi Santoso,12 Melati Road,pending\n" + "Siti Aminah,3 Mawar Road,17\n" * 9),
        ("in.jsonl", '{"Budi Santoso": 1, "Siti Aminah": 2}'),
        ("in.jsonl", '{"id": 1, "shares": {"Budi Santoso": 1, "Siti Aminah": 2}}'),
    ],
)
def test_people_are_not_taken_for_columns(tmp_path, capsys, name, data):
    with pytest.raises(SystemExit):
        main(["init", str(write(tmp_path / name, data))])
    said = "".join(capsys.readouterr())
    assert "Budi" not in said
    assert "--header" in said or "shares: {type: any" in said


def test_card_numbers_and_names_that_run_together_are_personal(tmp_path, capsys):
    data = "id,paid_with,dateofbirth,account_number\n1,4111111111111111,1990-01-31,7\n2,5500005555555559,1991-02-28,8\n"
    with pytest.raises(SystemExit):
        main(["init", str(write(tmp_path / "in.csv", data))])
    drafted = parse_contract(capsys.readouterr().out, "draft")
    assert drafted.personal == {"paid_with", "dateofbirth", "account_number"}


def test_a_table_or_a_query_is_a_sample_too(init, database):
    database.run(
        "CREATE TABLE orders (id bigint, email text, price numeric(9, 2), day date)",
        "INSERT INTO orders VALUES (1, 'budi@example.com', 1.25, '2020-01-01'), (2, NULL, 3, '2020-01-02')",
    )
    for option, name in (("--table=orders", "orders"), ("--query=SELECT * FROM orders", "sample")):
        status, text, _ = init(option, f"--conn-id={database.url}")
        found = yaml.safe_load(text)
        assert status == 0
        assert found["name"] == name
        assert found["primary_key"] == ["id"]
        assert [column["type"] for column in found["columns"].values()] == ["integer", "string", "decimal", "date"]
        assert "budi" not in text
        assert check(parse_contract(text, "draft"), Table("orders", database.url)).verdict == "passed"


@pytest.mark.parametrize("cells", [["$1.50", "€2.00"], ["1.50 Budi", "2.00 Budi"], ["$1.50", "$ -"], ["1.50 CR", "2"]])
def test_money_that_stays_text_has_a_comment_that_copies_no_word(draft, cells):
    found = draft("id,amount\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    assert found["columns"]["amount"]["type"] == "string"
    assert "guess: amounts, as text" in found["text"]
    assert "Budi" not in found["text"]


def test_a_symbol_or_an_odd_count_in_the_last_chunk_counts(draft, monkeypatch):
    monkeypatch.setattr(survey, "_CHUNK_BYTES", 500)
    found = draft("cost,ts\n" + "1.50,1709632800\n" * 200 + "($2.125),0\n")
    assert found["columns"]["cost"] == {"type": "decimal", "scale": 3, "symbol": "$", "required": True}
    assert found["columns"]["ts"]["type"] == "integer"


def test_money_and_counts_in_json(draft):
    now = int(datetime.now(UTC).timestamp() * 1000)
    found = draft(lines({"at": now, "a": "$1,300.50", "b": "Rp 150.000"}, {"at": str(now), "a": 2}), "x.jsonl")
    assert found["columns"] == {
        "at": {"type": "timestamp", "format": "epoch_ms", "required": True},
        "a": {"type": "decimal", "scale": 2, "symbol": "$", "required": True},
        "b": {"type": "string"},
    }
    assert found["freshness"]["column"] == "at"


DAYS = "day,note,amount\n2026-01-20,rent,-900.00\n2026-01-25,pay,2000.50\n"


@pytest.mark.parametrize(
    "footer",
    [
        "Total,,1100.50\n",
        ",Total,1100.50",
        ",,1100.50\n",
        "Closing balance,,1100.50\n",
        "\n2 rows selected.\n\n",
        "(2 rows)\r\n",
        "\u00a9 2026 Acme, Inc., all rights reserved, worldwide\n",
        "Figures are subject to revision,,\n",
        "Total,,1100.50\n\nGenerated on,2026-02-01\n\nAsk your branch for details\n",
    ],
)
def test_a_footer_is_left_out_and_told(draft, footer):
    found = draft(DAYS + footer)
    assert found["rows"] == 2
    assert "--footer" in found["errors"]
    assert [keys["type"] for keys in found["columns"].values()] == ["date", "string", "decimal"]
    assert all(keys["required"] for keys in found["columns"].values())


@pytest.mark.parametrize(
    ("data", "csv"),
    [
        (DAYS + "2026-01-26,,\n", None),
        (DAYS + ",fee,1.00\n", None),
        (DAYS + "pending,fee,1.00\n", None),
        (DAYS + "2026-01-26,Total,1.00\n", None),
        ("title,year\nBlade Runner,1982\nThe Third Man,\n", None),
        ("company,city,phone,site\nAcme,Paris,1,a\nGlobex,Rome,2,b\nBank of America,Boston,,\n", None),
        ("note,n\ncall,1\nwrite,2\nExported from CRM,3\n", None),
        ("company,city\nShell,London\nTotal,Paris\n", None),
        ("kind,amount\nfee,1\nTotal,1\nfee,2\nTotal,2\n", {"footer": 0}),
    ],
)
def test_an_odd_last_record_is_no_footer(draft, data, csv):
    found = draft(data)
    assert found["rows"] == data.count("\n") - 1
    assert found.get("csv") == csv


def test_a_footer_is_found_across_chunks_and_must_be_in_every_file(init, draft, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "_CHUNK_BYTES", 20)
    write(tmp_path / "in/a.csv", DAYS + "Total,,1100.50\n2 rows selected\n")
    write(tmp_path / "in/b.csv", DAYS + "Total,,1100.50\n2 rows selected\n")
    assert draft(None, "in")["csv"] == {"footer": 2}
    write(tmp_path / "in/b.csv", DAYS)
    status, _, errors = init(tmp_path / "in")
    assert status == 2
    assert "--footer" in errors


@pytest.mark.parametrize(("last", "rows"), [(",$3.50", 2), (",$3.50\n\n2 rows selected", 2), (",$3.60", 3)])
def test_a_last_line_with_no_label_is_a_footer_if_it_adds_up(draft, last, rows):
    assert draft(f"shop,amount\nOslo,$1.25\nRome,$2.25\n{last}\n")["rows"] == rows


def test_a_footer_that_is_given_is_not_guessed(draft):
    found = draft(DAYS + "Total,,1100.50\n", "x.csv", "--footer=0")
    assert found["rows"] == 3
    assert "csv: {footer: 0}\n" in found["text"]


@pytest.mark.parametrize(
    ("data", "csv", "rows"),
    [
        ('id,note\n1,"a 5\\" nail"\n2,plain\n', {"escape": "\\"}, 2),
        ("id,note\n1,a\\,b\n2,plain\n", {"escape": "\\"}, 2),
        ('id,note\n1,"Best of\n2,plain\n', {"quote": "none"}, 2),
        ('id,note\n1,"x\n2,y\n3,z"\n4,"a,b"\n', {"quote": '"'}, 2),
        ("id,note\n1,\\N\n2,plain\n", {"null_values": ["\\N"]}, 2),
    ],
)
def test_quoting_that_the_sample_proves(draft, data, csv, rows):
    found = draft(data)
    assert found["csv"] == csv
    assert found["rows"] == rows


@pytest.mark.parametrize(
    ("data", "setting", "rows"),
    [
        ('id,note\n1,ok\n2,"Best of\n3,plain\n4,pipe 12"\n5,ok\n', "quote", 5),
        ('id,note\n1,"ok"\n2,"Best of\n3,plain\n', "quote", 3),
        ("id\tnote\n1\ta\\nb\n", "escape", 1),
        ("id,note\n1,Hi.\\nBye\n2,x\n", "escape", 2),
    ],
)
def test_quoting_that_is_in_doubt_must_be_given(init, draft, tmp_path, data, setting, rows):
    status, text, errors = init(write(tmp_path / "x.csv", data))
    assert status == 2
    assert text == ""
    assert f"--{setting}" in errors
    found = draft(None, "x.csv", f"--{setting}=none")
    assert found["csv"][setting] == "none"
    assert found["rows"] == rows


@pytest.mark.parametrize("option", ["--quote=x", "--escape=/", "--records=a..b"])
def test_a_wrong_setting_is_refused(init, tmp_path, option):
    status, _, errors = init(write(tmp_path / "x.csv", DAYS), option)
    assert status == 2
    assert option.partition("=")[0] in errors


ITEMS = [{"id": 1}, {"id": 2}]


@pytest.mark.parametrize(
    ("data", "path", "rows"),
    [
        (lines({"request_id": "a", "links": [{"to": "b"}], "result": {"items": ITEMS}}), "result.items", 2),
        (lines({"page": 1, "data": ITEMS}, {"page": 2, "data": [{"id": 3}]}), "data", 3),
        (lines({"orders": [{"note": "x" * 1000}] * 2500}), "orders", 2500),
        (lines({"order_id": 1, "items": ITEMS}), None, 1),
        (lines({"shop": "a", "items": ITEMS}, {"shop": "b", "items": ITEMS}), None, 2),
        (lines([{"data": ITEMS}]), None, 1),
    ],
    ids=["nested", "pages", "longer than the head", "one order", "records in turn", "an array"],
)
def test_an_envelope(draft, data, path, rows):
    found = draft(data, "x.json")
    assert found.get("json") == (path and {"records": path})
    assert found["rows"] == rows


def test_an_envelope_may_be_named_or_denied(init, draft, tmp_path):
    data = lines({"data": ITEMS, "errors": [{"code": 1}]})
    assert list(draft(data, "x.json", "--records=errors")["columns"]) == ["code"]
    assert list(draft(data, "x.json", "--records=none")["columns"]) == ["data", "errors"]
    assert "--records" in init(tmp_path / "x.json", "--records=rows")[2]


def test_a_person_is_no_path_to_records(init, tmp_path):
    _, text, errors = init(write(tmp_path / "x.json", lines({"Budi Santoso": ITEMS})))
    assert "Budi" not in text + errors


def test_partition_folders_are_columns(draft, tmp_path):
    write(tmp_path / "t/region=NA/year=2026/month=09/day=2026-09-30/n=x/a.csv", "n;cost\n1;1,50\n")
    write(tmp_path / "t/region=__HIVE_DEFAULT_PARTITION__/year=2026/month=10/day=2026-10-01/a.csv", "n;cost\n2;NA\n")
    assert draft(None, "t")["columns"] == {
        "n": {"type": "integer", "required": True},
        "cost": {"type": "decimal", "scale": 2},
        "region": {"type": "string"},
        "year": {"type": "integer", "required": True},
        "month": {"type": "string", "required": True},
        "day": {"type": "date", "required": True},
    }


def test_a_total_above_a_malformed_line_does_not_fail_its_sample(init, tmp_path):
    path = write(tmp_path / "x.csv", DAYS + "Total,,1100.50\nx\n")
    assert check(parse_contract(init(path)[1], "draft"), path).verdict == "partial"


def test_money_and_counts_in_parquet(draft):
    table = pa.table({"ts": [1709632800000], "time": [1709632800.5], "n": [1709632800], "rate": ["1.5%"]})
    columns = draft(table, "x.parquet")["columns"]
    assert [keys.get("format") for keys in columns.values()] == ["epoch_ms", "epoch_s", None, None]
    assert columns["rate"] == {"type": "number", "symbol": "%", "required": True}
