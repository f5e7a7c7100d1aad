"""A marker in personal cells and keys reaches the data files and nothing else, however the source is shaped."""

import csv
import io
import json
import random
import re
import tempfile
from itertools import combinations
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from airflow_contracts import UsageError, check, replay
from airflow_contracts.base.report import Sample, from_stored
from airflow_contracts.engine.verdict import ledger
from airflow_contracts.engine.verdict.masked_rows import Shape, masked
from airflow_contracts.store import layout
from airflow_contracts.store.quarantine import quarantined_row
from tests.kit import HEAD, contract, write
from tests.web.conftest import Pages

MARKER = "qzx"
BODY = """
tolerance: %s
extra_columns: %s
columns:
  id:    {type: integer, required: true, min: 1}
  name:  {type: string, pii: direct, max_length: 6, unique: true, aliases: who}
  first: {type: string, allowed: [email, ok]}
  email: {type: string, pii: pseudo, format: email}
  extra: {type: any, max_length: 3}
  heirs: {type: object, pii: direct, columns: {total: {type: integer, max: 1}}}
  votes: {type: object, columns: {yes: {type: integer, max: 1}}}
checks: {differs: name <> first}
expectations:
  common: {type: expect_column_most_common_value_to_be_in_set, column: extra, value_set: [ok]}
  known: {type: expect_column_distinct_values_to_be_in_set, column: name, value_set: [nobody]}
warn: [expect.common, expect.known]
"""
people = st.sampled_from(["Qzx Santoso", "Qzx", "qzx", "QZX, JR", 'Qzx "Q"\nS', "qzx@example.com", "Édith Qzx"])
# A lower-case word that recurs as a key cannot be told from a field's name.
keys = people.filter(lambda person: person != "qzx")


@st.composite
def records(draw):
    person = draw(people)
    return {
        "id": draw(st.sampled_from([0, 1, 2])),
        "name": person,
        "first": draw(st.sampled_from(["email", "ok", "first", "id"])),
        "email": draw(people),
        "extra": draw(st.sampled_from(["ok", "long", {"name": person}, [person], {person: 1}])),
        "heirs": {"total": draw(st.integers(1, 2)), draw(people): person},
        "votes": {"yes": draw(st.integers(1, 2)), draw(keys): 1},
        "undeclared": person,
    }


@st.composite
def delimited(draw, rows):
    names = draw(st.permutations(list(rows[0])))
    lines = [
        [json.dumps(row[name]) if isinstance(row[name], dict | list) else row[name] for name in names] for row in rows
    ]
    slips = [lambda c: c, lambda c: c, lambda c: c[1:], lambda c: [*c, c[0]], lambda c: c[1:] + c[:1]]
    lines = [draw(st.sampled_from(slips))(line) for line in lines]
    lines.insert(draw(st.sampled_from([0, 0, 0, 1])), names)
    text = io.StringIO()
    csv.writer(text, delimiter=draw(st.sampled_from(",\t"))).writerows(
        [line for line in lines if line is not names] if draw(st.integers(0, 3)) == 0 else lines
    )
    whole = text.getvalue()
    return "in.csv", whole[: draw(st.sampled_from([None, None, len(whole) * 2 // 3]))]


@st.composite
def nested(draw, rows):
    shapes = [
        lambda row: row,
        lambda row: row | {draw(keys): 1},
        lambda row: {draw(people): row},
        lambda row: row | {"id": row},
        lambda row: row | {"first": row["heirs"], "votes": [row["heirs"]]},
        lambda row: {"who" if key == "name" else key: value for key, value in row.items()},
    ]
    rows = [draw(st.sampled_from(shapes))(row) for row in rows]
    texts = {
        "lines.jsonl": "\n".join(map(json.dumps, rows)),
        "cut.jsonl": "\n".join(json.dumps(row)[:-1] for row in rows),
        "array.json": json.dumps(rows),
        "envelope.json": json.dumps({draw(people): rows}),
    }
    return draw(st.sampled_from([*texts.items(), ("dictionaries", rows)]))


def typed(rows):
    return st.just(("in.parquet", pa.Table.from_pylist([row | {"extra": {"name": row["name"]}} for row in rows])))


sources = st.lists(records(), min_size=1, max_size=4).flatmap(lambda rows: delimited(rows) | nested(rows) | typed(rows))


def without_hashes(page):
    """Those of the page's policy may spell the marker by chance."""
    return re.sub(r"sha256-\S+", "", page.source)


def is_data(path):
    folders = {layout.ACCEPTED, layout.HELD_SOURCE, layout.TYPED_ROWS}
    return bool(folders & set(path.parts)) or path.name in (layout.QUARANTINE, layout.SOURCES)


@pytest.mark.slow
@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(sources, st.sampled_from(["0", "100%"]), st.sampled_from(["keep", "block"]))
def test_a_marker_in_personal_cells_and_keys_is_in_no_output(run_cli, source, tolerance, extra_columns):
    name, data = source
    body = BODY % (tolerance, extra_columns)
    with tempfile.TemporaryDirectory(prefix="leaks") as temporary:
        folder = Path(temporary)
        place = {"store": folder / "store", "batch": "b"}
        file = write(folder / "contracts/sample.yaml", HEAD + body)
        report = check(contract(body), data if name == "dictionaries" else write(folder / name, data), **place)
        outputs = {"page": without_hashes(Pages(folder).batch()), "overview": without_hashes(Pages(folder).get("/"))}
        if report.verdict != "passed":
            outputs["show"] = run_cli("quarantine", "show", file, "--batch=b", f"--store={folder}/store")
            outputs["replay"] = json.dumps(replay(contract(body), **place).to_dict())
        stored = (path for path in (folder / "store").rglob("*") if path.is_file() and not is_data(path))
        outputs |= {path.name: path.read_bytes().decode(errors="replace") for path in stored}
    assert layout.REPORT in outputs
    assert [place for place, text in outputs.items() if MARKER in text.replace(temporary, "").lower()] == []


ORDERS = """
tolerance: 100%
columns:
  id:      {type: string, pattern: "ORD-[0-9]+"}
  name:    {type: string, pii: direct}
  city:    {type: string}
  shop:    {type: string, pattern: "[A-Za-z ]+"}
  status:  {type: string, allowed: [new, paid]}
  email:   {type: string, pii: direct, format: email}
  support: {type: string, format: email}
  total:   {type: integer, min: 0, max: 999999}
  phone:   {type: string, pii: direct}
  points:  {type: integer}
  salary:  {type: integer, pii: sensitive, min: 1000}
  born:    {type: date, pii: indirect}
  day:     {type: date}
  code:    {type: string, max_length: 3}
"""
ORDER = {
    "id": "ORD-1",
    "name": "Qzx Santoso",
    "city": "Solo",
    "shop": "Toko Baru",
    "status": "paid",
    "email": "qzx@example.com",
    "support": "help@example.com",
    "total": "150",
    "phone": "08123456789",
    "points": "7",
    "salary": "7654321",
    "born": "1987-06-05",
    "day": "2026-10-20",
    "code": "abc",
}
SECRETS = "(?i)qzx|8123456789|7654321|1987-06-05"


def shown_of(folder, body, names, rows):
    """The report, and each quarantined row as it is shown."""
    terms = contract(body)
    file = write(folder / "in.csv", "\n".join(map(",".join, [names, *rows])))
    report = check(terms, file, store=folder / "store", batch="b")
    entries = map(quarantined_row, Path(report.quarantine).read_bytes().splitlines())
    return report, {entry.row: masked(entry, report, terms, frozenset()) for entry in entries}


def slips_of(cells):
    """Every swap of two cells, and every shift of a run of them, whose gap is empty or has the cell that fell out."""
    for first, last in combinations(range(len(cells)), 2):
        before, run, after = cells[:first], cells[first : last + 1], cells[last + 1 :]
        yield [*before, run[-1], *run[1:-1], run[0], *after]
        for moved in ([*run[1:], ""], ["", *run[:-1]], [*run[1:], run[0]], [run[-1], *run[:-1]]):
            yield [*before, *moved, *after]


@pytest.mark.parametrize("seed", range(8))
def test_no_swap_or_shift_that_quarantines_a_row_shows_a_personal_value(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(ledger, "SAMPLES", 1000)
    names = random.Random(seed).sample(list(ORDER), len(ORDER)) if seed else list(ORDER)
    rows = list(slips_of([ORDER[name] for name in names]))
    report, shown = shown_of(tmp_path, ORDERS, names, rows)
    assert len(shown) > 300
    assert [dict(zip(names, rows[row - 1], strict=True)) for row in shown if re.search(SECRETS, str(shown[row]))] == []
    for rule in report.failures:
        for sample in (sample for sample in rule.samples if sample.value):
            cell = shown[sample.row][rule.column]
            assert (sample.value, sample.masked) == (cell, isinstance(cell, Shape))


@pytest.mark.parametrize(
    ("wrong", "hidden"),
    [
        ({"total": "-1"}, ["city", "shop", "support"]),
        ({"status": "lost"}, ["city", "shop", "support"]),
        ({"email": "qzx@"}, ["city", "shop"]),
        ({"email": "qzx@", "total": "-1", "status": "lost"}, ["city", "shop"]),
        ({"email": "qzx", "total": "-1"}, ["city", "shop", "support", "code"]),
        ({"total": "12.50"}, ["city", "shop", "support", "code"]),
        ({"day": "2026-13-45"}, ["city", "shop", "support", "code"]),
        ({"total": "N/A"}, ["city", "shop", "support", "total", "code"]),
    ],
)
def test_a_row_that_is_merely_wrong_shows_the_cells_that_passed_rules(tmp_path, wrong, hidden):
    left_out = ("salary", "born")
    body = "\n".join(line for line in ORDERS.splitlines() if not line.strip().startswith(left_out))
    row = {name: cell for name, cell in (ORDER | wrong).items() if name not in left_out}
    _, shown = shown_of(tmp_path, body, list(row), [row.values()])
    assert [name for name, cell in shown[1].items() if cell not in (row[name], "***")] == hidden


@pytest.mark.parametrize("seed", range(4))
def test_no_slip_of_a_name_shows_it_in_a_row_that_is_quarantined_for_something_else(tmp_path, seed):
    names = random.Random(seed).sample(list(ORDER), len(ORDER)) if seed else list(ORDER)
    cells = [ORDER[name] for name in names]
    at = names.index("name")
    split = [*cells[:at], "Santoso", "Qzx", *cells[at + 1 :]]
    rows = [*slips_of(cells), *(split[:lost] + split[lost + 1 :] for lost in range(at + 2, len(split)))]
    body = ORDERS + "  n: {type: integer, min: 0}"
    report, shown = shown_of(tmp_path, body, ["n", *names], [["-1", *row] for row in rows])
    assert len(shown) == len(rows)
    assert [row for row in shown.values() if MARKER in str(row).lower()] == []
    assert MARKER not in json.dumps(report.to_dict()["rules"]).lower()


@pytest.mark.parametrize(
    ("personal", "other", "cells", "shown"),
    [
        ("string", "string", "Solo,Qzx Santoso", "Aaa Aaaaaaa"),
        ("string", "string, max_length: 5", "Solo,Qzx", "Aaa"),
        ("string", "string, max_length: 5", "Yogyakarta,Qzx Santoso", "Aaa Aaaaaaa"),
        ("string", "string, unique: true", "solo,qzx", "aaa"),
        ("string", "string", ",Qzx", "Aaa"),
        ("string", "string", "Santoso, Qzx", " Aaa"),
        ("string", "string, max_length: 5", "Santoso,Qzx", "Aaa"),
        ("string", "string, allowed: [paid]", "Santoso,Qzx", "Aaa"),
        ("string", "string, allowed: [paid]", "van Dijk, Qzx", " Aaa"),
        ("string, format: email", "string, format: email", "a@example.com,qzx@x.id", "aaa@a.aa"),
        ("date", "string", "2026-10-20,1987-06-05", "9999-99-99"),
        ("integer", "string", "7,7654321", "9999999"),
        ("string", "string, allowed: [paid]", "Qzx Santoso,lost", "lost"),
        ("string", "string, allowed: [GB]", "QZX SANTOSO,UK", "UK"),
        ("string", "string, max_length: 2", "Qzx Santoso,GB", "GB"),
        ("string", "string, unique: true", "Qzx Santoso,A-17", "A-17"),
        ("string", "string, required: true", "Qzx Santoso,ORD-17", "ORD-17"),
        ("string, format: email", "string", "qzx@example.com,Solo", "Solo"),
        ("string, format: email", "string", ",Solo", "Solo"),
        ("date", "string", "1987-06-05,Solo", "Solo"),
    ],
)
def test_text_is_masked_with_no_sign_of_a_slip_unless_a_rule_vouches_for_it(tmp_path, personal, other, cells, shown):
    body = f"columns: {{n: {{type: integer, min: 0}}, who: {{pii: true, type: {personal}}}, x: {{type: {other}}}}}"
    _, rows = shown_of(tmp_path, body, ["n", "who", "x"], [["-1", cells]])
    assert rows[1] == {"n": "-1", "who": rows[1]["who"], "x": shown}
    assert isinstance(rows[1]["x"], Shape) == (not cells.endswith(shown))


@pytest.mark.parametrize(
    ("name", "cells", "shown"),
    [
        ("email", "qzx@example.com,paid", "paid"),
        ("email", "a@example.com,qzx@x.id", "aaa@a.aa"),
        ("email", "paid,qzx", "aaa"),
        ("name", "help@example.com,Qzx", "Aaa"),
    ],
)
def test_an_address_in_a_column_of_that_name_has_not_slipped(tmp_path, name, cells, shown):
    body = f"columns: {{n: {{type: integer, min: 0}}, {name}: {{type: string, pii: true}}, x: {{type: string}}}}"
    _, rows = shown_of(tmp_path, body, ["n", name, "x"], [["-1", cells]])
    assert rows[1]["x"] == shown


def test_free_text_stays_masked_when_it_is_copied_or_gets_a_rule(pages):
    body = f"columns: {{n: {{type: integer, min: 0}}, {NAME}, to: {{type: string, allowed: [GB]}}, city: {{%s}}}}"
    pages.check("n,name,to,city\n-1,Solo,GB,qzx\n", body=body % "type: string")
    for terms, assignments in (("type: string", "to = city"), ("type: string, allowed: [Solo]", [])):
        report = replay(pages.contract(body % terms), store=pages.store.root, batch="b", set=assignments)
        assert report.rows.quarantined == 1
        assert MARKER not in without_hashes(pages.batch()) + json.dumps(report.to_dict())


def test_masked_free_text_stops_only_a_repair_that_could_tell_of_it(pages):
    columns = f"n: {{type: integer, min: 0}}, {NAME}, city: {{type: string}}, to: {{type: string, allowed: [GB]}}"
    body = f"columns: {{{columns}}}\nchecks: {{moves: to <> city}}"
    pages.check("n,name,city,to\n-1,Solo,Qzx,GB\n", body=body)

    def changed(**terms):
        place = {"store": pages.store.root, "batch": "b", "masked": frozenset()}
        return replay(pages.contract(body), dry_run=True, **place, **terms).action.rows

    assert changed(set="n = 1") == 1
    assert changed(set="n = 1", where="city = 'Qzx'") == 0
    assert changed(set="to = 'Qzx'") == 0


def test_a_key_with_no_pattern_is_shown_beside_a_bad_address(tmp_path):
    body = "primary_key: [id]\ncolumns: {id: {type: string}, email: {type: string, format: email, pii: direct}}"
    _, shown = shown_of(tmp_path, body, ["id", "email"], [["A-17", "none"], ["qzx@example.com", "A-18"]])
    assert [row["id"] for row in shown.values()] == ["A-17", "aaa@aaaaaaa.aaa"]


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        ({"value": "-9"}, "masked, like -9"),
        ({"value": "total=99.99, city=Aaaa, day=null"}, "masked, like total=99.99, city=Aaaa, day=null"),
        ({"value": "-1"}, "-1"),
        ({"value": "total=9, city=Solo"}, "total=9, city=Solo"),
        ({"value": "-9", "masked": False}, "-9"),
        ({"value": "-9", "masked": True}, "masked, like -9"),
    ],
)
def test_a_stand_in_says_that_it_is_one_though_format_1_did_not(stored, said):
    assert str(from_stored(Sample, {"row": 7, **stored})) == f"row 7: {said}"


NAME = "name: {type: string, pii: true}"
BORN = "born: {type: date, pii: true}"


@pytest.mark.parametrize(
    ("columns", "data", "value"),
    [
        (f"{BORN}, day: {{type: date, min: 2020-01-01}}", "born,day\n2024-01-05,1987-03-14", "1987-03-14"),
        ("age: {type: integer, max: 120}, pay: {type: integer, pii: true}", "age,pay\n8350071,34", "8350071"),
        (f"{NAME}, n: {{type: integer, max: 100}}", "name,n,pay\nAni,8350071,3", "8350071"),
        (f"{NAME}, n: {{type: integer}}, to: {{type: string, allowed: [GB]}}", "name,n,to\n,3,Dewi Rahayu", "Rahayu"),
        (f"{NAME}, status: {{type: string, allowed: [paid]}}", "name,status\nPAID,Dewi Rahayu", "Rahayu"),
        (f"to: {{type: string, max_length: 2}}, {NAME}, x: {{type: string}}", "to,name,x\nRahayu,hello,", "Rahayu"),
        (
            f"id: {{type: string, unique: true}}, n: {{type: integer}}, {BORN}",
            "id,n,born\n1987-03-14,1,E1",
            "1987-03-14",
        ),
        (
            f"{NAME}, n: {{type: integer, min: 0}}, x: {{type: string}}",
            "name,n,x\nAni,-1,tel 0812 3456 7890",
            "3456 7890",
        ),
    ],
)
def test_a_personal_value_that_broke_another_columns_rule_is_masked(pages, columns, data, value):
    report = pages.check(data, body=f"columns: {{{columns}}}")
    assert value not in pages.batch().source + json.dumps(report.to_dict())


@pytest.mark.parametrize("tolerance", [0, 1], ids=["held", "partial"])
def test_a_cell_stays_masked_once_the_sign_of_its_slip_is_mended(pages, tolerance):
    columns = "city: {type: string, max_length: 9}, zip: {type: integer}, note: {type: string}"
    body = f"tolerance: {tolerance}\ncolumns: {{{NAME}, {columns}}}"
    pages.check("name,city,zip,note\nAni,Bogor,1,\nDr Ani,Dewi Rahayu,Bandung,\n", body=body)
    for assignments in (["zip = NULL", "note = city"], []):
        report = replay(pages.contract(body), store=pages.store.root, batch="b", set=assignments)
        assert report.rows.quarantined == 1
        assert "Rahayu" not in pages.batch().source + json.dumps(report.to_dict())


def test_a_preview_confirms_no_guess_at_a_masked_key(pages):
    body = f"columns: {{{NAME}, ref: {{type: string, unique: true}}, n: {{type: integer, min: 0}}}}"
    pages.check("name,ref,n\nAni,a,1\n,081234567890,x\nBo,c,-1\n", body=body)
    with pytest.raises(UsageError, match="masked in a row"):
        replay(
            pages.contract(body), store=pages.store.root, batch="b", set="ref = '1'", masked=frozenset(), dry_run=True
        )


def test_a_required_code_is_shown_beside_a_bad_address(pages):
    body = "columns: {id: {type: string, required: true}, email: {type: string, format: email, pii: true}}"
    pages.check("id,email\nORD-20261020001,budi-at-example", body=body)
    assert "ORD-20261020001" in pages.batch().text
