"""Aliases and the other keys that say how a source is read, in and out of other formats."""

import json
from importlib import import_module

import jsonschema
import pytest
import yaml

from airflow_contracts import check, load_contract
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.engine.gx.suite import export_suite
from airflow_contracts.gate.replay import replay
from tests.kit import AS_OF, Checked, checked, contract, write

ODCS = "apiVersion: v3.1.0\nkind: DataContract\nschema: [{name: sample, physicalName: smp, properties: [%s], %s}]\n%s"
PRICE = "{name: price, physicalName: unit_prc, logicalType: integer, logicalTypeOptions: {maximum: %d}}"
NESTED = """
{name: order, physicalName: ord, logicalTypeOptions: {required: [MADE_TS]}, properties: [
  {name: made, physicalName: made_ts, logicalType: timestamp},
  {name: lines, physicalName: lns, items: {physicalName: ln, properties: [%s]}}]}
""" % (PRICE % 10)
READING = r"""
csv: {quote: none, escape: '\', footer: 1}
json: {records: data.items}
columns:
  total: {type: decimal, scale: 2, aliases: [amount, 7], symbol: $}
  lines: {type: array, items: {type: object, columns: {rate: {type: number, aliases: pct, symbol: '%', min: 1_000}}}}
"""


@pytest.fixture
def odcs(tmp_path):
    return lambda properties, table="", rest="": load_contract(
        write(tmp_path / "sample.yaml", ODCS % (properties, table, rest))
    )


def exported(target, body):
    return import_module(f"airflow_contracts.interop.{target}").export(contract(body))


def test_a_property_is_judged_under_either_name_at_any_depth(odcs):
    records = [
        {"ord": {"made_ts": "2026-01-01", "lns": [{"unit_prc": 5}]}},
        {"ord": {"made_ts": "2026-01-01", "lns": [{"unit_prc": 700}]}},
        {"ord": {"made": "2026-01-01", "lines": [{"price": 700}]}},
        {"ord": {"lns": []}},
    ]
    result = checked(odcs(NESTED), "\n".join(map(json.dumps, records)), "in.jsonl")
    assert result.bad == {2: ["order.lines.price.range"], 3: ["order.lines.price.range"], 4: ["order.made.required"]}


@pytest.mark.parametrize(
    ("table", "path"),
    [("", "order.made"), ("smp.", "ord.made_ts"), ("sample.", "order.made_ts"), ("SMP.", "ORD.MADE"), ("", "made_ts")],
)
def test_a_reference_may_use_either_name_at_each_step(odcs, table, path):
    repeats = f"metric: duplicateValues, mustBe: 0, arguments: {{properties: [{path}]}}"
    latency = f"slaProperties: [{{property: latency, value: 1, unit: d, element: {table}{path}}}]"
    imported = odcs(NESTED, f"quality: [{{{repeats}}}]", latency)
    assert imported.freshness.column.name == "order.made"
    assert "order.made.unique" in [rule.id for rule in imported.rules]
    assert not imported.rules_of(Unenforced)


def test_a_physical_name_that_is_not_one_propertys_alone_is_listed(odcs):
    pairs = {"a": "B", "b": "x", "c": "x", "d": "D"}
    imported = odcs(", ".join(f"{{name: {name}, physicalName: {physical}}}" for name, physical in pairs.items()))
    assert [column.aliases for column in imported.paths] == [(), ("x",), (), ()]
    assert [rule.name for rule in imported.rules_of(Unenforced)] == ["a_physicalName", "c_physicalName"]


def test_a_batch_that_was_stored_without_the_alias_is_replayed_with_it(odcs, tmp_path):
    earlier = contract("tolerance: 90%\ncolumns: {id: {type: integer, min: 2}, price: {type: integer, max: 10}}")
    rows = '{"id": 0, "unit_prc": 5}\n{"id": 1, "unit_prc": 700}\n{"id": 2, "price": 1}'
    stored = check(earlier, write(tmp_path / "in.jsonl", rows), store=tmp_path / "store", batch="b", as_of=AS_OF)
    assert stored.verdict == "partial"
    result = Checked.of(replay(odcs("{name: id}, " + PRICE % 10), store=tmp_path / "store", batch="b"))
    assert result.bad == {2: ["price.range"]}
    assert result.values("price") == [5]


def test_odcs_carries_them_all(tmp_path):
    result = exported("odcs", READING)
    assert load_contract(write(tmp_path / "sample.yaml", result.text)) == contract(READING)
    assert yaml.safe_load(result.text)["schema"][0]["properties"][0]["physicalName"] == "amount"
    for name in ("total.symbol", "lines.rate.symbol", "csv", "json", "aliases"):
        assert name in " ".join(result.lost)


def test_an_edited_physical_name_wins_over_the_carried_aliases(tmp_path):
    text = exported("odcs", READING).text.replace("physicalName: amount", "physicalName: sum")
    assert load_contract(write(tmp_path / "sample.yaml", text)).columns["total"].aliases == ("sum",)


@pytest.mark.parametrize("target", ["jsonschema", "asyncapi", "backstage", "dbt"])
def test_other_formats_list_them_as_left_out(target):
    of_columns = ", ".join(f"the aliases of {name}, the symbol of {name}" for name in ("total", "lines.rate"))
    assert f"Left out: csv, json.records, {of_columns} (" in " ".join(exported(target, READING).lost)
    assert "csv" not in " ".join(exported(target, "json: {records: data}\ncolumns: {a: {type: string}}").lost)


def test_a_suite_lists_them_as_left_out():
    left_out = export_suite(contract(READING + "  at: {type: date, format: '%d/%m/%Y'}")).left_out
    assert {"csv", "json.records", "the aliases of total", "the symbol of total", "the format of at"} <= left_out.keys()


@pytest.mark.parametrize("epoch", ["epoch_s", "epoch_ms", "epoch_us"])
def test_a_time_since_1970_is_carried_or_listed(tmp_path, epoch):
    body = f"columns: {{at: {{type: timestamp, format: {epoch}, min: 1709632800}}}}"
    result = exported("odcs", body)
    assert load_contract(write(tmp_path / "sample.yaml", result.text)) == contract(body)
    assert "format" not in yaml.safe_load(result.text)["schema"][0]["properties"][0]["logicalTypeOptions"]
    assert "at.format" in " ".join(result.lost)
    result = exported("jsonschema", body)
    jsonschema.validate({"at": 1709632800}, json.loads(result.text))
    assert epoch in " ".join(result.lost)
    assert "the format, unit or other time settings of at" in " ".join(exported("dbt", body).lost)
