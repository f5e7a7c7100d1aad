"""Suites are written by real GX, and stock GX is the reference for each verdict."""

import io
import json
import subprocess
import sys
from datetime import datetime

import great_expectations as gx
import pandas as pd
import pyarrow as pa
import pytest
import yaml
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.row_conditions import Column
from typer.testing import CliRunner

from airflow_contracts import ContractError, load_contract
from airflow_contracts.cli.app import app
from airflow_contracts.interop.contract_files import contracts_in, import_contract
from tests.kit import HEAD, checked, write

SAMPLE = """\
id,code,amount,paid,status,stars,at,flag
1,AB-1,0.5,0.5,new,1,2026-01-01 00:00:00,true
2,xAB-22,10,9,paid,2,2026-06-01 12:00:00,false
3,CD-333,-1,2,lost,3,2025-12-31 23:59:59,true
4,,100,100.0, new,9,2026-06-02 00:00:00,true
5,AB-1,,7,,,,true
"""


def expect(kind, column=None, severity="critical", **kwargs):
    subject = {"column": column} if column else {}
    return ExpectationConfiguration(type=f"expect_{kind}", kwargs=subject | kwargs, severity=severity)


def raw(kind, **kwargs):
    return {"type": kind, "kwargs": kwargs, "meta": {}}


@pytest.fixture(scope="module")
def stock_gx():
    source = gx.get_context(mode="ephemeral").data_sources.add_pandas("sample")
    definition = source.add_dataframe_asset("sample").add_batch_definition_whole_dataframe("sample")

    def validate(expectation, text=SAMPLE):
        frame = pd.read_csv(io.StringIO(text), parse_dates=["at"])
        batch = definition.get_batch({"dataframe": frame})
        result = batch.validate(expectation.to_domain_obj(), result_format="COMPLETE")
        assert result.result, result.exception_info
        return result.success, [index + 1 for index in result.result.get("unexpected_index_list") or []]

    return validate


@pytest.fixture
def suite_file(tmp_path):
    def written(*expectations, meta=None):
        real = [one for one in expectations if not isinstance(one, dict)]
        suite = gx.ExpectationSuite("orders", expectations=real, meta=meta).to_json_dict()
        suite["expectations"] += [one for one in expectations if isinstance(one, dict)]
        return write(tmp_path / "orders.json", json.dumps(suite))

    return written


@pytest.fixture
def keys(suite_file):
    return lambda *expectations: yaml.safe_load(load_contract(suite_file(*expectations)).text)


def listed(keys):
    return list(keys.get("not_enforced", {}).values())


NUMERIC = expect("column_values_to_be_between", "paid", min_value=0, max_value=1000)
ABOUT_ROWS = [
    expect("column_values_to_not_be_null", "code"),
    expect("column_values_to_not_be_null", "id"),
    expect("column_values_to_be_null", "status"),
    expect("column_values_to_be_between", "amount", min_value=0),
    expect("column_values_to_be_between", "amount", min_value=0.5, max_value=100, strict_min=True, strict_max=True),
    expect("column_values_to_be_between", "at", min_value=datetime(2026, 1, 1), max_value=datetime(2026, 6, 1, 12)),
    expect("column_values_to_be_in_set", "status", value_set=["new", "paid", None]),
    expect("column_values_to_be_in_set", "stars", value_set=[1, 2, 3]),
    expect("column_values_to_be_in_set", "amount", value_set=[0.5, 10]),
    expect("column_values_to_be_in_set", "flag", value_set=[True]),
    expect("column_values_to_not_be_in_set", "status", value_set=["lost"]),
    expect("column_value_lengths_to_be_between", "code", min_value=1, max_value=4),
    expect("column_value_lengths_to_be_between", "code", max_value=6, strict_max=True),
    expect("column_value_lengths_to_equal", "status", value=4),
    expect("column_values_to_match_regex", "code", regex=r"AB-\d"),
    expect("column_values_to_match_regex", "code", regex=r"^AB"),
    expect("column_values_to_match_regex", "id", regex=r"[1-3]"),
    expect("column_values_to_not_match_regex_list", "code", regex_list=["^x", "3$"]),
    expect("column_pair_values_a_to_be_greater_than_b", column_A="amount", column_B="paid", or_equal=True),
    expect("column_pair_values_to_be_equal", column_A="amount", column_B="paid"),
    expect("multicolumn_sum_to_equal", column_list=["amount", "paid"], sum_total=1),
]
ABOUT_THE_BATCH = [
    expect("column_values_to_not_be_null", "code", mostly=0.8),
    expect("column_values_to_not_be_null", "code", mostly=0.81),
    expect("column_values_to_be_between", "amount", min_value=0, mostly=0.75),
    expect("column_values_to_be_between", "amount", min_value=0, mostly=0.8),
    expect("column_values_to_be_unique", "id"),
    expect("column_values_to_be_unique", "code"),
    expect("column_values_to_be_unique", "code", mostly=0.5),
    expect("column_values_to_be_unique", "code", mostly=0.7),
    expect("compound_columns_to_be_unique", column_list=["id", "code"]),
    expect("compound_columns_to_be_unique", column_list=["flag", "code"]),
    expect("column_values_to_be_increasing", "paid"),
    expect("column_mean_to_be_between", "amount", min_value=27, max_value=28),
    expect("column_max_to_be_between", "amount", max_value=99),
    expect("column_distinct_values_to_contain_set", "status", value_set=["new", "gone"]),
    expect("column_unique_value_count_to_be_between", "code", min_value=3, max_value=3),
    expect(
        "column_quantile_values_to_be_between", "id", quantile_ranges={"quantiles": [0.5], "value_ranges": [[3, None]]}
    ),
    expect("table_row_count_to_equal", value=5),
    expect("table_row_count_to_be_between", max_value=4),
    expect("table_row_count_to_be_between", min_value=5, strict_min=True),
    expect("table_columns_to_match_set", column_set=["id", "paid"]),
    expect("table_columns_to_match_set", column_set=["id", "paid"], exact_match=False),
    expect("column_values_to_be_of_type", "id", type_="int64"),
    expect("column_values_to_be_of_type", "amount", type_="int64"),
]


@pytest.mark.parametrize("expectation", ABOUT_ROWS + ABOUT_THE_BATCH, ids=lambda expectation: expectation.type)
def test_stock_gx_and_the_contract_agree(stock_gx, suite_file, expectation):
    contract = load_contract(suite_file(expectation, NUMERIC))
    assert listed(yaml.safe_load(contract.text)) == []
    passes, bad_rows = stock_gx(expectation)
    result = checked(contract, SAMPLE)
    assert (result.report.verdict == "passed") == passes
    if any(expectation is one for one in ABOUT_ROWS):
        assert sorted(result.bad) == bad_rows


def test_unique_keeps_the_first_copy_that_gx_also_flags(stock_gx, suite_file):
    expectation = expect("column_values_to_be_unique", "code")
    assert stock_gx(expectation)[1] == [1, 5]
    assert checked(load_contract(suite_file(expectation)), SAMPLE).bad == {5: ["code.unique"]}


@pytest.mark.parametrize("severity", ["warning", "info"])
def test_a_lower_severity_only_warns(suite_file, severity):
    file = suite_file(
        expect("column_values_to_not_be_null", "code", severity),
        expect("column_values_to_be_between", "amount", severity, min_value=0),
        expect("table_row_count_to_equal", None, severity, value=1),
    )
    result = checked(load_contract(file), SAMPLE)
    assert result.report.verdict == "passed"
    for rule_id in ("expect.code_values_to_not_be_null", "amount.range", "row_count"):
        assert result.rule(rule_id).status == "failed"


def test_our_own_keys_are_used_where_they_mean_the_same(keys):
    contract = keys(
        expect("column_values_to_be_of_type", "id", type_="IntegerType"),
        expect("column_values_to_not_be_null", "id", mostly=1),
        expect("column_values_to_be_unique", "id"),
        expect("column_values_to_be_between", "id", min_value=0.5, max_value=10, strict_min=True, strict_max=True),
        expect("column_values_to_be_between", "id", min_value=2),
        expect("table_row_count_to_be_between", max_value=9),
    )
    assert contract["columns"] == {
        "id": {"type": "integer", "required": True, "unique": True, "min": 1, "less_than": 10}
    }
    assert contract["row_count"] == {"min": 0, "max": 9}
    assert [entry["min_value"] for entry in contract["expectations"].values()] == [2]
    assert "not_enforced" not in contract


@pytest.mark.parametrize(
    ("expectations", "column_type"),
    [
        ([expect("column_values_to_be_between", "a", min_value=0)], "number"),
        ([expect("column_values_to_be_in_set", "a", value_set=[1, 2], mostly=0.9)], "number"),
        ([expect("column_values_to_not_be_in_set", "a", value_set=[0])], "any"),
        ([expect("column_values_to_be_in_set", "a", value_set=["2026-01-01"], mostly=0.5)], "any"),
        ([expect("column_values_to_be_between", "a", min_value="2026-01-01")], "timestamp"),
        (
            [
                expect("column_values_to_be_between", "a", min_value="2026-01-01"),
                expect("column_values_to_match_regex", "a", regex="^2"),
            ],
            "any",
        ),
        ([expect("column_values_to_be_of_type", "a", type_="str")], "string"),
        ([expect("column_values_to_be_of_type", "a", type_="DECIMAL(12, 2)")], "decimal"),
        ([expect("column_values_to_be_of_type", "a", type_="datetime64[ns]")], "timestamp"),
        ([expect("column_values_to_be_of_type", "a", "warning", type_="int")], "any"),
        ([expect("column_values_to_be_in_type_list", "a", type_list=["BIGINT", "Int64Dtype", "uint8"])], "integer"),
        ([expect("column_values_to_be_in_type_list", "a", type_list=["int", "float"])], "number"),
    ],
)
def test_derived_types(keys, expectations, column_type):
    assert keys(*expectations)["columns"]["a"]["type"] == column_type


def test_a_column_of_no_stated_type_takes_typed_data(suite_file):
    contract = load_contract(suite_file(expect("column_values_to_match_regex", "a", regex="^1")))
    assert checked(contract, pa.table({"a": [10, 2**60]})).report.verdict == "passed"


def test_a_number_that_a_float_would_round_is_refused(suite_file):
    imported = import_contract(suite_file(expect("column_values_to_be_between", "id", min_value=0)), None, None)
    result = checked(imported.contract, f"id\n1.5\n{2**53 + 1}\n")
    assert result.report.verdict == "failed"
    assert result.rule("expect.id_is_not_rounded").count == 1
    assert "64-bit floats, which keep about 15 digits: id." in " ".join(imported.notes)


def test_an_empty_batch_passes_as_in_gx(suite_file):
    assert checked(load_contract(suite_file(NUMERIC)), "paid\n").report.verdict == "passed"


def test_unless_an_aggregate_needs_rows(suite_file):
    mean = expect("column_mean_to_be_between", "paid", min_value=1)
    assert checked(load_contract(suite_file(mean)), "paid\n").report.verdict == "failed"


def test_a_column_that_gx_needs_must_exist(keys):
    contract = keys(NUMERIC, expect("column_to_exist", "note"), expect("column_values_to_not_be_null", "id"))
    assert [contract["expectations"][f"{name}_exists"]["column"] for name in ("paid", "note")] == ["paid", "note"]
    assert "id_exists" not in contract["expectations"]


@pytest.mark.parametrize(
    ("expectation", "reason"),
    [
        (gx.expectations.ExpectColumnValuesToNotBeNull(column="a", row_condition=Column("b") > 1), "row_condition"),
        (gx.expectations.UnexpectedRowsExpectation(unexpected_rows_query="SELECT * FROM {batch}"), "an SQL query"),
        (expect("column_values_to_be_between", "a", min_value={"$PARAMETER": "low"}), "only when GX runs"),
        (expect("column_values_to_match_like_pattern", "a", like_pattern="a%"), "only on SQL databases"),
        (expect("column_values_to_match_regex", "a", regex="^(?!x)"), "not an RE2 pattern"),
        (expect("column_values_to_match_regex", "a", regex="^x{,3}$"), "write {0,n}"),
        (expect("column_values_to_match_regex", "paid", regex="^1"), "needs string"),
        (expect("column_values_to_be_increasing", "a"), "type of a is unknown"),
        (expect("column_values_to_not_be_in_set", "a", value_set=[0]), "type of a is unknown"),
        (expect("column_values_to_be_in_set", "paid", value_set=["1"]), "do not have the type"),
        (expect("column_distinct_values_to_contain_set", "a", value_set=["x", None]), "null is among"),
        (expect("column_values_to_be_of_type", "a", type_="object"), "no type that is the same"),
        (expect("column_values_to_be_in_type_list", "a", type_list=["int", "str"]), "only one type"),
        (expect("column_values_to_not_be_null", "PAID"), "letter case"),
        (expect("table_columns_to_match_ordered_list", column_list=["paid"]), "not their order"),
        (expect("table_columns_to_match_set", column_set=["a"]), "does not list"),
        (expect("table_column_count_to_equal", value=3), "does not count"),
        (expect("table_row_count_to_equal_other_table", other_table_name="b"), "another table"),
        (raw("expect_column_values_to_be_unique", column="a", novel=1), 'unknown key "novel"'),
        (raw("expect_column_values_to_be_unique"), 'has no "column"'),
        (raw("expect_column_values_to_be_in_set", column="a", value_set=3), "must be a list"),
    ],
)
def test_what_is_not_enforced_is_listed_with_its_reason(keys, expectation, reason):
    (clause,) = listed(keys(NUMERIC, expectation))
    assert reason in clause


def test_a_custom_expectation_judges_the_batch(suite_file):
    iban = raw("expect_column_values_to_be_iban", column="account", country="DE", mostly=0.9)
    (untyped,) = listed(yaml.safe_load(load_contract(suite_file(iban)).text))
    assert "add a type expectation" in untyped
    file = suite_file(iban, expect("column_values_to_be_of_type", "account", type_="str"))
    imported = import_contract(file, None, None)
    contract = yaml.safe_load(imported.contract.text)
    assert listed(contract) == []
    assert contract["columns"] == {"account": {"type": "string"}}
    assert list(contract["expectations"].values())[:1] == [
        {
            "type": "expect_column_values_to_be_iban",
            "custom": "batch",
            "column": "account",
            "country": "DE",
            "mostly": 0.9,
        }
    ]
    assert "custom: row" in " ".join(imported.notes)


def test_the_form_of_gx_0_18(tmp_path):
    kwargs = {"column": "a", "min_value": 0, "max_value": 5, "mostly": 1.0, "strict_min": False, "auto": False}
    suite = {
        "data_asset_type": None,
        "expectation_suite_name": "orders.warning",
        "expectations": [{"expectation_type": "expect_column_values_to_be_between", "kwargs": kwargs, "meta": {}}],
        "meta": {"great_expectations_version": "0.18.21"},
    }
    contract = load_contract(write(tmp_path / "old.json", json.dumps(suite)))
    assert contract.name == "orders.warning"
    assert contract.owner == "default"
    assert checked(contract, "a\n0\n4.5\n6\n").bad == {3: ["a.range"]}


def test_the_commands_take_the_suites_of_a_file_context(tmp_path):
    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    context.suites.add(gx.ExpectationSuite("orders", [NUMERIC], meta={"owner": "checkout", "version": "2.1"}))
    (file,) = contracts_in(tmp_path / "gx/expectations")
    run = CliRunner().invoke
    assert "1 contract, 0 problems" in run(app, ["lint", str(file.parent)]).output
    assert run(app, ["check", str(file), str(write(tmp_path / "in.csv", "paid\n-1\n"))]).exit_code == 1
    printed = yaml.safe_load(run(app, ["import", str(file)]).stdout)
    assert printed["owner"] == "checkout"
    assert printed["version"] == "2.1.0"


def test_importing_does_not_import_gx(suite_file):
    code = "import sys, airflow_contracts as a; a.load_contract(sys.argv[1])"
    code += "; assert 'great_expectations' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, suite_file(*ABOUT_ROWS)], check=True)


EMBEDDED = HEAD + "# A comment.\ncolumns: {a: {type: decimal, scale: 2, min: 0}}\n"
EXPORTED = raw("expect_column_values_to_be_exactly_between", column="a", min_value="0.00") | {
    "meta": {"rule": "a.range"}
}


def test_an_embedded_contract_is_the_contract(suite_file):
    file = suite_file(EXPORTED, meta={"contract": EMBEDDED})
    assert load_contract(file).text == EMBEDDED
    with pytest.raises(ContractError, match="Leave out --owner"):
        import_contract(file, None, "another")


def test_an_expectation_added_beside_an_embedded_contract_is_refused(suite_file):
    with pytest.raises(
        ContractError, match=r"expectations\[0\]: expect_column_values_to_be_between was added or changed"
    ):
        load_contract(suite_file(NUMERIC, EXPORTED, meta={"contract": EMBEDDED}))


def test_so_is_one_that_was_changed(suite_file):
    stricter = EXPORTED | {"kwargs": {"column": "a", "min_value": "10"}}
    with pytest.raises(ContractError, match="added or changed by hand"):
        load_contract(suite_file(stricter, meta={"contract": EMBEDDED}))


@pytest.mark.parametrize(
    ("expectation", "message"),
    [
        ({"kwargs": {}}, r'expectations\[0\]: it has no "type"'),
        ({"type": "expect_x", "kwargs": []}, "Write keys and values"),
        ({"type": "expect_x", "severity": "fatal"}, "Write critical, warning or info"),
        (raw("expect_table_row_count_to_equal", value=1), "names no column"),
    ],
)
def test_a_malformed_suite_is_refused_with_the_place(suite_file, expectation, message):
    with pytest.raises(ContractError, match=rf"orders\.json: .*{message}"):
        load_contract(suite_file(expectation))
