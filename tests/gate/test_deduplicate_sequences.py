"""Whatever happens to three batches with the same few keys, even at once, each publishes what a plain model says."""

import os
import tempfile
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial

import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from airflow_contracts import UsageError, check, load, release, replay
from airflow_contracts.base.locations import locate
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life
from airflow_contracts.store.purge import removals, remove
from tests.gate.steps import stored
from tests.kit import AS_OF, Database, contract

DAYS = {"a": 0, "b": 1, "c": 3}
SPAN = 2
BATCHES = st.sampled_from(list(DAYS))
ROWS = st.lists(st.tuples(st.integers(1, 4), st.sampled_from([1, -1, 1, 2, 1])), min_size=1, max_size=4)
TOLERANCES = st.sampled_from([0, 9])


def terms(lowest=0, tolerance=9):
    columns = f"{{id: {{type: integer}}, n: {{type: integer, min: {lowest}}}}}"
    return contract(f"tolerance: {tolerance}\ndeduplicate: {SPAN}d\nprimary_key: [id]\ncolumns: {columns}")


@dataclass
class Published:
    rows: list = field(default_factory=list)
    copies: list = field(default_factory=list)
    """Of other batches' rows."""


@dataclass
class Batch:
    waiting: list
    lowest: int = 0
    published: Published | None = None
    replaced: Published = field(default_factory=Published)
    in_table: Published = field(default_factory=Published)
    is_purged: bool = False

    @property
    def holding(self):
        return self.published or self.in_table


class Deduplicating(RuleBasedStateMachine):
    def __init__(self, seen):
        super().__init__()
        self.seen = seen
        self.folder = tempfile.TemporaryDirectory()
        self.store = f"{self.folder.name}/store"
        self.database = Database(f"sqlite:///{self.folder.name}/warehouse.db")
        self.batches = {}

    def teardown(self):
        self.folder.cleanup()

    def others(self, name):
        near = (other for other in self.batches if other != name and abs(DAYS[other] - DAYS[name]) <= SPAN)
        return [self.batches[other].holding for other in near]

    def split(self, name, own):
        so_far = own.published or Published()
        theirs = [row for other in self.others(name) for row in other.rows]
        met = list(so_far.rows)
        taken = {key for key, _ in so_far.rows + so_far.copies}
        good, bad, copies = [], [], []
        for row in own.waiting:
            if row in theirs and row not in met + so_far.copies:
                copies.append(row)
            elif row not in met and row not in theirs:
                is_bad = row[1] < own.lowest or row[0] in taken or row[0] in dict(theirs)
                (bad if is_bad else good).append(row)
            met.append(row)
            taken.add(row[0])
        return good, bad, copies

    def judged(self, name, own, tolerance, *, is_release=False):
        good, bad, copies = self.split(name, own)
        if not own.published:
            relied_on = {key for other in self.others(name) for key, _ in other.copies}
            withdraws = relied_on & dict(own.replaced.rows).keys() - {
                key for key, n in own.waiting if (key, n) not in bad
            }
            self.seen["withdrawn"] += bool(withdraws)
            if len(bad) == len(own.waiting) or (not is_release and (len(bad) > tolerance or withdraws)):
                return own
        so_far = own.published or Published()
        self.seen["copies"] += len(copies)
        return replace(own, published=Published(so_far.rows + good, so_far.copies + copies), waiting=bad)

    @initialize(rows=st.tuples(ROWS, ROWS, ROWS), tolerances=st.tuples(TOLERANCES, TOLERANCES, TOLERANCES))
    def start(self, rows, tolerances):
        for number, name in enumerate(DAYS):
            self.check(name, [(5 + number, 1), *rows[number]], tolerances[number])

    @rule(name=BATCHES, rows=ROWS, tolerance=TOLERANCES, rival=st.none() | st.tuples(BATCHES, ROWS))
    def check(self, name, rows, tolerance, rival=None):
        source = [{"id": key, "n": n} for key, n in rows]
        as_of = AS_OF + timedelta(days=DAYS[name])
        last = self.batches.get(name, Batch([]))
        own = Batch(rows, replaced=last.published or last.replaced, in_table=last.in_table)
        step = partial(check, terms(0, tolerance), source, as_of=as_of)
        self.take(step, name, own, tolerance, rival)

    def take(self, step, name, own, tolerance, rival):
        step(store=self.store, batch=name, runtime=self.racing(name, rival, tolerance))
        self.batches[name] = self.judged(name, own, tolerance)

    def racing(self, name, rival, tolerance):
        """The rival is checked, and commits, after this batch has looked up its keys and before it commits."""
        due = [rival] if rival and rival[0] != name else []

        def meanwhile(*_):
            if due:
                self.seen["races"] += 1
                self.check(*due.pop(), tolerance)

        return Runtime(progress=meanwhile)

    @rule(name=BATCHES, lowest=st.integers(-1, 0), rival=st.none() | st.tuples(BATCHES, ROWS))
    def replay(self, name, lowest, rival):
        own = self.batches[name]
        if own.waiting and not own.is_purged:
            self.take(partial(replay, terms(lowest)), name, replace(own, lowest=lowest), 9, rival)
            self.seen["replays"] += 1

    @rule(name=BATCHES)
    def release(self, name):
        own = self.batches[name]
        if own.published or own.is_purged:
            return
        person = {"store": self.store, "batch": name, "by": "on-call", "reason": "known"}
        last_judged = stored(self.store, name).current.rows
        if last_judged.held and last_judged.quarantined == len(self.split(name, own)[1]):
            release(terms(), **person)
            self.batches[name] = self.judged(name, own, 9, is_release=True)
            self.seen["releases"] += 1
        else:
            with pytest.raises(UsageError):
                release(terms(), **person)

    @rule(name=BATCHES)
    def load(self, name):
        own = self.batches[name]
        if own.published and not own.is_purged:
            load(stored(self.store, name).published[0], store=self.store, conn_id=self.database.url, table="t")
            own.in_table = own.published
            expected = [row for batch in self.batches.values() for row in batch.in_table.rows]
            assert sorted(self.database.run("SELECT id, n FROM t")) == sorted(expected)
            self.seen["loads"] += 1

    @rule(name=BATCHES)
    def purge(self, name):
        now = datetime.now(UTC) + timedelta(days=99)
        remove(removals(Store(locate(self.store)), terms(), now, batch=name), now)
        if stored(self.store, name).is_purged:
            self.batches[name].is_purged = True
            self.seen["purges"] += 1

    @invariant()
    def each_batch_has_published_the_models_rows(self):
        for name, own in self.batches.items():
            life = Life.of(stored(self.store, name))
            assert bool(life.batch.published) == bool(own.published)
            if own.published and not own.is_purged:
                rows = [tuple(row.values()) for step in life.steps for row in pq.read_table(step.accepted).to_pylist()]
                assert rows == own.published.rows
                assert life.waiting == len(own.waiting)

    @invariant()
    def no_key_is_published_twice_within_the_span(self):
        for name, own in self.batches.items():
            keys = [key for key, _ in own.holding.rows]
            assert len(keys) == len(set(keys))
            assert not any(dict(other.rows).keys() & keys for other in self.others(name))


@pytest.mark.slow
def test_each_key_is_published_once():
    seen = Counter()
    run_state_machine_as_test(
        lambda: Deduplicating(seen),
        settings=settings(
            max_examples=int(os.environ.get("SEEDS", "10")), stateful_step_count=20, phases=[Phase.generate]
        ),
    )
    assert [
        kind for kind in ("copies", "races", "withdrawn", "replays", "releases", "loads", "purges") if not seen[kind]
    ] == []
