"""The commands, on files in other formats and on files that only look like contracts."""

import pytest

from tests.kit import HEAD, write

MODELS = """dataContractSpecification: 1.1.0
info: {version: 1.0.0, owner: checkout}
models: {orders: {fields: {a: {type: long, minimum: 1}}}, lines: {fields: {b: {type: text}}}}
definitions: {}
"""


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("datacontract.yaml", "orders"),
        ("datacontract.yml", "datacontract#orders"),
        ("orders.datacontract.yaml", "orders"),
        ("shop.datacontract.yaml", "shop#orders"),
        ("orders/datacontract.yaml", "orders"),
    ],
)
def test_a_model_is_found_by_the_names_that_users_try(tmp_path, file, name):
    from airflow_contracts.interop.contract_files import find_contract, load_contract

    write(tmp_path / file, MODELS)
    assert load_contract(find_contract(name, [tmp_path])).name == "orders"


@pytest.mark.parametrize(
    ("text", "contracts"),
    [(MODELS, 2), ("schema_type: dataframe\ncolumns: {a: {dtype: int64, ge: 1}}", 1)],
)
def test_lint_and_diff_read_them(run_cli, tmp_path, text, contracts):
    write(tmp_path / "old/orders.yaml", text)
    write(tmp_path / "new/orders.yaml", text.replace(": 1}", ": 0}"))
    assert run_cli("lint", tmp_path / "old", "--json")["contracts"] == contracts
    assert "a.range" in str(run_cli("diff", tmp_path / "old", tmp_path / "new", "--json", status=1))


def test_lint_names_what_it_did_not_read(run_cli, tmp_path):
    write(tmp_path / "order.proto", "message Order {}")
    run_cli("lint", tmp_path, status=2)
    assert "order.proto: not read" in run_cli.said
    write(tmp_path / "teams.yaml", "checkout: {email: a@example.com}")
    assert "There is no contract" in run_cli("lint", tmp_path, status=1)
    write(tmp_path / "orders.yaml", HEAD + "columns: {a: {type: string}}")
    assert run_cli("lint", tmp_path).endswith("1 contract, 0 problems, 1 file not read.\n")
    write(tmp_path / "lines.yaml.txt", HEAD + "columns: {a: {type: string}}")
    assert "lines.yaml.txt: not read" in run_cli("lint", tmp_path, status=1)
