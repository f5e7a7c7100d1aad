"""Avro files."""

import io
import json
import uuid
import zlib
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import pyarrow as pa
import pytest

from tests.gate.test_replay_agrees import assert_agreement
from tests.kit import checked, write

BAD = object()
ID = uuid.UUID(int=7)
NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
SECONDS = int(NOON.timestamp())
COUNTS = "columns: {n: {type: integer}}"
SYNC = b"sixteen bytes..."


def record(title, **fields):
    return {"type": "record", "name": title, "fields": [{"name": name, "type": kind} for name, kind in fields.items()]}


def logical(base, meaning, **more):
    return {"type": base, "logicalType": meaning, **more}


def avro(rows, codec="null", **fields):
    file = io.BytesIO()
    fastavro.writer(file, record("shop.Row", **fields), rows, codec, sync_interval=100, sync_marker=SYNC)
    return file.getvalue()


def encoded(schema, value):
    file = io.BytesIO()
    fastavro.schemaless_writer(file, schema, value)
    return file.getvalue()


def by_hand(schema, codec, count, block):
    metadata = {"avro.schema": json.dumps(schema).encode(), "avro.codec": codec.encode()}
    header = b"Obj\x01" + encoded({"type": "map", "values": "bytes"}, metadata) + SYNC
    return header + encoded("long", count) + encoded("bytes", block) + SYNC


MONEY = logical("bytes", "decimal", precision=38, scale=3)
LARGE = Decimal("12345678901234567890123456789012345.670")
DAY = logical("int", "date")
CASES = [
    ("type: integer", "long", [2**63 - 1, -(2**63)], None),
    ("type: integer", "string", ["1"], [BAD]),
    ("type: boolean", "boolean", [True, False], None),
    ("type: number, max: 0.1", "float", [0.1, float("nan")], [0.1, BAD]),
    ("type: number", "double", [0.1 + 0.2], None),
    ("type: decimal, scale: 2", MONEY, [LARGE, Decimal("-0.010"), Decimal("0.001")], [LARGE, Decimal("-0.01"), BAD]),
    ("type: integer", logical("fixed", "decimal", name="D", size=20, precision=45), [Decimal(-5)], [-5]),
    ("type: number", logical("bytes", "decimal", precision=99, scale=1), [Decimal("1.5")], [1.5]),
    ("type: date", DAY, [date(1, 1, 1), 2**31 - 1], [date(1, 1, 1), BAD]),
    ("type: timestamp", logical("long", "timestamp-millis"), [SECONDS * 10**3, 2**62], [NOON, BAD]),
    ("type: timestamp", logical("long", "timestamp-micros"), [SECONDS * 10**6], [NOON]),
    ("type: timestamp", logical("long", "timestamp-nanos"), [SECONDS * 10**9, 1], [NOON, BAD]),
    ("type: timestamp", logical("long", "local-timestamp-millis"), [SECONDS * 10**3], [NOON.replace(hour=17)]),
    ("type: timestamp", logical("long", "local-timestamp-micros"), [SECONDS * 10**6], [NOON.replace(hour=17)]),
    ("type: timestamp", logical("long", "local-timestamp-nanos"), [SECONDS * 10**9], [NOON.replace(hour=17)]),
    ("type: integer", logical("int", "time-millis"), [5], [BAD]),
    ("type: string", logical("string", "uuid"), [str(ID)], None),
    ("type: string", logical("fixed", "uuid", name="U", size=16), [ID.bytes], [str(ID)]),
    ("type: string", {"type": "enum", "name": "E", "symbols": ["new", "done"]}, ["done"], None),
    ("type: string", {"type": "fixed", "name": "F", "size": 2}, [b"ab", b"\xff\xff"], ["ab", BAD]),
    ("type: string", logical("fixed", "duration", name="P", size=12), [bytes(12)], [BAD]),
    ("type: string", logical("bytes", "big-decimal"), [b"abc"], [BAD]),
    (
        "type: array, items: {type: decimal, scale: 3}",
        {"type": "array", "items": ["null", MONEY]},
        [[LARGE, None]],
        None,
    ),
    (
        "type: object, columns: {a: {type: object, columns: {day: {type: date}}}, b: {type: any}}",
        record("Outer", a=record("Inner", day=DAY), b="shop.Inner"),
        [{"a": {"day": 1}, "b": {"day": 2}}],
        [{"a": {"day": date(1970, 1, 2)}, "b": '{"day": "1970-01-03"}'}],
    ),
    ("type: object, columns: {a: {type: date}}", {"type": "map", "values": DAY}, [{"a": NOON.date()}], None),
    ("type: integer", ["long", "string", DAY], [7, "7", NOON.date()], [7, BAD, BAD]),
    ("type: number, max: 0.1", ["float", "string"], [0.1, float("nan")], [0.1, BAD]),
    ("type: number", ["string", "double"], [0.5, float("nan")], [0.5, BAD]),
    ("type: timestamp", ["string", logical("long", "timestamp-millis")], [NOON, NOON.isoformat()], [NOON, NOON]),
    (
        "type: any",
        [MONEY, "boolean", logical("fixed", "duration", name="Q", size=3)],
        [LARGE, ("shop.Q", b"abc")],
        [str(LARGE), '{"base64": "YWJj"}'],
    ),
    ("type: array, items: {type: integer}", {"type": "array", "items": ["int", "boolean"]}, [[1], [True]], [[1], BAD]),
    ("type: any", record("Node", next=["null", "Node"]), [{"next": {"next": None}}], ['{"next": {"next": null}}']),
    ("type: any", record("Nothing"), [{}], ["{}"]),
]


def nullable(kind):
    return ["null", *kind] if isinstance(kind, list) else [kind, "null"]


@pytest.mark.parametrize(("column", "kind", "values", "expected"), CASES)
def test_a_value_is_kept_exactly_or_fails_type(column, kind, values, expected):
    data = avro([{"v": value} for value in [*values, None]], v=nullable(kind))
    result = checked(f"tolerance: 100%\ntimezone: America/New_York\ncolumns: {{v: {{{column}}}}}", data, "in.avro")
    expected = expected or values
    assert list(result.bad) == [row for row, value in enumerate(expected, 1) if value is BAD]
    assert all(rule.endswith(".type") for rule in result.failed)
    assert result.values("v") == [value for value in expected if value is not BAD] + [None]


@pytest.mark.parametrize("repairing", [False, True])
def test_a_replay_and_a_release_give_what_a_check_gives(tmp_path, repairing):
    cases = {f"c{number}": case for number, case in enumerate(CASES)}
    rows = [{"n": 0}, *({"n": -1, name: value} for name, case in cases.items() for value in case[2])]
    data = avro(rows, n="int", **{name: nullable(case[1]) for name, case in cases.items()})
    columns = {name: f"{{{case[0]}}}" for name, case in cases.items()}
    assert_agreement(columns, write(tmp_path / "in.avro", data), repairing)


def test_undeclared_columns_keep_their_types():
    row = {"n": 1, "price": LARGE, "at": time(7, 30), "tags": {"a": 1}, "either": 2}
    kinds = {"at": logical("long", "time-micros"), "tags": {"type": "map", "values": "int"}}
    data = avro([row], n="int", price=MONEY, either=["string", "int"], **kinds)
    result = checked(COUNTS, data, "in.bin", {"format": "avro"})
    assert result.accepted.to_pylist() == [row | {"tags": [("a", 1)], "either": "2"}]


ROWS = [{"n": n} for n in range(300)]
ROW = record("Row", n="int")


def snappy(data, checksum):
    return pa.compress(data, "snappy", asbytes=True) + zlib.crc32(checksum).to_bytes(4)


@pytest.mark.parametrize("codec", ["null", "deflate", "bzip2", "xz"])
@pytest.mark.parametrize("chunk_bytes", [2**25, 999])
def test_blocks_and_chunks_lose_no_row(codec, chunk_bytes):
    result = checked(COUNTS, avro(ROWS, codec, n="int"), "in.avro", chunk_bytes=chunk_bytes)
    assert result.accepted.to_pylist() == ROWS


def test_snappy_and_zstandard_need_no_other_package():
    block = b"".join(encoded(ROW, row) for row in ROWS)
    for codec, packed in {
        "snappy": snappy(block, block),
        "zstandard": pa.compress(block, "zstd", asbytes=True),
    }.items():
        assert checked(COUNTS, by_hand(ROW, codec, len(ROWS), packed), "in.avro").accepted.to_pylist() == ROWS
        assert checked(COUNTS, by_hand(ROW, codec, len(ROWS), packed[:-1]), "in.avro").failed == {"readable": 1}


def test_a_file_with_no_rows_still_has_its_columns():
    result = checked(
        "row_count: {min: 0}\ncolumns: {id: {type: integer, required: true}}", avro([], n="int"), "in.avro"
    )
    assert "id.present" in result.failed


WHOLE = avro(ROWS, n="int")
NODE = record("Node", n=["null", "Node"])
BROKEN = {
    "empty": (b"", "it is empty"),
    "text": (b"n\n1\n", "not Avro"),
    "cut in the header": (WHOLE[:40], "cut short"),
    "cut in a block": (WHOLE[:-20], "cut short"),
    "cut in the last marker": (WHOLE[:-1], "cut short"),
    "cut in a count": (WHOLE + b"\x80", "cut short"),
    "another marker": (WHOLE[:-1] + b"!", "damaged"),
    "more rows than it says": (by_hand(ROW, "null", 1, b"\x02\x04"), "damaged"),
    "fewer rows than it says": (by_hand(ROW, "null", 3, b"\x02\x04"), "damaged"),
    "wrong checksum": (by_hand(ROW, "snappy", 1, snappy(b"\x02", b"\x04")), "damaged"),
    "not UTF-8": (by_hand(record("Row", n="string"), "null", 1, b"\x02\xff"), "damaged"),
    "codec": (by_hand(ROW, "lzo", 1, b"\x02"), "its codec is none of"),
    "schema": (by_hand(record("Row", n="Missing"), "null", 1, b"\x02"), "schema is not valid"),
    "no records": (by_hand("int", "null", 1, b"\x02"), "not records"),
    "names": (avro([], n="int", N="int"), "both named"),
    "deep": (by_hand(NODE, "null", 1, b"\x02" * 64 + b"\0"), "limit of 64 levels"),
    "deeper": (by_hand(NODE, "null", 1, b"\x02" * 200_000 + b"\0"), "limit of 64 levels"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_a_verdict(name):
    data, words = BROKEN[name]
    result = checked(COUNTS, data, "in.avro")
    assert result.report.verdict == "failed"
    assert words in result.rule("readable").message
