"""Exports, judged by the packages of each standard's makers."""

import json
import subprocess
from dataclasses import replace

import jsonschema
import pytest
import yaml

from airflow_contracts.interop import asyncapi, backstage
from tests.interop.test_jsonschema_export import CARRIED
from tests.kit import contract, program

PACKAGES = ["@asyncapi/specs@6.11.1", "@backstage/catalog-model@1.10.3"]
CATALOG = """
const model = require("@backstage/catalog-model"), entity = JSON.parse(process.argv[1]);
const policies = ["SchemaValid", "NoForeignRootFields", "FieldFormat"].map(name => new model[name + "EntityPolicy"]());
model.EntityPolicies.allOf(policies).enforce(entity).then(model.apiEntityV1alpha1Validator.check).then(console.log);
"""
PLAIN = contract(CARRIED + "runbook: https://wiki.example.com/orders\nconsumers: [finance]\n")
ODD = replace(
    contract('deprecated: 2027-01-01\ndescription: "a\\n\\n  b: c\\u2028d"\ncolumns: {a: {type: any}}'),
    name="_Pesanan / harian é" * 5,
    owner="Data Team",
)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    npm = program("npm", "install Node.js")
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
    subprocess.run([npm, "install", "--prefix", folder, *options, *PACKAGES], check=True, timeout=120)
    return folder


@pytest.mark.parametrize("original", [PLAIN, ODD], ids=["plain", "odd"])
def test_the_document_is_valid_asyncapi(packages, original):
    schema = json.loads((packages / "node_modules/@asyncapi/specs/schemas/3.0.0-without-$id.json").read_text())
    validator = jsonschema.Draft7Validator(schema)
    document = yaml.safe_load(asyncapi.export(original).text)
    validator.validate(document)
    assert not validator.is_valid(document | {"info": {}})


@pytest.mark.parametrize("original", [PLAIN, ODD], ids=["plain", "odd"])
def test_the_catalog_takes_the_entity(packages, original):
    entity = yaml.safe_load(backstage.export(original).text)
    command = [program("node", "install Node.js"), "-e", CATALOG, json.dumps(entity)]
    ran = subprocess.run(command, cwd=packages, capture_output=True, text=True, check=False)
    assert ran.stdout.strip() == "true", ran.stderr
    assert entity["spec"]["definition"] == asyncapi.export(original).text


def test_the_entity_carries_the_runbook_and_tells_of_the_consumers():
    exported = backstage.export(PLAIN)
    assert yaml.safe_load(exported.text)["metadata"]["links"][0]["url"] == PLAIN.runbook
    assert exported.lost[-1].startswith("Left out: consumers (")


def test_a_changed_name_and_a_deprecation_are_told():
    exported = backstage.export(ODD)
    spec = yaml.safe_load(exported.text)["spec"]
    lost = " ".join(exported.lost)
    assert spec["lifecycle"] == "deprecated"
    assert spec["owner"] == "Data-Team"
    assert '"Data Team" becomes "Data-Team"' in lost
    assert "no sunset" in lost
