"""The repair DAG's task, when things go wrong. It runs in this process."""

import logging
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from airflow_contracts import GateError, check
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.store.batches import known_batch
from airflow_contracts.store.deliveries import Destination
from airflow_contracts.store.handover import Taker, hand_on
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life
from airflow_contracts.store.requests import Request, add_request
from tests.kit import Database, contract, write

CONTRACT = contract("tolerance: 1\ncolumns: {n: {type: integer, min: 0}}")
GATE = Origin("daily", "gate", "run")


@pytest.fixture
def ask(store, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CONTRACTS__STORE", str(store))
    monkeypatch.setenv("AIRFLOW__CONTRACTS__FOLDER", str(write(tmp_path / "contracts/c.yaml", CONTRACT.text).parent))
    results = Store(locate(store))

    def stored_request(taker, **asked):
        report = check(CONTRACT, [{"n": 1}, {"n": -2}], store=store, batch="b", runtime=Runtime(origin=GATE))
        hand_on(results, report, taker)
        request = Request(kind="replay", by="ani", contract="sample", batch="b", attempt=report.attempt, **asked)
        return add_request(results, request)

    return stored_request


def run(stored, prefix):
    from airflow_contracts.provider.repair_task import work_on_request

    run_id = f"{prefix}__{stored.id}"
    context = {
        "ti": SimpleNamespace(dag_id="contracts_repair", task_id="act", run_id=run_id, map_index=-1),
        "task": SimpleNamespace(executor=None),
        "dag_run": SimpleNamespace(run_id=run_id, run_type="manual"),
    }
    return work_on_request(stored.id, context)


def confirmed(stored):
    run(stored, "preview")
    stored.confirm(datetime.now(UTC))
    return stored


def test_a_load_that_failed_is_tried_again_and_the_repair_is_not(ask, tmp_path):
    warehouse = Database(f"sqlite:///{tmp_path}/not yet/warehouse.db")
    taker = Taker(GATE, {"load": Destination(warehouse.url, "numbers")}, has_loader=True)
    stored = confirmed(ask(taker, set=("n = n * -10",)))
    with pytest.raises(GateError):
        run(stored, "confirmed")
    assert "Changed 1 row." in stored.result("outcome").lines
    assert stored.result("outcome").may_be_retried

    (tmp_path / "not yet").mkdir()
    assert run(stored, "confirmed").published_rows == 1
    assert warehouse.run("SELECT n FROM numbers ORDER BY n") == [(1,), (20,)]
    assert stored.result("outcome").error is None
    assert run(stored, "confirmed") is None


@pytest.mark.parametrize(
    ("gate", "undelivered"), [({"has_own_task": True}, 1), ({"has_own_outlets": True}, 1), ({}, 0)]
)
def test_only_a_gate_with_nothing_after_it_delivers_by_the_asset_event(ask, store, gate, undelivered):
    stored = confirmed(ask(Taker(GATE, **gate), set=("n = 2",)))
    assert (run(stored, "confirmed") is None) == bool(undelivered)
    assert Life.of(known_batch(Store(locate(store)), "sample", "b")).undelivered == undelivered
    assert ("Not delivered: 1 row." in stored.result("outcome").lines[-1]) == bool(undelivered)


@pytest.mark.parametrize("prefix", ["confirmed", "manual"])
def test_a_run_that_was_triggered_by_hand_cannot_stand_in_for_a_confirmation(ask, store, prefix):
    from airflow.sdk.exceptions import AirflowFailException

    stored = ask(Taker(GATE), set=("n = 2",))
    run(stored, "preview")
    with pytest.raises(AirflowFailException, match="Use the batch's page"):
        run(stored, prefix)
    assert known_batch(Store(locate(store)), "sample", "b").current.action is None


def test_a_librarys_error_is_neither_logged_nor_raised_with_its_message(ask, monkeypatch, caplog):
    def quote_the_condition(*_, where, **__):
        raise ValueError(where)

    monkeypatch.setattr("airflow_contracts.gate.requests.replay", quote_the_condition)
    stored = ask(Taker(GATE), where="n = 81234567")
    with caplog.at_level(logging.DEBUG), pytest.raises(GateError) as raised:
        run(stored, "preview")
    assert raised.value.__context__ is None
    assert "quote_the_condition" in caplog.text
    assert "81234567" not in f"{caplog.text} {raised.value} {stored.result('preview')}"
