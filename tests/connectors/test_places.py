"""A quarantined row says where it is in its file."""

import json
from pathlib import Path

import openpyxl
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_contracts import check, replay
from airflow_contracts.base.locations import locate
from airflow_contracts.base.specs import File
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.files.file import SourceFile
from tests.kit import Checked, contract, write

COLUMNS = "columns: {n: {type: integer, max: %d}, note: {type: string}}"
ENDS = st.sampled_from([["\n"], ["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
CHUNK_BYTES = st.sampled_from([7, 23, 60, 10**6])


def places(report):
    keys = ("line", "sheet_row", "record")
    return [{key: row[key] for key in keys if key in row} for row in Checked.of(report).quarantined]


@st.composite
def texts(draw, top, records, others):
    """A text in which each record has the number of its own line in place of #, and those numbers."""
    ends = st.sampled_from(draw(ENDS))
    kinds = draw(st.lists(st.sampled_from([*records, *others]), max_size=3))
    pieces = [*draw(top), *draw(st.lists(st.sampled_from([records[0], *kinds]), max_size=25)), records[0]]
    text = ""
    numbers = []
    for piece in pieces:
        number = len(text.splitlines()) + 1
        numbers += [number] * ("#" in piece)
        text += (piece.replace("#", str(number)) + "\n").replace("\n", draw(ends))
    return text.rstrip() if draw(st.booleans()) else text, numbers


def lines_read(path, chunk_bytes, body=COLUMNS % 0):
    location = locate(path)
    batch = Batch(contract(body), [SourceFile(location, File(path), location.fs.info(location.path))])
    batch.open()
    chunks = batch.chunks(chunk_bytes)
    return [line for chunk in chunks for line in chunk.records.places.at(pl.int_range(chunk.size, eager=True))]


CSV = texts(
    st.sampled_from([["n,note"], ["Orders", "", "n,note"], ["sep=,", '"n","note"']]),
    ["#,a", '#,"a"', '#,"a\nb"', '#,"a\n\n""b"""', "#", "#,a,b", '#,5" disk'],
    ["", ",", " ", '"",""', "n,note"],
)


@settings(max_examples=150)
@given(case=CSV, chunk_bytes=CHUNK_BYTES)
def test_every_record_of_a_csv_knows_its_line(tmp_path_factory, case, chunk_bytes):
    text, numbers = case
    assert lines_read(write(tmp_path_factory.getbasetemp() / "lines.csv", text), chunk_bytes) == numbers


@given(case=texts(st.just([]), ['{"n": #}', "#"], ["", " "]), chunk_bytes=CHUNK_BYTES)
def test_every_record_of_json_lines_knows_its_line(tmp_path_factory, case, chunk_bytes):
    text, numbers = case
    assert lines_read(write(tmp_path_factory.getbasetemp() / "lines.jsonl", text), chunk_bytes) == numbers


@pytest.mark.parametrize("chunk_bytes", [3, 10**6])
def test_a_blank_line_of_one_column_is_a_record(tmp_path, chunk_bytes):
    file = write(tmp_path / "in.csv", "n\r\n2\r\n\r\n4\r\n\r\n")
    assert lines_read(file, chunk_bytes, "columns: {n: {type: integer}}") == [2, 3, 4]


@pytest.mark.parametrize("tolerance", ["0", "99"], ids=["held", "partial"])
def test_places_in_every_format_survive_replays(tmp_path, tolerance):
    book = openpyxl.Workbook()
    for number, row in {2: ["Orders"], 3: ["n", "note"], 4: [0], 6: ["n", "note"], 7: [9]}.items():
        for column, value in enumerate(row, 2):
            book.active.cell(number, column, value)
    book.save(tmp_path / "e.xlsx")
    files = [
        write(tmp_path / "a.csv", 'Orders\nn,note\n1,"a\nb"\n\n9,\n'),
        write(tmp_path / "b.jsonl", '{"n": 0}\n\n{"n": 9}'),
        write(tmp_path / "c.json", '[{"n": 0},\n\n{"n": 9}]'),
        write(tmp_path / "d.parquet", pa.table({"n": [0, 0, 9], "note": ["", "", ""]})),
        tmp_path / "e.xlsx",
    ]
    body = f"tolerance: {tolerance}\n{COLUMNS}"
    where = {"store": tmp_path / "store", "batch": "b"}
    nines = [{"line": 6}, {"line": 3}, {"record": 2}, {"record": 3}, {"sheet_row": 7}]
    assert places(check(contract(body % 0), files, **where)) == [{"line": 3}, *nines]
    assert places(replay(contract(body % 1), **where)) == nines
    fixed = write(tmp_path / "fixed.jsonl", '{"row": 2, "data": {"n": "8", "note": ""}}')
    assert places(replay(contract(body % 1), fixed=fixed, **where)) == nines


def test_the_kept_copy_of_rows_that_were_no_file_gives_no_line(tmp_path):
    where = {"store": tmp_path / "store", "batch": "b"}
    assert places(check(contract(COLUMNS % 0), [{"n": 0}, {"n": 9}], **where)) == [{}]
    assert places(replay(contract(COLUMNS % 0), **where)) == [{}]


def test_a_row_that_was_stored_without_its_place_gets_none(tmp_path):
    terms = contract("tolerance: 100%\n" + COLUMNS % 0)
    where = {"store": tmp_path / "store", "batch": "b"}
    report = check(terms, [write(tmp_path / name, "n,note\n0,\n9,\n") for name in ("a.csv", "b.csv")], **where)
    rows = [{key: row[key] for key in row if key != "line"} for row in Checked.of(report).quarantined]
    Path(report.quarantine).write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert places(replay(terms, **where)) == [{}, {}]
