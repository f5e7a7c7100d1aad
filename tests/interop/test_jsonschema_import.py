import json

import pytest
import yaml

from airflow_contracts import ContractError, load_contract
from airflow_contracts.interop.contract_files import contracts_in
from tests.kit import checked, write

DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 7))
TEXT = {"type": "string"}


@pytest.fixture
def load(tmp_path):
    return lambda schema: load_contract(write(tmp_path / "a/b/c/orders.schema.json", json.dumps(schema)))


@pytest.fixture
def keys(load):
    return lambda schema: yaml.safe_load(load(schema).text)


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


@pytest.mark.parametrize(
    ("schema", "column"),
    [
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, {"type": "number", "greater_than": 0}),
        ({"type": "number", "maximum": 5, "exclusiveMaximum": False}, {"type": "number", "max": 5}),
        ({"type": "integer", "maximum": 2**53 + 1, "minLength": 3}, {"type": "integer", "max": 2**53 + 1}),
        ({"allOf": [{"enum": ["a", "b", 1]}, {"enum": ["b", "c"]}]}, {"type": "string", "allowed": ["b"]}),
        (TEXT | {"pattern": "^(?:A-[0-9]+)$"}, {"type": "string", "pattern": "A-[0-9]+"}),
        (TEXT | {"format": "uuid", "x-pii": "id"}, {"type": "string", "format": "uuid", "pii": "direct"}),
        (TEXT | {"default": "a", "examples": ["a"], "x-go-name": "V", "x-enumNames": ["A"], "readOnly": True}, TEXT),
    ],
)
def test_what_is_enforced_exactly(keys, schema, column):
    contract = keys(record(v=schema))
    assert contract["columns"]["v"] == column | {"required": True}
    assert "not_enforced" not in contract


@pytest.mark.parametrize(
    ("schema", "kind", "said"),
    [
        (TEXT | {"pattern": "^(?!x)"}, "string", "no exact equivalent of (?!"),
        (TEXT | {"pattern": r"(a)\1"}, "string", r"no exact equivalent of \1"),
        (TEXT | {"pattern": "a{2000}"}, "string", "not an RE2 pattern"),
        (TEXT | {"pattern": "a)(b"}, "string", "never opened"),
        (TEXT | {"pattern": "a", "allOf": [{"pattern": "b"}]}, "string", "v has pattern: b"),
        (TEXT | {"format": "ipv4"}, "string", "format: ipv4"),
        (TEXT | {"format": "date-time"}, "timestamp", "exact timestamp format of v"),
        (TEXT | {"format": "date", "maxLength": 10}, "string", "format: date"),
        (TEXT | {"contentEncoding": "base64"}, "string", "contentEncoding: base64"),
        (TEXT | {"contentMediaType": "application/json"}, "string", "contentMediaType"),
        (TEXT | {"contentSchema": {"required": ["a"]}}, "string", "contentSchema"),
        (TEXT | {"x-unique": True}, "string", "x-unique: true"),
        (TEXT | {"x-pii-retention-days": 7}, "string", "x-pii-retention-days: 7"),
        (record(a=TEXT) | {"discriminator": "a"}, "object", "discriminator: a"),
        (TEXT | {"isbn": True}, "string", "isbn: true"),
        (TEXT | {"not": {"const": "a"}}, "string", "not: {const: a}"),
        ({"type": "number", "multipleOf": 0.01}, "number", "multipleOf: 0.01"),
        ({"type": "integer", "maximum": 2**64}, "integer", f"maximum: {2**64}"),
        ({"type": "integer", "minimum": 2, "maximum": 1}, "integer", "no value can pass"),
        ({"type": ["string", "integer"]}, "any", "no single type"),
        ({"type": "object"}, "any", "no named properties"),
        ({"type": "array", "uniqueItems": True}, "array", "uniqueItems"),
        ({"type": "array", "prefixItems": [TEXT], "items": {"type": "integer"}}, "array", "by their position"),
        (TEXT | {"$ref": "https://schemas.invalid/v.json"}, "string", "never fetched"),
        ({"$ref": "#"}, "any", "refers to itself"),
        (False, "any", "v has false"),
    ],
)
def test_what_is_not_enforced_is_listed(keys, schema, kind, said):
    contract = keys(record(v=schema))
    assert contract["columns"]["v"]["type"] == kind
    assert said in " ".join(contract["not_enforced"].values())


def test_absent_and_null_are_one_clause(keys):
    properties = {"a": TEXT, "b": TEXT | {"nullable": True}, "c": TEXT, "d": {"type": ["string", "null"]}, "e": TEXT}
    (clause,) = keys({"properties": properties, "required": ["b", "c"]})["not_enforced"].values()
    assert clause.startswith("a, e may be absent but not null; b may be null but not absent")


def test_extra_properties_block_only_where_every_object_forbids_them(load, keys):
    closed = {"additionalProperties": False}
    contract = load(record(o=record(a=TEXT) | closed) | closed)
    assert checked(contract, '{"o": {"a": "x"}}', "in.jsonl").report.verdict == "passed"
    assert checked(contract, '{"o": {"a": "x", "b": 1}}', "in.jsonl").failed == {"extra_columns": 1}
    for inexact in (
        record(o=record(a=TEXT)),
        record(a=TEXT) | {"allOf": [record(b=TEXT)]},
        record(a=TEXT) | {"patternProperties": {"^x": TEXT}},
    ):
        contract = keys(inexact | closed)
        assert "extra_columns" not in contract
        assert "record_additionalProperties" in contract["not_enforced"]


def test_an_array_of_records_bounds_the_batch(keys):
    contract = keys({"type": "array", "items": record(a=TEXT), "maxItems": 5, "uniqueItems": True})
    assert contract["name"] == "orders"
    assert contract["row_count"] == {"min": 0, "max": 5}
    assert list(contract["not_enforced"]) == ["batch_uniqueItems"]


def test_what_stands_beside_a_reference_counts_only_in_later_drafts(keys):
    schema = record(a=ref("text") | {"minLength": 2}) | {"$defs": {"text": TEXT}}
    assert keys(schema)["columns"]["a"]["min_length"] == 2
    old = keys(schema | {"$schema": DRAFT_7})
    assert "min_length" not in old["columns"]["a"]
    assert list(old["not_enforced"]) == ["a_minLength"]


def test_references_by_anchor_id_and_file(keys, tmp_path):
    write(tmp_path / "a/b/common.yaml", "a/b: {$ref: '#/flag'}\nflag: {type: boolean}")
    own = {"$id": "count", "$ref": "#/$defs/x", "$defs": {"x": {"type": "integer"}}}
    schema = record(a={"$ref": "#name"}, b={"$ref": "https://x.invalid/count"}, c={"$ref": "../common.yaml#/a~1b"})
    columns = keys(schema | {"$id": "https://x.invalid/", "$defs": {"x": TEXT | {"$anchor": "name"}, "y": own}})[
        "columns"
    ]
    assert [column["type"] for column in columns.values()] == ["string", "integer", "boolean"]


def test_a_base_that_is_used_at_two_levels_is_no_cycle(keys):
    contract = keys({"allOf": [ref("base"), record(firm=ref("base"))], "$defs": {"base": record(id=TEXT)}})
    assert list(contract["columns"]["firm"]["columns"]) == ["id"]


def test_a_file_of_definitions_offers_each(tmp_path):
    for section in ("$defs", "definitions"):
        schemas = {section: {"a": record(x=TEXT), "b": record(y=TEXT)}, "x-sla": "1h", "x-pii": True}
        contract = load_contract(f"{write(tmp_path / 'all.json', json.dumps(schemas))}#b")
        assert list(contract.columns) == ["y"]
        assert contract.personal == {"y"}
        assert "x-sla: 1h" in contract.text


@pytest.mark.parametrize("head", [{}, {"$schema": "https://schemas.invalid/draft-01/meta"}, {"$schema": "meta.json"}])
@pytest.mark.parametrize(
    "body",
    [
        record(a=TEXT),
        {"type": ["object", "null"], "required": ["a"]},
        {"$ref": "#/definitions/a", "definitions": {"a": record(a=TEXT)}},
        {"anyOf": [record(a=TEXT), {"type": "null"}]},
    ],
)
def test_a_schema_is_known_by_its_shape(load, head, body):
    assert list(load(head | body).columns) == ["a"]


@pytest.mark.parametrize("keyword", ["columns", "sources"])
def test_a_keyword_of_its_own_does_not_make_it_another_format(keys, keyword):
    contract = keys({"$schema": "https://schemas.invalid/meta", keyword: ["a"], **record(a=TEXT)})
    assert list(contract["not_enforced"]) == [f"record_{keyword}"]


def test_a_folder_offers_schemas_and_not_fragments_or_settings(tmp_path):
    own = write(tmp_path / "orders.json", json.dumps({"$schema": "https://schemas.invalid/meta", **record(a=TEXT)}))
    write(tmp_path / "common.json", json.dumps({"definitions": {"text": TEXT}}))
    write(tmp_path / "package.json", json.dumps({"$schema": "https://schemas.invalid/package", "type": "module"}))
    assert contracts_in(tmp_path) == [own]


def test_a_personal_mark_survives_in_what_is_not_enforced(load):
    either = {"oneOf": [TEXT, ref("person")]}
    person = record(mail=TEXT | {"x-pii": True})
    schema = record(who=either, mail=TEXT, total=TEXT) | either | {"$defs": {"person": person}}
    assert load(schema).personal == {"who", "mail"}


def test_a_plain_keyword_may_be_a_mark_and_a_property_is_none(load):
    schema = record(a=TEXT | {"pii": {"kind": "email"}}, b={"not": record(pii=TEXT, classification=TEXT)})
    assert load(schema).personal == {"a"}


def test_names_that_a_contract_cannot_tell_apart_are_listed(keys):
    contract = keys(record(**{"id": TEXT, "ID": TEXT, " ": TEXT, "a": record(b=TEXT), "a.b": TEXT}))
    assert list(contract["columns"]) == ["a"]
    assert len(contract["not_enforced"]) == 4


def test_nesting_stops_at_its_limit(keys):
    levels = {f"l{n}": record(a=ref(f"l{n + 1}")) for n in range(40)}
    assert "limit of 16 levels" in str(keys(record(a=ref("l0")) | {"$defs": levels})["not_enforced"])


DOUBLING = {f"l{n}": {"allOf": [ref(f"l{n + 1}")] * 2} for n in range(30)} | {"l30": True}
CHAIN = {f"l{n}": ref(f"l{n + 1}") for n in range(2000)}


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        (record(a={"type": "text"}), 'at #/properties/a/type: this is not a valid "type". Write one or more of'),
        (record(a=TEXT | {"required": True}), "at #/properties/a/required: .* a list of names"),
        (record(a={"minimum": "3"}), "at #/properties/a/minimum: .* a number"),
        (record(a="string"), "at #/properties/a: it is not a schema"),
        (record(a=ref("gone")), "leads to nothing"),
        (record(a={"$ref": 5}), "not the relative path"),
        (record(a={"$ref": "gone.json"}), 'no file "gone.json"'),
        (record(a={"$ref": "../../../outside.json"}), "is outside"),
        (record(a={"$ref": "link.json"}), "is outside"),
        (record(a=ref("l0")) | {"$defs": DOUBLING}, "limit of 10,000 subschemas"),
        (record(a=ref("l0")) | {"$defs": CHAIN}, "100 for one value"),
        ({"$schema": DRAFT_4, "type": "string"}, "A contract needs an object"),
        ({"$schema": DRAFT_7, "$ref": "https://x.invalid/a.json"}, "never fetched"),
        ({"type": "object", "oneOf": [record(a=TEXT), record(b=TEXT)]}, "alternatives of oneOf"),
        ({"type": "object"}, "names no properties"),
    ],
)
def test_a_refusal_names_the_file_the_place_and_the_fix(load, tmp_path, schema, said):
    (tmp_path / "a/b/c").mkdir(parents=True)
    (tmp_path / "a/b/c/link.json").symlink_to(write(tmp_path / "outside.json", json.dumps(TEXT)))
    with pytest.raises(ContractError, match=f"orders.schema.json: .*{said}"):
        load(schema)
