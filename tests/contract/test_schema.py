"""The JSON Schema that editors use."""

import json

import jsonschema
import pytest
import yaml

from airflow_contracts.contract.schema import json_schema
from tests.kit import HEAD, PROJECT

SHIPPED = json.loads((PROJECT / "airflow_contracts/contract/contract.schema.json").read_text())


def test_the_shipped_schema_is_current():
    assert json_schema() == SHIPPED, "run: make schema"


@pytest.mark.parametrize("name", ["daily_orders", "pesanan_harian", "order_events", "shared/checkout"])
def test_the_examples_are_valid(name):
    document = yaml.safe_load((PROJECT / f"contracts/{name}.yaml").read_text())
    assert list(jsonschema.Draft7Validator(SHIPPED).iter_errors(document)) == []


@pytest.mark.parametrize("body", ["", "columns: {a: {type: text}}", "columns: {a: {type: string, requierd: true}}"])
def test_mistakes_are_not(body):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(HEAD + body), SHIPPED)


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        (HEAD + "tags: [a]\nmeta: {a: b}\ntypes: {t: {type: date}}\ncolumns: {a: {use: t, min: null}}", True),
        (HEAD + "columns: {a: {type: array, items: {use: t}}}\nenvironments: {dev: {columns: {a: {min: 1}}}}", True),
        ("name: a\nextends: base.yaml\nfreshness: {per: a}\ncolumns: {a: {required: true}, b: null}", True),
        ("name: a\nextends: base.yaml\ncolumns: {a: {requierd: true}}", False),
        (HEAD + "columns: {a: {required: true}}", False),
        (HEAD + "columns: {a: {type: date}}\nenvironments: {dev: {version: 2}}", False),
    ],
)
def test_a_part_of_a_contract_needs_no_key(text, is_valid):
    assert jsonschema.Draft7Validator(SHIPPED).is_valid(yaml.safe_load(text)) == is_valid
