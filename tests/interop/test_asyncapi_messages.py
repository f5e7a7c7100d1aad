"""Version 2, Avro payloads, headers, keys and the sla."""

import json
from datetime import timedelta

import pytest
import yaml

from airflow_contracts import ContractError, load_contract
from airflow_contracts.authoring.changes.columns import column_changes
from airflow_contracts.contract.rules.shift import UNCLASSIFIED
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.engine.gx.suite import export_suite
from airflow_contracts.interop import asyncapi, dbt, jsonschema, odcs
from airflow_contracts.interop.contract_files import contracts_in
from tests.kit import checked, contract, write

ORDER = {"type": "record", "name": "Order", "fields": [{"name": "id", "type": "long", "aliases": ["ref"]}]}
AVRO = "'application/vnd.apache.avro;version=1.9.0'"
VERSION_2 = f"""
asyncapi: 2.6.0
info: {{title: Shop, version: 1.0.0}}
servers: {{main: {{url: broker.invalid, protocol: kafka}}}}
channels:
  shop/orders:
    servers: [main]
    publish:
      operationId: send
      message:
        oneOf:
          - $ref: '#/components/messages/placed'
          - {{name: paid, schemaFormat: {AVRO}, payload: {{$ref: order.avsc}}}}
  shop/refunds:
    subscribe: {{x-pii: true, x-retention-days: 7, message: {{payload: {{required: [iban]}}}}}}
components:
  messages:
    placed:
      traits: [{{schemaFormat: {AVRO}}}]
      payload: {{type: record, name: Placed, fields: [{{name: note, type: [null, string], default: null}}]}}
"""


def clauses(loaded):
    return {rule.name: rule.sentence for rule in loaded.rules_of(Unenforced)}


def parts(loaded):
    return {name: column.message_part for name, column in loaded.columns.items()}


def message(tmp_path, keys, version="3.0.0", top=""):
    write(tmp_path / "order.avsc", json.dumps(ORDER))
    text = f"asyncapi: {version}\ninfo: {{title: Shop}}\ncomponents: {{messages: {{placed: {{{keys}}}}}}}\n{top}"
    return load_contract(write(tmp_path / "asyncapi.yaml", text))


def test_version_2(tmp_path):
    write(tmp_path / "order.avsc", json.dumps(ORDER))
    placed, paid, refund = map(load_contract, contracts_in(write(tmp_path / "asyncapi.yaml", VERSION_2)))
    assert [placed.name, paid.name, refund.name] == ["placed", "paid", "shop_refunds"]
    assert placed.columns["note"].noun == "a string"
    assert paid.never_null == {"id"}
    assert not clauses(placed) | clauses(paid)
    assert not paid.has_pii
    assert refund.personal == {"iban"}
    assert "retention_days" in clauses(refund)


@pytest.mark.parametrize(
    "payload",
    [
        f"{{schemaFormat: {AVRO}, schema: {{$ref: order.avsc}}}}",
        f"{{schemaFormat: {AVRO}, schema: {json.dumps(ORDER)}}}",
        "{$ref: order.avsc}",
    ],
)
def test_an_avro_payload(tmp_path, payload):
    assert message(tmp_path, f"payload: {payload}").columns["id"].aliases == ("ref",)


@pytest.mark.parametrize(
    "keys",
    [
        "schemaFormat: application/vnd.google.protobuf;version=3, payload: {$ref: a.proto}",
        "contentType: application/x-protobuf, payload: {required: [a]}",
    ],
)
def test_protobuf_is_refused_by_name(tmp_path, keys):
    with pytest.raises(ContractError, match="is Protobuf"):
        message(tmp_path, keys, "2.6.0")


@pytest.mark.parametrize(("version", "bad"), [("3.0.0", [1, 3]), ("2.6.0", [3])])
def test_the_headers_of_traits_are_merged(tmp_path, version, bad):
    own = "{properties: {tries: {maximum: 3}}}"
    trait = "{required: [trace], properties: {tries: {type: integer, maximum: 5}, trace: {type: string}}}"
    loaded = message(
        tmp_path, f"payload: {{$ref: order.avsc}}, headers: {own}, traits: [{{headers: {trait}}}]", version
    )
    assert parts(loaded) == {"id": None, "tries": "header", "trace": "header"}
    assert list(checked(loaded, "id,tries,trace\n1,4,t\n1,3,t\n1,3,\n").bad) == bad


def test_what_headers_cannot_enforce_is_listed(tmp_path):
    properties = "{ID: {type: integer, multipleOf: 2}, ref: {}, tags: {type: [array, 'null']}}"
    headers = f"{{required: [ID], additionalProperties: false, properties: {properties}}}"
    loaded = message(tmp_path, f"payload: {{$ref: order.avsc}}, headers: {headers}")
    assert parts(loaded) == {"id": None, "header.ID": "header", "header.ref": "header", "tags": "header"}
    assert set(clauses(loaded)) == {"tags_type", "the_header_additionalProperties"}
    assert loaded.extra_columns == "keep"
    assert list(checked(loaded, "id,header.ID,tags\n1,2,a\n1,3,a\n1,,a\n").bad) == [2, 3]


def test_a_header_with_the_name_of_a_personal_member_is_personal_and_one_with_no_free_name_is_listed(tmp_path):
    payload = "{properties: {email: {x-pii: true}, id: {}, header: {properties: {id: {}}}}}"
    loaded = message(tmp_path, f"payload: {payload}, headers: {{properties: {{email: {{}}, id: {{maximum: 1}}}}}}")
    assert loaded.personal == {"email", "header.email"}
    assert [text for text in clauses(loaded).values() if "maximum: 1" in text]


def test_a_key_that_is_a_string_is_a_column_under_a_free_name(tmp_path):
    key = "bindings: {kafka: {key: {type: string, format: uuid}}}"
    loaded = message(tmp_path, f"x-pii: true, payload: {{properties: {{key: {{}}}}}}, traits: [{{{key}}}]")
    assert parts(loaded) == {"key": None, "key_2": "key"}
    assert loaded.personal == {"key", "key_2"}
    assert not clauses(loaded)
    assert checked(loaded, "key,key_2\n1,x\n1,\n").bad == {1: ["key_2.format"], 2: ["key_2.required"]}


@pytest.mark.parametrize("key", ["{$ref: order.avsc}", "{$ref: 'https://x.invalid/k.avsc'}", "{type: integer}"])
def test_any_other_key_is_listed(tmp_path, key):
    loaded = message(tmp_path, f"payload: {{$ref: order.avsc}}, bindings: {{kafka: {{key: {key}}}}}")
    assert parts(loaded) == {"id": None}
    assert list(clauses(loaded)) == ["key"]


@pytest.mark.parametrize(("seconds", "lag"), [("300", timedelta(minutes=5)), ("0", None), ("soon", None)])
def test_an_sla_gives_the_lag_and_lists_the_rest(tmp_path, seconds, lag):
    sla = f"sla: {{consumer_lag_alarm_seconds: {seconds}, availability: 99.9}}"
    loaded = message(tmp_path, "payload: {$ref: order.avsc}", top=sla)
    assert loaded.max_lag == lag
    assert set(clauses(loaded)) == {"sla_availability", *([] if lag else ["sla_consumer_lag_alarm_seconds"])}


EVENT = """
extra_columns: block
freshness: {max_lag: 5m}
columns:
  total: {type: number}
  trace: {type: string, required: true, from: header}
  shop: {type: integer, min: 1, from: key}
"""


@pytest.mark.parametrize("exporter", [asyncapi, odcs])
@pytest.mark.parametrize("more", ["", "  till: {type: string, required: true, from: key}\n"])
def test_headers_key_and_lag_survive_a_round_trip(tmp_path, exporter, more):
    ours = contract(EVENT + more)
    back = load_contract(write(tmp_path / "out.yaml", exporter.export(ours).text))
    assert back.columns == ours.columns
    assert back.rules == ours.rules


def test_they_are_not_exported_as_members_of_the_value():
    ours = contract(EVENT)
    (sent,) = yaml.safe_load(asyncapi.export(ours).text)["components"]["messages"].values()
    assert list(sent["payload"]["properties"]) == ["total"]
    assert sent["headers"] == {"type": "object", "properties": {"trace": {"type": "string"}}, "required": ["trace"]}
    exported = jsonschema.export(ours)
    assert list(json.loads(exported.text)["properties"]) == ["total"]
    assert "trace, from the header" in exported.lost[0]
    assert 'the "from" of shop' in export_suite(ours).left_out
    assert 'the "from" of shop' in " ".join(dbt.export(ours).lost)


@pytest.mark.parametrize("moved", [", from: key", ""])
def test_moving_a_column_is_a_breaking_change(moved):
    (change,) = column_changes(contract(EVENT), contract(EVENT.replace(", from: header", moved)))
    assert change.shift == UNCLASSIFIED
