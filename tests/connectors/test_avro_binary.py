"""Avro's bytes give what the specification says, or are refused."""

import io
import json
import random
import struct
from fractions import Fraction

import fastavro
import pytest

from airflow_contracts.connectors.avro_binary import DAMAGE, MAX_EMPTY_VALUES, Input
from airflow_contracts.connectors.avro_schema import avro_type
from airflow_contracts.connectors.avro_values import AvroValues
from airflow_contracts.connectors.kafka.decoding import Decoder
from airflow_contracts.connectors.records import MAX_RECORD_BYTES, UnreadableError
from tests.connectors.test_avro import COUNTS, by_hand, encoded, logical, record
from tests.kit import checked


def longs(*numbers):
    return b"".join(encoded("long", number) for number in numbers)


def array(items):
    return {"type": "array", "items": items}


def fixed(size, name="F"):
    return {"type": "fixed", "name": name, "size": size}


def doubling(levels, leaf):
    """Each level uses the one below it twice."""
    inner = record("L0", a=leaf)
    for level in range(1, levels):
        inner = record(f"L{level}", a=inner, b=f"L{level - 1}")
    return inner


def as_messages(kind, *bodies):
    return Decoder(None, AvroValues(record("Row", v=kind))).decode(bodies)


def as_file(kind, *bodies):
    data = by_hand(record("Row", v=kind), "null", len(bodies), b"".join(bodies))
    return checked("columns: {v: {type: any}}", data, "in.avro")


ENUM = {"type": "enum", "name": "E", "symbols": ["a", "b"]}
MAP = {"type": "map", "values": "int"}
CENTS = logical("bytes", "decimal", precision=2, scale=2)
DAMAGED = {
    "enum below": (ENUM, longs(1), longs(-1)),
    "enum above": (ENUM, longs(1), longs(2)),
    "union below": (["null", "int"], longs(1, 5), longs(-1, 5)),
    "union above": (["string", "int"], longs(1, 5), longs(2, 5)),
    "long of 65 bits": ("long", b"\xff" * 9 + b"\1", b"\xff" * 9 + b"\3"),
    "long of 11 bytes": ("long", b"\x80\0", b"\x80" * 10 + b"\0"),
    "int of 33 bits": ("int", longs(-(2**31)), longs(2**31)),
    "int in a union": (["int", "string"], longs(0, 2**31 - 1), longs(0, 2**31)),
    "boolean": ("boolean", b"\1", b"\2"),
    "negative length": ("string", longs(1) + b"a", longs(-1) + b"a"),
    "huge length": ("bytes", longs(0), longs(2**63 - 1)),
    "half a character": ("string", longs(3) + b"\xed\x9f\xbf", longs(3) + b"\xed\xa0\x80"),
    "short double": ("double", bytes(8), bytes(7)),
    "short fixed": (fixed(2), b"ab", b"a"),
    "block size": (array("int"), longs(-2, 2, 7, 8, 1, 9, 0), longs(-2, 3, 7, 8, 1, 9, 0)),
    "negative block size": (array("null"), longs(-1, 0, 0), longs(-1, -1, 0)),
    "huge count": (array("int"), longs(1, 1, 0), longs(2**62, 1, 0)),
    "repeated key": (MAP, b"\2\2a\2\2\2b\4\0", b"\2\2a\2\2\2a\4\0"),
    "trailing byte": ("int", b"\2", b"\2\0"),
    "time below": (logical("int", "time-millis"), longs(0), longs(-1)),
    "time above": (logical("long", "time-micros"), longs(86_400 * 10**6 - 1), longs(86_400 * 10**6)),
    "decimal with no bytes": (CENTS, b"\2\0", b"\0"),
    "decimal beyond its precision": ([CENTS, "int"], b"\0\2\x9d", b"\0\2\x9c"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_refused_and_its_nearest_good_bytes_are_read(name):
    kind, good, bad = DAMAGED[name]
    assert as_messages(kind, good, bad, good).flaws == {1: "it does not fit its Avro schema"}
    assert "damaged" in as_file(kind, good, bad).rule("readable").message


@pytest.mark.parametrize("header", [longs(1, 2**62), longs(1, -1), b"\4" + b"\2k\0" * 2 + b"\0"])
def test_damage_in_a_files_header_is_refused(header):
    assert "damaged" in checked(COUNTS, b"Obj\1" + header + bytes(16), "in.avro").rule("readable").message


@pytest.mark.parametrize("item", ["null", record("Nothing"), fixed(0), record("Nulls", a="null")])
def test_values_that_take_no_bytes_are_limited(item):
    bodies = [longs(MAX_EMPTY_VALUES, 0), longs(2**62, 0), longs(-(2**62), 0, 0), longs(*[5000] * 3, 0)]
    decoded = as_messages(array(item), *bodies)
    assert len(json.loads(decoded.texts[0])["v"]) == MAX_EMPTY_VALUES
    assert list(decoded.flaws) == [1, 2, 3]
    assert all("limit of 10,000 values" in flaw for flaw in decoded.flaws.values())
    assert as_file(array(item), bodies[0]).report.rows.accepted == 1
    assert "limit of 10,000 values" in as_file(array(item), bodies[1]).rule("readable").message


def test_the_limit_holds_across_arrays_records_and_rows():
    assert "limit of 10,000" in as_messages(array(array("null")), longs(3, *[5000, 0] * 3, 0)).flaws[0]
    assert "limit of 10,000" in as_messages(doubling(40, record("Nothing")), b"").flaws[0]
    rows = by_hand(record("Row", n="null"), "null", 2**62, b"")
    assert "limit of 10,000" in checked(COUNTS, rows, "in.avro").rule("readable").message


def test_nulls_beside_bytes_are_not_limited():
    count = 3 * MAX_EMPTY_VALUES
    for item in (["null", "int"], record("Item", a="int", b="null")):
        assert len(json.loads(as_messages(array(item), longs(count) + bytes(count + 1)).texts[0])["v"]) == count


def test_a_short_schema_cannot_stand_for_a_huge_or_endless_value():
    with pytest.raises(UnreadableError, match="limit of 100,000 fields"):
        AvroValues(doubling(60, "int"))
    assert "limit of 64 levels" in as_messages(record("Loop", next="Loop"), b"").flaws[0]
    assert as_messages(["null", fixed(2**31 - 1)], *[b"\0"] * 100).texts.to_list() == ['{"v":null}'] * 100
    assert len(as_messages([logical("bytes", "decimal", precision=10**9, scale=10**9), "int"], b"\0\2\1").texts[0]) < 99


def test_a_long_record_is_refused():
    body = encoded("bytes", bytes(MAX_RECORD_BYTES))
    assert as_messages("bytes", body).flaws == {0: "it is over 32 MiB"}
    assert "limit of 32 MiB" in as_file("bytes", body).rule("readable").message


@pytest.mark.parametrize("kind", [fixed(-1), fixed("2"), ENUM | {"symbols": "ab"}, ENUM | {"symbols": [1]}, "Missing"])
def test_a_schema_that_is_not_valid_is_refused(kind):
    with pytest.raises(UnreadableError, match="not valid"):
        AvroValues(record("Row", v=kind))


def random_schema(rng, depth):
    name = f"N{rng.getrandbits(60)}"
    if not depth or rng.random() < 0.3:
        named = [ENUM | {"name": name}, fixed(rng.randint(1, 3), name)]
        return rng.choice([*"null boolean int long float double bytes string".split(), CENTS, *named])
    inner = random_schema(rng, depth - 1)
    fields = {f"f{number}": random_schema(rng, depth - 1) for number in range(rng.randrange(4))}
    unions = [] if inner == "null" or isinstance(inner, list) else [["null", inner], [inner, "null"]]
    return rng.choice([array(inner), {"type": "map", "values": inner}, record(name, **fields), *unions])


def random_value(rng, schema):
    """With its bytes. Arrays and maps are in several blocks, of both kinds."""
    if isinstance(schema, list):
        index = rng.randrange(len(schema))
        value, data = random_value(rng, schema[index])
        return value, longs(index) + data
    kind = schema if isinstance(schema, str) else schema["type"]
    if kind == "record":
        fields = [random_value(rng, field["type"]) for field in schema["fields"]]
        return tuple(value for value, _ in fields), b"".join(data for _, data in fields)
    if kind in ("array", "map"):
        values = []
        data = b""
        for count in rng.choices([1, 2], k=rng.randrange(3)):
            block = b""
            for _ in range(count):
                value, own = random_value(rng, schema.get("items") or schema["values"])
                key = str(len(values))
                values.append((key, value) if kind == "map" else value)
                block += encoded("string", key) + own if kind == "map" else own
            data += rng.choice([longs(count), longs(-count, len(block))]) + block
        return values, data + b"\0"
    if schema == CENTS:
        cents = rng.randint(-99, 99)
        return Fraction(cents, 100), encoded("bytes", cents.to_bytes(rng.randint(1, 3), signed=True))
    value = {
        "null": None,
        "boolean": rng.random() < 0.5,
        "int": rng.randrange(-(2**31), 2**31) >> rng.choice([0, 16, 28]),
        "long": rng.randrange(-(2**63), 2**63) >> rng.choice([0, 30, 60]),
        "float": rng.randint(-999, 999) / 8,
        "double": rng.uniform(-1e9, 1e9),
        "bytes": rng.randbytes(rng.randrange(3)),
        "string": rng.choice(["", "a", "é😀"]),
        "enum": rng.choice("ab"),
        "fixed": rng.randbytes(schema["size"]) if kind == "fixed" else None,
    }[kind]
    return value, encoded(schema, value)


class BySpecification:
    """A plain second reading, which asserts each thing that the specification asks."""

    def __init__(self, data):
        self.rest = data

    def take(self, size):
        assert 0 <= size <= len(self.rest)
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def number(self, bits=64):
        groups = self.take(1)
        while groups[-1] > 127:
            groups += self.take(1)
        zigzag = sum(byte % 128 * 128**at for at, byte in enumerate(groups))
        assert len(groups) <= bits // 7 + 1
        assert zigzag < 2**bits
        return -(zigzag + 1) // 2 if zigzag % 2 else zigzag // 2

    def choice(self, choices):
        index = self.number()
        assert index in range(len(choices))
        return choices[index]

    def items(self, read):
        items = []
        while count := self.number():
            size = self.number() if count < 0 else None
            before = len(self.rest)
            assert abs(count) <= MAX_EMPTY_VALUES
            items += [read() for _ in range(abs(count))]
            assert size in (None, before - len(self.rest))
        return items

    def value(self, schema):
        if isinstance(schema, list):
            return self.value(self.choice(schema))
        if schema == CENTS:
            unscaled = self.value("bytes")
            assert unscaled
            cents = int.from_bytes(unscaled, signed=True)
            assert abs(cents) < 100
            return Fraction(cents, 100)
        kind = schema if isinstance(schema, str) else schema["type"]
        value = {
            "null": lambda: None,
            "boolean": lambda: {b"\0": False, b"\1": True}[self.take(1)],
            "int": lambda: self.number(32),
            "long": self.number,
            "float": lambda: struct.unpack("<f", self.take(4))[0],
            "double": lambda: struct.unpack("<d", self.take(8))[0],
            "bytes": lambda: self.take(self.number()),
            "string": lambda: self.value("bytes").decode(),
            "enum": lambda: self.choice(schema["symbols"]),
            "fixed": lambda: self.take(schema["size"]),
            "record": lambda: tuple(self.value(field["type"]) for field in schema["fields"]),
            "array": lambda: self.items(lambda: self.value(schema["items"])),
            "map": lambda: self.items(lambda: (self.value("string"), self.value(schema["values"]))),
        }[kind]()
        assert kind != "map" or len({key for key, _ in value}) == len(value)
        return value


def comparable(value):
    """So that a NaN equals itself, and true does not equal 1."""
    if isinstance(value, list | tuple):
        return list(map(comparable, value))
    return repr(value) if isinstance(value, float | bool) else value


def ours(read, data):
    stream = io.BytesIO(data)
    try:
        return comparable(read(Input(stream.read, stream.tell))), stream.read()
    except DAMAGE:
        return "refused"


def specified(schema, data):
    reading = BySpecification(data)
    try:
        return comparable(reading.value(schema)), reading.rest
    except (AssertionError, KeyError, UnicodeError):
        return "refused"


def mutated(rng, data):
    at = rng.randint(0, len(data))
    new = rng.choice([b"", b"\1", b"\2", b"0", rng.randbytes(1), b"\xff" * rng.choice([1, 4, 9])])
    return data[:at] + new + data[at + rng.randrange(2) :]


def test_random_bytes_give_what_the_specification_says():
    rng = random.Random(1)
    outcomes = []
    for _ in range(400):
        schema = random_schema(rng, 3)
        read = avro_type(schema).read
        value, data = random_value(rng, schema)
        assert ours(read, data) == (comparable(value), b"")
        rewritten = encoded(schema, fastavro.schemaless_reader(io.BytesIO(data), schema))
        assert ours(read, rewritten) == (comparable(value), b"")
        for _ in range(20):
            damaged = mutated(rng, data)
            try:
                found = ours(read, damaged)
            except UnreadableError:
                continue  # beyond a limit
            assert found == specified(schema, damaged), (schema, damaged)
            outcomes.append(found == "refused")
    assert 2000 < sum(outcomes) < len(outcomes) - 2000
