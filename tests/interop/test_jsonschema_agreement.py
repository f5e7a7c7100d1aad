"""An imported schema judges records as the jsonschema library does, with a real ECMA-262 engine for patterns."""

import json
import random
import tempfile
from pathlib import Path

import jsonschema
import polars as pl
import pytest
import regress
from hypothesis import given, settings
from hypothesis import strategies as st
from referencing import Registry

from airflow_contracts import load_contract
from airflow_contracts.contract.rules.patterns import found_in
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.interop.patterns import as_ecma, as_re2
from tests.kit import checked, write

TEXTS = [
    "",
    " ",
    "a",
    " a",
    "ab",
    "b-a",
    "a\n",
    "\na",
    "a\rb",
    "1",
    "007",
    "null",
    "é😀",
    "a\xa0b",
    "\u2028",
    "\v",
    "]",
]
NUMBERS = [-2, -0.5, 0, 0.1, 1, 1.0, 1.5, 2, 3, 4, 6]
VALUES = {"string": TEXTS, "integer": [-2, 0, 1, 2.0, 3, 4, 6], "number": NUMBERS, "boolean": [True, False]}
ODD = [None, "a", "1", 1, 1.5, True, [], {}]
ATOMS = r"a b . - \. \s \S \d \w \W \n \u00e9 \p{L} [ab] [^a] [\s\-] [^\S] [\S1] [a-c\]] [\s\S] (a|1) (?:ab) 😀".split()


def ecma_finds(pattern, text):
    return regress.Regex(pattern, "u").find(text) is not None


def ecma_pattern(validator, pattern, instance, schema):
    if isinstance(instance, str) and not ecma_finds(pattern, instance):
        yield jsonschema.ValidationError("no match")


Oracle = jsonschema.validators.extend(jsonschema.Draft202012Validator, {"pattern": ecma_pattern})
repeated = st.tuples(st.sampled_from(ATOMS), st.sampled_from(["", "", "*", "+", "?", "{2}", "{1,2}?"])).map("".join)
branches = st.tuples(
    st.sampled_from(["", "^", r"\b"]), st.lists(repeated, max_size=3).map("".join), st.sampled_from(["", "$"])
).map("".join)
patterns = st.lists(branches, min_size=1, max_size=2).map("|".join)
lows = st.sampled_from([-2, -0.5, 0, 1])
highs = st.sampled_from([3, 3.5, 4.0])
BOUNDS = {"minimum": lows, "exclusiveMinimum": lows, "maximum": highs, "exclusiveMaximum": highs}
KEYWORDS = {
    "string": {"minLength": st.integers(0, 2), "maxLength": st.integers(2, 3), "pattern": patterns},
    "integer": BOUNDS,
    "number": BOUNDS,
    "boolean": {"const": st.booleans()},
}


@st.composite
def schemas(draw, depth=0, in_array=False):
    kind = draw(st.sampled_from([*VALUES, *(["array", "object"] if depth < 2 else [])]))
    if kind == "object":
        return draw(records(depth + 1, in_array))
    if kind == "array":
        counts = {"minItems": st.integers(0, 1), "maxItems": st.integers(1, 2)}
        keywords = draw(st.fixed_dictionaries({"items": schemas(depth + 1, in_array=True)}, optional=counts))
    elif draw(st.integers(0, 3)) == 0:
        keywords = {
            "enum": [
                *draw(st.lists(st.sampled_from(VALUES[kind]), min_size=1)),
                *draw(st.sampled_from([[], [None], [[]]])),
            ]
        }
    else:
        multiples = {"multipleOf": st.integers(1, 3)} if kind == "integer" and not in_array else {}
        keywords = draw(st.fixed_dictionaries({}, optional=KEYWORDS[kind] | multiples))
    spellings = [
        {"type": kind, **keywords},
        {"type": [kind, "null"], **keywords},
        {"anyOf": [{"type": kind, **keywords}, {"type": "null"}]},
        {"type": kind, "allOf": [{key: value} for key, value in keywords.items()] or [True]},
    ]
    return draw(st.sampled_from(spellings))


@st.composite
def records(draw, depth=0, in_array=False):
    properties = {name: draw(schemas(depth, in_array)) for name in ("p", "q r", "s")[: 2 if depth else 3]}
    return {
        "type": "object",
        "properties": properties,
        "required": [name for name in properties if draw(st.booleans())],
    }


def value_for(schema, chance):
    """Mostly of the right type. It never tells an absent key from a null where the schema would."""
    if chance.random() < 0.05:
        return chance.choice([value for value in ODD if value != {}])
    schema = schema.get("anyOf", [schema])[0]
    schema = schema | {
        key: value for part in schema.get("allOf", []) if part is not True for key, value in part.items()
    }
    kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    if kind == "array":
        return [value_for(schema["items"], chance) for _ in range(chance.randrange(4))]
    return record_for(schema, chance) if kind == "object" else chance.choice(VALUES[kind])


def record_for(schema, chance):
    record = {}
    for name, member in schema["properties"].items():
        tries = (value_for(member, chance) for _ in range(chance.choice([1, 20, 20])))
        value = next((value for value in tries if Oracle(member).is_valid(value)), value_for(member, chance))
        if value is not None or name in schema["required"] or Oracle(member).is_valid(None):
            record[name] = value
    return record


@pytest.mark.slow
@settings(max_examples=40)
@given(records(), st.integers())
def test_an_imported_schema_accepts_the_same_records(schema, seed):
    with tempfile.TemporaryDirectory() as folder:
        contract = load_contract(write(Path(folder, "schema.json"), json.dumps(schema)))
    assert {rule.name for rule in contract.rules_of(Unenforced)} <= {"absent_or_null"}
    chance = random.Random(seed)
    batch = [record_for(schema, chance) for _ in range(60)]
    refused = checked(contract, "\n".join(map(json.dumps, batch)), "batch.jsonl").bad
    assert [r for row, r in enumerate(batch, 1) if Oracle(schema).is_valid(r) == (row in refused)] == []


DRAFTS = [
    *(f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 6, 7)),
    *(f"https://json-schema.org/draft/{date}/schema" for date in ("2019-09", "2020-12")),
    "https://schemas.invalid/meta",
]


def references(key):
    """Each names a number in some drafts, and a string or a small number in others."""
    other = "id" if key == "$id" else "$id"
    return [
        {key: "https://schemas.invalid/other/", "$ref": "v.json"},
        {key: "https://schemas.invalid/other/", "allOf": [{"$ref": "v.json"}]},
        {other: "https://schemas.invalid/other/", "allOf": [{"$ref": "v.json"}]},
        {key: "inner.json", "$ref": "#/definitions/near", "definitions": {"near": {"type": "string"}}},
        {"$ref": "v.json", "maximum": 1, "examples": [{key: "v.json", "type": "string"}]},
        {"$schema": DRAFTS[2], "allOf": [{"$ref": "v.json", "maximum": 1}]},
        {"$schema": DRAFTS[4], "allOf": [{"$ref": "v.json", "maximum": 1}]},
    ]


@pytest.mark.parametrize("case", range(len(references("id"))))
@pytest.mark.parametrize("draft", DRAFTS)
def test_a_reference_leads_where_its_draft_says(tmp_path, draft, case):
    key = "id" if "draft-04" in draft else "$id"
    definitions = {
        "far": {key: "https://schemas.invalid/other/v.json", "type": "string"},
        "near": {key: "v.json", "type": "number"},
    }
    schema = {
        "$schema": draft,
        key: "https://schemas.invalid/base/",
        "properties": {"v": references(key)[case]},
        "definitions": definitions,
    }
    # With a registry of its own, the library fetches nothing.
    oracle = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)(schema, registry=Registry())
    batch = [{"v": 1}, {"v": 2}, {"v": "a"}]
    contract = load_contract(write(tmp_path / "schema.json", json.dumps(schema)))
    refused = checked(contract, "\n".join(map(json.dumps, batch)), "batch.jsonl").bad
    assert list(refused) == [row for row, record in enumerate(batch, 1) if not oracle.is_valid(record)]


def whole_matches(pattern):
    return found_in(pl.Series(TEXTS), f"^(?:{pattern})$").to_list()


@settings(max_examples=300)
@given(patterns)
def test_a_pattern_keeps_its_meaning_both_ways(pattern):
    assert whole_matches(as_re2(pattern)) == [ecma_finds(pattern, text) for text in TEXTS]
    ours = pattern.replace(r"\u00e9", r"\x{e9}").replace(r"[^\S]", r"[^\s]").replace(r"[\S1]", r"[\w-.]")
    assert [ecma_finds(as_ecma(ours), text) for text in TEXTS] == whole_matches(ours)
