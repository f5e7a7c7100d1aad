"""A marker in personal cells and keys reaches the data files and nothing else, however the source is shaped."""

import csv
import io
import json
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from airflow_contracts import check, replay
from airflow_contracts.store import layout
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
        outputs = {"page": Pages(folder).batch().source, "overview": Pages(folder).get("/").source}
        if report.verdict != "passed":
            outputs["show"] = run_cli("quarantine", "show", file, "--batch=b", f"--store={folder}/store")
            outputs["replay"] = json.dumps(replay(contract(body), **place).to_dict())
        stored = (path for path in (folder / "store").rglob("*") if path.is_file() and not is_data(path))
        outputs |= {path.name: path.read_bytes().decode(errors="replace") for path in stored}
    assert layout.REPORT in outputs
    assert [place for place, text in outputs.items() if MARKER in text.replace(temporary, "").lower()] == []
