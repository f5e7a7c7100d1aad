"""Which messages a batch takes, on the real broker."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka import Producer
from typer.testing import CliRunner

from airflow_contracts import SourceError, StoreError, Topic, UsageError, check, release, replay
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.cli.app import app
from airflow_contracts.connectors.kafka import claims, cluster
from airflow_contracts.connectors.kafka.messages import Messages
from airflow_contracts.connectors.kafka.offsets import Span, shortened
from airflow_contracts.gate.freshness import look
from airflow_contracts.store.layout import Store
from demo.inbox import free_port
from demo.local_airflow import wait_for
from tests.connectors.kafka.topics import LiveTopic
from tests.kit import HEAD, Checked, contract, write

BODY = "tolerance: 50%\ncolumns: {n: {type: integer, required: true, min: 0}}\n"
GROUP = f"airflow-contracts.{contract(BODY).name}"


def numbers(*values):
    return [{"n": value} for value in values]


def crash(gate, topic, batch, monkeypatch):
    """Its offsets are claimed, and it gets no result."""

    def fail(*_):
        raise SourceError("The worker died.")

    with monkeypatch.context() as patch:
        patch.setattr(Messages, "_decoded", fail)
        with pytest.raises(SourceError, match="died"):
            gate(BODY, topic.source(), batch)


def skip_lost(topic, store, *more):
    file = write(store.parent / "contract.yaml", HEAD + BODY)
    options = ["--topic", topic.name, "--conn-id", topic.broker.url, "--store", str(store), "--by", "Sari"]
    return CliRunner().invoke(app, ["skip-lost", str(file), *options, *more], catch_exceptions=False).output


def test_a_run_takes_what_has_arrived_and_a_cleared_one_takes_the_same(gate, topic):
    topic.send(*numbers(1, -2, 3))
    topic.send(*numbers(4), None, partition=1)
    first = gate(BODY, topic.source(), "first")
    assert first.values("n") == [1, 3, 4]
    assert (first.report.rows.total, first.report.rows.skipped) == (5, 1)
    assert first.report.position == "0:0-2 1:0-1"
    assert [(one["partition"], one["offset"], one["data"]) for one in first.quarantined] == [(0, 1, {"n": -2})]

    topic.add_partitions(3)
    topic.send(*numbers(5), partition=1)
    topic.producer.list_topics(topic.name)
    topic.send(*numbers(6), partition=2)
    assert gate(BODY, topic.source(), "second").values("n") == [5, 6]
    assert gate(BODY, topic.source(), "first").values("n") == [1, 3, 4]
    assert topic.group_offsets(GROUP) == {0: 3, 1: 3, 2: 1}
    assert gate(BODY, topic.source(group=GROUP), "the same group").values("n") == []
    assert gate(BODY, topic.source(group="other"), "other").values("n") == [1, 3, 4, 5, 6]


def test_a_quiet_topic_gives_a_batch_that_passes_unless_rows_are_promised(gate, topic):
    body = "freshness: {column: at, max_age: 1h}\ncolumns: {at: {type: timestamp, required: true}}\n"
    quiet = gate(body, topic.source())
    assert quiet.report.verdict == "passed"
    assert quiet.rule("freshness").status == "not_run"
    assert quiet.accepted.column_names == ["at"]
    assert gate(body + "row_count: {min: 2}", topic.source(), "promised").report.verdict == "failed"


def test_observing_and_checking_without_a_store_move_nothing(gate, topic):
    topic.send(*numbers(1, 2))
    assert gate(BODY, topic.source(dead_letter=True), "seen", mode="observe").report.rows.total == 2
    assert check(contract(BODY), topic.source()).rows.total == 2
    assert topic.group_offsets(GROUP) == {}
    assert gate(BODY, topic.source()).values("n") == [1, 2]
    assert check(contract(BODY), topic.source()).rows.total == 0


def test_runs_at_once_neither_overlap_nor_leave_a_gap(gate, topic):
    topic.send(*numbers(*range(30)))
    topic.send(*numbers(*range(30, 40)), partition=1)
    with ThreadPoolExecutor(5) as pool:
        results = list(pool.map(lambda batch: gate(BODY, topic.source(max_messages=10), batch), "abcda"))
    assert results[0].values("n") == results[4].values("n")
    assert sorted(n for result in results[:4] for n in result.values("n")) == list(range(40))


def test_a_limit_is_shared_out_and_used_up():
    spans = [Span(0, 0, 100), Span(1, 5, 7), Span(2, 9, 9), Span(3, 0, 50)]
    assert [span.size for span in shortened(spans, 13)] == [5, 2, 0, 6]
    assert shortened(spans, 1000) == spans
    assert not any(span.size for span in shortened(spans, -3))


def test_a_retry_reads_the_same_messages_and_an_abandoned_batch_gives_them_up(gate, topic, monkeypatch):
    topic.send(*numbers(1))
    crash(gate, topic, "retried", monkeypatch)
    topic.send(*numbers(2))
    crash(gate, topic, "abandoned", monkeypatch)
    topic.send(*numbers(3))
    assert gate(BODY, topic.source(), "next").values("n") == [3]
    assert topic.group_offsets(GROUP)[0] == 0
    assert gate(BODY, topic.source(), "retried").values("n") == [1]

    monkeypatch.setattr(claims, "ABANDONED_AFTER", timedelta())
    later = gate(BODY, topic.source(), "later")
    assert later.values("n") == [2]
    assert '"abandoned", which never got a result' in later.report.notices[0]
    assert gate(BODY, topic.source(), "abandoned").values("n") == []
    assert topic.group_offsets(GROUP)[0] == 3


def test_the_group_stays_at_the_oldest_offset_that_has_no_result(gate, topic, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(claims, "ABANDONED_AFTER", timedelta())
        for batch in ("abandoned", "took it over"):
            topic.send(*numbers(1))
            crash(gate, topic, batch, monkeypatch)
    gate(BODY, topic.source())
    assert topic.group_offsets(GROUP)[0] == 0


def test_tombstones_do_not_dilute_a_tolerance(gate, topic):
    topic.send(*numbers(-1, -2, 3), *[None] * 10)
    report = gate(BODY, topic.source()).report
    assert report.verdict == "failed"
    assert "10 tombstones skipped" in report.whereabouts


def test_a_backlog_is_not_held_as_stale(gate, topic):
    body = "freshness: {column: at, max_age: 1h}\ncolumns: {at: {type: timestamp}}"
    topic.send({"at": "2020-01-01"}, {"at": "2020-01-02"})
    assert [gate(body, topic.source(max_messages=1), batch).report.verdict for batch in "ab"] == ["passed", "failed"]


def test_a_slow_batch_whose_messages_were_taken_over_publishes_nothing(gate, topic, store, monkeypatch):
    topic.send(*numbers(1))
    monkeypatch.setattr(claims, "ABANDONED_AFTER", timedelta())
    taken = []
    runtime = Runtime(progress=lambda *_: taken.extend(gate(BODY, topic.source(), "quick").values("n")))
    with pytest.raises(SourceError, match="a later one has read its messages"):
        check(contract(BODY), topic.source(), store=store, batch="slow", runtime=runtime)
    assert taken == [1]
    assert not list(store.glob("*/batches/slow/*/report.json"))


def test_aborted_and_open_transactions_are_not_read(gate, topic):
    with topic.transaction() as producer:
        topic.send(*numbers(1), producer=producer)
        producer.commit_transaction()
        producer.begin_transaction()
        topic.send(*numbers(-1, -2), producer=producer)
        producer.abort_transaction()
        producer.begin_transaction()
        topic.send(*numbers(2), producer=producer)
        topic.send(*numbers(3))
        topic.wait_for_end(0, 5)
        assert gate(BODY, topic.source(), "first").values("n") == [1]
        producer.commit_transaction()
    topic.wait_for_end(0, 8)
    assert gate(BODY, topic.source(), "second").values("n") == [2, 3]


def test_a_held_batch_blocks_nothing_and_needs_no_broker_afterwards(gate, topic, store):
    topic.send(b"\xff\xfe", *numbers(-1, -2, 5), None)
    assert gate(BODY, topic.source(), "held").report.verdict == "failed"
    topic.send(*numbers(6))
    assert gate(BODY, topic.source(), "next").values("n") == [6]
    topic.expire(0, 6)

    still = replay(contract(BODY.replace("50%", "0")), store=store, batch="held", where="n = -1", set="n = 1")
    assert (still.rows.held, still.rows.quarantined, still.rows.skipped) == (2, 2, 1)
    released = Checked.of(release(contract(BODY), store=store, batch="held", by="Sari", reason="known"))
    assert released.values("n") == [1, 5]
    last = Checked.of(replay(contract(BODY), store=store, batch="held", where="n = -2", set="n = 2"))
    assert last.values("n") == [2]
    assert [(one["partition"], one["offset"], one["data"]) for one in last.quarantined] == [(0, 0, "base64://4=")]


def test_expired_offsets_stop_the_topic_until_a_person_gives_them_up(gate, topic, store, monkeypatch):
    topic.send(*numbers(0))
    gate(BODY, topic.source(), "done")
    topic.send(*numbers(1))
    crash(gate, topic, "crashed", monkeypatch)
    topic.send(*numbers(2, 3, 4))
    assert "has lost nothing" in skip_lost(topic, store)
    topic.expire(0, 4)
    with pytest.raises(UsageError, match=r"offsets 2 to 3 of partition 0.*skip-lost .* --by NAME"):
        gate(BODY, topic.source(), "next")
    with pytest.raises(UsageError, match="offsets 1 to 1 of partition 0"):
        gate(BODY, topic.source(), "crashed")
    with pytest.raises(UsageError, match="Nothing is lost: its result stands"):
        gate(BODY, topic.source(), "done")

    assert "Gave up offsets 1 to 1 of partition 0" in skip_lost(topic, store)
    result = gate(BODY, topic.source(), "next")
    assert result.values("n") == [4]
    assert result.report.notices[0].startswith("Sari gave up offsets 1 to 1")
    assert gate(BODY, topic.source(), "crashed").values("n") == []


def test_a_topic_that_was_made_again_is_not_taken_for_the_old_one(gate, topic, store):
    topic.send(*numbers(1))
    gate(BODY, topic.source(), "old")
    topic.make_again()
    topic.send(*numbers(7, 8))
    with pytest.raises(UsageError, match="deleted and made again"):
        gate(BODY, topic.source(), "new")
    skip_lost(topic, store)
    assert gate(BODY, topic.source(), "new").values("n") == [7, 8]
    with pytest.raises(UsageError, match="its result stands"):
        gate(BODY, topic.source(), "old")


def test_a_batch_that_was_checked_on_another_topic_or_group_keeps_its_result(gate, topic):
    other = LiveTopic(topic.broker, f"{topic.name}.v2")
    topic.send(*numbers(1))
    other.send(*numbers(2))
    gate(BODY, topic.source())
    for source in (other.source(), topic.source(group="new")):
        with pytest.raises(UsageError, match="checked on another source or group"):
            gate(BODY, source)
    assert gate(BODY, other.source(), "its own").values("n") == [2]


def test_a_message_that_cannot_be_fetched_can_be_given_up(gate, topic, store, monkeypatch):
    monkeypatch.setitem(cluster._READING, "receive.message.max.bytes", 2_000_000)
    monkeypatch.setitem(cluster._READING, "fetch.max.bytes", 1_500_000)
    topic.send(*numbers(1))
    compressing = Producer(topic.settings | {"compression.type": "zstd", "message.max.bytes": 10**8})
    topic.send(b"a" * 9_000_000, producer=compressing)
    topic.send(*numbers(3))
    with pytest.raises(SourceError, match="run skip-lost with --offsets 0:1"):
        gate(BODY, topic.source())
    assert "Gave up offsets 1 to 1 of partition 0" in skip_lost(topic, store, "--offsets", "0:1")
    assert gate(BODY, topic.source()).values("n") == [1, 3]


def test_a_batch_is_not_checked_again_once_compaction_has_thinned_it(gate, broker):
    config = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    topic = LiveTopic(broker, "compacted", 1, **config)
    topic.send(*numbers(1, 2), key=b"same")
    assert gate(BODY, topic.source()).values("n") == [1, 2]

    def is_compacted():
        topic.send(*numbers(3), key=b"same")
        return not list(topic.cluster.messages(topic.name, [Span(0, 0, 1)]))

    wait_for(is_compacted, "compaction")
    with pytest.raises(UsageError, match="its result stands"):
        gate(BODY, topic.source())


def test_an_absent_topic_or_broker_is_a_fault_and_makes_no_topic(gate, topic, monkeypatch):
    with pytest.raises(SourceError, match="has no topic misspelt"):
        gate(BODY, Topic("misspelt", topic.broker.url))
    assert "misspelt" not in topic.admin.list_topics().topics
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0.5)
    with pytest.raises(SourceError, match="Connection refused"):
        gate(BODY, Topic(topic.name, f"kafka://127.0.0.1:{free_port()}"))


@pytest.mark.parametrize("column", ["", "column: at, "])
def test_the_sensor_tells_a_quiet_topic_from_one_that_is_not_read(column, gate, topic, store):
    body = f"freshness: {{{column}max_age: 1h, max_lag: 10m}}\ncolumns: {{at: {{type: timestamp}}}}"
    now = datetime.now(UTC)

    def send(minutes_ago):
        time = now - timedelta(minutes=minutes_ago)
        topic.send({"at": time.isoformat()}, timestamp=int(time.timestamp() * 1000))

    def reading(known_store=None):
        return look(contract(body), topic.source(), now, store=known_store)

    assert reading().message.endswith("has no message")
    send(90)
    gate(body, topic.source(), "old")
    assert (reading().state, reading().ends_the_wait) == ("stale", False)
    send(20)
    send(1)
    for lagging in (reading(), reading(Store(Runtime().locate(store, None)))):
        assert (lagging.state, lagging.ends_the_wait) == ("stale", True)
        assert lagging.message.startswith("The oldest unread message is 20")
    assert gate(body, topic.source(), "new", as_of=now).rule("freshness").status == "passed"
    assert reading().state == "fresh"


def test_the_command_checks_a_topic(topic, tmp_path):
    topic.send(*numbers(1, 2, -3, 4))
    file = str(write(tmp_path / "c.yaml", HEAD + BODY))
    store = ["--store", str(tmp_path / "store"), "--batch", "b"]
    options = ["--topic", topic.name, "--conn-id", topic.broker.url, "--max-messages", "3", "--dead-letter", "--json"]
    report = json.loads(CliRunner().invoke(app, ["check", file, *store, *options]).stdout)
    assert report["rows"]["accepted"] == 2
    assert report["notices"] == [f"Sent 1 dead letter to dlq.{topic.name}.business."]
    assert "partition 0, offset 2" in " ".join(
        CliRunner().invoke(app, ["quarantine", "show", file, *store], env={"COLUMNS": "200"}).stdout.split()
    )


def test_damaged_offsets_are_a_fault_and_no_message_is_read_twice(gate, topic, store):
    topic.send(*numbers(1))
    gate(BODY, topic.source(), "first")
    for file in store.glob("*/topics/*/*.json"):
        file.write_text("")
    with pytest.raises(StoreError, match="is damaged"):
        gate(BODY, topic.source(), "second")
