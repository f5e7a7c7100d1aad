"""The command line, as a user sees it."""

import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version

import pytest

from airflow_contracts.cli.app import main
from tests.kit import HEAD, PROJECT, write

ORDERS = "order_id,email,total,status,created_at\n" + "".join(f"ORD-{n},,{n},new,2026-10-20 08:00\n" for n in range(30))
AS_OF = "--as-of=2026-10-20T09:00Z"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(PROJECT / "contracts", tmp_path / "contracts")
    write(tmp_path / "orders.csv", ORDERS)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(arguments)
        return ending.value.code, *capsys.readouterr()

    return run


def test_a_partial_batch_prints_its_owner_first_and_cells_as_text(cli, tmp_path):
    write(tmp_path / "orders.csv", ORDERS + "ORD-99,,-5,[red]\x1b[2J,2026-10-20\n")
    status, out, err = cli("check", "daily_orders", "orders.csv", AS_OF, "--store=out", "--batch=b")
    assert status == 0
    assert err == ""
    assert out.splitlines()[0] == "PARTIAL daily_orders 1.0.0, owned by checkout"
    assert "row 31: -5" in out
    assert r"row 31: [red]\x1b[2J" in out
    assert f"{tmp_path}/out/daily_orders/batches/b/" in out


def test_json_is_the_report_and_a_failed_batch_exits_1(cli):
    status, out, _ = cli("check", "contracts/daily_orders.yaml", "orders.csv", "--as-of=2026-11-01", "--json")
    assert status == 1
    assert json.loads(out)["rows"] == {"total": 30, "accepted": 0, "quarantined": 0, "held": 30, "skipped": 0}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["check", "daily_order", "orders.csv"], 'Did you mean "daily_orders"'),
        (["check", "daily_orders", "absent.csv"], "does not exist"),
        (["check", "daily_orders", "absent/*.csv"], "matches no file"),
        (["check", "daily_orders", "contracts/teams.yaml"], "--format"),
        (["check", "daily_orders", "orders.csv", "--format=cvs"], "csv"),
        (["check", "daily_orders", "orders.csv", "--as-of=noon"], "2026-10-20T09:00Z"),
        (["check", "daily_orders", "orders.csv", "--store=orders.csv"], "Could not write"),
        (["check", "daily_orders", "orders.csv", "--conn-id=aws"], "only to Airflow"),
        (["check", "daily_orders", "nope://user:secret@host/a.csv"], "nope://host/a.csv"),
        (["check", "orders.csv", "orders.csv"], "orders.csv:1"),
        (["export", "teams", "--to=gx"], "teams.yaml:1"),
    ],
)
def test_what_cannot_be_checked_exits_2_with_the_cause(cli, arguments, words):
    status, out, err = cli(*arguments)
    assert status == 2
    assert out == ""
    assert words in err


def test_lint_lists_the_problems_of_every_file(cli, tmp_path):
    assert cli("lint") == (0, "3 contracts, 1 needs file, 0 problems.\n", "")
    write(tmp_path / "contracts/new.yml", HEAD + "columns:\n  a: {type: string, requierd: true}")
    shutil.copy("contracts/daily_orders.yaml", "contracts/twin.yaml")
    write(tmp_path / "contracts/teams.yaml", "checkout: {email: nobody}")
    status, out, _ = cli("lint", "contracts", "--json")
    places = [problem.partition(": ")[0] for problem in json.loads(out)["problems"]]
    assert status == 1
    assert places == ["contracts/teams.yaml:1", "contracts/new.yml:5", "contracts/twin.yaml:1"]


@pytest.mark.parametrize(
    ("source", "as_of", "status", "words"),
    [
        ("orders.csv", "2026-10-21T08:00Z", 0, "FRESH"),
        ("orders.csv", "2026-10-21T09:00Z", 1, "25 hours before"),
        ("absent.csv", "2026-10-21T08:00Z", 1, "does not exist"),
    ],
)
def test_freshness(cli, source, as_of, status, words):
    found, out, _ = cli("freshness", "daily_orders", source, "--as-of", as_of)
    assert found == status
    assert words in out
    assert json.loads(cli("freshness", "daily_orders", source, "--as-of", as_of, "--json")[1])["fresh"] == (status == 0)


def test_export_prints_the_suite_and_tells_what_it_loses(cli):
    status, out, err = cli("export", "daily_orders", "--to", "gx")
    assert status == 0
    assert json.loads(out)["name"] == "daily_orders"
    assert "Approximated: primary_key" in err
    assert "Left out: freshness" in err


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"great_expectations", "airflow", "polars", "pandas"}),
        (["lint"], {"great_expectations", "airflow"}),
        (["freshness", "daily_orders", "orders.csv", AS_OF], {"great_expectations", "airflow"}),
        (["check", "daily_orders", "orders.csv", AS_OF], {"airflow"}),
    ],
)
def test_commands_import_only_what_they_need(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "airflow_contracts", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert not imported & unwanted


def test_a_terminal_gets_a_progress_bar_on_standard_error():
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "airflow_contracts", "check", "daily_orders", "orders.csv", AS_OF, "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while piece := os.read(screen, 4096):
                shown += piece
        os.close(screen)
        assert json.load(process.stdout)["verdict"] == "passed"
    assert b"Checking daily_orders" in shown


def test_version(run_cli):
    assert run_cli("--version") == f"airflow-contracts {version('airflow-contracts')}\n"
