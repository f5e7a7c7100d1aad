"""Whatever another format calls personal or confidential is masked."""

import json
from importlib import import_module

import pytest

from airflow_contracts import load_contract
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.engine.gx.suite import export_suite
from tests.kit import checked, contract, write

ODCS = "apiVersion: v3.1.0\nkind: DataContract\nschema: [{name: t, %s properties: [%s]}]"
SUITE = "name: t\nexpectations: [{type: expect_column_values_to_not_be_null, kwargs: {column: a}, meta: {%s}}]"
CLASSES = [
    ODCS % ("", "{name: a, classification: %s}"),
    ODCS % ("", "{name: a, dataClassification: %s}"),
    ODCS % ("", "{name: a, customProperties: [{property: sensitivity, value: %s}]}"),
    "required: [a]\nproperties: {a: {type: string, x-classification: %s}}",
    "models: [{name: t, columns: [{name: a, meta: {data_classification: %s}}]}]",
    SUITE % "classification: %s",
]
TAGS = [
    ODCS % ("", "{name: a, tags: [%s]}"),
    ODCS % ("tags: [%s],", "{name: a}"),
    "models: [{name: t, columns: [{name: a, tags: [%s], config: {tags: [other]}}]}]",
    "asyncapi: 3.0.0\ncomponents: {messages: {t: {tags: [{name: %s}], payload: {properties: {a: {}}}}}}",
]
LABELS = {
    "confidential": "sensitive",
    "RESTRICTED": "sensitive",
    "ConFidential": "sensitive",
    "HighlyConfidential": "sensitive",
    "top_secret": "sensitive",
    "Internal - Confidential": "sensitive",
    "confidential, no PII": "sensitive",
    "PII, do not share": "direct",
    "PersonalData": "direct",
    "pii-indirect": "indirect",
    "pii-pseudo": "pseudo",
    "Pseudonymised": "pseudo",
    "public": None,
    "Internal": None,
    "unrestricted": None,
    "non-confidential": None,
    "no personal data": None,
    "PII-free": None,
}


@pytest.fixture
def load(tmp_path):
    return lambda text, name="t.yaml": load_contract(write(tmp_path / name, text))


@pytest.mark.parametrize("template", CLASSES + TAGS)
def test_a_label_means_the_same_in_every_format(load, template):
    imported = {label: load(template % json.dumps(label)) for label in LABELS}
    assert {label: one.columns["a"].pii for label, one in imported.items()} == LABELS
    assert not imported["confidential"].rules_of(Unenforced)


@pytest.mark.parametrize("label", ["C3", "4", "rahasia", "non-public", "high"])
def test_an_unknown_class_is_masked_and_an_unknown_tag_is_not(load, label):
    assert load(CLASSES[0] % label).personal == {"a"}
    assert not load(TAGS[0] % label).personal


@pytest.mark.parametrize(
    ("keys", "level"),
    [
        ("meta: {pii: PSEUDO}", "pseudo"),
        ("meta: {contains_pii: email}", "direct"),
        ("meta: {is_sensitive: true}", "sensitive"),
        ("policy_tags: [projects/p/taxonomies/1]", "sensitive"),
        ("meta: {pii: false, confidential: no}", None),
    ],
)
def test_a_key_may_be_the_mark(load, keys, level):
    assert load(f"models: [{{name: t, columns: [{{name: a, {keys}}}]}}]").columns["a"].pii == level


@pytest.mark.parametrize(
    ("table", "first", "masked"),
    [
        ("pii", "confidential", {"a", "b"}),
        ("pii", "pii", {"a"}),
        ("confidential", "pii", {"a", "b"}),
        ("confidential", "public", {"b"}),
    ],
)
def test_a_mark_on_a_table_reaches_the_columns_that_it_may_be_about(load, table, first, masked):
    assert load(ODCS % (f"tags: [{table}],", f"{{name: a, classification: {first}}}, {{name: b}}")).personal == masked


def test_a_restricted_member_is_in_no_report(load):
    salary = "{name: salary, classification: Restricted, logicalType: integer, logicalTypeOptions: {maximum: 10}}"
    result = checked(load(ODCS % ("", f"{{name: a, properties: [{salary}]}}")), '{"a": {"salary": 987654}}', "in.jsonl")
    assert result.failed == {"a.salary.range": 1}
    assert "987654" not in repr(result.report)


@pytest.mark.parametrize("level", ["direct", "indirect", "sensitive", "pseudo"])
@pytest.mark.parametrize("target", ["odcs", "jsonschema", "asyncapi", "dbt"])
def test_a_level_comes_back_from_every_export(load, target, level):
    original = contract(f"columns: {{a: {{type: string, pii: {level}}}, b: {{type: string}}}}")
    text = import_module(f"airflow_contracts.interop.{target}").export(original).text
    assert [column.pii for column in load(text).paths] == [level, None]


@pytest.mark.parametrize("exact", [False, True])
def test_a_level_comes_back_from_a_suite(load, exact):
    suite = export_suite(contract("columns: {a: {type: string, pii: pseudo}, b: {type: string}}"), exact=exact).suite
    assert [column.pii for column in load(json.dumps(suite), "t.json").paths] == ["pseudo", None]


def test_a_suite_may_give_the_level_of_each_column(load):
    other = "{type: expect_column_to_exist, kwargs: {column: b}}"
    suite = (SUITE % "").replace("[", f"[{other}, ") + "\nmeta: {pii: {a: pseudo}}"
    assert {column.name: column.pii for column in load(suite).paths} == {"a": "pseudo", "b": None}
