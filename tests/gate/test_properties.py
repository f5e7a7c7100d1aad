"""Whatever the chunk size and the format, every record ends in the one right place."""

import json
from decimal import Decimal
from unittest.mock import patch

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_contracts.connectors.files import json_lines as json_lines_reader
from airflow_contracts.contract.types import times
from airflow_contracts.contract.types.column import PLAIN, Column
from airflow_contracts.contract.types.text import from_text
from airflow_contracts.contract.types.time_formats import ISO
from tests.kit import checked, contract

CONTRACT = contract("""
tolerance: 50%
columns:
  serial: {type: integer}
  id: {type: string, required: true, unique: true}
  n: {type: integer, min: 0}
  note: {type: string, allowed: [a]}
warn: [note.allowed]
""")
MALFORMED = "malformed"
rows = st.tuples(
    st.none() | st.sampled_from("abcdefghijklmnop"),
    st.sampled_from([None, 1, 2, 3, -1, 1.5]),
    st.sampled_from([None, "a", 'x,"y"\nz', "é"]),
)


def expected_reasons(records):
    seen = set()
    reasons = {}
    for number, record in enumerate(records, 1):
        if record == MALFORMED:
            reasons[number] = ["record"]
            continue
        key, n, _ = record
        broken = {"id.required": key is None, "id.unique": key and key in seen, "n.range": n == -1, "n.type": n == 1.5}
        seen.add(key)
        if any(broken.values()):
            reasons[number] = [rule for rule, failed in broken.items() if failed]
    return reasons


def as_file(records, kind):
    names = list(CONTRACT.columns)
    full = [None if record == MALFORMED else (number, *record) for number, record in enumerate(records, 1)]
    if kind == "parquet":
        types = (pa.int64(), pa.string(), pa.float64(), pa.string())
        return pa.table({name: pa.array([row[at] for row in full], types[at]) for at, name in enumerate(names)})
    if kind == "jsonl":
        return "".join(json.dumps(dict(zip(names, row, strict=True))) + "\n" if row else "{oops\n" for row in full)

    def cell(value):
        text = "" if value is None else str(value)
        return '"' + text.replace('"', '""') + '"' if "," in text else text

    return "\n".join([",".join(names), *(",".join(map(cell, row)) if row else "too,few" for row in full)])


@pytest.mark.slow
@settings(max_examples=45)
@given(st.data(), st.sampled_from(["csv", "jsonl", "parquet"]), st.integers(20, 300))
def test_the_result_does_not_depend_on_the_chunk_size(data, kind, chunk_bytes):
    record = rows if kind == "parquet" else st.one_of(rows, rows, rows, st.just(MALFORMED))
    records = data.draw(st.lists(record, min_size=3, max_size=14))
    file = as_file(records, kind)
    whole, cut = (checked(CONTRACT, file, f"b.{kind}", chunk_bytes=size) for size in (2**25, chunk_bytes))

    assert cut.report.verdict == whole.report.verdict
    assert cut.report.rows == whole.report.rows
    assert cut.report.rules == whole.report.rules
    assert cut.accepted == whole.accepted
    assert cut.quarantined == whole.quarantined
    assert cut.bad == expected_reasons(records)
    good = [number for number in range(1, len(records) + 1) if number not in cut.bad]
    counts = cut.report.rows
    assert counts.total == len(records)
    assert counts.quarantined == len(cut.bad)
    assert counts.accepted + counts.held == len(good)
    assert counts.held == len(good) if cut.accepted is None else cut.values("serial") == good


numerals = st.from_regex(r"[+-]?[0-9]{0,21}(\.[0-9]{0,3}0{0,3})?([eE][+-]?[0-2]?[0-9])?", fullmatch=True)


@given(st.lists(numerals, min_size=20), st.integers(1, 38), st.integers(0, 4))
def test_a_decimal_is_read_exactly_or_not_at_all(texts, precision, scale):
    scale = min(scale, precision)

    def exact(text, digits, places):
        try:
            numerator, denominator = Decimal(text).as_integer_ratio()
        except ArithmeticError:
            return None
        scaled, rest = divmod(numerator * 10**places, denominator)
        return scaled if not rest and abs(scaled) < 10**digits else None

    decimals = from_text(pl.Series(texts), Column("d", "decimal", precision=precision, scale=scale), PLAIN)
    assert decimals.to_physical().to_list() == [exact(text, precision, scale) for text in texts]
    whole = [
        value if value is None or -(2**63) <= value < 2**63 else None for value in (exact(t, 19, 0) for t in texts)
    ]
    assert from_text(pl.Series(texts), Column("n", "integer"), PLAIN).to_list() == whole


clock_texts = st.from_regex(
    r"(0000|0001|2024|2025|9999)-(0[0-2]|1[23])-(0[01]|2[89]|3[01])"
    r"([T t](0[09]|2[34])(:?(00|59|60)(:?(00|59|60)([.,][0-9]{0,7})?)?)?(Z|z| ?[+-](00|07|24)(:?(00|30|60))?)?)?",
    fullmatch=True,
)


@settings(max_examples=150)
@given(
    st.lists(clock_texts, min_size=1, max_size=3),
    st.sampled_from(["date", "timestamp"]),
    st.sampled_from(["", "T00:00", "T00:00Z"]),
)
def test_the_quick_reading_of_times_agrees_with_the_thorough_one(texts, kind, first):
    column = Column("at", kind, timezone="Asia/Jakarta")
    text = pl.Series([f"2026-01-01{first}", *texts])
    thorough = times.placed(times._readings(text, ISO), column)
    assert from_text(text, column, PLAIN).to_physical().to_list() == thorough.to_physical().to_list()


json_tokens = st.sampled_from(
    [
        "1",
        "-0.50e+2",
        "01",
        "1.",
        "true",
        "null",
        "nul",
        '""',
        '"a"',
        '"a,"',
        '"a, "',
        '"}"',
        r'"\"a\\"',
        r'"\u00e9\n"',
        r'"\ud83d\ude00"',
        r'"\ud83d"',
        '"\t"',
        "[1]",
    ]
)
json_lines = st.builds(
    lambda members, space, end: "{" + f",{space}".join(f'"{key}":{space}{token}' for key, token in members) + end,
    st.lists(st.tuples(st.sampled_from(["s", "n", "N", "more", "More", "z"]), json_tokens), max_size=3),
    st.sampled_from(["", "", " "]),
    st.sampled_from(["}"] * 8 + [",}", "} x"]),
)


@pytest.mark.slow
@given(st.lists(json_lines, min_size=4, max_size=12))
def test_the_quick_reading_of_json_agrees_with_the_parser(lines):
    body = "tolerance: 100%\ncolumns: {s: {type: string}, n: {type: integer}}"
    text = "\n".join(["{}", *lines, *lines])
    parsed = checked(body, text, "in.jsonl")
    with patch.object(json_lines_reader, "WORTH_A_PATTERN", 0):
        quick = checked(body, text, "in.jsonl")
    assert quick.accepted == parsed.accepted
    assert quick.quarantined == parsed.quarantined
    assert quick.report.rules == parsed.report.rules
