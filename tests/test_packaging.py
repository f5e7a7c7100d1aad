"""What is shipped."""

import json
import os
import subprocess
import sys
import tomllib
import zipfile

import pytest
import yaml
from packaging.requirements import Requirement

from tests.kit import PROJECT, write

PINNED = {
    "apache-airflow": "3.2.1 3.3.1",
    "apache-airflow-providers-apache-kafka": "1.13.2 1.15.1",
    "apache-airflow-providers-http": "6.0.2 6.0.5",
    "apache-airflow-providers-openlineage": "2.16.0 2.20.0",
    "apache-airflow-providers-pagerduty": "5.2.5 5.2.6",
    "apache-airflow-providers-slack": "9.10.0 9.10.2",
    "apache-airflow-providers-smtp": "2.4.5 3.0.3",
    "confluent-kafka": "2.14.0 2.15.0",
    "defusedxml": "0.7.1",
    "deltalake": "",
    "duckdb": "",
    "duckdb-engine": "",
    "durationpy": "0.10",
    "fastapi": "0.136.0 0.136.3",
    "fsspec": "2026.3.0 2026.7.0",
    "great-expectations": "",
    "isodate": "0.7.2",
    "jinja2": "3.1.6",
    "numpy": "2.4.4 2.5.1",
    "openlineage-python": "1.46.0 1.52.0",
    "openpyxl": "3.1.5",
    "pandas": "2.3.3 3.0.5",
    "pendulum": "3.2.0",
    "polars": "1.39.3 1.43.2",
    "pyarrow": "23.0.1 25.0.0",
    "pydantic": "2.13.1 2.13.4",
    "pyiceberg": "0.11.1",
    "pyspark": "",
    "pyyaml": "6.0.3",
    "referencing": "0.37.0",
    "requests": "2.33.1 2.34.2",
    "rich": "13.9.4 14.3.4",
    "semver": "",
    "sqlalchemy": "2.0.49 2.0.51",
    "sqlglot": "30.15.0",
    "tenacity": "9.1.4",
    "typer": "0.24.1 0.27.1",
}
"""What the constraints of Airflow 3.2.1 and 3.3.1 pin of each requirement, if anything."""


def test_every_requirement_allows_what_airflows_constraints_pin():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    extras = (texts for extra, texts in project["optional-dependencies"].items() if extra not in ("dev", "demo"))
    requirements = [Requirement(text) for texts in (project["dependencies"], *extras) for text in texts]
    assert [(str(r), pin) for r in requirements for pin in PINNED[r.name].split() if pin not in r.specifier] == []


def test_the_wheel_is_whole_and_runs_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=PROJECT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        shipped = set(wheel.namelist())
    sources = (path for path in (PROJECT / "airflow_contracts").rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert {path.relative_to(PROJECT).as_posix() for path in sources} <= shipped

    write(tmp_path / "in.csv", "order_id,email,total,status,created_at\nORD-1,,5,new,2026-10-20\n")
    arguments = ["check", PROJECT / "contracts/daily_orders.yaml", "in.csv", "--as-of=2026-10-20", "--json"]
    code = "import airflow_contracts.cli.app as app; assert '/site/' in app.__file__; app.main()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    out = subprocess.check_output([sys.executable, "-c", code, *arguments], cwd=tmp_path, env=environment)
    assert json.loads(out)["verdict"] == "passed"


def test_compose_publishes_on_loopback_only_and_shares_the_store():
    services = yaml.safe_load((PROJECT / "docker-compose.yml").read_text())["services"]
    assert {port.split(":")[0] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    for name in ("api-server", "scheduler", "triggerer"):
        assert f"store:{services[name]['environment']['AIRFLOW__CONTRACTS__STORE']}" in services[name]["volumes"]


@pytest.mark.slow
def test_the_demo_runs_the_example_dag_to_the_end():
    out = subprocess.check_output([sys.executable, "-m", "demo"], cwd=PROJECT, text=True)
    assert "total is outside 0 to 50000000" in out
    assert out.count("checkout@example.com") == 3
    assert out.count("finance@example.com") == 2
    assert "Released 1 of 3 quarantined rows" in out
    assert "198 good rows" in out
