"""GX expectations that a contract names."""

import great_expectations.expectations as gxe
import pytest
from great_expectations.expectations.registry import get_expectation_impl

from airflow_contracts import ContractError
from airflow_contracts.contract.rules.catalogue import CATALOGUE, REFUSED
from tests.kit import checked, contract

COLUMNS = """
tolerance: 100%
columns:
  n: {type: integer}
  m: {type: integer}
  big: {type: integer}
  p: {type: decimal, scale: 2}
  q: {type: decimal, scale: 1}
  s: {type: string}
  day: {type: date}
"""
DATA = """n,m,big,p,q,s,day
1,1,9007199254740992,0.10,0.2,007,2026-01-01
2,1,9007199254740993,0.20,0.1,10-20,2026-01-02
2,3,1,0.40,0.1,{},2026-01-03
7,7,2,0.30,0.0,,2026-01-04
"""
# The arguments, and then the rows that are quarantined, or whether the batch passes.
EXAMPLES = {
    "column_values_to_be_null": ("column: s", [1, 2, 3]),
    "column_values_to_not_be_null": ("column: s", [4]),
    "column_values_to_be_between": ("column: big, max_value: 9007199254740992", [2]),
    "column_values_to_be_in_set": ("column: s, value_set: [007, 10-20]", [3]),
    "column_values_to_not_be_in_set": ("column: day, value_set: [2026-01-02]", [2]),
    "column_value_lengths_to_be_between": ("column: s, min_value: 3", [3]),
    "column_value_lengths_to_equal": ("column: s, value: 3", [2, 3]),
    "column_values_to_be_dateutil_parseable": ("column: s", [3]),
    "column_values_to_be_json_parseable": ("column: s", [1, 2]),
    "column_values_to_match_strftime_format": ("column: s, strftime_format: '%m-%d'", [1, 3]),
    "column_values_to_match_regex": ("column: s, regex: '0'", [3]),
    "column_values_to_not_match_regex": ("column: s, regex: '7$'", [1]),
    "column_values_to_match_regex_list": ("column: s, regex_list: ['0', '7'], match_on: all", [2, 3]),
    "column_values_to_not_match_regex_list": ("column: s, regex_list: ['-', '7']", [1, 2]),
    "column_pair_values_a_to_be_greater_than_b": ("column_A: p, column_B: q", [1]),
    "column_pair_values_to_be_equal": ("column_A: n, column_B: m", [2, 3]),
    "column_pair_values_to_be_in_set": ("column_A: n, column_B: s, value_pairs_set: [[1, 007], [2, 10-20]]", [3, 4]),
    "multicolumn_sum_to_equal": ("column_list: [p, q], sum_total: 0.3", [3]),
    "multicolumn_values_to_be_equal": ("column_list: [n, m]", [2, 3]),
    "select_column_values_to_be_unique_within_record": ("column_list: [n, m]", [1, 4]),
    "column_values_to_be_unique": ("column: n, mostly: 0.6", False),
    "compound_columns_to_be_unique": ("column_list: [n, day], mostly: 1", True),
    "column_values_to_be_increasing": ("column: big, mostly: 1", False),
    "column_values_to_be_decreasing": ("column: q, mostly: 1", True),
    "column_values_to_not_be_outliers": ("column: n, multiplier: 0.5, mostly: 1", False),
    "column_value_z_scores_to_be_less_than": ("column: n, threshold: 3, double_sided: true, mostly: 1", True),
    "column_min_to_be_between": ("column: day, min_value: 2026-01-01", True),
    "column_max_to_be_between": ("column: big, max_value: 9007199254740992", False),
    "column_mean_to_be_between": ("column: p, min_value: 0.25, max_value: 0.25", True),
    "column_median_to_be_between": ("column: n, min_value: 2, strict_min: true", False),
    "column_stdev_to_be_between": ("column: p, max_value: 0.2", True),
    "column_sum_to_be_between": ("column: q, min_value: 0.4, max_value: 0.4", True),
    "column_quantile_values_to_be_between": (
        "column: p, quantile_ranges: {quantiles: [0, 1], value_ranges: [[0.1, 0.1], [null, 0.4]]}",
        True,
    ),
    "column_kl_divergence_to_be_less_than": (
        "column: n, threshold: 0.01, partition_object: {values: [1, 2, 7], weights: [0.25, 0.5, 0.25]}",
        True,
    ),
    "column_distinct_values_to_be_in_set": ("column: n, value_set: [1, 2]", False),
    "column_distinct_values_to_contain_set": ("column: s, value_set: [10-20]", True),
    "column_distinct_values_to_equal_set": ("column: n, value_set: [1, 2, 7]", True),
    "column_most_common_value_to_be_in_set": ("column: n, value_set: [2]", True),
    "column_unique_value_count_to_be_between": ("column: big, min_value: 4", True),
    "column_proportion_of_unique_values_to_be_between": ("column: n, min_value: 0.8", False),
    "column_proportion_of_non_null_values_to_be_between": ("column: s, min_value: 0.75", True),
    "column_to_exist": ("column: s", True),
    "table_row_count_to_be_between": ("max_value: 3", False),
    "table_row_count_to_equal": ("value: 4", True),
}
ALL = COLUMNS + "expectations:\n" + "".join(f"  {n}: {{type: expect_{n}, {a}}}\n" for n, (a, _) in EXAMPLES.items())


def one(arguments):
    return f"{COLUMNS}expectations:\n  e: {{{arguments}}}\n"


@pytest.mark.parametrize("chunk_bytes", [2**25, 30])
def test_every_expectation_in_the_catalogue_judges_rightly(chunk_bytes):
    assert {f"expect_{name}" for name in EXAMPLES} == set(CATALOGUE)
    result = checked(ALL, DATA, chunk_bytes=chunk_bytes)

    def found(name):
        if CATALOGUE[f"expect_{name}"].scope == "row":
            return [row for row, rules in result.bad.items() if f"expect.{name}" in rules]
        return result.rule(f"expect.{name}").status == "passed"

    assert {name: found(name) for name in EXAMPLES} == {name: answer for name, (_, answer) in EXAMPLES.items()}
    assert result.rule("expect.column_max_to_be_between").message.endswith("found 9007199254740993")
    assert result.rule("expect.column_mean_to_be_between").message.endswith("found 0.25")


@pytest.mark.parametrize(
    "data", ["n,m,big,p,q,s,day\n", "n,m,big,p,q,s,day\nx,x,x,x,x,,x\n", "n,m,big,p,q,s,day\n,,,,,a,\n"]
)
def test_no_expectation_is_a_fault_when_it_has_nothing_to_judge(data):
    assert checked(ALL, data).report.verdict == "failed"


@pytest.mark.parametrize(
    ("name", "data", "verdict"),
    [
        ("in.csv", "n,s\n1,\n", "passed"),
        ("in.csv", "n\n1\n", "failed"),
        ("in.jsonl", '{"n": 1}\n{"n": 1, "s": null}\n{"n": 1}', "passed"),
        ("in.jsonl", '{"n": 1}', "failed"),
    ],
)
def test_a_column_that_must_exist_may_be_null(name, data, verdict):
    body = one("type: expect_column_to_exist, column: s")
    assert checked(body, data, name, chunk_bytes=12).report.verdict == verdict


def test_the_catalogue_matches_the_installed_gx():
    built_in = {getattr(value, "expectation_type", "") for value in vars(gxe).values()}
    assert set(CATALOGUE) | set(REFUSED) <= built_in
    for name, entry in CATALOGUE.items():
        fields = get_expectation_impl(name).__fields__
        assert set(entry.arguments) <= set(fields), name
        assert {argument for argument, field in fields.items() if field.required} <= set(entry.needed), name


@pytest.mark.parametrize(("mostly", "verdict"), [(0.75, "passed"), (0.76, "failed")])
def test_mostly_judges_the_batch_and_not_a_chunk(mostly, verdict):
    body = one(f"type: expect_column_values_to_be_between, column: n, max_value: 2, mostly: {mostly}")
    result = checked(body, DATA, chunk_bytes=30)
    assert result.report.verdict == verdict
    assert result.quarantined == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("column: n", 'no "type"'),
        ("type: expect_column_values_to_match_strftime_format, column: s, strftime_format: '%Q'", "strftime format"),
        ("type: expect_column_quantile_values_to_be_between, column: n, quantile_ranges: {x: 1}", 'no "quantiles"'),
        (
            "type: expect_column_quantile_values_to_be_between, column: n, "
            "quantile_ranges: {quantiles: [0.5, 0.9], value_ranges: [[1, 2]]}",
            "for each",
        ),
        (
            "type: expect_column_kl_divergence_to_be_less_than, column: n, threshold: 1, "
            "partition_object: {values: [1], weights: [0.3]}",
            "add up to 1",
        ),
        ("type: expect_column_mean_to_be_betwen", 'Did you mean "expect_column_mean_to_be_between"'),
        ("type: expect_column_mean_to_be_between, column: n, min_valu: 1", 'Did you mean "min_value"'),
        ("type: expect_column_mean_to_be_between, column: n", "can never fail"),
        ("type: expect_column_mean_to_be_between, column: n, min_value: 2, max_value: 1", "can never pass"),
        ("type: expect_column_mean_to_be_between, column: s, min_value: 1", "needs integer"),
        ("type: expect_column_mean_to_be_between, min_value: 1", 'no "column"'),
        ("type: expect_column_values_to_be_unique, column: n", "primary_key"),
        ("type: expect_column_values_to_be_increasing, column: n", "mostly: 1"),
        ("type: expect_column_values_to_be_null, column: n, mostly: 95", "0 to 1"),
        ("type: expect_column_values_to_be_null, column: n, row_condition: m > 1", "checks"),
        ("type: expect_column_values_to_match_like_pattern, column: s", "SQL databases"),
        ("type: expect_column_values_to_match_regex, column: s, regex: '(?!a)'", "RE2"),
        ("type: expect_column_pair_values_to_be_equal, column_A: n, column_B: s", "different types"),
    ],
)
def test_what_cannot_be_judged_rightly_is_refused_at_load(arguments, words):
    with pytest.raises(ContractError) as refusal:
        contract(one(arguments))
    assert words in str(refusal.value)


def test_decimals_of_any_two_scales_compare_exactly():
    body = """
tolerance: 100%
columns: {a: {type: decimal, scale: 2}, b: {type: decimal, scale: 18}}
expectations: {e: {type: expect_column_pair_values_a_to_be_greater_than_b, column_A: a, column_B: b}}
"""
    assert list(
        checked(body, "a,b\n123456789012345678901.25,1\n1,1.000000000000000001\n-123456789012345678901,0\n").bad
    ) == [2, 3]


def test_the_greatest_text_is_not_quoted():
    result = checked(one("type: expect_column_max_to_be_between, column: s, max_value: a"), "s\nbudi@example.com\n")
    assert result.rule("expect.e").status == "failed"
    assert "budi" not in str(result.report.to_dict())
