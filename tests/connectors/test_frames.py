"""DataFrames as sources."""

from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from airflow_contracts import UsageError, check, replay
from airflow_contracts.base.runtime import Runtime
from tests.kit import Checked, checked, contract

CONTRACT = contract("tolerance: 2\ncolumns: {id: {type: string, unique: true}, n: {type: integer, min: 0}}")
DATA = {"ID": ["a", "b", "a", "c"], "n": [1, None, 3, -4]}


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(DATA),
        pd.DataFrame(DATA, index=[9, 9, 3, 1]).convert_dtypes(),
        pd.DataFrame(DATA, dtype=object),
        pd.DataFrame(DATA).astype({"ID": "category"}).set_index("ID"),
        pl.DataFrame(DATA),
        pl.LazyFrame(DATA, schema={"ID": pl.Categorical, "n": pl.Int128}),
        pa.table(DATA),
        pa.table(DATA).to_pylist(),
    ],
)
def test_every_kind_of_frame_gives_the_same_result(tmp_path, frame):
    result = Checked.of(check(CONTRACT, frame, store=tmp_path, runtime=Runtime(chunk_bytes=40)))
    assert result.accepted.to_pydict() == {"id": ["a", "b"], "n": [1, None]}
    assert result.bad == {3: ["id.unique"], 4: ["n.range"]}
    assert result.quarantined[1]["data"] == {"ID": "c", "n": -4}


def test_mixed_objects_are_judged_one_by_one(tmp_path):
    frame = pd.DataFrame(
        {
            "n": [2**53 + 1, 2.0, Decimal(3), "4", True, 2**70, pd.NA],
            "day": [date(2026, 1, 1), datetime(2026, 1, 2), None, None, None, None, datetime(2026, 1, 3, 8)],
        }
    )
    loaded = contract("tolerance: 100%\ncolumns: {n: {type: integer}, day: {type: date}}")
    result = Checked.of(check(loaded, frame, store=tmp_path))
    assert result.values("n") == [2**53 + 1, 2, 3]
    assert result.bad == {4: ["n.type"], 5: ["n.type"], 6: ["n.type"], 7: ["day.type"]}


@pytest.mark.parametrize("values", [[-1, -2, -3, 4], [-1, "x", -3, 4]])
def test_a_failed_frame_is_kept_as_a_file_that_checks_alike(tmp_path, values):
    report = check(CONTRACT, pd.DataFrame({"id": list("abcd"), "n": values}), store=tmp_path)
    (copy,) = Path(report.held_source).iterdir()
    assert report.verdict == "failed"
    assert check(CONTRACT, copy).failures == report.failures


def test_a_frame_with_no_rows_or_a_name_twice():
    assert [rule.id for rule in check(CONTRACT, pd.DataFrame(columns=["id", "n"])).failures] == ["row_count"]
    assert [rule.id for rule in check(CONTRACT, pd.DataFrame([[1, 2]], columns=["n", "n"])).failures] == ["readable"]


def test_a_column_of_any_type_takes_every_kind_as_its_text():
    body = "tolerance: 1\ncolumns: {v: {type: any, required: true}}"
    for data, name, texts in (
        ('{"v": 1.50}\n{"v": "a"}\n{"v": [true]}\n{"v": null}', "in.jsonl", ["1.50", "a", "[true]"]),
        (pa.table({"v": [2**60, None]}), None, [str(2**60)]),
        (pa.table({"v": [0.1, None]}), None, ["0.1"]),
        ("v,w\n 007 ,\n,1\n", None, ["007"]),
    ):
        result = checked(body, data, name)
        assert result.values("v") == texts
        assert result.failed["v.required"] == 1


def test_dictionaries_may_leave_keys_out_and_are_replayed_from_their_copy(tmp_path):
    body = 'columns: {n: {type: integer}, at: {type: timestamp, format: "%Y-%d-%m %H:%M:%S"}}'
    rows = [{"n": 2**53 + 1, "at": pd.NaT}, {"n": "2", "at": float("nan")}, {"n": 3.0, "at": datetime(2026, 3, 4)}]
    assert check(contract(body), rows, store=tmp_path, batch="b").verdict == "failed"
    result = Checked.of(replay(contract(f"tolerance: 1\n{body}"), store=tmp_path, batch="b"))
    assert result.values("n") == [2**53 + 1, 3]
    assert result.bad == {2: ["n.type"]}
    assert result.values("at") == [None, datetime(2026, 3, 4, tzinfo=UTC)]
    with pytest.raises(UsageError, match="Item 2 of the source is a str"):
        check(contract(body), [{"n": 1}, "in.csv"])


def test_a_dictionary_with_none_of_the_columns_is_no_row_of_nulls():
    optional = contract("columns: {n: {type: integer}}")
    rows = [{"N": 1}, {"error": "busy"}]
    with pytest.raises(UsageError, match="Item 2 of the source has none of the contract's columns"):
        check(optional, rows)
    assert check(contract("tolerance: 1\ncolumns: {n: {type: integer, required: true}}"), rows).rows.quarantined == 1
    assert check(optional, [{"n": 1}, {"n": None, "other": 2}, {}]).rows.accepted == 3


def test_a_numpy_float32_among_other_objects_is_its_shortest_text():
    import numpy as np

    loaded = contract("columns: {v: {type: number, max: 0.1}}")
    assert check(loaded, [{"v": np.float32(0.1)}, {"v": 0}]).verdict == "passed"
