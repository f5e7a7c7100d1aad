"""Tasks take the contract in the environment of the setting. They run in this process."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from airflow_contracts import check, load_contract
from airflow_contracts.base.locations import locate
from airflow_contracts.store.batches import known_batch
from airflow_contracts.store.layout import Store
from airflow_contracts.store.requests import Request, add_request
from tests.kit import AS_OF, HEAD, write
from tests.provider.test_repair_task import confirmed, run

BASE = """\
tolerance: 1
freshness: {column: at, max_age: 1h}
columns: {at: {type: timestamp}, n: {type: integer, min: 0}}
environments: {dev: {freshness: {max_age: 9h}}}
"""


@pytest.fixture
def file(tmp_path, store, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CONTRACTS__STORE", str(store))
    monkeypatch.setenv("AIRFLOW__CONTRACTS__FOLDER", str(tmp_path / "contracts"))
    monkeypatch.setenv("AIRFLOW__CONTRACTS__ENVIRONMENT", "dev")
    write(tmp_path / "contracts/base.yaml", BASE)
    return write(tmp_path / "contracts/sample.yaml", HEAD + "extends: base.yaml")


def test_the_trigger_needs_no_file(file, tmp_path):
    from airflow.sdk.exceptions import TaskDeferred

    from airflow_contracts import ContractFreshnessSensor

    source = write(tmp_path / "in.csv", "at,n\n2026-10-20 04:00,1\n")
    sensor = ContractFreshnessSensor(task_id="fresh", contract="sample", source=str(source), as_of=AS_OF, settle=0)
    with pytest.raises(TaskDeferred) as deferred:
        sensor._wait_in_triggerer(AS_OF, {"ti": None})
    file.with_name("base.yaml").unlink()
    assert deferred.value.trigger._look()["state"] == "fresh"


def test_the_watchdog_passes_over_the_base_and_goes_by_the_environment(file, store, monkeypatch):
    from airflow_contracts.provider import task
    from airflow_contracts.provider.alerting import TaskAlerts
    from airflow_contracts.provider.operators import watchdog

    assert task.every_contract({"ti": None}) == [file]
    check(load_contract(file, "dev"), [{"at": datetime.now(UTC) - timedelta(hours=5), "n": 1}], store=store)
    instance = SimpleNamespace(dag_id="watchdog", task_id="watch", run_id="run", map_index=-1)
    alerts = TaskAlerts({"ti": instance, "dag_run": SimpleNamespace(run_type="manual")}, (), None)
    assert watchdog._look_at(file, None, Store(locate(store)), alerts).kind == "good"
    monkeypatch.setenv("AIRFLOW__CONTRACTS__ENVIRONMENT", "prod")
    assert watchdog._look_at(file, None, Store(locate(store)), alerts).kind == "stale"


@pytest.mark.parametrize("setting", ["dev", ""])
def test_a_request_is_refused_if_its_environment_was_edited_since_the_preview(file, store, monkeypatch, setting):
    from airflow.sdk.exceptions import AirflowFailException

    monkeypatch.setenv("AIRFLOW__CONTRACTS__ENVIRONMENT", setting)
    results = Store(locate(store))
    rows = [{"at": AS_OF, "n": n} for n in (1, -1)]
    report = check(load_contract(file, "dev"), rows, store=store, batch="b", as_of=AS_OF)
    request = Request(kind="replay", by="ani", contract="sample", batch="b", attempt=report.attempt)
    first = confirmed(add_request(results, request))
    write(file.with_name("base.yaml"), BASE.replace("dev: {", "dev: {columns: {n: {min: -1}}, "))
    with pytest.raises(AirflowFailException):
        run(first, "confirmed")
    assert "has changed since the preview" in first.result("outcome").error
    run(confirmed(add_request(results, request)), "confirmed")
    replayed = known_batch(results, "sample", "b").current
    assert replayed.environment == "dev"
    assert replayed.published_rows == 1
