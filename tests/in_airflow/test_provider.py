"""Registration, settings and the command line under Airflow."""

import json
import subprocess
import sys

import pytest

from demo.local_airflow import LocalAirflow
from tests.in_airflow.live import DATA
from tests.kit import PROJECT, write


@pytest.fixture
def airflow(tmp_path):
    return LocalAirflow(tmp_path, PROJECT / "tests/in_airflow/dags")


def python(airflow, code):
    return subprocess.run(
        [sys.executable, "-c", code], env=airflow.environment, capture_output=True, text=True, check=False
    )


def test_the_provider_and_its_section_are_registered(airflow):
    assert "airflow-contracts" in airflow.run("providers", "list", "-o", "plain").stdout
    assert "store_conn_id" in airflow.run("config", "list", "--section", "contracts").stdout


def test_the_commands_exist_under_airflow(airflow, tmp_path):
    source = write(tmp_path / "in.csv", DATA["failed"])
    done = airflow.run("contracts", "check", "--json", "in_the_bundle", str(source), check=False)
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "failed")
    assert "lint" in airflow.run("contracts").stdout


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
