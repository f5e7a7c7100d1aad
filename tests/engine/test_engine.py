"""Great Expectations is the judge."""

import json
import traceback

import great_expectations as gx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from great_expectations.expectations.expectation import ColumnMapExpectation
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from hypothesis import given
from hypothesis import strategies as st

from airflow_contracts import GateError
from airflow_contracts.contract.rules.questions import BETWEEN, IN_SET, NOT_NULL, Expectation, Question
from airflow_contracts.engine import seen_keys as seen
from airflow_contracts.engine.gx.examiner import Examiner
from airflow_contracts.engine.gx.suite import export_suite
from tests.engine.test_expectations import ALL
from tests.kit import checked, contract

EVERY_RULE = """
tolerance: 100%
primary_key: [id, n]
columns:
  id: {type: string, required: true, unique: true, pattern: "[a-z]+", max_length: 3}
  n: {type: integer, min: 0, allowed: [1, 2, 3]}
  email: {type: string, format: email}
checks: {small: n < 9}
expectations: {odd: {type: expect_column_values_to_not_be_in_set, column: n, value_set: [10]}}
"""
DIRTY = "id,n,email\na,1,\nb,2,\na,1,x\n,-1,\nABCD,10,\n"


def stock_batch(frame):
    context = gx.get_context(mode="ephemeral")
    asset = context.data_sources.add_pandas("frames").add_dataframe_asset("frame")
    return asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})


def change_answers(monkeypatch, change):
    def changing(real):
        def changed(*args, **kwargs):
            answer = real(*args, **kwargs)
            change(answer["result"])
            return answer

        return changed

    for kind in (ColumnMapExpectation, gx.expectations.ExpectColumnValuesToNotBeNull):
        monkeypatch.setattr(kind, "_validate", changing(kind._validate))


def test_when_gx_names_no_row_every_row_goes_on(monkeypatch):
    assert len(checked(EVERY_RULE, DIRTY).failed) == 10
    change_answers(monkeypatch, lambda result: result.update(unexpected_index_list=[], unexpected_count=0))
    result = checked(EVERY_RULE, DIRTY)
    assert result.failed == {}
    assert result.accepted.num_rows == 5


def test_when_gx_names_a_good_row_it_is_quarantined(monkeypatch):
    change_answers(monkeypatch, lambda result: result.update(unexpected_index_list=[1], unexpected_count=1))
    result = checked("tolerance: 1\ncolumns: {n: {type: integer, min: 0}}", "n\n1\n2\n3\n")
    assert result.bad == {2: ["n.range"]}
    assert result.values("n") == [1, 3]


def test_columns_that_share_an_expectation_keep_their_own_rows():
    body = "tolerance: 3\ncolumns: {a: &n {type: integer, min: 0, required: true}, b: *n, c: *n}"
    result = checked(body, "a,b,c\n1,1,-1\n1,1,1\n-1,,1\n")
    assert result.bad == {1: ["c.range"], 3: ["a.range", "b.required"]}


def test_many_ranges_are_judged_together_and_exactly():
    bounds = ["min: 0", "greater_than: 0", "max: 1", "less_than: 1", "greater_than: 0, max: 1"] * 2
    columns = [f"c{n}: {{type: number, {keys}}}" for n, keys in enumerate(bounds)]
    body = f"tolerance: 100%\ncolumns: {{big: {{type: integer, max: 9007199254740992}}, {', '.join(columns)}}}"
    header = ",".join(["big", *(f"c{n}" for n in range(10))])
    cells = [(2**53, ""), (2**53 + 1, "5e-324"), (1, "0"), (1, "1"), (1, "1.0000000000000002"), (1, "-5e-324")]
    result = checked(body, "\n".join([header, *(f"{big}{f',{cell}' * 10}" for big, cell in cells)]))
    broken = {row: {rule.partition(".")[0] for rule in rules if rule < "c5"} for row, rules in result.bad.items()}
    assert broken == {2: {"big"}, 3: {"c1", "c4"}, 4: {"c3"}, 5: {"c2", "c3", "c4"}, 6: {"c0", "c1", "c4"}}


@pytest.mark.parametrize("spread", [50, 3000, 90_000])
def test_repeats_are_found_as_the_index_grows_and_merges(spread):
    index, random = seen.SeenKeys(), np.random.default_rng(7)
    keys = pl.Series(np.arange(60_000) + random.integers(0, spread, 60_000))
    keys = keys.scatter([40_000, 50_000], [keys[30_000], keys[7]])
    found = pl.concat(index.occurrences([keys.slice(start, 1500)]) for start in range(0, len(keys), 1500))
    index.close()
    assert (found == 1).equals(keys.is_first_distinct())


def test_a_capped_list_of_rows_is_a_fault_and_no_verdict(monkeypatch):
    change_answers(monkeypatch, lambda result: result.update(unexpected_count=201))
    with pytest.raises(GateError, match="did not name every row"):
        checked("columns: {n: {type: integer, min: 0}}", "n\n-1\n")


def test_an_exception_inside_gx_is_a_fault_that_quotes_no_cell(monkeypatch):
    def fail(_self, values):
        raise ValueError(f"cannot compare {_self.tolist()}")

    monkeypatch.setattr(pd.Series, "isin", fail)
    data = "s\nsecret\n"
    with pytest.raises(GateError, match=r"could not run s\.allowed") as fault:
        checked("columns: {s: {type: string, allowed: [a], pii: direct}}", data)
    assert "secret" not in "".join(traceback.format_exception(fault.value))


@pytest.mark.parametrize(
    "question",
    [
        Question.of(Expectation(BETWEEN, {"column": "n", "min_value": 500}), pl.Series([None, *range(900)]) * 1.0),
        Question.of(Expectation(NOT_NULL, {"column": "n"}), pl.Series([None, 1.0] * 300)),
        Question.of(Expectation(IN_SET, {"column": "s", "value_set": ["a"]}), pl.Series(["a", None, "b"] * 300)),
    ],
)
def test_the_examiner_answers_as_the_public_interface_does(question):
    expectation = ExpectationConfiguration(question.expectation.type, dict(question.expectation.kwargs)).to_domain_obj()
    public = stock_batch(pl.DataFrame(question.columns).to_pandas()).validate(expectation, result_format="COMPLETE")
    examiner = Examiner(question.expectation, "rule")
    examiner.rows({"value0": question.columns["value0"].reverse().head(7)})
    named = examiner.rows(question.columns).unexpected.to_list()
    assert len(named) > 200
    assert named == public.result["unexpected_index_list"]


def test_stock_gx_loads_and_runs_the_exported_suite():
    exported = export_suite(contract(EVERY_RULE + "warn: [n.allowed]"))
    suite = gx.ExpectationSuite(**json.loads(json.dumps(exported.suite)))
    frame = pd.DataFrame(
        {"id": ["a", "b", "a", None, "ABCD"], "n": [1, 2, 1, -1, 10], "email": [None, None, "x", None, None]}
    )
    results = {
        r.expectation_config.meta["rule"]: r
        for r in stock_batch(frame).validate(suite, result_format="COMPLETE").results
    }
    theirs = {
        (rule, at + 1) for rule, r in results.items() if not r.success for at in r.result["unexpected_index_list"]
    }

    ours = {(rule, row) for row, rules in checked(EVERY_RULE, DIRTY).bad.items() for rule in rules}
    differing = {rule for rule, _ in ours ^ theirs}
    assert differing == {"id.unique", "primary_key", "check.small"}
    assert differing <= exported.approximated.keys() | exported.left_out.keys()
    assert results["n.allowed"].expectation_config.severity == "warning"


def test_every_rule_is_exported_or_listed():
    loaded = contract(ALL.replace("day: {type: date}", "day: {type: date, min: 2020-01-01}"))
    exported = export_suite(loaded)
    suite = gx.ExpectationSuite(**json.loads(json.dumps(exported.suite)))
    told = {expectation.meta["rule"] for expectation in suite.expectations} | set(exported.left_out)
    assert told == {rule.id for rule in loaded.rules} | {"tolerance"}


keys = st.lists(st.lists(st.tuples(st.none() | st.integers(0, 6), st.sampled_from(["a", "b", "a" * 20]))), max_size=8)


@given(keys, st.sampled_from([1, 3, 2**32]))
def test_repeats_are_exact_even_when_hashes_collide(chunks, distinct_hashes):
    real = seen.hashes_of
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(seen, "hashes_of", lambda frame: real(frame) % np.uint64(distinct_hashes) << np.uint64(24))
        index, known = seen.SeenKeys(), set()
        for chunk in chunks:
            expected = []
            for key in chunk:
                expected.append(0 if None in key else 2 if key in known else 1)
                known.add(key)
            parts = [pl.Series([key[at] for key in chunk], dtype=kind) for at, kind in enumerate((pl.Int64, pl.String))]
            assert index.occurrences(parts).to_list() == expected
        index.close()


def test_keys_that_rose_for_many_chunks_are_found_when_they_come_again():
    index = seen.SeenKeys()
    for start in range(0, 60, 10):
        assert index.occurrences([pl.Series([start, None, start + 1, start])]).to_list() == [1, 0, 1, 2]
    assert index.occurrences([pl.Series([31, 32, 50])]).to_list() == [2, 1, 2]
    assert index.occurrences([pl.Series([0, 1, 2, 11, 20, 32, 41])]).to_list() == [2, 2, 1, 2, 2, 2, 2]
    index.close()
