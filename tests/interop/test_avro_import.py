import io
import json
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import pytest

from airflow_contracts import ContractError, load_contract
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.interop.contract_files import contracts_in, find_contract, import_contract
from tests.kit import checked, write

NOW = datetime(2026, 10, 20, 1, 2, 3, 4000, UTC)
ID = uuid.UUID("12345678-1234-4234-8234-123456789abc")


def logical(kind, name, /, **keys):
    return {"type": kind, "logicalType": name, **keys}


def record(name, fields, **keys):
    members = [{"name": key, "type": kind} for key, kind in fields.items()]
    return {"type": "record", "name": name, "fields": members, **keys}


def loaded(tmp_path, schema):
    return load_contract(write(tmp_path / "order.avsc", json.dumps(schema)))


def written(schema, *rows):
    data = io.BytesIO()
    fastavro.writer(data, schema, rows)
    return data.getvalue()


TYPES = {
    "flag": ("boolean", True, "a boolean"),
    "small": ("int", -(2**31), "an integer"),
    "large": ("long", 2**63 - 1, "an integer"),
    "narrow": ("float", 0.1, "a number"),
    "wide": ("double", 1e300, "a number"),
    "text": ("string", "", "a string"),
    "maybe": (["null", "string"], None, "a string"),
    "day": (logical("int", "date"), date(2026, 1, 2), "a date"),
    "ms": (logical("long", "timestamp-millis"), NOW, "a timestamp"),
    "us": (logical("long", "local-timestamp-micros"), NOW.replace(tzinfo=None), "a timestamp"),
    "ns": (logical("long", "timestamp-nanos"), 1_700_000_000_123_456_789, "a timestamp"),
    "price": (logical("bytes", "decimal", precision=6, scale=2), Decimal("-9999.99"), "a decimal(6, 2)"),
    "id": (logical("string", "uuid"), ID, "a string"),
    "packed": (logical("fixed", "uuid", name="Id", size=16), ID.bytes, "a string"),
    "state": ({"type": "enum", "name": "State", "symbols": ["NO", "null"]}, "null", "a string"),
    "again": ("State", "NO", "a string"),
    "list": ({"type": "array", "items": ["null", "shop.State"]}, ["NO", None], "an array"),
    "point": (record("geo.Point", {"x": "int"}), {"x": 1}, "an object"),
    "odd": (logical("long", "money"), 5, "an integer"),
    "clock": (logical("int", "time-millis"), time(1, 2), None),
    "huge": (logical("bytes", "decimal", precision=50), Decimal(10**45), None),
    "raw": ("bytes", b"\xff", None),
    "hash": ({"type": "fixed", "name": "Hash", "size": 2}, b"\xff\0", None),
    "labels": ({"type": "map", "values": "long"}, {"a": 1, "A": 2}, None),
    "empty": (record("Empty", {}), {}, None),
    "cased": (record("Cased", {"a": "int", "A": "int"}), {"a": 1, "A": 2}, None),
    "nothing": ("null", None, None),
    "either": (["int", "string"], "x", None),
}


@pytest.mark.parametrize("is_nested", [False, True])
def test_data_written_with_a_schema_passes_its_contract(tmp_path, is_nested):
    """Nested, the union makes the whole record be judged as JSON."""
    schema = record("shop.Order", {name: kind for name, (kind, _, _) in TYPES.items()})
    row = {name: value for name, (_, value, _) in TYPES.items()}
    if is_nested:
        schema = record("Envelope", {"order": schema})
        row = {"order": row}
    contract = loaded(tmp_path, schema)
    columns = contract.columns["order"].parts if is_nested else contract.columns.values()
    assert [None if column.untyped else column.noun for column in columns] == [noun for _, _, noun in TYPES.values()]
    listed = {rule.sentence.split()[0].removeprefix("order.") for rule in contract.rules_of(Unenforced)}
    assert listed == {"odd", *(name for name, (_, _, noun) in TYPES.items() if noun is None)}
    result = checked(contract, written(schema, row), "in.avro")
    assert result.bad == {}
    assert result.report.verdict == "passed"


def test_what_the_schema_forbids_is_refused(tmp_path):
    contract = loaded(tmp_path, record("Order", {"n": "int", "state": TYPES["state"][0], "note": ["null", "string"]}))
    rows = '{"n": 1, "state": "NO"}\n{"n": 2147483648, "state": "NO"}\n{"n": 1, "state": "X"}\n{"n": 1}'
    assert checked(contract, rows, "in.jsonl").bad == {2: ["n.range"], 3: ["state.allowed"], 4: ["state.required"]}


def test_an_older_writer_passes_by_aliases_and_defaults(tmp_path):
    fields = [
        {"name": "total", "type": "long", "aliases": ["amount", "unit"], "doc": "In cents."},
        {"name": "unit", "type": "string", "default": "EUR"},
    ]
    contract = loaded(tmp_path, record("Order", {}) | {"fields": fields})
    assert contract.columns["total"].description == "In cents."
    assert [rule.name for rule in contract.rules_of(Unenforced)] == ["total_alias", "unit_default"]
    old = written(record("Order", {"amount": "long"}), {"amount": 5})
    assert checked(contract, old, "in.avro").report.verdict == "passed"


def test_recursion_ends_and_marks_within_untyped_values_count(tmp_path):
    person = record("Person", {}) | {"fields": [{"name": "mail", "type": "string", "confluent:tags": ["PII"]}]}
    schema = record("Node", {"who": person, "by": {"type": "map", "values": "Person"}, "n": "int"})
    schema["fields"].append({"name": "next", "type": ["null", "Node"], "x-retention": "7d"})
    contract = loaded(tmp_path, schema)
    assert contract.personal == {"who.mail", "by", "next"}
    assert [rule.name for rule in contract.rules_of(Unenforced)] == ["by_type", "next_type", "next_x_retention"]
    last = {"who": {"mail": "a"}, "by": {}, "n": 1, "next": None}
    assert checked(contract, written(schema, last | {"next": last}), "in.avro").report.verdict == "passed"


def test_a_file_is_found_named_and_owned(tmp_path):
    first = record("a.Order", {"line": record("Line", {"n": "int"})}, doc="An order.")
    second = record("a.Refund", {"line": "Line"}, **{"x-owner": "care", "x-version": "2.1"})
    file = write(tmp_path / "shop.avsc", json.dumps([first, second]))
    write(tmp_path / "state.avsc", json.dumps(TYPES["state"][0]))
    write(tmp_path / "named.avsc", json.dumps({"Order": first}))
    assert [path.name for path in contracts_in(tmp_path)] == ["shop.avsc#Order", "shop.avsc#Refund"]
    order = import_contract(file, "Order", None)
    assert (order.contract.owner, order.contract.version) == ("default", "1.0.0")
    assert order.contract.description == "An order."
    assert "--owner" in order.notes[-1]
    refund = load_contract(find_contract("shop#Refund", [tmp_path]))
    assert (refund.owner, refund.version) == ("care", "2.1.0")


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        (record("A", {"a": "strng"}), 'at #/fields/0/type: the type "strng" is not defined. Did you mean "string"'),
        (record("A", {"a": {"type": "array"}}), "items: it is not an Avro type"),
        (record("A", {"a": {"type": "enum", "name": "E"}}), "symbols"),
        (record("A", {"a": "int", "A": "int"}), "two fields"),
        (record("A", {}), "no fields"),
        ({"type": "record", "fields": []}, 'no "name"'),
        ("string", "nothing to check"),
    ],
)
def test_a_schema_that_cannot_be_read_says_why(tmp_path, schema, said):
    with pytest.raises(ContractError, match=said):
        loaded(tmp_path, schema)
