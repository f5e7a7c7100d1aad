"""An exported file is valid ODCS, gives the same contract back, and obeys edits to the standard's fields."""

import json
import tempfile
from datetime import timedelta
from importlib.resources import files
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import Draft201909Validator

from airflow_contracts import load_contract
from airflow_contracts.contract import columns, loader, writer
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.contract.yaml import TEXT, Key
from airflow_contracts.interop.odcs import as_written, export, restoring
from tests.gate.test_cases import CASES, loaded
from tests.kit import checked, contract, write

STANDARD = Draft201909Validator(json.loads((files("open_data_contract_standard") / "schema.json").read_text("utf-8")))
ORDERS = """
consumers: [finance]
deprecated: {sunset: 2027-03-31, note: Use orders_v2}
tolerance: 50%
timezone: Asia/Jakarta
freshness: {column: at, max_age: 24h, warn_after: 18h}
row_count: {min: 2, max: 9}
primary_key: [at, id]
columns:
  id: {type: string, required: true, pattern: "A|B[0-9]", pii: indirect}
  total: {type: decimal, precision: 12, scale: 2, min: 1_000, less_than: 5e3, deprecated: 2027-01-01}
  status: {tipe: string, nilai_diizinkan: [NO, 007, null, True]}
  at: {type: timestamp, format: "%d/%m/%Y %H:%M", min: 01/02/2026 00:00, ambiguous: latest}
  extra: {type: any}
checks: {"big enough": total > 1001 -- why not}
expectations:
  mean: {type: expect_column_mean_to_be_between, column: total, min_value: 1}
  filled: {type: expect_column_values_to_not_be_null, column: total, mostly: 0.93}
  first: {type: expect_column_values_to_match_regex, column: id, regex: "^A", mostly: 0.5}
not_enforced: {audited: Finance audits it.}
warn: [total.range, expect.filled, check.big enough]
csv: {delimiter: ";", null_values: [NULL, ~]}
"""
DISTINCT_CASES = {case["contract"]: name for name, case in CASES.items() if "error" not in case}


def imported(text):
    with tempfile.TemporaryDirectory() as folder:
        return load_contract(write(Path(folder, "exported.odcs.yaml"), text))


def assert_round_trip(original):
    text = export(original).text
    STANDARD.validate(yaml.safe_load(text))
    assert imported(text) == original, text


def edited(edit):
    document = yaml.safe_load(export(contract(ORDERS)).text)
    edit(document, {one["name"]: one for one in document["schema"][0]["properties"]})
    return imported(yaml.safe_dump(document, sort_keys=False))


@pytest.mark.parametrize("name", DISTINCT_CASES.values())
def test_every_case_comes_back(name):
    assert_round_trip(loaded(CASES[name]))


def test_a_contract_with_everything_comes_back():
    assert_round_trip(contract(ORDERS))


def some(kind, **optional):
    choices = {key: st.sampled_from(values) for key, values in optional.items()}
    shared = {"required": st.sampled_from([True, False, "yes"]), "pii": st.sampled_from([True, False, "sensitive"])}
    shared |= {"description": WORDS, "deprecated": st.just("2027-01-01")}
    return st.fixed_dictionaries({key: st.just(value) for key, value in kind.items()}, optional=choices | shared)


def members(column):
    return st.dictionaries(st.sampled_from(["a", " b c", "1", "null", "é,x", "no"]), column, min_size=1, max_size=3)


WORDS = st.sampled_from(["", "true", "null", "1e3", " x ", "2026-01-01"]) | st.text("a1 :#'\n\"é", max_size=5)
SCALARS = st.one_of(
    some({"type": "string"}, pattern=["a|b", "^a$", "(?:a)", r"\Q(\E|x", "(?m)a", ""], allowed=[["1.10", "x", "x"]]),
    some({"type": "any"}, max_length=[0, "1_0"], format=["uuid"]),
    some({"type": "integer"}, min=["-1_000", "+0", 1], less_than=["1e3", 2**63 - 1], allowed=[["1", "1.0", "07"]]),
    some({"type": "number"}, greater_than=["1e-9", ".5"], maks=["1E+20"], nilai_diizinkan=[["0", "-0.0", "0.10"]]),
    some({"type": "decimal", "scale": 2}, precision=[5], max=["9.90"]),
    some({"type": "boolean"}, allowed=[["yes"], [True, "t"]]),
    some({"type": "date"}, format=["%-d o'clock %b %y", "%Y%m%d"], min=["2026-01-01"]),
    some({"type": "timestamp", "unit": "ns"}, format=["%Y-%m-%dT%H:%M:%S.%f%z"], max=["2026-01-01 00:00:00.000000001"]),
)
COLUMNS = st.recursive(
    SCALARS,
    lambda inner: (
        st.builds(dict.__or__, some({"type": "array"}, min_items=[1]), st.fixed_dictionaries({"items": inner}))
        | st.builds(dict.__or__, some({"type": "object"}), st.fixed_dictionaries({"columns": members(inner)}))
    ),
    max_leaves=3,
)
EXPECTATIONS = [
    yaml.safe_load(f"{{type: expect_{text}}}")
    for text in (
        "column_values_to_not_be_null, column: k",
        "column_values_to_be_in_set, column: k, value_set: [], mostly: 0.333",
        "column_values_to_be_in_set, column: t, value_set: ['2026-01-01'], mostly: 1",
        "column_values_to_match_regex, column: k, regex: x",
        "column_values_to_be_unique, column: t, mostly: 1",
        "compound_columns_to_be_unique, column_list: [k, t], mostly: 1, ignore_row_if: any_value_is_missing",
        "column_proportion_of_non_null_values_to_be_between, column: k, min_value: 0.1, max_value: 1",
        "column_proportion_of_non_null_values_to_be_between, column: t, max_value: 0.5, strict_max: true",
        "column_proportion_of_non_null_values_to_be_between, column: t, min_value: 1",
        "table_row_count_to_equal, value: 0",
        "column_max_to_be_between, column: k, max_value: z",
    )
]
NAMES = st.sampled_from(["x", "x y", "k_nullValues", "1"])
KEYS = st.fixed_dictionaries(
    {"columns": members(COLUMNS)},
    optional={
        "description": WORDS,
        "timezone": st.sampled_from(["Etc/UTC", "Europe/Berlin"]),
        "sla_freshness_jam": st.sampled_from([24, 0.5, 1 / 7]),
        "primary_key": st.sampled_from(["k", ["t", "k"]]),
        "row_count": st.sampled_from([{"min": 0}, {"maks": 1}]),
        "extra_columns": st.sampled_from(["drop", "block"]),
        "checks": st.dictionaries(NAMES, st.sampled_from(["k <> ')'", " (k = 'a') OR (t IS NULL)\n"])),
        "expectations": st.dictionaries(NAMES, st.sampled_from(EXPECTATIONS)),
        "not_enforced": st.dictionaries(NAMES, WORDS),
    },
)


@settings(max_examples=30, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(KEYS, st.data())
def test_any_contract_comes_back(keys, data):
    always = {"t": {"type": "timestamp"}, "k": {"type": "string", "required": True, "unique": True}}
    keys = keys | {"columns": always | keys["columns"]}
    blocking = ("type", "readable", "record", "extra_columns")
    rule_ids = [rule.id for rule in contract(yaml.safe_dump(keys)).rules if not rule.id.endswith(blocking)]
    warn = data.draw(st.lists(st.sampled_from(rule_ids), max_size=6))
    assert_round_trip(contract(yaml.safe_dump(keys | {"warn": warn}, sort_keys=False)))


def test_the_standards_own_fields_hold_the_rules():
    exported = export(contract(ORDERS))
    document = yaml.safe_load(exported.text)
    table = document["schema"][0]
    key, total, _, at, _ = table["properties"]
    assert document["slaProperties"] == [{"property": "latency", "value": 1, "unit": "d", "element": "sample.at"}]
    assert key["required"] is True
    assert key["primaryKeyPosition"] == 2
    assert key["logicalTypeOptions"] == {"pattern": "^(?:A|B[0-9])$"}
    assert total["logicalTypeOptions"] == {"minimum": 1000, "exclusiveMaximum": 5000}
    assert total["quality"][0].items() >= {"mustBeLessOrEqualTo": 7, "unit": "percent", "severity": "warning"}.items()
    assert at["logicalTypeOptions"] == {
        "format": "dd/MM/yyyy HH:mm",
        "defaultTimezone": "Asia/Jakarta",
        "minimum": "2026-01-31T17:00:00+00:00",
    }
    assert table["quality"][0] == {"metric": "rowCount", "mustBeBetween": [2, 9]}
    assert [line.split(": ")[1] for line in exported.lost] == [
        "at.ambiguous, tolerance, csv, freshness.warn_after, expect.mean.",
        "total.range.",
        "check.big enough.",
        "extra.",
    ]


def test_the_limits_of_rules_that_warn_are_thresholds_and_obey_edits():
    original = contract(
        "tolerance: {default: 1%, a.required: 7, a.unique: {warn_above: 2.5%}, check.c: 3, expect.e: 4%, a.type: 9}\n"
        "warn: [a.required, a.unique, check.c, expect.e]\nchecks: {c: a > 0}\n"
        "expectations: {e: {type: expect_column_values_to_be_in_set, column: a, value_set: [1]}}\n"
        "columns: {a: {type: integer, required: true, unique: true}}"
    )
    assert_round_trip(original)
    document = yaml.safe_load(export(original).text)
    table = document["schema"][0]
    nulls, repeats, values = table["properties"][0]["quality"]
    assert nulls == {"metric": "nullValues", "mustBeLessOrEqualTo": 7}
    assert repeats.items() >= {"mustBeLessOrEqualTo": 2.5, "unit": "percent", "severity": "warning"}.items()
    assert values["mustBeLessOrEqualTo"] == 4
    nulls["mustBeLessOrEqualTo"] = 70
    table["quality"][1]["mustBeLessOrEqualTo"] = 30
    changed = imported(yaml.safe_dump(document))
    holding = {rule_id: limit.hold_above.amount for rule_id, limit in changed.limits.items() if limit.hold_above}
    assert holding == {"a.required": 70, "check.c": 30, "expect.e": 4, "a.type": 9}
    assert changed.tolerance == original.tolerance


def test_edits_to_the_standards_fields_win():
    def edit(document, properties):
        document["team"]["name"] = "billing"
        document["slaProperties"][0]["value"] = 3
        document["schema"][0]["deprecated"] = False
        check = document["schema"][0]["quality"][1]
        check["query"] = check["query"].replace("1001", "2")
        properties["id"] |= {"classification": "public", "logicalTypeOptions": {"pattern": "Z"}, "quality": []}
        properties["total"]["logicalTypeOptions"]["minimum"] = 2
        properties["total"]["quality"][0]["mustBeLessOrEqualTo"] = 50
        properties["extra"]["logicalType"] = "integer"

    changed = edited(edit)
    assert changed.owner == "billing"
    assert changed.deprecated is None
    assert changed.has_pii is False
    assert changed.freshness.max_age == timedelta(days=3)
    assert changed.freshness.warn_after == timedelta(hours=18)
    rows = ["id;total;status;at;extra", "aZa;3;NO;2026-10-18;1", "Z;;NO;2026-10-18;x"]
    assert checked(changed, "\n".join(rows)).failed == {"extra.type": 1, "freshness.warn_after": 1}


def test_what_an_edit_leaves_without_a_column_is_listed():
    def edit(document, properties):
        document["schema"][0]["properties"].remove(properties["total"])
        del document["slaProperties"]

    changed = edited(edit)
    assert changed.freshness is None
    assert [rule.name for rule in changed.rules_of(Unenforced)] == ["audited", "big_enough", "mean"]


def test_keys_that_the_exporter_has_never_heard_of_come_back(monkeypatch):
    for name, modules in (("CONTRACT_KEYS", (loader, writer, as_written, restoring)), ("COLUMN_KEYS", (columns,))):
        for module in modules:
            monkeypatch.setattr(module, name, (*getattr(module, name), Key("later", TEXT, "")))
    text = export(contract("later: above\ncolumns: {a: {type: string, later: within}}")).text
    document = yaml.safe_load(imported(text).text)
    assert document["later"] == "above"
    assert document["columns"]["a"]["later"] == "within"

    monkeypatch.undo()
    assert [rule.name for rule in imported(text).rules_of(Unenforced)] == ["a_later", "later"]


@pytest.mark.parametrize(
    ("regex", "patterns"), [("^A", ["^A"]), (r"\Aa.\z", [r"^a[^\n]$"]), (r"\pL", [r"\p{L}"]), ("(?i)a", [])]
)
def test_an_expectations_regex_is_exported_as_other_tools_read_it(regex, patterns):
    expectation = f"{{type: expect_column_values_to_match_regex, column: a, regex: '{regex}'}}"
    original = contract(f"columns: {{a: {{type: string}}}}\nexpectations: {{e: {expectation}}}")
    (column,) = yaml.safe_load(export(original).text)["schema"][0]["properties"]
    assert [rule["arguments"]["pattern"] for rule in column.get("quality", [])] == patterns
    assert_round_trip(original)
