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


@pytest.mark.parametrize("name", ["daily_orders", "pesanan_harian"])
def test_the_examples_are_valid(name):
    document = yaml.safe_load((PROJECT / f"contracts/{name}.yaml").read_text())
    assert list(jsonschema.Draft7Validator(SHIPPED).iter_errors(document)) == []


@pytest.mark.parametrize("body", ["", "columns: {a: {type: text}}", "columns: {a: {type: string, requierd: true}}"])
def test_mistakes_are_not(body):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(HEAD + body), SHIPPED)
