"""The documentation's examples are real."""

import re
import shlex
import subprocess
import sys

import pytest

from airflow_contracts import load_contract
from airflow_contracts.cli.app import main
from airflow_contracts.contract import parse_contract
from airflow_contracts.contract.columns import COLUMN_KEYS
from airflow_contracts.contract.dialect import CSV_KEYS
from airflow_contracts.contract.keys import CONTRACT_KEYS
from tests.kit import PROJECT, blocks

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def test_the_readme_shows_the_example_contract_and_its_real_output(capsys, monkeypatch):
    monkeypatch.chdir(PROJECT)
    shown = parse_contract(blocks("README.md", "yaml")[0], "README.md")
    assert shown.rules == load_contract("contracts/daily_orders.yaml").rules
    command, *output = blocks("README.md", "console")[0].splitlines()
    with pytest.raises(SystemExit):
        main(shlex.split(command)[2:])
    assert [line.rstrip() for line in capsys.readouterr().out.splitlines()] == output


def test_the_reference_contract_and_the_python_example_work(monkeypatch):
    monkeypatch.chdir(PROJECT)
    assert parse_contract(blocks("docs/contracts.md", "yaml")[0], "contracts.md").version == "1.2.0"
    exec(blocks("docs/cli.md", "python")[-1], {})


def test_the_data_docs_example_works(gate):
    report = gate("columns: {n: {type: integer, unique: true}}", [{"n": 1}, {"n": 1}, {"n": "x"}]).report
    start = f"import airflow_contracts\nfrom pathlib import Path\ngx_result = {report.gx_result!r}\n"
    html = subprocess.check_output([sys.executable, "-c", start + blocks("docs/gx.md", "python")[0] + "print(html)"])
    assert b"n never repeats" in html
    assert b"1 value is not an integer" in html


def test_the_design_names_real_files():
    named = re.findall(r"`(\w+/[\w/]*(?:\.py)?)`", (PROJECT / "docs/design.md").read_text())
    paths = [
        f"{path}{'/' * path.is_dir()}" for top in ("airflow_contracts", "tests") for path in (PROJECT / top).rglob("*")
    ]
    assert len(named) > 40
    assert [name for name in named if not any(f"/{name.rstrip('/')}" in path for path in paths)] == []


def test_every_key_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    keys = (name for key in (*CONTRACT_KEYS, *COLUMN_KEYS, *CSV_KEYS) for name in key.spellings)
    assert [name for name in keys if not re.search(rf"`{name}[`:]", text)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
