import json
from dataclasses import replace

import jsonschema
import pytest

from airflow_contracts import load_contract
from airflow_contracts.contract.rules.base import ColumnRule
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.interop import asyncapi
from airflow_contracts.interop import jsonschema as ours
from tests.kit import contract, write

CARRIED = """
description: One row per order.
extra_columns: block
columns:
  id: {type: string, required: true, pattern: "A-[0-9]+|none", max_length: 9, description: The key.}
  mail: {type: string, format: email, pii: sensitive}
  total: {type: integer, greater_than: 0, max: 9007199254740993}
  rate: {type: number, min: 0.5}
  state: {type: string, allowed: [NO, 007]}
  day: {type: date}
  at: {type: timestamp, required: true}
  note: {type: any, required: true}
  lines:
    type: array
    min_items: 1
    items: {type: object, required: true, columns: {gift: {type: boolean, required: true}}}
"""


@pytest.mark.parametrize(("target", "name"), [(ours, "out.json"), (asyncapi, "out.yaml")])
def test_what_is_carried_comes_back(tmp_path, target, name):
    original = replace(contract(CARRIED), version="2.1.0")
    back = load_contract(write(tmp_path / name, target.export(original).text))
    assert [rule.name for rule in back.rules_of(Unenforced) if not rule.name.startswith("exact_")] == []
    assert replace(back, rules=tuple(rule for rule in back.rules if not isinstance(rule, Unenforced))) == original


def test_the_schema_is_draft_7_and_judges_as_the_contract_does():
    schema = json.loads(ours.export(contract(CARRIED)).text)
    assert jsonschema.validators.validator_for(schema) is jsonschema.Draft7Validator
    jsonschema.Draft7Validator.check_schema(schema)
    valid = jsonschema.Draft7Validator(schema).is_valid
    good = {"id": "A-1", "at": "2026-01-01T00:00:00Z", "note": 1}
    assert valid(good | {"state": None, "lines": [{"gift": True}]})
    faults = [{"id": "xnone"}, {"note": None}, {"total": 0}, {"state": "7"}, {"lines": [{}]}, {"other": 1}]
    assert [fault for fault in faults if valid(good | fault)] == []


def test_all_that_is_not_carried_is_told_and_asserts_nothing():
    exported = ours.export(
        contract("""
consumers: [finance]
primary_key: a
columns:
  a: {type: string, required: true, unique: true, pattern: "(?i)a"}
  b: {type: date, format: "%d/%m/%Y", min: 2020-01-01, deprecated: 2027-01-01}
  c: {type: decimal, scale: 20, max: 0.12345678901234567891}
  d: {type: any, max_length: 3}
checks: {filled: a <> ''}
not_enforced: {kind: It is kind.}
warn: [a.required]
""")
    )
    schema = json.loads(exported.text)
    lost = "\n".join(exported.lost)
    assert "required" not in schema
    assert [key for column in schema["properties"].values() for key in column if key != "type"] == []
    names = "a.required a.unique a.pattern b.type b.range c.type c.range d.length primary_key row_count check.filled"
    assert [name for name in (*names.split(), "not_enforced.kind", "consumers", "of b") if name not in lost] == []


def test_a_new_kind_of_rule_is_told_as_left_out():
    class Prime(ColumnRule):
        suffix = "prime"
        sentence = "a is prime"
        violation = "not prime"
        read = start = None

    original = contract("columns: {a: {type: integer}}")
    (lost,) = ours.export(replace(original, rules=(Prime(original.columns["a"]),))).lost
    assert lost.startswith("Left out: a.prime, that a is prime")
