"""Sources that carry their own types."""

import io
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.kit import checked

BAD = object()
NOON = datetime(2026, 1, 1, 12)
ID = uuid.UUID(int=7)


@pytest.mark.parametrize(
    ("column", "array", "expected"),
    [
        ("type: integer", pa.array([1.0, 1.5, float("nan"), 2.0**63]), [1, BAD, BAD, BAD]),
        ("type: integer", pa.array([2**63 - 1, 2**63], pa.uint64()), [2**63 - 1, BAD]),
        ("type: integer", pa.array([Decimal("150.000"), Decimal("1.500")]), [150, BAD]),
        ("type: integer", pa.array(["1"]), [BAD]),
        ("type: integer", pa.array([True]), [BAD]),
        ("type: integer", pa.nulls(1), [None]),
        ("type: number", pa.array([2**53, 2**53 + 1]), [2.0**53, BAD]),
        ("type: number", pa.array([0.5, float("inf")], pa.float32()), [0.5, BAD]),
        ("type: decimal, scale: 2", pa.array([19.99, 0.1 + 0.2]), [Decimal("19.99"), BAD]),
        (
            "type: decimal, scale: 2",
            pa.array([Decimal("1.1"), Decimal("1.001")], pa.decimal256(60, 10)),
            [Decimal("1.10"), BAD],
        ),
        ("type: decimal, scale: 2", pa.array(["1.5", "x"]), [Decimal("1.50"), BAD]),
        ("type: boolean", pa.array([1]), [BAD]),
        ("type: string", pa.array([" a ", ""]).dictionary_encode(), [" a ", ""]),
        ("type: string", pa.array(["é".encode(), b"\xff"]), ["é", BAD]),
        ("type: string", pa.array([ID.bytes], pa.uuid()), [str(ID)]),
        ("type: string", pa.array([7]), [BAD]),
        ("type: integer", pa.array(["a"], pa.string_view()), [BAD]),
        ("type: date", pa.array([0], pa.timestamp("ms", "Mars/Olympus")), [BAD]),
        ("type: string", pa.array([[1]]), [BAD]),
        ("type: date", pa.array([datetime(2026, 1, 1), NOON]), [date(2026, 1, 1), BAD]),
        ("type: date", pa.array([date(2026, 1, 1)]), [date(2026, 1, 1)]),
        ("type: timestamp", pa.array([NOON]), [datetime(2026, 1, 1, 5, tzinfo=UTC)]),
        ("type: timestamp", pa.array([NOON], pa.timestamp("ms", "America/New_York")), [NOON.replace(tzinfo=UTC)]),
        (
            "type: timestamp",
            pa.array([-1000, 1001], pa.timestamp("ns", "UTC")),
            [datetime(1969, 12, 31, 23, 59, 59, 999999, UTC), BAD],
        ),
        ("type: timestamp", pa.array([2**62], pa.timestamp("ms")), [BAD]),
        ("type: timestamp", pa.array([date(2026, 1, 1)]), [datetime(2025, 12, 31, 17, tzinfo=UTC)]),
    ],
)
def test_a_value_is_kept_exactly_or_fails_type(column, array, expected):
    table = pa.table({"v": pa.concat_arrays([array, pa.nulls(1, array.type)])})
    result = checked(f"tolerance: 100%\ntimezone: Asia/Jakarta\ncolumns: {{v: {{{column}}}}}", table)
    assert result.bad == {row: ["v.type"] for row, value in enumerate(expected, 1) if value is BAD}
    assert result.values("v") == [value for value in expected if value is not BAD] + [None]


def test_undeclared_columns_keep_their_types_and_the_quarantine_loses_nothing():
    others = {
        "at": pa.array([1, 2], pa.timestamp("ns", "UTC")),
        "price": pa.array([Decimal("0.10")] * 2),
        "raw": pa.array([b"\xff"] * 2),
        "x": pa.array([float("inf")] * 2),
        "items": pa.array([[{"day": date(2026, 1, 1)}]] * 2),
    }
    result = checked("tolerance: 1\ncolumns: {n: {type: integer, min: 0}}", pa.table({"n": [1, -1], **others}))
    assert result.accepted.select(list(others)).to_pydict() == pa.table(others).slice(0, 1).to_pydict()
    assert result.quarantined[0]["data"] == {
        "n": -1,
        "at": "1970-01-01 00:00:00.000000002Z",
        "price": "0.10",
        "raw": {"base64": "/w=="},
        "x": "inf",
        "items": [{"day": "2026-01-01"}],
    }


def test_a_file_that_is_cut_short_is_a_verdict():
    whole = io.BytesIO()
    pq.write_table(pa.table({"n": list(range(1000))}), whole)
    result = checked("columns: {n: {type: integer}}", whole.getvalue()[:-20], "cut.parquet")
    assert (result.failed, result.report.rows) == ({"readable": 1}, None)
    assert "cut short" in result.rule("readable").message
