"""What is shipped."""

import json
import os
import subprocess
import sys
import zipfile

import yaml

from tests.kit import PROJECT, write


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


def test_the_demo_runs_the_example_dag_to_the_end():
    out = subprocess.check_output([sys.executable, "-m", "demo"], cwd=PROJECT, text=True)
    assert "total is outside 0 to 50000000" in out
    assert out.count("checkout@example.com") == 3
    assert out.count("finance@example.com") == 2
    assert "Released 1 of 3 quarantined rows" in out
    assert "198 good rows" in out
