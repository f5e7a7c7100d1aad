"""Whatever goes wrong, a reader sees one whole result, and a retry gives the full answer."""

import errno
import json
import random
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from fsspec.implementations.local import LocalFileSystem
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from airflow_contracts import StoreError, UsageError, check, release, replay
from airflow_contracts.base.locations import locate
from airflow_contracts.store import layout
from airflow_contracts.store.batches import find_batch
from airflow_contracts.store.history import confirmed
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life, record_delivery_by_hand
from airflow_contracts.store.purge import removals, remove
from airflow_contracts.store.timeline import Timeline
from airflow_contracts.store.unfinished import Unfinished
from tests.kit import PROJECT, contract, write

NUMBERS = [1, -1, 2, -2, -3]
DATA = "n\n" + "\n".join(map(str, NUMBERS))
LATER = timedelta(days=99)


def numbers(lowest=0, tolerance="100%"):
    return contract(f"tolerance: {tolerance}\ncolumns: {{n: {{type: integer, unique: true, min: {lowest}}}}}")


def seen(store):
    """What a reader finds: the published rows and the waiting ones. It fails if any of it is not whole."""
    results = Store(locate(store))
    batch = find_batch(results, "sample", "b")
    timeline = Timeline(results.contract_folder("sample"))
    assert list(confirmed(timeline.folder, timeline.batches("enforced"))) == ([batch] if batch else [])
    if batch and batch.published:
        assert batch in confirmed(timeline.folder, timeline.batches("published"))
    if batch and (batch.is_unresolved or Life.of(batch).undelivered):
        assert [life.batch for life in Unfinished(timeline.folder).lives()] == [batch]
    if batch is None or batch.is_purged:
        return None
    published = [n for report in batch.published for n in pq.read_table(report.accepted)["n"].to_pylist()]
    if batch.is_held:
        return published, [int(n) for n in Path(batch.current.held_source, "in.csv").read_text().split()[1:]]
    lines = Path(batch.current.quarantine).read_text().splitlines() if batch.current.quarantine else []
    return published, [int(json.loads(line)["data"]["n"]) for line in lines]


def purge(store, *, unresolved=False):
    if batch := find_batch(Store(locate(store)), "sample", "b"):
        record_delivery_by_hand(batch, "the consumer")
    now = datetime.now(UTC) + LATER
    remove(removals(Store(locate(store)), numbers(), now, unresolved=unresolved), now)


class FailingFile(AbstractContextManager):
    def __init__(self, file, step):
        self.file = file
        self.step = step

    def write(self, data):
        self.file.write(data[: len(data) // 2])
        self.step()
        self.file.write(data[len(data) // 2 :])

    def close(self):
        self.file.close()
        self.step()

    def __exit__(self, *_):
        self.close()


class FailingWrites:
    """Lets a number of steps through. The next one does half its work, or all of it, and fails as a full disk does."""

    def __init__(self, patch, steps, *, lasting):
        self.left = steps
        self.lasting = lasting
        self.struck = False
        real_open = LocalFileSystem._open

        def failing_open(fs, path, mode="rb", **options):
            if "w" not in mode:
                return real_open(fs, path, mode, **options)
            self.step()
            return FailingFile(real_open(fs, path, mode, **options), self.step)

        patch.setattr(LocalFileSystem, "_open", failing_open)
        for module, name in ((layout.os, "link"), (layout.shutil, "rmtree"), (LocalFileSystem, "rm_file")):
            patch.setattr(module, name, self.around(getattr(module, name)))

    def around(self, function):
        def failing(*arguments):
            self.step()
            function(*arguments)
            self.step()

        return failing

    def step(self):
        self.left -= 1
        if self.left == -1 or (self.lasting and self.left < 0):
            self.struck = True
            raise OSError(errno.ENOSPC, "No space left on device")


def acts(source):
    def checking(**terms):
        return lambda store: check(numbers(**terms), source, store=store, batch="b")

    return {
        "check": (checking(lowest=2), checking(), ([1, 2], [-1, -2, -3])),
        "check that fails": (checking(), checking(tolerance=0), ([], NUMBERS)),
        "replay": (
            checking(),
            lambda store: replay(numbers(-2), store=store, batch="b", replay_id="r"),
            ([1, 2, -1, -2], [-3]),
        ),
        "held replay": (
            checking(tolerance=0),
            lambda store: replay(numbers(-2), store=store, batch="b", replay_id="r"),
            ([1, -1, 2, -2], [-3]),
        ),
        "release": (
            checking(tolerance=0),
            lambda store: release(numbers(), store=store, batch="b", by="a", reason="b", release_id="r"),
            ([1, 2], [-1, -2, -3]),
        ),
        "purge": (checking(), lambda store: purge(store, unresolved=True), None),
    }


@pytest.mark.slow
@pytest.mark.parametrize("lasting", [False, True], ids=["once", "for good"])
@pytest.mark.parametrize("name", acts(None))
def test_each_write_fails_in_turn(tmp_path, name, lasting):
    prepare, act, after = acts(write(tmp_path / "in.csv", DATA))[name]
    prepare(tmp_path / "start")
    before = seen(tmp_path / "start")
    for steps in count():
        store = shutil.copytree(tmp_path / "start", tmp_path / str(steps))
        with pytest.MonkeyPatch.context() as patch, suppress(StoreError):
            writes = FailingWrites(patch, steps, lasting=lasting)
            act(store)
            assert seen(store) == after
        assert seen(store) in (before, after)
        act(store)
        assert seen(store) == after
        purge(store, unresolved=True)
        assert not [path for path in store.rglob("*") if path.suffix in (".parquet", ".jsonl", ".csv")]
        if not writes.struck:
            break
    assert steps >= 5


def test_checks_at_once_leave_one_whole_result(tmp_path):
    source = write(tmp_path / "in.csv", DATA)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda lowest: check(numbers(lowest), source, store=tmp_path, batch="b"), [0, -3] * 2))
    assert seen(tmp_path) in (([1, 2], [-1, -2, -3]), (NUMBERS, []))


def test_50_random_kills_lose_and_duplicate_no_row(tmp_path):
    code = f"from tests.store.test_faults import survive_kills; survive_kills({str(tmp_path)!r})"
    done = subprocess.run([sys.executable, "-c", code], cwd=PROJECT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip() == "50 killed", done.stderr


def survive_kills(folder):
    """Runs in a process of its own, which imports GX once. It never runs Polars, whose threads a fork would lose."""
    import os
    import signal

    import airflow_contracts.engine.gx.examiner  # noqa: F401

    def in_a_child(work, kill_at=None):
        if not (child := os.fork()):
            calls = count()

            def trace(frame, _event, _argument):
                if "airflow_contracts/store" in frame.f_code.co_filename and next(calls) == kill_at:
                    os.kill(os.getpid(), signal.SIGKILL)

            try:
                if kill_at is not None:
                    sys.setprofile(trace)
                work()
            except BaseException:  # noqa: BLE001
                sys.excepthook(*sys.exc_info())
                os._exit(1)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return bool(status)

    chance = random.Random(7)
    killed = 0
    choices = [value for name, value in acts(write(Path(folder, "in.csv"), DATA)).items() if name != "purge"]
    for number in count():
        store = Path(folder, str(number))
        (prepare, act, after) = chance.choice(choices)

        def recover(store=store, act=act, after=after):
            published, waiting = seen(store)
            assert sorted(published + waiting) == sorted(NUMBERS)
            act(store)
            assert seen(store) == after

        in_a_child(lambda store=store, prepare=prepare: prepare(store))
        killed += in_a_child(lambda store=store, act=act: act(store), chance.randrange(330))
        in_a_child(recover)
        if killed == 50:
            return print("50 killed")  # noqa: T201


class Loop(RuleBasedStateMachine):
    """A consumer loads what each report publishes. A new check replaces what it had of the batch."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.place = {"store": Path(self.folder.name, "store"), "batch": "b"}
        self.loaded = None
        self.gone = False

    def teardown(self):
        self.folder.cleanup()

    def load(self, report):
        if report.accepted:
            self.loaded[report.attempt] = pq.read_table(report.accepted)["n"].to_pylist()

    @rule(lowest=st.integers(-3, 2), tolerance=st.sampled_from([0, 2, 9]))
    def check(self, lowest, tolerance):
        self.loaded = {}
        self.gone = False
        self.load(check(numbers(lowest, tolerance), write(Path(self.folder.name, "in.csv"), DATA), **self.place))

    @rule(lowest=st.integers(-3, 1), tolerance=st.sampled_from([0, 9]), name=st.sampled_from([None, "a", "b"]))
    def replay(self, lowest, tolerance, name):
        if self.loaded is not None and not self.gone:
            self.load(replay(numbers(lowest, tolerance), replay_id=name, **self.place))

    @rule()
    def release(self):
        with suppress(UsageError):
            self.load(release(numbers(), by="a", reason="b", **self.place))

    @rule(unresolved=st.sampled_from([False, False, True]))
    def purge(self, unresolved):
        purge(self.place["store"], unresolved=unresolved)
        self.gone |= unresolved or sum(map(len, (self.loaded or {}).values())) == len(NUMBERS)

    @invariant()
    def no_row_is_lost_or_released_twice(self):
        loaded = [n for rows in (self.loaded or {}).values() for n in rows]
        assert len(loaded) == len(set(loaded))
        if self.loaded is not None and not self.gone:
            published, waiting = seen(self.place["store"])
            assert published == loaded
            assert sorted(loaded + waiting) == sorted(NUMBERS)


TestLoop = pytest.mark.slow(Loop.TestCase)
TestLoop.settings = settings(max_examples=30, stateful_step_count=12)
