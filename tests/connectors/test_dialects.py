"""Random tables in random dialects come back whole, wherever the chunks are cut."""

import gzip
import json
import tempfile
from datetime import date
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_contracts.base.locations import locate
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.files import grammar
from airflow_contracts.connectors.files.listing import find_files
from tests.kit import checked, contract, write

NAMES = ["id", "text", "price", "day", "note"]
texts = st.none() | st.text("a é\"',;|\t\r\n\\#", max_size=6).map(lambda text: text.strip() or None)
prices = st.none() | st.integers(-(10**9), 10**9).map(lambda cents: Decimal(cents).scaleb(-2))
days = st.none() | st.dates(date(1900, 1, 1))
records = st.tuples(texts, prices, days, texts, st.sampled_from(["whole"] * 6 + ["short", "long"]))
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "last_line_end": st.booleans(),
        "quoting": st.sampled_from(["all", "usual", "least", "escaped", "dump"]),
        "encoding": st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "marks": st.sampled_from([(".", ""), (",", ""), (",", "."), (".", ","), (",", " ")]),
        "null": st.sampled_from(["", "NULL"]),
        "date": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m.%d.%Y"]),
        "order": st.permutations(range(len(NAMES))),
        "case": st.sampled_from([str.lower, str.upper, str.title]),
        "title": st.sampled_from([[], [], ["An export"], ["An export", ""]]),
        "space": st.sampled_from(["", "", " "]),
        "trailing": st.sampled_from(["none", "none", "all", "records"]),
        "blank_after": st.sets(st.integers(0, 12), max_size=2),
        "footer": st.sampled_from([[], [], ["Total"], ["", 'An open " quote'], ["3 rows", "", "The end"]]),
        "header_after": st.sets(st.integers(0, 12), max_size=1),
        "gzip": st.booleans(),
    }
)


def as_cell(value, dialect):
    decimal, thousands = dialect["marks"]
    if isinstance(value, Decimal):
        value = f"{value:,}".translate({ord(","): thousands, ord("."): decimal})
    text = (
        dialect["null"] if value is None else value.strftime(dialect["date"]) if isinstance(value, date) else str(value)
    )
    if dialect["quoting"] == "escaped":
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if dialect["quoting"] == "dump":
        escapes = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", dialect["delimiter"]: "\\" + dialect["delimiter"]}
        return "\\N" if value is None and not dialect["space"] else text.translate(str.maketrans(escapes))
    must = text.startswith('"') or any(mark in text for mark in (dialect["delimiter"], "\r", "\n"))
    quoted = must or dialect["quoting"] == "all" or (dialect["quoting"] == "usual" and '"' in text)
    return '"' + text.replace('"', '""') + '"' if quoted else text


def as_bytes(table, dialect):
    def line(values, shape="whole", *, trailing):
        cells = [as_cell(values[at], dialect) for at in dialect["order"]]
        cells = {"whole": cells, "short": ["few", "cells"], "long": [*cells, "more"]}[shape]
        return (dialect["delimiter"] + dialect["space"]).join(cells) + dialect["delimiter"] * trailing

    header = line(list(map(dialect["case"], NAMES)), trailing=dialect["trailing"] == "all")
    lines = [*dialect["title"], header]
    for number, (*values, shape) in enumerate(table):
        lines.append(line([number, *values], shape, trailing=dialect["trailing"] != "none"))
        lines += [dialect["delimiter"] * (number % 2) * 4] * (number in dialect["blank_after"])
        lines += [header] * (number in dialect["header_after"] and not dialect["footer"])
    lines += dialect["footer"]
    data = (dialect["line_end"].join(lines) + dialect["line_end"] * dialect["last_line_end"]).encode(
        dialect["encoding"]
    )
    return gzip.compress(data) if dialect["gzip"] else data


@pytest.mark.slow
@settings(max_examples=250)
@given(st.lists(records, max_size=12), dialects, st.integers(8, 200) | st.just(2**25))
def test_every_row_and_value_comes_back(table, dialect, chunk_bytes):
    decimal, thousands = dialect["marks"]
    csv = {"decimal": decimal, "null_values": ["NULL"]} | ({"thousands": thousands} if thousands else {})
    csv |= {"encoding": "cp1252"} if dialect["encoding"] == "cp1252" else {}
    csv |= {"escape": "\\" if dialect["quoting"] in ("escaped", "dump") else "none", "footer": len(dialect["footer"])}
    csv |= {"quote": "none"} if dialect["quoting"] == "dump" else {}
    loaded = contract(f"""
csv: {json.dumps(csv)}
columns:
  id: {{type: integer}}
  text: {{type: string}}
  price: {{type: decimal, scale: 2}}
  day: {{type: date, format: "{dialect["date"]}"}}
  note: {{type: string}}
""")
    with tempfile.TemporaryDirectory() as folder, patch.object(grammar, "_WINDOW", 150):
        batch = Batch(loaded, find_files(write(Path(folder, "in.csv"), as_bytes(table, dialect)), locate))
        batch.open()
        chunks = list(batch.chunks(chunk_bytes))
    rows = [
        row for chunk in chunks for row in zip(*(field.typed.values for field in chunk.fields.values()), strict=True)
    ]
    assert rows == [(n, *values) if shape == "whole" else (None,) * 5 for n, (*values, shape) in enumerate(table)]
    malformed = [chunk.first_row - 1 + at for chunk in chunks for at in chunk.records.malformed]
    assert malformed == [n for n, record in enumerate(table) if record[-1] != "whole"]
    repeats = sum(number < len(table) and not dialect["footer"] for number in dialect["header_after"])
    assert batch.skipped_lines == bool(dialect["title"]) + repeats + len(list(filter(None, dialect["footer"])))


@settings(max_examples=60)
@given(st.sampled_from(",\t"), st.integers(2, 5), st.sampled_from(["\n", "\r\n"]), st.integers(8, 200), st.data())
def test_two_stray_quotes_never_hide_records(delimiter, width, line_end, chunk_bytes, data):
    rows = [[f"r{row}c{column}" for column in range(width)] for row in range(8)]
    opens, closes = sorted(data.draw(st.sets(st.integers(0, 7), min_size=2, max_size=2)))
    first, second = data.draw(st.tuples(*[st.integers(0, width - 1)] * 2))
    rows[opens][first] = '"' + rows[opens][first]
    rows[closes][second] += '"'
    names = [f"c{column}" for column in range(width)]
    text = "".join(delimiter.join(row) + line_end for row in [names, *rows])
    body = f"tolerance: 100%\ncolumns: {json.dumps({name: {'type': 'string'} for name in names})}\n"
    assert "csv.quote" in checked(body, text, chunk_bytes=chunk_bytes).rule("readable").message
    as_text = checked(body + "csv: {quote: none}", text, chunk_bytes=chunk_bytes)
    assert [list(row.values()) for row in as_text.accepted.to_pylist()] == rows


def test_a_quoted_cell_with_a_line_break_before_a_delimiter_stays_whole_beside_a_ragged_row():
    result = checked("tolerance: 1\ncolumns: {a: {type: integer}, b: {type: string}}", 'a,b\n1,"x\n, y"\n2\n')
    assert result.values("b") == ["x\n, y"]
