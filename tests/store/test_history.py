"""The history finds batches by time, and by what still waits."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from itertools import count, islice
from pathlib import Path

import pytest

from airflow_contracts import StoreError, check, discard, mark_delivered, release, replay
from airflow_contracts.base.locations import locate
from airflow_contracts.store import migration, timeline, touched
from airflow_contracts.store.history import checks_between, earlier_reports
from airflow_contracts.store.keys import KeyStore
from airflow_contracts.store.layout import Store, new_attempt_id
from airflow_contracts.store.migration import migrate
from airflow_contracts.store.purge import batches_to_purge, finish_purge, removals, remove
from airflow_contracts.store.timeline import Timeline
from airflow_contracts.store.unfinished import Unfinished
from airflow_contracts.web import contract as contract_page
from airflow_contracts.web import trends
from airflow_contracts.web.overview import overview_page
from airflow_contracts.web.site import Site
from airflow_contracts.web.viewer import Viewer
from benchmarks.history import Feed, counting_calls
from tests.kit import PROJECT, contract, write
from tests.store.flat_history import flatten_history
from tests.store.test_faults import FailingWrites

GOOD = [{"n": 1}]
PARTIAL = [{"n": 1}, {"n": -1}]
NOON = datetime(2026, 10, 20, 12, tzinfo=UTC)


def numbers(lowest=0, tolerance="100%"):
    return contract(f"tolerance: {tolerance}\ncolumns: {{n: {{type: integer, min: {lowest}}}}}")


def test_the_checks_of_a_span_include_its_ends_and_every_attempt(tmp_path):
    def checked(batch, seconds, **options):
        as_of = NOON + timedelta(seconds=seconds)
        return check(numbers(), [{"n": 1}], store=tmp_path, batch=batch, as_of=as_of, **options).attempt

    checked("before", -1)
    inside = [checked("a", 0), checked("a", 1), checked("b", 2, mode="observe"), checked("c", 86_400.9)]
    checked("after", 86_401)
    start = (NOON + timedelta(seconds=0.5)).astimezone(timezone(timedelta(hours=9)))
    found = checks_between(locate(tmp_path / "sample"), start, NOON + timedelta(days=1))
    assert [entry.attempt for entry in found] == inside[::-1]


def checked(root, batch, rows, days_ago=0, tolerance="100%", **options):
    as_of = NOON - timedelta(days=days_ago)
    return check(numbers(0, tolerance), rows, store=root, batch=batch, as_of=as_of, **options)


def unfinished(root):
    found = Unfinished(locate(root / "sample"))
    return found.count(), [life.batch.check.batch for life in found.lives()]


def earlier(root, days_ago=-1):
    reports = earlier_reports(Store(locate(root)), "sample", "", NOON - timedelta(days=days_ago))
    return [report.batch for report in reports]


def answers(root):
    store = Store(locate(root))
    site = Site(store, Viewer(reads_any_dag=True), NOON)
    checks = checks_between(store.contract_folder("sample"), NOON - timedelta(days=9), NOON)
    pages = overview_page(site) + contract_page.contract_page(site, "sample")
    return unfinished(root), earlier(root), checks, pages.replace(str(root), "")


@pytest.mark.parametrize(
    ("verdict", "place"), [("passed", "{}"), ("partial", "{}"), ("failed", "{}"), ("partial", "memory://{}")]
)
def test_more_batches_cost_no_more_calls(tmp_path, monkeypatch, verdict, place):
    monkeypatch.setattr(contract_page, "RUNS", 3)
    monkeypatch.setattr(trends, "_READ_TOGETHER", 4)
    monkeypatch.setattr(trends, "_MOST_READ", 4)

    def costs(days):
        home = tmp_path / str(days)
        feed = Feed(home, Store(locate(place.format(home / "store"))), verdict)
        feed.fill(days * 16, timedelta(minutes=90))
        found = {}
        for name, job in feed.jobs(limit=3).items():
            with counting_calls(feed.store) as found[name]:
                job()
        return found

    # The memory file system gives all readers one file object, so it cannot have two at once.
    monkeypatch.setattr(Site, "each", lambda _site, read, items: list(map(read, items)))
    few = costs(2)
    many = costs(6)
    for name, calls in few.items():
        assert calls["listings"] > 0, name
        assert many[name]["listings"] == calls["listings"], name
        assert many[name]["reads"] == calls["reads"], name
        # Four more days have 64 batches, and add a folder and a tally each. A gate looks at those five times.
        assert many[name]["names"] - calls["names"] <= 8 * (5 if "gate" in name else 2), name


def test_earlier_reports_start_at_their_time_and_open_only_what_is_taken(tmp_path):
    feed = Feed(tmp_path, Store(locate(tmp_path / "store")), "passed")
    feed.fill(40, timedelta(hours=6))
    with counting_calls(feed.store) as calls:
        reports = list(islice(earlier_reports(feed.store, "feed", "b21", NOON - timedelta(days=5)), 2))
    assert [report.batch for report in reports] == ["b22", "b23"]
    assert calls["reads"] == 3


def test_a_listing_has_a_limit_and_a_true_count(tmp_path, run_cli):
    Feed(tmp_path, Store(locate(tmp_path / "store")), "partial").fill(7, timedelta(hours=9))

    def listed(*options):
        return [one["batch"] for one in run_cli("quarantine", "list", f"--store={tmp_path}/store", "--json", *options)]

    assert listed("--limit=2") == ["b0", "b1"]
    assert "feed has 7 batches that wait or are not delivered. Listed are the first 2." in run_cli.said
    for limit in (0, 7):
        assert len(listed(f"--limit={limit}")) == 7
        assert not run_cli.said


def test_a_batch_that_is_checked_again_as_of_another_day_is_listed_once(tmp_path):
    checked(tmp_path, "a", PARTIAL, 1)
    checked(tmp_path, "b", PARTIAL, 2)
    checked(tmp_path, "a", PARTIAL, 3)
    checked(tmp_path, "a", GOOD, 0, mode="observe")
    assert unfinished(tmp_path) == (2, ["b", "a"])
    assert earlier(tmp_path) == ["b", "a"]
    Path(checked(tmp_path, "a", PARTIAL, 4).gx_result).with_name("report.json").write_text('{"format": 2}')
    checked(tmp_path, "a", GOOD, 1)
    assert unfinished(tmp_path) == (1, ["b"])
    assert Timeline(locate(tmp_path / "sample")).total("batches") == 2


def test_tasks_at_once_leave_true_counts(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: checked(tmp_path, f"b{number // 2}", PARTIAL, number % 2), range(12)))
    total, batches = unfinished(tmp_path)
    assert total == 6
    assert sorted(batches) == [f"b{number}" for number in range(6)]
    assert len(list(tmp_path.glob("sample/timeline/*~*"))) == 2


def test_a_check_that_loses_a_key_and_starts_again_is_counted_once(tmp_path, monkeypatch):
    terms = contract("tolerance: 100%\nprimary_key: [n]\ndeduplicate: 1d\ncolumns: {n: {type: integer, min: 0}}")
    commit = KeyStore.commit

    def overtaken(*arguments):
        monkeypatch.undo()
        check(terms, GOOD, store=tmp_path, batch="fast")
        return commit(*arguments)

    monkeypatch.setattr(KeyStore, "commit", overtaken)
    assert check(terms, PARTIAL, store=tmp_path, batch="slow").skipped_rows == 1
    assert unfinished(tmp_path) == (1, ["slow"])


@pytest.mark.parametrize("act", ["check", "release"])
def test_a_kill_at_any_write_to_the_history_hides_nothing_and_a_retry_mends_the_counts(tmp_path, act):
    def take(root):
        if act == "check":
            return checked(root, "a", PARTIAL, 2)
        return release(numbers(), store=root, batch="a", by="Dewi", reason="known", release_id="r")

    checked(tmp_path / "start", "a", PARTIAL, 1, tolerance=0)
    for allowed in count():
        root = shutil.copytree(tmp_path / "start", tmp_path / str(allowed))
        writes = count()

        def killed(file, data, writes=writes, allowed=allowed, real=timeline.write_bytes):
            if next(writes) >= allowed:
                raise KeyboardInterrupt
            real(file, data)

        with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(timeline, "write_bytes", killed)
            take(root)
        (life,) = Unfinished(locate(root / "sample")).lives()
        assert earlier(root) == (["a"] if life.published else [])
        take(root)
        assert unfinished(root) == (1, ["a"])
        assert Timeline(locate(root / "sample")).total("rows") == 1
        if next(writes) <= allowed:
            break
    assert allowed >= 4


def purge(root, days_on, **options):
    store = Store(locate(root))
    now = datetime.now(UTC) + timedelta(days=days_on)
    opened = batches_to_purge(store, numbers(), now, batch=None, as_of=None, **{"unresolved": False, **options})
    done = remove(removals(store, numbers(), now, **options), now)
    finish_purge(store, numbers(), now, **options)
    return [folder.name for folder in opened], sorted({removal.why for removal in done})


def touch_later(monkeypatch, days):
    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=days)

    monkeypatch.setattr(touched, "datetime", Later)


def test_a_purge_opens_only_what_has_changed_or_become_due(tmp_path, monkeypatch):
    checked(tmp_path, "good", GOOD)
    checked(tmp_path, "waits", PARTIAL)
    checked(tmp_path, "repaired", PARTIAL)
    report = replay(numbers(-1), store=tmp_path, batch="repaired")
    every = ["good", "repaired", "waits"]
    assert purge(tmp_path, 3) == (every, [])
    assert purge(tmp_path, 4) == ([], [])
    assert purge(tmp_path, 33) == (every, ["expired"])
    assert purge(tmp_path, 34) == ([], [])

    touch_later(monkeypatch, 34)
    mark_delivered(report, store=tmp_path, by="a script")
    assert purge(tmp_path, 35) == (["repaired"], ["expired"])
    assert purge(tmp_path, 36, unresolved=True) == (every, ["unresolved"])
    assert not list(tmp_path.rglob("*.parquet"))
    assert unfinished(tmp_path) == (0, [])


def test_what_format_1_left_goes_when_it_is_due_though_the_first_purge_came_sooner(tmp_path, monkeypatch):
    checked(tmp_path, "good", GOOD)
    flatten_history(tmp_path / "sample")
    write(tmp_path / "sample/batches/killed" / new_attempt_id() / "quarantine.jsonl", "Siti")
    assert purge(tmp_path, 0)[1] == []
    assert purge(tmp_path, 3)[1] == ["leftover"]
    assert purge(tmp_path, 4) == ([], [])
    flatten_history(tmp_path / "sample")
    touch_later(monkeypatch, 10)
    assert purge(tmp_path, 10)[1] == []
    assert purge(tmp_path, 13)[1] == []
    assert purge(tmp_path, 33) == (["good"], ["expired"])


def test_the_usual_purge_finishes_an_interrupted_one_of_waiting_rows(tmp_path, monkeypatch):
    checked(tmp_path, "waits", PARTIAL)
    purge(tmp_path, 33)
    touch_later(monkeypatch, 34)
    with monkeypatch.context() as patch, suppress(ZeroDivisionError):
        patch.setattr("airflow_contracts.store.purge.drop_relations", lambda *_: 1 / 0)
        purge(tmp_path, 34, unresolved=True)
    assert purge(tmp_path, 35) == (["waits"], ["expired"])
    assert not list(tmp_path.rglob("quarantine.jsonl"))


def test_a_purge_takes_a_killed_check_out_of_the_counts(tmp_path, monkeypatch):
    checked(tmp_path, "good", GOOD)
    purge(tmp_path, 0)
    with monkeypatch.context() as patch, suppress(ZeroDivisionError):
        patch.setattr("airflow_contracts.store.attempt.as_stored", lambda _report: 1 / 0)
        checked(tmp_path, "killed", PARTIAL)
    assert unfinished(tmp_path) == (1, [])
    assert purge(tmp_path, 2) == (["good", "killed"], ["leftover"])
    assert unfinished(tmp_path) == (0, [])


def test_a_check_is_listed_again_once_the_damaged_one_after_it_is_purged(tmp_path):
    checked(tmp_path, "a", PARTIAL, 1)
    Path(checked(tmp_path, "a", GOOD).gx_result).with_name("report.json").unlink()
    purge(tmp_path, 2, unresolved=True)
    assert unfinished(tmp_path) == (1, ["a"])
    checked(tmp_path, "a", GOOD)
    assert unfinished(tmp_path) == (0, [])


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    """A store with a flat history, and the answers that it gave before it was flattened."""
    root = tmp_path_factory.mktemp("flat")
    checked(root, "twice", PARTIAL, 5)
    checked(root, "twice", GOOD, 4)
    checked(root, "repaired", PARTIAL, 3)
    replay(numbers(-1), store=root, batch="repaired")
    checked(root, "dropped", PARTIAL, 2, tolerance=0)
    discard(numbers(), store=root, batch="dropped", by="Dewi", reason="known")
    checked(root, "waits", PARTIAL, 2)
    expected = answers(root)
    assert expected[:2] == ((2, ["waits", "repaired"]), ["waits", "repaired", "twice"])
    flatten_history(root / "sample")
    return root, expected


def test_a_flat_history_gives_the_same_answers_wherever_its_migration_stops(flat, tmp_path, monkeypatch):
    monkeypatch.setattr(migration, "BATCHES_AT_ONCE", 2)
    start, expected = flat
    for steps in count(0, 3):
        root = shutil.copytree(start, tmp_path / str(steps))
        with pytest.MonkeyPatch.context() as patch, suppress(StoreError):
            writes = FailingWrites(patch, steps, lasting=True)
            migrate(Store(locate(root)), "sample", whole=True)
        with pytest.MonkeyPatch.context() as patch:
            FailingWrites(patch, 0, lasting=True)  # as if it were read-only
            assert answers(root) == expected
        migrate(Store(locate(root)), "sample", whole=True)
        assert answers(root) == expected
        assert not list(root.glob("sample/history/*"))
        if not writes.struck:
            break
    assert steps > 30


def test_checks_migrate_a_history_in_parts_and_beside_each_other(flat, tmp_path, monkeypatch):
    monkeypatch.setattr(migration, "BATCHES_AT_ONCE", 1)
    root = shutil.copytree(flat[0], tmp_path / "store")
    checked(root, "repaired", GOOD, 1)
    assert len(list(root.glob("sample/history/*"))) == 6
    assert unfinished(root) == (1, ["waits"])
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda number: checked(root, f"b{number}", GOOD), range(9)))
    assert not list(root.glob("sample/history/*"))
    assert unfinished(root) == (1, ["waits"])
    assert Timeline(locate(root / "sample")).total("batches") == 13


@pytest.mark.parametrize("sample", ["store-1", "store-1-loaded/store"])
def test_a_store_of_format_1_gives_the_same_answers_once_migrated(tmp_path, sample):
    root = shutil.copytree(PROJECT / "tests/store" / sample, tmp_path / "store")
    before = answers(root)
    assert before[0][0] == len(before[0][1]) > 1
    purge(root, -9999)
    assert not list(root.glob("sample/history/*"))
    assert answers(root) == before


def test_a_replay_does_not_make_its_batch_look_newer(tmp_path):
    columns = "columns: {n: {type: integer, min: 0}, at: {type: timestamp}}"
    terms = contract(f"tolerance: 1\nfreshness: {{column: at, max_age: 1d}}\n{columns}")
    rows = [{"n": n, "at": "2026-10-20 01:00"} for n in (1, -1)]
    check(terms, rows, store=tmp_path, batch="a", as_of=NOON)
    replay(terms, store=tmp_path, batch="a", set="n = 1")
    (batch,) = Timeline(locate(tmp_path / "sample")).batches("repaired")
    assert batch.last.newest == "20261020T010000"
