"""An early message that a later try releases reaches a team's own task, once."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from airflow_contracts import StoreError, UsageError, check, load, release
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.store import late_rows, purge
from airflow_contracts.store.attempt import CheckAttempt
from airflow_contracts.store.batches import open_batch
from airflow_contracts.store.deliveries import Destination
from airflow_contracts.store.handover import Taker, hand_on
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life
from tests.connectors.kafka.topics import LiveTopic
from tests.kit import contract, write

TOMORROW = datetime.now(UTC) + timedelta(days=1)


class Runs:
    """A gate's task instances, each named by its minute."""

    def __init__(self, topic, store, **follows):
        self.topic = topic
        self.store = Store(locate(store))
        self.follows = follows
        self.shops = write(store.parent / "shops.csv", "shop\nknown\n")
        self.use()
        topic.send({"shop": "known"}, {"shop": "soon"})
        self.first = self.run(0)
        write(self.shops, "shop\nknown\nsoon\n")

    def use(self, tolerance="50%", n="integer"):
        shop = f"{{type: string, references: {{file: '{self.shops}'}}}}"
        self.contract = contract(f"tolerance: {tolerance}\ncolumns: {{shop: {shop}, n: {{type: {n}}}}}")

    def run(self, minute, task="gate", topic=None):
        origin = Origin("events", task, f"run {minute}")
        options = {"batch": f"at {minute}", "as_of": TOMORROW + timedelta(minutes=minute)}
        source = (topic or self.topic).source()
        report = check(self.contract, source, store=self.store.root, runtime=Runtime(origin=origin), **options)
        return hand_on(self.store, report, Taker(origin, **self.follows))

    def handed(self, *arguments, **options):
        report = self.run(*arguments, **options)
        shops = sorted(pl.read_parquet(report.accepted)["shop"])
        assert report.rows.accepted == len(shops)
        return shops

    def purge(self, minute):
        later = TOMORROW + timedelta(days=40)
        assert purge.remove(purge.removals(self.store, self.contract, later, batch=f"at {minute}"), later)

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
    with pytest.raises(UsageError, match="belongs to the task"):
        runs.run(0, "another gate")
    assert runs.undelivered == 0


def test_a_row_waits_for_a_run_of_its_own_gate_that_is_not_held(topic, store):
    runs = Runs(topic, store, has_own_task=True)
    topic.send(b"\xff")
    assert runs.run(1).verdict == "failed"
    assert runs.handed(2, "another gate") == []
    assert runs.handed(2.5, topic=LiveTopic(topic.broker, f"{topic.name}.other")) == []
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


def test_with_only_a_loader_the_row_is_loaded_and_its_batch_can_be_checked_again(topic, store, sqlite):
    runs = Runs(topic, store, routes={"load": Destination(sqlite.url, "events")}, has_loader=True)
    assert runs.handed(1) == []
    assert runs.undelivered == 0
    assert runs.handed(0) == ["known", "soon"]


def test_a_clear_that_has_begun_keeps_the_row_from_the_next_run(topic, store, monkeypatch):
    runs = Runs(topic, store, has_own_task=True)
    commit = CheckAttempt.commit

    def after_the_next_run(*arguments):
        monkeypatch.setattr(CheckAttempt, "commit", commit)
        assert runs.handed(1) == []
        return commit(*arguments)

    monkeypatch.setattr(CheckAttempt, "commit", after_the_next_run)
    assert runs.handed(0) == ["known", "soon"]


def test_a_try_of_a_clear_that_was_held_hands_no_row_on_again(topic, store):
    runs = Runs(topic, store, has_own_task=True)
    write(runs.shops, "shop\nother\n")
    assert runs.run(0).verdict == "failed"
    write(runs.shops, "shop\nknown\nsoon\n")
    later = runs.run(1)
    assert later.rows.accepted == 0
    assert "Not delivered: 2 rows" in later.notices[-1]
    assert runs.handed(0) == ["known", "soon"]


def test_the_release_of_a_clear_that_was_held_has_its_late_rows_too(topic, store):
    runs = Runs(topic, store, has_own_task=True)
    topic.send({"shop": "known"}, b"\xff")
    assert runs.handed(1) == ["known", "soon"]
    runs.use(tolerance=0)
    assert runs.run(1).verdict == "failed"
    report = release(runs.contract, store=store, batch="at 1", by="Ani", reason="One poison message")
    handed = hand_on(runs.store, report, Taker(Origin("repair", "release", "manual"), has_own_task=True))
    assert sorted(pl.read_parquet(handed.accepted)["shop"]) == ["known", "soon"]


def test_a_late_row_of_other_types_waits_and_leaves_the_runs_types_alone(topic, store):
    runs = Runs(topic, store, has_own_task=True)
    runs.use(n="number")
    topic.send({"shop": "known", "n": 1.5})
    later = runs.run(1)
    assert pl.read_parquet(later.accepted)["n"].to_list() == [1.5]
    assert "have other types" in later.notices[-1]
    assert runs.undelivered == 1


def test_clears_after_a_purge_say_what_is_gone(topic, store):
    runs = Runs(topic, store, has_own_task=True)
    assert runs.handed(1) == ["soon"]
    runs.purge(0)
    assert "were purged" in runs.run(1).notices[-1]
    with pytest.raises(UsageError, match="delivered and purged"):
        runs.run(0)
