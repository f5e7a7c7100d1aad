"""An early message that a later try releases reaches a team's own task, once."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from airflow_contracts import StoreError, check, load
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.store import late_rows
from airflow_contracts.store.batches import open_batch
from airflow_contracts.store.deliveries import Destination
from airflow_contracts.store.handover import Taker, hand_on
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life
from tests.kit import contract, write

TOMORROW = datetime.now(UTC) + timedelta(days=1)


class Runs:
    """A gate's task instances, each named by its minute."""

    def __init__(self, topic, store, **follows):
        self.topic = topic
        self.store = Store(locate(store))
        self.follows = follows
        self.shops = write(store.parent / "shops.csv", "shop\nknown\n")
        body = f"tolerance: 50%\ncolumns: {{shop: {{type: string, references: {{file: '{self.shops}'}}}}}}"
        self.contract = contract(body)
        topic.send({"shop": "known"}, {"shop": "soon"})
        self.first = self.run(0)
        write(self.shops, "shop\nknown\nsoon\n")

    def run(self, minute, task="gate"):
        origin = Origin("events", task, f"run {minute}")
        options = {"batch": f"at {minute}", "as_of": TOMORROW + timedelta(minutes=minute)}
        source = self.topic.source()
        report = check(self.contract, source, store=self.store.root, runtime=Runtime(origin=origin), **options)
        return hand_on(self.store, report, Taker(origin, **self.follows))

    def handed(self, minute, task="gate"):
        report = self.run(minute, task)
        shops = sorted(pl.read_parquet(report.accepted)["shop"])
        assert report.rows.accepted == len(shops)
        return shops

    @property
    def undelivered(self):
        return Life.of(open_batch(self.store, self.contract.name, "at 0")).undelivered


@pytest.mark.parametrize("has_own_task", [True, False])
def test_the_run_that_releases_a_row_hands_it_on_however_its_tasks_are_cleared(has_own_task, topic, store):
    runs = Runs(topic, store, has_own_task=has_own_task)
    topic.send({"shop": "known"})
    for _ in range(2):
        assert runs.handed(1) == ["known", "soon"]
        assert runs.handed(2) == []
        assert runs.handed(0) == ["known"]
    assert "Its result stands" in runs.run(0).notices[0]
    assert runs.undelivered == 0


def test_a_row_waits_for_a_run_of_its_own_gate_that_is_not_held(topic, store):
    runs = Runs(topic, store, has_own_task=True)
    topic.send(b"\xff")
    assert runs.run(1).verdict == "failed"
    assert runs.handed(2, "another gate") == []
    assert runs.undelivered == 1
    assert runs.handed(3) == ["soon"]


def test_a_task_that_dies_after_taking_a_row_gets_it_on_its_retry_and_no_other_does(topic, store, monkeypatch):
    runs = Runs(topic, store, has_own_task=True)

    def die(*_):
        raise StoreError("The worker died.")

    with monkeypatch.context() as patch:
        patch.setattr(late_rows, "_without", die)
        with pytest.raises(StoreError):
            runs.run(1)
    assert runs.handed(2) == []
    assert runs.handed(1) == ["soon"]


def test_beside_a_loader_both_get_the_row_once(topic, store, sqlite):
    routes = {"load": Destination(sqlite.url, "events")}
    runs = Runs(topic, store, routes=routes, has_loader=True, has_own_task=True)
    load(runs.first, store=store, conn_id=sqlite.url, table="events")
    later = runs.run(1)
    load(later, store=store, conn_id=sqlite.url, table="events")
    assert pl.read_parquet(later.accepted)["shop"].to_list() == ["soon"]
    assert sqlite.run("SELECT shop FROM events ORDER BY 1") == [("known",), ("soon",)]
    assert runs.undelivered == 0
