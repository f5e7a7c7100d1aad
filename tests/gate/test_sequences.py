"""Whatever happens to three batches, in any order, each load leaves its table as a plain model says."""

import json
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from airflow_contracts import UsageError, check, replay
from airflow_contracts.base.connecting import connect
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.gate.load.steps import Loader
from airflow_contracts.store.handover import Taker, hand_on
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life
from tests.gate import steps
from tests.kit import PROJECT, Checked, write

BATCHES = st.sampled_from(list(steps.HOURS))
ROWS = st.dictionaries(st.integers(1, 6), st.integers(-3, 3), min_size=3).map(lambda rows: list(rows.items()))
KILLS = st.sampled_from([None] * 30 + list(range(14)))
TOLERANCES = st.sampled_from([0, 9, 9])
TABLES = tuple(steps.TABLES)


@dataclass
class Batch:
    rank: tuple
    waiting: list
    lowest: int
    published: list = field(default_factory=list)
    replayed: bool = False
    purged: bool = False
    discarded: int = 0

    def judge(self, lowest, tolerance):
        good = [row for row in self.waiting if row[1] >= lowest]
        self.lowest = lowest
        if self.published or len(self.waiting) - len(good) <= tolerance:
            self.published += good
            self.waiting = [row for row in self.waiting if row not in good]
        return bool(good and self.published)


@pytest.fixture
def database(any_database):
    return any_database


@pytest.fixture(scope="module")
def killer():
    command = [sys.executable, "-m", "tests.gate.steps"]
    with subprocess.Popen(command, cwd=PROJECT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def was_killed(kill_at, step):
            print(json.dumps([kill_at, step]), file=process.stdin, flush=True)
            status = int(process.stdout.readline())
            assert status in (0, -signal.SIGKILL)
            return bool(status)

        yield was_killed


class Sequences(RuleBasedStateMachine):
    def __init__(self, database, killer, seen):
        super().__init__()
        self.database = database
        self.killer = killer
        self.seen = seen
        self.folder = tempfile.TemporaryDirectory()
        self.store = f"{self.folder.name}/store"
        self.checks = count()
        self.batches = {}
        self.appended = {}
        """By batch, its rows."""
        self.upserted = {}
        """By key, the rank of the batch that wrote it, and its row."""
        self.replaced = (-1, [])
        """The number of the latest check that was loaded, and its rows."""
        self.loaded = {}
        """By batch and table, the rows of the last load that ran to its end."""

    def teardown(self):
        self.folder.cleanup()

    def act(self, kind, batch, kill_at, **given):
        """Whether the step took effect in the store. One that is killed does so wholly or not at all."""
        step = {"kind": kind, "store": self.store, "batch": batch, "url": self.database.url, **given}
        before = steps.stored(self.store, batch)
        last = before and before.current.attempt
        self.was_killed = self.killer(kill_at, step) if kill_at is not None else steps.run(**step)
        self.seen[kind, bool(self.was_killed)] += 1
        after = steps.stored(self.store, batch)
        return last != (after and after.current.attempt)

    def rows_in(self, table):
        has_rows = self.database.run(f"SELECT 1 FROM {table}")
        return sorted(self.database.run(f"SELECT id, n, batch FROM {table}")) if has_rows else []

    def expected(self, table):
        if table == "replaced":
            return sorted(self.replaced[1])
        if table == "upserted":
            return sorted(row for _, row in self.upserted.values())
        return sorted((*row, batch) for batch, rows in self.appended.items() for row in rows)

    def is_open(self, batch):
        return batch in self.batches and not self.batches[batch].purged

    @initialize(
        rows=st.tuples(ROWS, ROWS, ROWS), tolerances=st.tuples(TOLERANCES, TOLERANCES, TOLERANCES), marks=st.booleans()
    )
    def start(self, rows, tolerances, marks):
        self.marks = marks
        self.seen["marks", marks] += 1
        columns = "id bigint" if marks else "id bigint, n bigint, batch text"
        for table in TABLES:
            self.database.run(f"DROP TABLE IF EXISTS {table}", f"CREATE TABLE {table} ({columns})")
        for batch, own_rows, tolerance in zip(steps.HOURS, rows, tolerances, strict=True):
            self.check(batch, own_rows, 0, tolerance, None)

    @rule(batch=BATCHES, rows=ROWS, lowest=st.integers(-1, 1), tolerance=TOLERANCES, kill_at=KILLS)
    def check(self, batch, rows, lowest, tolerance, kill_at):
        if self.act("enforce", batch, kill_at, rows=rows, lowest=lowest, tolerance=tolerance):
            self.batches[batch] = Batch((steps.HOURS[batch], next(self.checks)), rows, lowest)
            self.batches[batch].judge(lowest, tolerance)
        else:
            assert self.was_killed

    @rule(batch=BATCHES, rows=ROWS, kill_at=KILLS)
    def observe(self, batch, rows, kill_at):
        assert not self.act("observe", batch, kill_at, rows=rows, lowest=0, tolerance=9)

    @rule(batch=BATCHES, lowest=st.integers(-3, -1), tolerance=TOLERANCES, kill_at=KILLS)
    def replay(self, batch, lowest, tolerance, kill_at):
        if self.is_open(batch) and self.act("replay", batch, kill_at, lowest=lowest, tolerance=tolerance):
            self.batches[batch].replayed |= self.batches[batch].judge(lowest, tolerance)

    @rule(choice=st.integers(0, 5), kill_at=KILLS)
    def repair(self, choice, kill_at):
        self.choose("repair", choice, kill_at)

    @rule(choice=st.integers(0, 5), kill_at=KILLS)
    def discard(self, choice, kill_at):
        self.choose("discard", choice, kill_at)

    def choose(self, kind, choice, kill_at):
        partial = [name for name, own in self.batches.items() if own.published and own.waiting and not own.purged]
        if not partial:
            return
        batch = partial[choice % len(partial)]
        own = self.batches[batch]
        n = own.waiting[choice % len(own.waiting)][1]
        if self.act(kind, batch, kill_at, n=n, lowest=own.lowest):
            keys = [key for key, value in own.waiting if value == n]
            own.waiting = [row for row in own.waiting if row[0] not in keys]
            own.discarded += len(keys) * (kind == "discard")
            own.published += [(key, 3) for key in keys if kind == "repair"]
            own.replayed |= kind == "repair"
        else:
            assert self.was_killed

    @rule(batch=BATCHES, kill_at=KILLS)
    def release(self, batch, kill_at):
        own = self.batches[batch]
        if own.purged or own.published or all(n < own.lowest for _, n in own.waiting):
            with pytest.raises(UsageError):
                self.act("release", batch, None)
        elif self.act("release", batch, kill_at):
            own.replayed = own.judge(own.lowest, 9)

    @rule(batch=BATCHES, report=st.integers(0, 3), kill_at=KILLS)
    def load(self, batch, report, kill_at):
        self.deliver("appended", batch, report, kill_at)

    @rule(batch=BATCHES, report=st.integers(0, 3), kill_at=KILLS)
    def upsert(self, batch, report, kill_at):
        self.deliver("upserted", batch, report, kill_at)

    @rule(batch=BATCHES, report=st.integers(0, 3), kill_at=KILLS)
    def replace(self, batch, report, kill_at):
        self.deliver("replaced", batch, report, kill_at)

    def deliver(self, table, batch, report, kill_at):
        own = self.batches[batch]
        before = self.expected(table)
        if own.purged or not own.published:
            return
        self.act(table, batch, kill_at, report=report, marks=self.marks)
        models = dict(self.appended), dict(self.upserted), self.replaced
        if table == "replaced" and own.rank[1] >= self.replaced[0]:
            self.replaced = (own.rank[1], [(*row, batch) for row in own.published])
        if table == "appended":
            self.appended[batch] = list(own.published)
        if table == "upserted":
            for key, n in own.published:
                self.upserted[key] = max(self.upserted.get(key, ()), (own.rank, (key, n, batch)))
        if self.was_killed and self.rows_in(table) == before:
            if self.expected(table) != before:
                self.appended, self.upserted, self.replaced = models
                return
        else:
            assert self.rows_in(table) == self.expected(table)
        if not self.was_killed or (batch, table) in self.loaded:
            self.loaded[batch, table] = list(own.published)
        self.seen["rows", table] += len(own.published)

    @rule(batch=BATCHES, unresolved=st.booleans(), kill_at=KILLS)
    def purge(self, batch, unresolved, kill_at):
        if not self.marks:
            return  # a load that needs a purged check's rows is refused, as another test shows
        own = self.batches[batch]
        self.act("purge", batch, kill_at, unresolved=unresolved)
        if not own.purged and steps.stored(self.store, batch).is_purged:
            own.purged = True
            self.seen["purged"] += 1
            tables = [rows for (name, _), rows in self.loaded.items() if name == batch]
            assert unresolved or not own.waiting
            assert not own.published or all(rows == own.published for rows in tables)
            assert not own.replayed or any(row[2] == batch for t in TABLES for row in self.rows_in(t)) or tables

    @invariant()
    def the_totals_are_the_models(self):
        for batch, own in self.batches.items():
            life = Life.of(steps.stored(self.store, batch))
            assert life.published == len(own.published)
            assert life.waiting == len(own.waiting) * (not own.purged)
            assert life.discarded == own.discarded + len(own.waiting) * own.purged
            assert life.skipped == 0


@pytest.mark.slow
def test_after_each_load_the_table_is_the_model(database, killer):
    seen = Counter()
    run_state_machine_as_test(
        lambda: Sequences(database, killer, seen), settings=settings(max_examples=12, stateful_step_count=30)
    )
    kinds = ("enforce", "observe", "replay", "repair", "discard", "release", "purge", *TABLES)
    assert [kind for kind in kinds if not seen[kind, False]] == []
    assert any(seen[kind, True] for kind in ("enforce", "replay"))
    assert any(seen[table, True] for table in TABLES)
    assert seen["purged"]
    assert seen["marks", False]


class WithOwnTask(RuleBasedStateMachine):
    """A gate feeds a team's own task, which appends what it is handed. Commands and repair DAGs come in any order."""

    def __init__(self, database):
        super().__init__()
        self.database = database
        self.runs = count()
        self.folder = tempfile.TemporaryDirectory()
        self.place = {"store": f"{self.folder.name}/store", "batch": "early"}
        database.run("DROP TABLE IF EXISTS t", "CREATE TABLE t (id bigint, n bigint, batch text, _contract_batch text)")

    def teardown(self):
        self.folder.cleanup()

    @property
    def life(self):
        return Life.of(steps.stored(**self.place))

    def hand_on(self, report, origin, has_own_task):
        handed = hand_on(Store(locate(self.place["store"])), report, Taker(origin, has_own_task=has_own_task))
        if handed.accepted and has_own_task:
            for key in Checked.of(handed).values("id"):
                self.database.run(f"INSERT INTO t (id) VALUES ({key})")

    @initialize(tolerance=TOLERANCES)
    def start(self, tolerance):
        self.gate(tolerance)

    @rule(tolerance=TOLERANCES)
    def gate(self, tolerance):
        """Run again, the task replaces all that the batch had put there."""
        self.database.run("DELETE FROM t")
        source = write(Path(self.folder.name, "in.csv"), "id,n,batch\n1,1,\n2,-1,\n3,-2,\n4,-3,\n")
        origin = Origin("orders", "gate", "run")
        self.hand_on(
            check(steps.terms(0, tolerance), source, runtime=Runtime(origin=origin), **self.place), origin, True
        )

    @rule(lowest=st.integers(-3, 0), has_own_task=st.booleans())
    def repair_dag(self, lowest, has_own_task):
        origin = Origin("repair", "replay", f"run {next(self.runs)}")
        self.hand_on(replay(steps.terms(lowest), runtime=Runtime(origin=origin), **self.place), origin, has_own_task)

    @rule(lowest=st.integers(-3, 0))
    def replay_command(self, lowest):
        replay(steps.terms(lowest), **self.place)

    @rule(is_copy=st.booleans())
    def load_command(self, is_copy):
        if self.life.steps:
            loader = Loader(
                Store(locate(self.place["store"])), self.database.url, "copy" if is_copy else "t", False, connect
            )
            loader.load(self.life.batch, [], is_copy=is_copy)
            assert is_copy or not self.life.undelivered

    @invariant()
    def each_published_row_is_there_once_or_is_shown_as_not_delivered(self):
        keys = [key for (key,) in self.database.run("SELECT id FROM t")]
        assert len(keys) == len(set(keys)) == self.life.published - self.life.undelivered


@pytest.mark.slow
def test_a_teams_own_table_has_each_delivered_row_once(sqlite):
    run_state_machine_as_test(lambda: WithOwnTask(sqlite), settings=settings(max_examples=15, stateful_step_count=12))
