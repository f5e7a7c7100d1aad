"""A seeded run with kills, retries, racing runs, duplicates, an aborted transaction and a broker restart."""

import json
import multiprocessing
import os
import random
import signal
from collections import Counter
from itertools import chain
from pathlib import Path

import pytest

from airflow_contracts import SourceError, check, load
from airflow_contracts.connectors.kafka import claims, cluster, dead_letters, follow_up, messages
from airflow_contracts.connectors.sql.databases import writing
from airflow_contracts.gate.load import steps
from airflow_contracts.store import attempt
from tests.connectors.kafka.topics import origin
from tests.kit import AS_OF, contract

BODY = """
tolerance: 100%
primary_key: [event_id]
deduplicate: 7d
columns:
  event_id: {type: string, from: header, required: true}
  n: {type: integer, min: 0}
"""
STEPS = [
    (claims.Claims, "take"),
    (messages.Messages, "_decoded"),
    (claims.Claims, "confirm"),
    (attempt.CheckAttempt, "commit"),
    (cluster.Cluster, "send"),
    (follow_up.FollowUp, "_close"),
    (writing.Writing, "send"),
    (steps.Loader, "load"),
]
"""A task may be killed just after each of these."""


def task(source, store, batch, database, killed_after):
    dead_letters.LEASE_SECONDS = 9
    if killed_after is not None:
        owner, name = STEPS[killed_after]
        step = getattr(owner, name)
        setattr(owner, name, lambda *arguments: (step(*arguments), os.kill(os.getpid(), signal.SIGKILL)))
    try:
        report = check(contract(BODY), source, store=store, batch=batch, as_of=AS_OF)
    except SourceError:
        os._exit(1)
    if report.accepted:
        load(report, store=store, conn_id=database, table="events")


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "1"))))
def test_every_message_ends_in_one_place_and_the_good_ones_in_postgresql_once(seed, topic, store, postgres):
    rng = random.Random(seed)
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([__name__, "airflow_contracts.engine.gx.examiner"])
    source = topic.source(dead_letter=True, max_messages=25)
    good = {}
    bad = set()
    sent = 0

    def produce():
        nonlocal sent
        for _ in range(44):
            event = rng.choice(list(good)) if good and rng.random() < 0.2 else f"e{sent}"
            value = {"n": good[event]} if event in good else rng.choice([*[{"n": sent}] * 3, {"n": -1}, b"\xff", None])
            is_bad = value in ({"n": -1}, b"\xff")
            if value and not is_bad:
                good[event] = value["n"]
            data = json.dumps(value).encode() if isinstance(value, dict) else value
            note = (lambda _error, one: bad.add((one.partition(), one.offset()))) if is_bad else None
            topic.producer.produce(
                topic.name, data, partition=rng.randrange(2), headers={"event_id": event}, on_delivery=note
            )
            sent += 1
        assert topic.producer.flush(60) == 0

    def start(batch, killed_after=None):
        process = processes.Process(target=task, args=(source, store, batch, postgres.url, killed_after))
        process.start()
        return batch, process

    def finish(running):
        for batch, process in running:
            tries = chain([process], (start(batch)[1] for _ in range(3)))
            assert any(one.join(120) or one.exitcode == 0 for one in tries)

    killed = 0
    kills = rng.sample(range(len(STEPS)), len(STEPS))
    for turn in range(len(STEPS) // 2):
        produce()
        if turn == 0:
            with topic.transaction() as producer:
                topic.send({"n": 1}, {"n": -1}, producer=producer, headers={"event_id": "aborted"})
                producer.abort_transaction()
        running = [start(f"{turn}{letter}", kills.pop()) for letter in "ab"]
        if turn == 1:
            topic.broker.kill()
            topic.broker.start()
        finish(running)
        killed += sum(process.exitcode == -signal.SIGKILL for _, process in running)
    finish([start("0a"), start("last")])
    assert killed >= len(STEPS) - 2  # the two that meet the restart may have a fault first

    latest = (max(batch.glob("*/report.json")) for batch in store.glob("*/batches/*"))
    reports = {file: json.loads(file.read_text()) for file in latest}
    assert sum(report["rows"]["total"] for report in reports.values()) == sent
    assert sorted(postgres.run("SELECT event_id, n FROM events")) == sorted(good.items())
    files = (Path(file.parent, report["quarantine"]) for file, report in reports.items() if report["quarantine"])
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    assert Counter((row["partition"], row["offset"]) for row in rows) == Counter(bad)
    assert Counter(map(origin, topic.dead_letters("schema") + topic.dead_letters("business"))) == Counter(bad)
