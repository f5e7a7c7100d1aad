"""Arrow's values as JSON."""

import pyarrow as pa
import pytest

from airflow_contracts.contract.types.arrow_types import json_values

TIME = pa.timestamp("s")
FAR = 2_070_000_000_000
FAR_TEXT = f"{FAR} s since 1970"
NEAR_TEXT = "1970-01-01 00:00:00"


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        (pa.list_(TIME), [0, FAR], [NEAR_TEXT, FAR_TEXT]),
        (pa.list_(TIME, 3), [FAR, None, 0], [FAR_TEXT, None, NEAR_TEXT]),
        (pa.map_(pa.string(), TIME), [("a", FAR), ("b", None)], [["a", FAR_TEXT], ["b", None]]),
        (pa.map_(TIME, pa.float32()), [(FAR, 0.1), (0, 1.5)], [[FAR_TEXT, 0.1], [NEAR_TEXT, 1.5]]),
        (
            pa.struct({"m": pa.map_(pa.string(), pa.list_(TIME, 1))}),
            {"m": [("a", None), ("b", [FAR])]},
            {"m": [["a", None], ["b", [FAR_TEXT]]]},
        ),
    ],
)
def test_a_far_time_is_not_wrapped_at_any_depth(kind, value, expected):
    array = pa.array([value, None, value, None], kind)
    assert json_values(array) == [expected, None, expected, None]
    assert json_values(array.slice(1, 2)) == [None, expected]
    assert json_values(array.slice(1, 1)) == [None]
    assert json_values(array.slice(0, 0)) == []
