"""A file that was passed over is named if it looks like a contract."""

import pytest

from airflow_contracts.interop.contract_files import files_in
from airflow_contracts.interop.lookalikes import unread_in
from tests.kit import HEAD, write

OURS = HEAD + "columns: {a: {type: string}}\n"


def unread(folder):
    return unread_in(folder, files_in(folder))


@pytest.mark.parametrize(
    ("name", "text", "said", "is_mistake"),
    [
        ("checks.yml", "checks for orders: [row_count > 0]", "Soda", False),
        ("orders.yml", "dataset: orders\ncolumns: [{name: a}]", "Soda", False),
        ("table.json", '{"fields": [{"name": "a", "type": "string"}]}', "Frictionless table", False),
        ("datapackage.json", '{"resources": [{"name": "a", "schema": "a.json"}]}', "Frictionless data", False),
        ("table.json", '[{"name": "a", "type": "STRING"}]', "BigQuery", False),
        ("api.yaml", "openapi: 3.1.0\npaths: {}", "OpenAPI", False),
        ("api.json", '{"swagger": "2.0", "definitions": {}}', "OpenAPI", False),
        ("sub/order.proto", "message Order {}", "Protocol Buffers", False),
        ("order.json", '{"definitions": {"a": {"type": "string"}}}', '"$schema"', False),
        ("order.json", '{"a": 1,}', "line 1: not valid JSON", False),
        ("datacontract.yaml", "dataContractSpecification: 1.1.0\ninfo: {}", "describes no table", False),
        ("order.json", '{"properties": {\n"a": }', "line 2: not valid JSON", True),
        ("order.json", '{"name": "a", "owner": "b", "columns": {"a": {"type": "string"}}}', "only from YAML", True),
        ("orders.yaml", "name: a\nownr: b\ncolums: {a: {type: string}}", '"colums"', True),
        ("orders.yaml", "Name: a\nOwner: b\nColumns: [a]", '"Columns"', True),
        ("orders.yaml", "name: a\nversion: 1\nfields: {a: {type: string}}", '"fields"', True),
        ("orders.yaml.txt", OURS, "Rename it", True),
        ("orders.yaml", "nmae: a\ncolumns: {a: {type: string}}", 'no "name"', False),
        ("a.datacontract.yaml", "dataContractSpec: 1.1.0\ninfo: {}", "dataContractSpecification", True),
        ("shop.yaml", "models: {a: {fields: {}}}", "dataContractSpecification", True),
        ("finance.yaml.txt", "consumer: finance\nneeds: {}", "Rename it", True),
        ("orders.ymal", OURS, "Rename it", True),
    ],
)
def test_a_lookalike_is_named_with_the_reason(tmp_path, name, text, said, is_mistake):
    file = write(tmp_path / name, text)
    (found,) = unread(tmp_path)
    assert str(found).startswith(f"{file}: not read: ")
    assert said in found.reason
    assert found.is_mistake == is_mistake


def test_other_files_stay_quiet(tmp_path):
    files = {
        "orders.yaml": OURS + "extends: parts/audit.yaml",
        "parts/audit.yaml": "columns: {at: {type: date}}",
        "orders.yaml.bak": OURS,
        ".hidden/orders.yaml.txt": OURS,
        "teams.yaml": "checkout: {email: a@example.com}",
        "dbt_project.yml": "name: shop\nversion: 1.0.0\nprofile: shop\nmodels: {shop: {+materialized: view}}",
        "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb}}}",
        "packages.yml": "packages: [{package: dbt-labs/dbt_utils}]",
        "macros.yml": "version: 2\nmacros: [{name: cents, arguments: [{name: a, type: string}]}]",
        "rows.json": '[{"name": "Ani", "type": "ADMIN"}]',
        "page.json": '{"items": [{"type": "a"}], "owner": "b"}',
        "split.json": '{"columns": ["a"], "data": [[1]]}',
        "lines.json": '{"a": 1}\n{"a": 2}\n',
        "rows.json.gz": b"\x1f\x8b\xff",
        "order.schema.json": '{"properties": {"a": {"$ref": "parts/common.json#/definitions/a"}}}',
        "parts/common.json": '{"definitions": {"a": {"type": "string"}}}',
        "finance.yaml": "consumer: finance\nneeds: {orders: {columns: {a: {type: string}}}}",
        "base.yaml": "tolerance: 1%\ntypes: {money: {type: integer}}",
        "README.md": "columns: these",
    }
    for name, text in files.items():
        write(tmp_path / name, text)
    assert unread(tmp_path) == []
