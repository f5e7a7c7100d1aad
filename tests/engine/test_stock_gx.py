"""Stock Great Expectations runs the exact suite, and loads and renders a batch's stored result."""

import json
from pathlib import Path

import great_expectations as gx
import pandas as pd
import pytest
from great_expectations.core.expectation_validation_result import ExpectationSuiteValidationResultSchema
from great_expectations.render.renderer import ValidationResultsPageRenderer
from great_expectations.render.view import DefaultJinjaPageView

from airflow_contracts import check, load_contract, register_expectations, replay
from airflow_contracts.contract.rules.base import RowRule
from airflow_contracts.engine.gx.suite import export_suite
from tests.engine import test_expectations as named
from tests.engine.test_engine import stock_batch
from tests.kit import AS_OF, HEAD, Checked, checked, contract, write

COLUMNS = """
tolerance: 100%
primary_key: [id, n]
columns:
  id: {type: string, required: true, unique: true, pattern: "[a-z]+", max_length: 3}
  n: {type: integer, min: 0, allowed: [1, 2, 3]}
  big: {type: integer, max: 9007199254740992, allowed: [9007199254740992]}
  price: {type: decimal, precision: 6, scale: 2, min: 0.10, less_than: 999.90, allowed: [0.1, 5]}
  ratio: {type: number, greater_than: 0, allowed: [0, 0.5]}
  flag: {type: boolean, allowed: [true]}
  day: {type: date, min: 2026-01-02, allowed: [2026-01-02]}
  at: {type: timestamp, unit: ns, max: "2026-01-01T00:00:00.000000001Z", allowed: ["2026-01-01T00:00:00.000000001Z"]}
  email: {type: string, format: email, pii: direct}
  shop: {type: string, references: {file: shops.csv}}
  items: {type: array, max_items: 1, items: {type: object, columns: {sku: {type: string, required: true}}}}
  to: {type: object, columns: {zip: {type: string, min_length: 2, unique: true}}}
checks: {has_zip: '"to.zip" IS NOT NULL', has_price: price IS NOT NULL, cheap: price < n * 3}
expectations: {odd: {type: expect_column_values_to_not_be_in_set, column: n, value_set: [10]}}
"""
GOOD = {"id": "a", "n": 1, "big": 2**53, "price": 0.1, "ratio": 0.5, "flag": True, "day": "2026-01-02"}
ROWS = [
    GOOD | {"at": "2026-01-01T00:00:00.000000001Z", "email": "a@b.c", "shop": "s", "items": [{"sku": "x"}]},
    GOOD | {"id": "b", "to": {"zip": "12"}},
    GOOD | {"big": 2**53 + 1, "at": "2026-01-01T00:00:00.000000002Z", "email": "budi at home", "shop": "t"},
    {"n": -1, "price": 999.9, "ratio": -0.0, "flag": False, "day": "2026-01-01", "to": {"zip": "12"}},
    {"id": "ABCD", "n": 10, "ratio": 1, "items": [{"sku": "x"}, {}], "to": {"zip": "1"}},
    GOOD | {"id": "a\n"},
]


@pytest.fixture
def terms(tmp_path):
    write(tmp_path / "shops.csv", "shop\ns\n")
    return load_contract(write(tmp_path / "sample.yaml", HEAD + COLUMNS))


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in.jsonl", "\n".join(map(json.dumps, ROWS)))


def typed_rows(loaded, source, store):
    """All rows with the contract's types, as a team would have them in a table."""
    rules = [rule.id for rule in loaded.rules if rule.kind == "business" or rule.id.endswith(".required")]
    lenient = load_contract(write(store.parent / "lenient.yaml", f"{loaded.text}warn: {json.dumps(rules)}\n"))
    return Checked.of(check(lenient, source, store=store, as_of=AS_OF)).accepted


def named_by_stock_gx(loaded, frame):
    register_expectations()
    suite = gx.ExpectationSuite(**json.loads(json.dumps(export_suite(loaded, exact=True).suite)))
    row_rules = {rule.id for rule in loaded.rules_of(RowRule)}
    found = set()
    for result in stock_batch(frame).validate(suite, result_format="COMPLETE").results:
        if (rule := result.expectation_config.meta["rule"]) in row_rules:
            rows = result.result["unexpected_index_list"]
            assert result.success == (not rows), rule
            found |= {(rule, frame.index.get_loc(index) + 1) for index in rows}
    return found


def named_by_the_gate(result):
    return {(rule, row) for row, rules in result.bad.items() for rule in rules}


def test_stock_gx_names_the_same_rows_as_the_gate(terms, source, store):
    result = Checked.of(check(terms, source, store=store))
    by_gx = {rule.id for rule in terms.rules_of(RowRule) if rule.expectation}
    assert set(result.failed) == by_gx
    frame = typed_rows(terms, source, store).to_pandas(types_mapper=pd.ArrowDtype)
    assert named_by_stock_gx(terms, frame.set_axis(range(100, 106))) == named_by_the_gate(result)


@pytest.mark.parametrize("types_mapper", [None, pd.ArrowDtype])
def test_and_so_it_does_for_each_expectation_that_a_contract_can_name(tmp_path, store, types_mapper):
    loaded = load_contract(write(tmp_path / "sample.yaml", HEAD + named.ALL))
    frame = typed_rows(loaded, write(tmp_path / "in.csv", named.DATA), store).to_pandas(types_mapper=types_mapper)
    assert named_by_stock_gx(loaded, frame) == named_by_the_gate(checked(loaded, named.DATA))


@pytest.mark.parametrize("body", [COLUMNS, named.ALL], ids=["keys", "named"])
def test_the_exact_suite_is_its_contract_again_even_once_gx_has_saved_it(body, tmp_path, run_cli):
    file = write(tmp_path / "sample.yaml", HEAD + body)
    exported = run_cli("export", file, "--to", "gx", "--exact")
    register_expectations()
    saved = json.dumps(gx.ExpectationSuite(**json.loads(exported)).to_json_dict())
    for text in (exported, saved):
        assert load_contract(write(tmp_path / "suite.json", text)).text == file.read_text()


def test_each_result_names_the_expectation_that_gx_ran_on_the_real_values(terms, source, monkeypatch):
    from airflow_contracts.engine.gx.examiner import Examiner

    given = {}
    validate = Examiner._validate

    def watched(self, frame, result_format):
        given.setdefault(self.type, []).extend(value for name in frame for value in frame[name].array)
        return validate(self, frame, result_format)

    monkeypatch.setattr(Examiner, "_validate", watched)
    judged_by = {rule.id: rule.judged_by for rule in check(terms, source).rules}
    assert set(judged_by.values()) == {*given, "reader", None}
    assert judged_by["n.type"] == "reader"
    assert judged_by["n.range"] == "expect_column_values_to_be_between"
    for rule, value in [
        ("id.required", "ABCD"),
        ("id.unique", "ABCD"),
        ("id.length", "ABCD"),
        ("email.format", "budi at home"),
        ("shop.references", "t"),
        ("big.range", 2**53 + 1),
        ("check.cheap", 10),
    ]:
        assert value in [seen for seen in given[judged_by[rule]] if isinstance(seen, type(value))], rule


def stored_result(report):
    return ExpectationSuiteValidationResultSchema().load(json.loads(Path(report.gx_result).read_text()))


def data_docs(result):
    return DefaultJinjaPageView().render(ValidationResultsPageRenderer().render(result))


def test_gx_loads_and_renders_the_stored_result_which_is_masked(terms, source, store):
    report = check(terms, source, store=store)
    result = stored_result(report)
    counts = {one.expectation_config.meta["rule"]: one.result.get("unexpected_count") for one in result.results}
    assert counts == {rule.id: rule.count for rule in report.failures} | {"row_count": None}
    assert result.success is False
    assert result.meta["not_judged_by_gx"]["n.type"]["judged_by"] == "reader"
    page = data_docs(result)
    assert "id never repeats" in page
    assert "ABCD" in page
    (stand_in,) = next(rule for rule in report.rules if rule.id == "big.range").samples
    assert stand_in.masked
    assert stand_in.value not in page
    assert "budi" not in page + Path(report.gx_result).read_text()


def test_a_stopped_check_and_a_replay_store_one_too(store, tmp_path):
    source = write(tmp_path / "in.csv", "n\n1\n")
    stopped = check(contract("columns: {m: {type: integer, required: true}}"), source, store=store, batch="b")
    assert stored_result(stopped).success is False
    assert "sample" in data_docs(stored_result(stopped))
    assert stored_result(replay(contract("columns: {n: {type: integer}}"), store=store, batch="b")).success is True
