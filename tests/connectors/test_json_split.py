"""JSON that is split many records at a time is read exactly as by the parser. SEEDS sets the number of examples."""

import os
import random
import tracemalloc

import polars as pl
import pytest

from airflow_contracts.connectors.files import json_array, json_lines
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.contract.types import json as json_types
from airflow_contracts.contract.types import json_split
from airflow_contracts.contract.types.json_split import as_written, members_of
from tests.kit import contract

SEEDS = range(int(os.environ.get("SEEDS", "6")))
NEVER = 10**9
COLUMNS = contract(
    "columns: {a: {type: array, items: {type: string}}, o: {type: object, columns: {a: {type: string}}}}"
)
KEYS = [*"abcdefgh", "A", " a", "é", r"\u00c9", r"\u0061", "", r"q\"", "x,y", ":{", "^a$"]
TEXTS = [
    *'a é 😀 , : ] } [ { \\" \\\\ \\/ \\n \\u00e9 \\u0000 \\u001F \\u0022 \\u005c u0041 \x7f \u2028'.split(" "),
    " ",
    ", ",
]
SCALARS = "0 -0 1.10 1E+400 -2e-3 123456789012345678901234567890 true false null".split()
ODD = ["NaN", "01", "1.", r'"\ud83d\ude00"', r'"\ud83d"', '"\t"', r'"\x"', "[" * 70 + "]" * 70, "[" * 9 + "]" * 9]


def value(rng, spaces, depth=0, kind=None):
    def spaced(text):
        return rng.choice(spaces) + text + (rng.choice(spaces) if len(spaces) > 1 else "")

    kind = kind or rng.choice("ttss[{" if depth < 6 else "ts")
    if kind == "t":
        return '"' + "".join(rng.choices(TEXTS, k=rng.randrange(4))) + '"'
    if kind == "s":
        return rng.choice(ODD if rng.random() < 0.03 else SCALARS)
    parts = [value(rng, spaces, depth + 1) for _ in range(rng.randrange(4))]
    if kind == "{":
        parts = [f'"{rng.choice(KEYS)}":{spaced(part)}' for part in parts]
    inside = ",".join(map(spaced, parts))
    return kind + (inside.lstrip() if len(spaces) == 1 else inside or spaced("")) + {"[": "]", "{": "}"}[kind]


def damaged(rng, text):
    at = rng.randrange(len(text))
    return text[:at] + rng.choice(["", *',:"[]{}\\ 1\0\1', ", "]) + text[at + rng.randrange(2) :]


def texts(rng, kinds, damage=0.15):
    made = [value(rng, rng.choice([[""], [" "], ["", " ", "\t", "\r\n "]]), kind=rng.choice(kinds)) for _ in range(150)]
    return [damaged(rng, text) if rng.random() < damage else text for text in made]


def listed(cells):
    return [(name, one.text.to_list(), one.kinds.to_list()) for name, one in cells.items()]


@pytest.fixture(autouse=True)
def _short_stretches(monkeypatch):
    monkeypatch.setattr(json_split, "_STRETCH_BYTES", 1500)


@pytest.mark.parametrize("seed", SEEDS)
def test_records(seed, monkeypatch):
    rng = random.Random(seed)
    flat = ['{"B":1,"z":"x"}'] * rng.choice([0, 3])
    lines = pl.Series(flat + texts(rng, "{{{{{{{[ts") + flat)
    only = rng.choice([(), (), ["a"]])

    def read(worth):
        monkeypatch.setattr(json_lines, "WORTH_A_PATTERN", worth)
        (one,) = json_lines.records_of(lines, only, 2**25)
        received = one.received(pl.int_range(one.size, eager=True))
        return listed(one.cells), one.malformed.to_list(), one.flaws.to_list(), received.to_list()

    assert read(0) == read(NEVER)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("name", "kinds"), [("a", "[[[[[{ts"), ("o", "{{{{{[ts")])
def test_arrays_and_objects(seed, name, kinds, monkeypatch):
    rng = random.Random(seed)
    text = pl.Series([None, "", *texts(rng, kinds), None])

    def read(some, worth):
        monkeypatch.setattr(json_types, "WORTH_SPLITTING", worth)
        typed, inner = json_types.opened_json(some, some, COLUMNS.columns[name])
        return typed.values.dtype, typed.values.to_list(), typed.mistyped.to_list(), listed(inner)

    for some in (text, text.head(1), text.slice(2, 1), pl.Series(["[]", "{}", None])):
        assert read(some, 0) == read(some, NEVER)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("name", "kinds"), [("a", "[[[[[{ts"), ("o", "{{{{{[ts")])
def test_arrays_and_objects_that_were_validated_with_their_records(seed, name, kinds, monkeypatch):
    lines = pl.Series([f'{{"{name}":{text}}}' for text in texts(random.Random(seed), kinds)])

    def read(worth):
        monkeypatch.setattr(json_lines, "WORTH_A_PATTERN", worth)
        monkeypatch.setattr(json_types, "WORTH_SPLITTING", worth)
        (records,) = json_lines.records_of(lines, (), 2**25)
        assert records.cells[name].is_vouched == (worth == 0)
        typed, inner = records.cells[name].opened(COLUMNS.columns[name])
        return typed.values.to_list(), typed.mistyped.to_list(), listed(inner)

    assert read(0) == read(NEVER)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("damage", [0, 0.01])
def test_the_items_of_a_file(seed, damage, monkeypatch):
    rng = random.Random(seed)
    items = [text for text in texts(rng, "{{{[ts", 0) if json_array._is_one_value(text)]
    array = "[" + rng.choice([",", " ,\n "]).join(damaged(rng, one) if rng.random() < damage else one for one in items)
    text, path = rng.choice([(array + "]", None), (f'{{"data": {array}], "more": [1, 2, 3]}}' * 2, "data")])
    step = rng.choice([700, 5000])
    max_bytes = rng.choice([500, 2**20])

    def read(worth):
        monkeypatch.setattr(json_array, "WORTH_A_RUN", worth)
        cursor = json_array._Cursor((text[at : at + step] for at in range(0, len(text), step)), path)
        try:
            return pl.concat(json_array._chunks(cursor.values(), max_bytes)).to_list()
        except UnreadableError as error:
            return str(error)

    assert read(0) == read(NEVER)


def test_usual_records_need_no_parser():
    lines = pl.Series(['{"a":[1.10,{"b":"\\u00e9, :"}],"C":{}}', '{"c": null}', '{"a": 1, "A": 2}', '{"a": [1, ]}'])
    members = members_of(as_written(lines), 100)
    assert members.is_split.to_list() == [True, True, False, False]
    assert {name: one.head(2).to_list() for name, one in members.values.items()} == {
        "a": ['[1.10, {"b": "é, :"}]', None],
        "C": ["{}", "null"],
    }


def test_nested_records_come_in_small_chunks():
    lines = pl.Series([f'{{"a":[{number}]}}' for number in range(1000, 3000)])
    chunks = list(json_lines.records_of(lines, (), 24_000))
    assert max(chunk.size for chunk in chunks) <= 501
    assert [text for chunk in chunks for text in chunk.cells["a"].text] == [f"[{n}]" for n in range(1000, 3000)]


@pytest.mark.parametrize(("key", "text"), [("a", "x" * 500_000), ("k" * 500_000, "x")], ids=["value", "key"])
def test_a_very_long_first_record(key, text):
    lines = pl.Series([f'{{"{key}":"{text}"}}', *['{"b":1}'] * 300])
    tracemalloc.start()
    try:
        (chunk,) = json_lines.records_of(lines, (), 2**25)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert chunk.cells[key].text[0] == text
    assert peak < 30 * 1024**2
