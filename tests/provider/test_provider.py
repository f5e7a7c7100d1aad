"""Registration, settings and the command line under Airflow."""

import json
import subprocess
import sys

import pytest

from demo.local_airflow import LocalAirflow
from tests.kit import HEAD, PROJECT, blocks, write
from tests.provider.live import DATA


@pytest.fixture
def airflow(tmp_path):
    return LocalAirflow(tmp_path, PROJECT / "tests/provider/dags")


def python(airflow, code):
    return subprocess.run(
        [sys.executable, "-c", code], env=airflow.environment, capture_output=True, text=True, check=False
    )


@pytest.mark.slow
def test_the_provider_and_its_section_are_registered(airflow):
    assert "airflow-contracts" in airflow.run("providers", "list", "-o", "plain").stdout
    assert "store_conn_id" in airflow.run("config", "list", "--section", "contracts").stdout


@pytest.mark.slow
def test_the_commands_exist_under_airflow(airflow, tmp_path):
    source = write(tmp_path / "in.csv", DATA["failed"])
    done = airflow.run("contracts", "check", "--json", "in_the_bundle", str(source), check=False)
    assert done.returncode == 1
    assert json.loads(done.stdout)["verdict"] == "failed"
    assert {"lint", "can-i-deploy"} <= set(airflow.run("contracts").stdout.split())
    assert airflow.run("contracts", "--version").stdout.startswith("airflow-contracts ")


def test_the_helper_for_authors_finds_each_contract_that_would_fail_at_night(tmp_path):
    write(tmp_path / "dags/contracts/orders.yaml", HEAD + "columns: {n: {type: integer}}")
    write(tmp_path / "dags/contracts/broken.yaml", HEAD + "columns: {n: {type: intger}}")
    write(tmp_path / "dags/unfinished.py", "from airflow.sdk import DAG, nothing")
    dags = """
from airflow.sdk import DAG
from airflow_contracts import *

with DAG("d", params={"name": "ordes"}):
    ContractGateOperator(task_id="good", contract="orders", source="x")
    ContractGateOperator(task_id="by_path", contract="contracts/orders.yaml", source="x")
    ContractGateOperator(task_id="at_run_time", contract="{{ dag_run.conf.name }}", source="x")
    ContractGateOperator(task_id="typo", contract="ordrs", source="x")
    ContractFreshnessSensor(task_id="broken", contract="broken", source="x")
    ReplayOperator(task_id="by_param", contract="{{ params.name }}", batch="x")
    ContractGateOperator.partial(task_id="mapped", contract="ordrs").expand(source=["x"])
    ContractGateOperator.partial(task_id="over", source="x").expand(contract=["orders", "ordrs"])
    ContractGateOperator.partial(task_id="over_both").expand_kwargs([{"contract": "ordrs", "source": "x"}])
    ContractPurgeOperator(task_id="purge", contracts=["orders", "ordrs"])
"""
    write(tmp_path / "dags/d.py", dags)
    (example,) = blocks("docs/airflow.md", "python")[-1:]
    code = (
        example.replace('"dags"', repr(str(tmp_path / "dags")))
        .replace("assert ", "print(json.dumps(")
        .replace(" == []", "))")
    )
    done = python(LocalAirflow(tmp_path, tmp_path / "elsewhere"), f"import json\n{code}\ntest_contracts()")
    unfinished, *problems = json.loads(done.stdout.splitlines()[-1])
    assert "unfinished.py did not import" in unfinished
    by_task = dict(problem.removeprefix("d.").split(": ", 1) for problem in problems)
    assert list(by_task) == ["typo", "broken", "by_param", "mapped", "over", "over_both", "purge"]
    assert 'Did you mean "orders"?' in by_task["typo"]
    assert "d.at_run_time is known only when it runs" in done.stdout + done.stderr


def test_parsing_a_dag_imports_nothing_heavy(airflow):
    code = f"""
import runpy, sys
sys.path.append({str(PROJECT / "dags")!r})
runpy.run_path({str(PROJECT / "dags/daily_orders.py")!r})
print(sorted({{"great_expectations", "pandas", "polars", "pyarrow", "airflow_contracts"}} & set(sys.modules)))
"""
    assert python(airflow, code).stdout.splitlines()[-1] == "['airflow_contracts']"


def test_the_store_must_be_set_under_any_other_executor(airflow):
    airflow.settings["AIRFLOW__CORE__EXECUTOR"] = "LocalExecutor,far:my.executors.FarExecutor"
    code = "from airflow_contracts.provider.settings import store_location as s; print(s()); s('far')"
    done = python(airflow, code)
    assert done.stdout.endswith(f"{airflow.home}/contracts-store\n")
    assert "Set AIRFLOW__CONTRACTS__STORE" in done.stderr


@pytest.mark.slow
def test_the_commands_find_a_teams_expectations_in_the_dags_folder(tmp_path):
    write(tmp_path / "dags/quality.py", (PROJECT / "tests/engine/team_expectations.py").read_text())
    own = "{type: expect_column_values_to_be_multiples_of, custom: row, column: n, factor: 2}"
    write(
        tmp_path / "dags/contracts/sample.yaml",
        HEAD + f"columns: {{n: {{type: integer}}}}\nexpectations: {{even: {own}}}",
    )
    airflow = LocalAirflow(tmp_path, tmp_path / "dags", AIRFLOW__CONTRACTS__EXPECTATION_MODULES="quality")
    done = airflow.run("contracts", "check", "sample", str(write(tmp_path / "in.csv", "n\n2\n3\n")), check=False)
    assert "row 2: 3" in done.stdout
