import json
import os
from collections import Counter

import pytest
import yaml
from typer.testing import CliRunner

from airflow_contracts import ContractError, load_contract
from airflow_contracts.cli.app import app
from airflow_contracts.contract.yaml import cache
from tests.kit import write

ORDERS = "name: orders\nversion: 1.0.0\nowner: checkout\ncolumns: {id: {type: integer}}\n"
FILES = {
    "orders.yaml": ORDERS,
    "refunds.yaml": ORDERS.replace("orders", "refunds"),
    "broken.yaml": "name: [broken\n",
    "teams.yaml": "default: {email: [data@example.com]}\n",
    "schema.yml": "models: [{name: a, columns: [{name: id}]}, {name: b, columns: [{name: id}]}]\n",
    "events.schema.json": '{"type": "object", "properties": {"id": {"type": "integer"}}}',
}


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        write(tmp_path / "contracts" / name, text)
    return tmp_path / "contracts"


@pytest.fixture
def parses(monkeypatch):
    """How often each text was parsed."""
    counts = Counter()

    def counting(parse):
        def counted(text, *arguments, **options):
            counts[text] += 1
            return parse(text, *arguments, **options)

        return counted

    monkeypatch.setattr(yaml, "parse", counting(yaml.parse))
    monkeypatch.setattr(json, "loads", counting(json.loads))
    return counts


def test_lint_parses_each_file_of_a_folder_once(folder, parses):
    result = CliRunner().invoke(app, ["lint", str(folder)])
    assert "6 contracts, 1 problem" in result.output
    assert {name: parses[text] for name, text in FILES.items()} == dict.fromkeys(FILES, 1)


def test_check_parses_its_contract_once(folder, parses, tmp_path):
    data = write(tmp_path / "in.csv", "id\n1\n")
    result = CliRunner().invoke(app, ["check", str(folder / "orders.yaml"), str(data)])
    assert result.exit_code == 0
    assert parses[ORDERS] == 1


def test_an_edit_is_seen_even_with_the_same_size_and_time(folder):
    file = folder / "orders.yaml"
    before = file.stat()
    assert load_contract(file).version == "1.0.0"
    file.write_text(ORDERS.replace("1.0.0", "2.0.0"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load_contract(file).version == "2.0.0"


def test_a_mended_file_loads(folder):
    with pytest.raises(ContractError, match="not valid YAML"):
        load_contract(folder / "broken.yaml")
    assert load_contract(write(folder / "broken.yaml", ORDERS)).name == "orders"


def test_the_cache_is_bounded(folder, parses, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CHARACTERS", 10)
    for name in ("orders.yaml", "refunds.yaml", "orders.yaml"):
        load_contract(folder / name)
    assert parses[ORDERS] == 2
