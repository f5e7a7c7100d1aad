"""How a message's bytes become a row, on the real broker."""

import base64
import io
import json
import uuid
from datetime import UTC, datetime
from decimal import Decimal

import fastavro
import pytest

from airflow_contracts import SourceError, UsageError, replay
from airflow_contracts.base.locations import locate
from airflow_contracts.connectors import records, undeclared
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.files import json_lines
from airflow_contracts.connectors.files.listing import find_files
from airflow_contracts.gate.freshness import look
from demo.local_registry import Registry, serving
from tests.kit import AS_OF, Checked, contract, write

LENIENT = "tolerance: 100%\n"
AMOUNT = {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 2}
TIME = {"type": "long", "logicalType": "timestamp-micros"}
FIRST = {"type": "record", "name": "E", "fields": [{"name": "n", "type": "long"}]}
SECOND = FIRST | {"fields": [{"name": "amount", "type": AMOUNT}, {"name": "at", "type": TIME}, *FIRST["fields"]]}
EVENTS = LENIENT + "columns: {n: {type: integer}, amount: {type: decimal, scale: 2}, at: {type: timestamp}}"


def avro(schema, value):
    data = io.BytesIO()
    fastavro.schemaless_writer(data, schema, value)
    return data.getvalue()


def framed(known, body):
    return b"\0" + known["id"].to_bytes(4) + body


def flaws(result):
    return {one["offset"]: one["reasons"][0]["message"].rpartition("(")[2][:-1] for one in result.quarantined}


@pytest.fixture
def registry():
    with serving(known := Registry()) as url:
        known.url = url
        yield known


def test_json_is_read_as_producers_send_it_and_a_replay_agrees(gate, topic, store):
    good = [b'{"n": 9007199254740993}', b'\xef\xbb\xbf{\r\n  "n": 2\r\n}\n', b'\0\0\0\0\7{"n": 3}']
    bad = [b"", b"[1]", b'{"n": 1}{"n": 2}', b'{"n": 1, "s": "a\nb"}', b'{"s": "\xe9"}', b"\0\0\0\0\7\2", b'{"x": 1}']
    topic.send(*good, *bad)
    result = gate(EVENTS, topic.source())
    assert result.values("n") == [2**53 + 1, 2, 3]
    assert list(flaws(result)) == list(range(3, 10))
    assert "registry_conn_id" in flaws(result)[8]
    again = Checked.of(replay(contract(EVENTS), store=store, batch="b"))
    assert [(one["offset"], one["data"]) for one in again.quarantined] == [
        (one["offset"], one["data"]) for one in result.quarantined
    ]


def test_each_message_is_read_by_its_writers_schema(gate, topic, registry):
    first = registry.add("s", FIRST)
    second = registry.add("s", SECOND)
    value = {"n": 2, "amount": Decimal("12345678901234567890.10"), "at": datetime(2026, 1, 2, 3, 4, 5, 6, UTC)}
    topic.send(framed(first, avro(FIRST, {"n": 1})), framed(second, avro(SECOND, value)))
    topic.send(framed(registry.add("j", {"type": "object"}, "JSON"), b'{"n": 3}'), {"n": 4})
    topic.send(avro(FIRST, {"n": 5}), headers={"__value_schema_id": b"\1" + uuid.UUID(first["guid"]).bytes})
    topic.send(framed(second, b"\2"), framed(first, b"\2\2"), framed({"id": 99}, b"\2"))
    topic.send(framed(registry.add("p", 'syntax = "proto3";', "PROTOBUF"), b"\0\x08\1"))
    result = gate(EVENTS, topic.source(registry_conn_id=registry.url))
    assert result.values("n") == [1, 2, 3, 4, 5]
    assert result.accepted.to_pylist()[1] == value
    assert flaws(result) == {
        5: "it does not fit its Avro schema",
        6: "it does not fit its Avro schema",
        7: "the registry does not have its schema",
        8: "it is Protobuf, which cannot be read: send JSON or Avro",
    }


def test_a_registry_that_is_down_is_a_fault(gate, topic, registry):
    topic.send(framed(registry.add("s", FIRST), avro(FIRST, {"n": 1})))
    source = topic.source(registry_conn_id=registry.url)
    registry.outage = (503, {})
    with pytest.raises(SourceError):
        gate(EVENTS, source)
    registry.outage = None
    assert gate(EVENTS, source).values("n") == [1]


def test_a_protobuf_topic_is_refused_and_a_stray_message_in_another_is_only_bad(gate, topic, registry):
    source = topic.source(registry_conn_id=registry.url)
    protobuf = framed(registry.add("p", 'syntax = "proto3";', "PROTOBUF"), b"\0\x08\1")
    topic.send(b"ping")
    gate(EVENTS, source, "no record")
    topic.send(protobuf)
    for batch in ("first", "first"):
        with pytest.raises(UsageError, match="carries Protobuf"):
            gate(EVENTS, source, batch)
    topic.send({"n": 1})
    gate(EVENTS, source, "second")
    topic.send(protobuf)
    assert flaws(gate(EVENTS, source, "third")) == {3: "it is Protobuf, which cannot be read: send JSON or Avro"}


def test_a_header_and_a_key_may_have_the_name_of_a_member(gate, topic):
    body = """
tolerance: 100%
extra_columns: block
columns:
  id: {type: integer}
  header.id: {type: string, from: header, required: true}
  key.id: {type: integer, from: key}
"""
    topic.send({"id": 1}, headers={"ID": "a"}, key=b'{"id": 2}')
    topic.send({"id": 3})
    result = gate(body, topic.source())
    assert result.accepted.to_pylist() == [{"id": 1, "header.id": "a", "key.id": 2}]
    assert result.bad == {2: ["header.id.required"]}


@pytest.mark.parametrize(("kind", "value"), [("number", 2.0), ("integer", 2), ("decimal, scale: 1", Decimal(2))])
def test_an_avro_decimal_is_a_number(kind, value, gate, topic, registry):
    topic.send(framed(registry.add("s", SECOND), avro(SECOND, {"n": 1, "amount": Decimal("2.00"), "at": AS_OF})))
    result = gate(f"columns: {{amount: {{type: {kind}}}}}", topic.source(registry_conn_id=registry.url))
    assert result.values("amount") == [value]


def test_bare_avro_is_read_by_the_schema_that_is_named(gate, topic, tmp_path):
    topic.send(avro(FIRST, {"n": 0}), avro(FIRST, {"n": -(2**63)}), b"")
    result = gate(EVENTS, topic.source(avro_schema=str(write(tmp_path / "e.avsc", json.dumps(FIRST)))))
    assert result.values("n") == [0, -(2**63)]
    assert list(flaws(result)) == [2]


def test_an_avro_map_is_an_object(gate, topic, tmp_path):
    maps = {"type": "array", "items": ["null", {"type": "map", "values": TIME}]}
    schema = FIRST | {"fields": [{"name": "v", "type": maps}]}
    rows = [{"v": [{"at": AS_OF}, None]}]
    topic.send(avro(schema, rows[0]))
    body = "columns: {v: {type: array, items: {type: object, columns: {at: {type: timestamp}}}}}"
    result = gate(body, topic.source(avro_schema=str(write(tmp_path / "e.avsc", json.dumps(schema)))))
    assert result.accepted.to_pylist() == rows


def test_damaged_avro_is_quarantined_with_its_bytes(gate, topic, tmp_path):
    fields = [{"name": "n", "type": ["null", "long"]}, {"name": "gaps", "type": {"type": "array", "items": "null"}}]
    bad = [b"\1\2\0", b"\0" + avro("long", 2**62) + b"\0"]
    topic.send(b"\2\2\0", *bad)
    schema = write(tmp_path / "e.avsc", json.dumps(FIRST | {"fields": fields}))
    result = gate(EVENTS, topic.source(avro_schema=str(schema)))
    assert result.values("n") == [1]
    assert result.bad == {2: ["record"], 3: ["record"]}
    assert [base64.b64decode(one["data"].removeprefix("base64:")) for one in result.quarantined] == bad
    assert "limit of 10,000 values" in flaws(result)[2]


def test_columns_come_from_headers_and_the_key_and_make_the_consumer_idempotent(gate, topic, store):
    body = """
tolerance: 100%
extra_columns: keep
primary_key: [event_id]
deduplicate: 7d
columns:
  event_id: {type: string, from: header, required: true, aliases: [ce_id]}
  tries: {type: integer, from: header}
  shop: {type: string, from: key}
  n: {type: integer, min: 0}
"""
    topic.send({"n": 1}, {"n": 1}, key=b"12", headers=[("event_id", b"old"), ("Event_ID", b'e"1'), ("tries", b"2")])
    topic.send({"n": 2, "event_id": "e2"}, key=b'{"shop": "Solo"}', headers={"ce_id": b"e2"})
    topic.send({"event_id": "other"}, headers={"event_id": b"e3"})
    topic.send({"n": 4, "event_id": "only in the value"})
    topic.send({"n": 5}, headers={"event_id": b"\xff"})
    topic.send({"n": -6}, key=b"k", headers={"event_id": b"e6"})
    first = gate(body, topic.source(), "first")
    assert first.accepted.to_pylist() == [
        {"event_id": 'e"1', "tries": 2, "shop": "12", "n": 1, "value.event_id": None},
        {"event_id": "e2", "tries": None, "shop": "Solo", "n": 2, "value.event_id": None},
        {"event_id": "e3", "tries": None, "shop": None, "n": None, "value.event_id": "other"},
    ]
    assert first.report.rows.skipped == 1
    assert flaws(first)[5] == "event_id: it is not UTF-8 text"
    repaired = Checked.of(replay(contract(body), store=store, batch="first", where="n = -6", set="n = 6"))
    assert (repaired.values("event_id"), repaired.values("shop")) == (["e6"], ["k"])

    topic.send({"n": 2}, key=b"Solo", headers={"event_id": b"e2"}, partition=1)
    assert gate(body, topic.source(), "second").report.rows.skipped == 1


def test_a_time_beyond_any_calendar_is_not_wrapped_into_this_century(gate, topic, tmp_path):
    far = (20455 + int(65536 * 365.2425)) * 86_400_000_000
    stop = {"type": "record", "name": "Stop", "fields": [{"name": "at", "type": TIME}]}
    fields = [{"name": "at", "type": TIME}, {"name": "stops", "type": {"type": "array", "items": ["null", stop]}}]
    schema = FIRST | {"fields": fields}
    topic.send(avro(schema, {"at": far, "stops": [None, {"at": 0}, {"at": far}]}), avro(schema, {"at": 0, "stops": []}))
    result = gate(EVENTS, topic.source(avro_schema=str(write(tmp_path / "e.avsc", json.dumps(schema)))))
    assert result.bad == {1: ["at.type"]}
    stops = [None, {"at": "1970-01-01 00:00:00.000000Z"}, {"at": f"{far} us since 1970"}]
    assert result.quarantined[0]["data"] == {"at": f"{far} us since 1970", "stops": stops}


def test_one_odd_message_takes_no_other_with_it(gate, topic, registry, monkeypatch):
    answer = registry.answer
    monkeypatch.setattr(registry, "answer", lambda *ask: (404, {}) if "/guids/" in ask[1] else answer(*ask))
    topic.send({"n": 1}, {f"k{number}": 0 for number in range(10_001)})
    topic.send({"n": 3}, headers={"__value_schema_id": b"\1" + uuid.uuid4().bytes})
    topic.send_with_header_named(b"caf\xe9", b'{"n": 4}')
    body = LENIENT + "columns: {n: {type: integer}, trace: {type: string, from: header}}"
    result = gate(body, topic.source(registry_conn_id=registry.url, dead_letter=True))
    assert result.values("n") == [1]
    assert flaws(result) == {
        1: "it has over 5,000 members",
        2: "the registry does not have its schema",
        3: "trace: a header's name is not UTF-8 text",
    }
    assert "contracts.headers" in dict(topic.dead_letters("schema")[2].headers())


@pytest.mark.parametrize("tolerance", ["100%", "0"])
def test_an_undeclared_member_blocks_only_its_own_message(tolerance, gate, topic, store):
    body = f"""
tolerance: {tolerance}
primary_key: [n]
deduplicate: 1d
columns:
  n: {{type: integer}}
  items: {{type: array, items: {{type: object, columns: {{sku: {{type: string}}}}}}}}
"""
    closed = contract(body + "extra_columns: block")
    topic.send({"n": 1, "x": 1}, {"n": 1, "x": None, "items": [{"y": None}]}, {"n": 3, "items": [{}, {"y": 1}]}, b"?")
    first = gate(closed, topic.source())
    assert first.bad == {1: ["record"], 3: ["record"], 4: ["record"]}
    assert flaws(first)[2] == "it has a member that the contract does not declare"
    assert Checked.of(replay(closed, store=store, batch="b")).bad == first.bad
    opened = contract(body.replace("tolerance: 0", "tolerance: 50%") + "extra_columns: drop")
    assert 3 in Checked.of(replay(opened, store=store, batch="b")).values("n")


def test_the_sensor_reads_every_key_of_a_closed_message_and_only_the_time_of_a_file(topic, tmp_path):
    closed = contract("extra_columns: block\nfreshness: {column: at, max_age: 1h}\ncolumns: {at: {type: timestamp}}")
    records = [{"at": "2020-01-01T00:00:00Z"}, {"at": AS_OF.isoformat(), "x": 1}]
    topic.send(*records)
    assert not look(closed, topic.source(), AS_OF).fresh
    file = write(tmp_path / "in.jsonl", "\n".join(map(json.dumps, records)))
    batch = Batch(closed, find_files(file, locate))
    batch.open()
    assert {key for chunk in batch.chunks(only=[closed.columns["at"]]) for key in chunk.records.cells} == {"at"}


def test_a_key_may_have_the_registrys_framing(gate, topic, registry):
    body = LENIENT + "columns: {n: {type: integer, from: key}, x: {type: integer}}"
    topic.send({"x": 1}, key=framed(registry.add("k", '"long"'), avro("long", 7)))
    topic.send({}, key=framed(registry.add("r", FIRST), avro(FIRST, {"n": 8})))
    topic.send({"x": 3}, key=(9).to_bytes(8))
    result = gate(body, topic.source(registry_conn_id=registry.url))
    assert result.values("n") == [7, 8]
    assert list(flaws(result)) == [2]


@pytest.mark.parametrize(("name", "sent"), [("café", r"caf\u00e9"), ("größe", "größe"), ("id", r"\u0069d")])
def test_a_member_that_repeats_the_key_is_no_extra_however_it_is_spelled(name, sent, gate, topic):
    topic.send(f'{{"{sent}": 7}}'.encode(), key=b"7")
    result = gate(f"extra_columns: block\ncolumns: {{{name}: {{type: string, from: key}}}}", topic.source())
    assert result.values(name) == ["7"]


def test_a_key_that_is_broken_json_is_no_value(gate, topic):
    topic.send({}, key=b'{"id": 1, "who": "Budi"')
    topic.send({}, key=b"{shop}:1")
    result = gate("tolerance: 50%\ncolumns: {id: {type: string, from: key}}", topic.source())
    assert result.values("id") == ["{shop}:1"]
    assert flaws(result) == {0: "id: not valid JSON"}


def test_a_replay_does_not_take_a_member_for_a_header_that_was_not_kept(gate, topic, store):
    topic.send({"n": -1, "shop": "of the value"}, headers={"shop": "of the header"})
    gate("columns: {n: {type: integer, min: 0}}", topic.source())
    newer = contract("columns: {n: {type: integer}, shop: {type: string, from: header}}")
    with pytest.raises(UsageError, match="another part of a message"):
        replay(newer, store=store, batch="b")


@pytest.mark.parametrize("inside", [False, True])
def test_messages_with_too_many_members_between_them_hold_no_other_back(inside, gate, topic, monkeypatch):
    for module in (records, undeclared, json_lines):
        monkeypatch.setattr(module, "MAX_COLUMNS", 10)
    wide = [{f"k{number}_{member}": 1 for member in range(4)} for number in range(4)]
    topic.send(*({"n": n, **({"o": one} if inside else one)} for n, one in enumerate(wide)), {"n": 4})
    body = "tolerance: 50%\ncolumns: {n: {type: integer, unique: true}, o: {type: object, columns: {a: {type: any}}}}"
    result = gate(body, topic.source())
    assert result.values("n") == [0, 1, 4]
    assert list(flaws(result)) == [2, 3]


def test_an_avro_map_with_too_many_members_is_one_bad_message(gate, topic, registry):
    schema = {"type": "map", "values": "int"}
    topic.send({"n": 1}, framed(registry.add("m", schema), avro(schema, {f"k{n}": 1 for n in range(11_000)})))
    result = gate(EVENTS, topic.source(registry_conn_id=registry.url))
    assert flaws(result) == {1: "it has over 5,000 members"}
