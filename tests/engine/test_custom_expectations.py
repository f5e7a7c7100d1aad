"""A contract names a team's own expectation, and the deployment says where it is."""

import json
import os
import subprocess
import sys

import pytest

from airflow_contracts import ContractError, UsageError, load_contract
from tests.kit import HEAD, PROJECT, checked, contract, write

MODULES = ("tests.engine.team_expectations",)
BODY = "tolerance: 100%%\ncolumns: {n: {type: integer}}\nexpectations:\n  own: {%s}\n"
MULTIPLES = "type: expect_column_values_to_be_multiples_of, column: n, factor: 3"
SPREAD = "type: expect_column_spread_to_be_below, column: n, custom: batch, limit: %s"
DATA = "n,other\n3,\n4,\n,a\nx,\n9007199254740993,\n"


@pytest.mark.parametrize("chunk_bytes", [2**20, 12])
def test_a_row_expectation_quarantines_the_rows_that_it_names(chunk_bytes):
    result = checked(BODY % f"{MULTIPLES}, custom: row", DATA, expectation_modules=MODULES, chunk_bytes=chunk_bytes)
    assert result.bad == {2: ["expect.own"], 4: ["n.type"]}
    assert result.rule("expect.own").judged_by == "expect_column_values_to_be_multiples_of"


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        (SPREAD % 8, "passed"),
        (SPREAD % 7, "failed"),
        (f"{MULTIPLES}, custom: batch, mostly: 0.6", "passed"),
        (f"{MULTIPLES}, custom: batch", "failed"),
    ],
)
def test_a_batch_expectation_sees_its_whole_column(arguments, verdict):
    result = checked(BODY % arguments, "n\n3\n10\n6\n", expectation_modules=MODULES, chunk_bytes=4)
    assert result.report.verdict == verdict
    assert result.quarantined == []


def test_it_meets_nulls_as_it_does_in_stock_gx():
    body = (
        BODY.replace("{n:", "{m: {type: integer}, n:")
        % "type: expect_first_to_be_above_second, custom: row, column_A: n, column_B: m"
    )
    assert list(checked(body, "n,m\n10,9\n9,10\n1,\n", expectation_modules=MODULES).bad) == [2, 3]


def test_only_the_deployment_says_which_modules_are_imported(tmp_path):
    terms = write(tmp_path / "sample.yaml", HEAD + BODY % f"{MULTIPLES}, custom: row")
    command = [sys.executable, "-m", "airflow_contracts", "check", terms, write(tmp_path / "in.csv", DATA), "--json"]

    def run(modules):
        settings = {**os.environ, "AIRFLOW__CONTRACTS__EXPECTATION_MODULES": modules}
        return subprocess.run(command, env=settings, cwd=PROJECT, capture_output=True, text=True, check=False)

    without = run("")
    assert without.returncode == 2
    assert "Name its module in [contracts] expectation_modules" in without.stderr
    assert json.loads(run(f"json, {MODULES[0]}").stdout)["rows"]["quarantined"] == 2


@pytest.mark.parametrize(
    ("arguments", "modules", "words"),
    [
        (f"{MULTIPLES}, custom: row", ("no_such_module",), "Could not import no_such_module"),
        (f"{MULTIPLES}, custom: row, facter: 2", MODULES, "facter"),
        (SPREAD.replace("batch", "row") % 1, MODULES, "names no rows"),
        ("type: unexpected_rows_expectation, custom: batch, unexpected_rows_query: x, reads: n", (), "no team's own"),
        ("type: expect_column_values_to_exist_in, custom: row, column: n", (), "no team's own"),
    ],
)
def test_one_that_cannot_run_is_an_error_even_with_no_rows(arguments, modules, words):
    with pytest.raises(UsageError, match=words):
        checked(BODY % arguments, "n\n", expectation_modules=modules)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (MULTIPLES, "add custom: row or custom: batch"),
        (f"{MULTIPLES}, custom: row, mostly: 0.5", "Write custom: batch"),
        (f"{MULTIPLES}, custom: row, result_format: BASIC", "for the gate to choose"),
        ("type: expect_own, custom: row, column: m", "not a column"),
        ("type: expect_own, custom: batch", "names no column"),
        ("type: expect_column_values_to_be_null, custom: row, column: n", "built into GX"),
    ],
)
def test_a_wrong_one_is_refused_at_load(arguments, words):
    with pytest.raises(ContractError, match=words):
        contract(BODY % arguments)


@pytest.mark.parametrize("to", ["gx", "odcs", "jsonschema", "asyncapi", "dbt"])
def test_an_export_says_that_it_cannot_enforce_one(to, tmp_path, run_cli):
    run_cli("export", write(tmp_path / "sample.yaml", HEAD + BODY % f"{MULTIPLES}, custom: row"), "--to", to)
    assert "expect.own" in run_cli.said


def test_it_comes_back_from_odcs(tmp_path, run_cli):
    file = write(tmp_path / "sample.yaml", HEAD + BODY % f"{MULTIPLES}, custom: row, note: '007'")
    exported = write(tmp_path / "sample.odcs.yaml", run_cli("export", file, "--to", "odcs"))
    assert load_contract(exported).rules == load_contract(file).rules
