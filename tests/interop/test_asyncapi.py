import pytest

from airflow_contracts import ContractError, load_contract
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.interop.contract_files import contracts_in, import_contract
from tests.kit import checked, write

SHOP = """
asyncapi: 3.0.0
info: {title: Shop, version: 2.1, contact: {name: checkout}}
channels:
  orders:
    messages:
      alias: {$ref: '#/components/messages/placed'}
      paid: {$ref: '../common/messages.yaml#/paid'}
  refunds:
    messages:
      paid: {x-pii: true, payload: {properties: {iban: {type: string}}}}
      proto: {payload: {schemaFormat: application/vnd.google.protobuf;version=3, schema: {$ref: a.proto}}}
      remote: {$ref: 'https://x.invalid/messages.yaml#/a'}
      circle: {$ref: '#/channels/refunds/messages/circle'}
      bare: {summary: Nothing.}
      odd: {traits: 5, payload: {}}
components:
  messages:
    placed:
      traits:
        - {description: Overridden.}
        - {description: An order was placed., headers: {required: [trace], properties: {trace: {type: integer}}}}
      payload:
        type: object
        required: [buyer]
        properties:
          buyer: {type: object, properties: {mail: {type: string, x-pii: sensitive}}}
          lines: {type: array, items: {type: object, properties: {count: {type: integer, minimum: 1}}}}
"""
COMMON = """
paid: {payload: {schemaFormat: application/schema+yaml;version=draft-07, schema: {$ref: '#/payment'}}}
payment: {type: object, properties: {state: {enum: [on, off]}}}
"""


@pytest.fixture
def shop(tmp_path):
    write(tmp_path / "common/messages.yaml", COMMON)
    return write(tmp_path / "shop/asyncapi.yaml", SHOP)


def test_each_message_is_offered_once(shop):
    names = [str(path).partition("#")[2] for path in contracts_in(shop)]
    assert names == ["placed", "paid", "refunds.paid", "proto", "remote", "circle", "bare", "odd"]


def test_a_message_is_a_contract_on_its_payload(shop):
    contract = load_contract(f"{shop}#placed")
    assert contract.name == "placed"
    assert contract.version == "2.1.0"
    assert contract.owner == "checkout"
    assert contract.description == "An order was placed."
    assert contract.personal == {"buyer.mail"}
    rows = '{"buyer": {}}\n{"buyer": {}, "lines": [{"count": 0}], "trace": 1}\n{"trace": 1}'
    result = checked(contract, rows, "in.jsonl")
    assert result.bad == {1: ["trace.required"], 2: ["lines.count.range"], 3: ["buyer.required"]}


def test_a_message_in_another_file(shop):
    result = checked(load_contract(f"{shop}#paid"), '{"state": "on"}\n{"state": "true"}', "in.jsonl")
    assert result.bad == {2: ["state.allowed"]}


def test_a_mark_on_the_message_covers_every_column(shop):
    assert load_contract(f"{shop}#refunds.paid").personal == {"iban"}


def test_a_version_of_another_kind_is_noted(shop):
    result = import_contract(write(shop, SHOP.replace("2.1", "spring")), "paid", None)
    assert result.contract.version == "1.0.0"
    assert '"spring"' in " ".join(result.notes)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("proto", "Protobuf"),
        ("remote", "never fetched"),
        ("circle", "circle"),
        ("bare", "payload"),
        ("odd", "Write a list"),
    ],
)
def test_a_message_that_cannot_be_read_says_why(shop, name, said):
    with pytest.raises(ContractError, match=f"asyncapi.yaml: at #/channels/refunds/messages/{name}.*: .*{said}"):
        load_contract(f"{shop}#{name}")


PLACES = """
asyncapi: 3.0.0
$schema: https://schemas.invalid/asyncapi.json
info: {{title: Shop, version: 1.0.0, x-logo: a.png, {info}}}
servers: {{main: {{host: broker.invalid, protocol: kafka, tags: [{{name: private}}], {server}}}}}
channels:
  orders: {{messages: {{placed: {{$ref: '#/components/messages/placed', {use}}}}}, {channel}}}
  refunds: {{x-elsewhere: 1, messages: {{paid: {{payload: {{properties: {{b: {{}}}}}}}}}}}}
operations:
  send: {{action: send, channel: {{$ref: '#/channels/orders'}}, {operation}}}
  refund: {{action: send, channel: {{$ref: '#/channels/refunds'}}, x-elsewhere: 1}}
components:
  schemas: {{text: {{type: [string, 'null']}}}}
  messages:
    placed:
      traits: [{{summary: Placed., {trait}}}]
      payload: {{schema: {{properties: {{a: {{$ref: '#/components/schemas/text', {value}}}}}}}, {payload}}}
      {message}
{document}
"""
WHERE = ("document", "info", "server", "channel", "operation", "use", "message", "trait", "payload", "value")


def placed(tmp_path, **keys):
    text = PLACES.format(**dict.fromkeys(WHERE, "") | keys)
    return load_contract(f"{write(tmp_path / 'asyncapi.yaml', text)}#placed")


@pytest.mark.parametrize(
    ("where", "given", "said"),
    [
        *((where, "x-retention-days: 7", "x-retention-days: 7") for where in WHERE),
        ("document", "sla: {freshness: 5m}", "sla: {freshness: 5m}"),
        ("channel", "bindings: {kafka: {partitions: 3, topicConfiguration: {retention.ms: 9}}}", "retention.ms: 9"),
        ("channel", "parameters: {id: {location: $message.payload#/a}}", "$message.payload#/a"),
        ("message", "bindings: {kafka: {key: {type: long}}}", "key: {type: long}"),
        ("message", "correlationId: {location: $message.header#/id}", "correlationId"),
        ("operation", "traits: [{$ref: 'https://schemas.invalid/trait.yaml'}]", "trait.yaml"),
        ("value", "maxLength: 1", "this draft ignores"),
    ],
)
def test_a_promise_is_listed_wherever_it_stands(tmp_path, where, given, said):
    (rule,) = placed(tmp_path, **{where: given}).rules_of(Unenforced)
    assert said in rule.sentence


@pytest.mark.parametrize("where", WHERE)
def test_a_mark_counts_wherever_it_stands_but_on_a_server(tmp_path, where):
    contract = placed(tmp_path, **{where: "x-pii: pseudo"})
    assert contract.columns["a"].pii == (None if where == "server" else "pseudo")
    assert not contract.rules_of(Unenforced)


def test_a_payload_may_name_a_later_draft(tmp_path):
    later = "schemaFormat: application/schema+json;version=draft-2020-12"
    contract = placed(tmp_path, payload=later, value="maxLength: 1")
    assert checked(contract, '{"a": "xx"}', "in.jsonl").bad == {1: ["a.length"]}


def test_version_1_is_refused(shop):
    with pytest.raises(ContractError, match="only 2 and 3"):
        load_contract(write(shop, SHOP.replace("3.0.0", "1.2.0")))
