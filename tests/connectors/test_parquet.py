"""Sources that carry their own types."""

import io
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_contracts import check, replay
from airflow_contracts.base.locations import locate
from airflow_contracts.connectors.files.listing import find_files
from airflow_contracts.contract.types.column import Dialect
from tests.kit import Checked, checked, contract, write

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
        ("type: number, max: 0.1", pa.array([0.1, 1e-45], pa.float32()), [0.1, 1e-45]),
        ("type: number, min: 1e11", pa.array([1e11], pa.float32()), [1e11]),
        ("type: number, min: 0.1", pa.array([0.1, float("nan")]).cast(pa.float16()), [0.1, BAD]),
        ("type: decimal, scale: 2", pa.array([19.9]).cast(pa.float16()), [Decimal("19.90")]),
        ("type: integer", pa.array([2.0**30, 0.1], pa.float32()), [2**30, BAD]),
        ("type: integer", pa.array([65504.0]).cast(pa.float16()), [65504]),
        ("type: array, items: {type: number, max: 0.1}", pa.array([[0.1]], pa.list_(pa.float32())), [[0.1]]),
        ("type: any", pa.array([{"a": [0.1]}], pa.struct({"a": pa.list_(pa.float32())})), ['{"a": [0.1]}']),
        (
            "type: object, columns: {a: {type: number}}",
            pa.array([[("A", 0.1)], [], [("a", 1), ("a", 2)]], pa.map_(pa.string(), pa.float32())),
            [{"a": 0.1}, {"a": None}, BAD],
        ),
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


def test_a_float32_is_shown_and_replayed_as_its_shortest_text(tmp_path):
    body = "tolerance: 1\ncolumns: {n: {type: integer, min: %d}, v: {type: number, max: 0.1}}"
    table = pa.table({"n": [0, -1], "v": pa.array([0.1, 0.1], pa.float32())})
    for batch, stored in {"now": "0.1", "earlier": "0.10000000149011612"}.items():
        place = {"store": tmp_path, "batch": batch}
        first = Checked.of(check(contract(body % 0), table, **place))
        assert first.quarantined[0]["data"] == {"n": -1, "v": 0.1}
        quarantine = Path(first.report.quarantine)
        quarantine.write_text(quarantine.read_text().replace('"v":0.1', f'"v":{stored}'))
        assert Checked.of(replay(contract(body % -1), **place)).values("v") == [0.1]


def test_a_map_is_repaired_in_the_form_that_the_quarantine_gives_it(tmp_path):
    terms = contract("tolerance: 1\ncolumns: {m: {type: object, columns: {a: {type: integer, min: 0}}}}")
    table = pa.table({"m": pa.array([[("a", 1)], [("a", -7)]], pa.map_(pa.string(), pa.int8()))})
    place = {"store": tmp_path / "store", "batch": "b"}
    stored = Path(check(terms, table, **place).quarantine).read_text()
    assert Checked.of(replay(terms, **place)).bad == {2: ["m.a.range"]}
    fixed = write(tmp_path / "fixed.jsonl", stored.replace("-7", "7"))
    assert Checked.of(replay(terms, fixed=fixed, **place)).values("m") == [{"a": 7}]


def saved(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


def annotated(array, old, new):
    """pyarrow cannot write these types, so the Thrift of the schema is edited."""
    data = saved(pa.table({"n": range(len(array)), "v": array}), store_schema=False)
    assert data.count(old) == 1
    length = int.from_bytes(data[-8:-4], "little") + len(new) - len(old)
    return data[:-8].replace(old, new) + length.to_bytes(4, "little") + b"PAR1"


def with_logical_type(array, number):
    return annotated(array, b"\x25\x00\x4c\x1c\x00\x00", b"\x6c\x0c" + bytes([number * 2]) + b"\x00\x00")


def with_metadata(on_file, on_field):
    schema = pa.schema([("n", pa.int64()), pa.field("v", pa.binary(), metadata=on_field)], on_file)
    return saved(pa.table({"n": [0, 1], "v": [None, b"abc"]}, schema))


TEXTS = pa.array([None, "abc"])
VARIANTS = pa.array([None, {"metadata": b"\x01", "value": b"abc"}])


@pytest.mark.parametrize(
    ("name", "shape", "data"),
    [
        ("bson", "%s", with_logical_type(TEXTS, 13)),
        ("geometry", "%s", with_logical_type(TEXTS, 17)),
        ("geography", "type: array, items: {%s}", with_logical_type(pa.array([None, ["abc"]]), 18)),
        ("an unknown type", "%s", with_logical_type(TEXTS, 40)),
        ("interval", "%s", annotated(pa.array([None, b"a" * 12], pa.binary(12)), b"\x01v\x00", b"\x01v\x25\x2a\x00")),
        (
            "variant",
            "type: object, columns: {value: {%s}}",
            annotated(VARIANTS, b"\x01v\x15\x04\x00", b"\x01v\x15\x04\x5c\x0c\x20\x00\x00\x00"),
        ),
        ("geometry", "%s", with_metadata({"geo": '{"columns": {"v": {"encoding": "WKB"}}}'}, None)),
        ("geoarrow.wkb", "%s", with_metadata(None, {"ARROW:extension:name": "geoarrow.wkb"})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_logical_type_that_is_not_known_is_never_text(tmp_path, name, shape, data):
    terms = contract(f"tolerance: 1\ncolumns: {{n: {{type: integer}}, v: {{{shape % 'type: string'}}}}}")
    place = {"store": tmp_path / "store", "batch": "b"}
    for report in (check(terms, write(tmp_path / "in.parquet", data), **place), replay(terms, **place)):
        (row,) = Checked.of(report).quarantined
        assert name in row["reasons"][0]["message"]
    kept = checked("columns: {n: {type: integer}}", data, "in.parquet")
    assert kept.values("v") == pq.read_table(io.BytesIO(data))["v"].to_pylist()


@pytest.mark.parametrize("number", [4, 12], ids=["enum", "json"])
def test_enums_and_json_are_text(number):
    result = checked("columns: {v: {type: string}}", with_logical_type(TEXTS, number), "in.parquet")
    assert result.values("v") == [None, "abc"]


LONG = "x" * 5000
LATE = [None] * 3000 + [LONG] * 600


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (pa.array(LATE), {}),
        (pa.array([f"id {n}" for n in range(3000)] + [LONG] * 600), {"row_group_size": 600}),
        (pa.array(LATE), {"use_dictionary": False}),
        (pa.array(LATE), {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
        (pa.array(LATE).dictionary_encode(), {}),
        (pa.array(LATE, pa.string_view()), {}),
        (pa.array(LATE, pa.json_()), {}),
        (pa.array([[text] if text else [] for text in LATE]), {}),
        (pa.array([{"a": 1, "b": text} for text in LATE]), {}),
        (pa.array([text and [("k", text)] for text in LATE], pa.map_(pa.string(), pa.string())), {}),
        (pa.array([text and [7] * 600 for text in LATE]), {}),
    ],
    ids=[
        "dictionary",
        "groups",
        "plain",
        "prefixed",
        "categories",
        "views",
        "json",
        "list",
        "struct",
        "map",
        "numbers",
    ],
)
def test_chunks_are_sized_by_their_bytes(tmp_path, array, options):
    (file,) = find_files(write(tmp_path / "in.parquet", saved(pa.table({"v": array}), **options)), locate)
    chunks = [records.originals["v"] for records in file.opener()(Dialect(), {}).records(200_000, ())]
    assert [value for chunk in chunks for value in chunk.to_pylist()] == array.to_pylist()
    assert max(chunk.nbytes for chunk in chunks) <= 200_000
    # A chunk may be a slice of what was decoded at once.
    assert max(chunk.get_total_buffer_size() for chunk in chunks) < 2_000_000
    assert len(chunks) < 70
