"""Sources that carry their own types."""

import io
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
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


def int96(table):
    file = io.BytesIO()
    pq.write_table(table, file, use_deprecated_int96_timestamps=True, store_schema=False)
    return file.getvalue()


def test_int96_keeps_far_years():
    times = [datetime(1500, 1, 1), datetime(9999, 12, 31, 3)]
    result = checked("columns: {at: {type: timestamp}}", int96(pa.table({"at": times})), "in.parquet")
    assert result.values("at") == [time.replace(tzinfo=UTC) for time in times]


def test_int96_nanoseconds_are_kept_or_refused_and_never_cut():
    nanos = pa.array([1000, 1001], pa.timestamp("ns"))
    file = int96(pa.table({"us": nanos, "ns": nanos, "more": pa.ListArray.from_arrays([0, 2, 2], nanos)}))
    result = checked(
        "tolerance: 1\ncolumns: {us: {type: timestamp}, ns: {type: timestamp, unit: ns}}", file, "in.parquet"
    )
    assert result.bad == {2: ["us.type"]}
    assert result.quarantined[0]["data"]["ns"] == "1970-01-01 00:00:00.000001001"
    assert result.accepted["more"].combine_chunks().flatten().cast(pa.int64()).to_pylist() == [1000, 1001]


def test_int96_with_both_far_years_and_nanoseconds():
    file = io.BytesIO()
    table = pa.table({"at": [datetime(9999, 1, 1), datetime(1970, 1, 1, 0, 0, 7), None]})
    options = {"compression": None, "use_dictionary": False, "write_statistics": False, "store_schema": False}
    pq.write_table(table, file, use_deprecated_int96_timestamps=True, **options)
    finer = file.getvalue().replace((7 * 10**9).to_bytes(8, "little"), (7 * 10**9 + 5).to_bytes(8, "little"))
    result = checked("tolerance: 1\ncolumns: {at: {type: timestamp}}", finer, "in.parquet")
    assert result.values("at") == [datetime(9999, 1, 1, tzinfo=UTC), None]
    assert result.quarantined[0]["data"] == {"at": "1970-01-01 00:00:07.000000005"}


@pytest.mark.parametrize(("writer", "hour"), [(b"parquet-mr vers  ", 12), (b"impala version 4 ", 5)])
def test_int96_from_spark_is_utc_and_from_impala_is_local(writer, hour):
    file = int96(pa.table({"at": [NOON]})).replace(b"parquet-cpp-arrow", writer)
    result = checked("timezone: Asia/Jakarta\ncolumns: {at: {type: timestamp}}", file, "in.parquet")
    assert result.values("at") == [NOON.replace(hour=hour, tzinfo=UTC)]


def test_what_pandas_saves_reads_as_it_was():
    frame = pd.DataFrame({"n": [1, None, 3, 4], "s": pd.Categorical(list("abab"))}).iloc[[0, 1, 3]]
    result = checked(
        "extra_columns: block\ncolumns: {n: {type: integer}, s: {type: string}}", frame.to_parquet(), "in.parquet"
    )
    assert result.accepted.to_pydict() == {"n": [1, None, 4], "s": ["a", "b", "b"]}


def test_a_file_that_is_cut_short_is_a_verdict():
    whole = io.BytesIO()
    pq.write_table(pa.table({"n": list(range(1000))}), whole)
    result = checked("columns: {n: {type: integer}}", whole.getvalue()[:-20], "cut.parquet")
    assert result.failed == {"readable": 1}
    assert result.report.rows is None
    assert "cut short" in result.rule("readable").message
