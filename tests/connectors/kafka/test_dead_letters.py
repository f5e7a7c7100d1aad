"""Dead letters and later tries, on the real broker."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka.admin import ConfigResource

from airflow_contracts import SourceError, load, release, replay
from airflow_contracts.connectors.kafka.cluster import Cluster
from tests.connectors.kafka.topics import LiveTopic, expire_leases, origin
from tests.kit import contract, write

TOMORROW = datetime.now(UTC) + timedelta(days=1)
BODY = """
tolerance: 100%
retention: 3d
columns:
  n: {type: integer, min: 0}
  email: {type: string, format: email, pii: direct}
"""


def origins(topic, kind):
    return sorted(map(origin, topic.dead_letters(kind)))


def test_a_bad_message_goes_byte_for_byte_to_the_topic_of_its_kind_once(gate, topic):
    topic.send({"n": 1}, b"\xff\0", {"n": "x", "email": "budi at home"}, {"n": 2})
    topic.send(b' {"n":  -1}\n', key=b"\xfe", headers=[("trace", b"1"), ("trace", None)], partition=1)
    for _ in range(2):
        gate(BODY, topic.source(dead_letter=True))
    assert origins(topic, "schema") == [(0, 1), (0, 2)]
    assert topic.dead_letters("schema")[0].value() == b"\xff\0"
    assert "budi" not in str(topic.dead_letters("schema")[1].headers())
    (letter,) = topic.dead_letters("business")
    assert (letter.key(), letter.value()) == (b"\xfe", b' {"n":  -1}\n')
    assert letter.headers()[:2] == [("trace", b"1"), ("trace", None)]
    assert dict(letter.headers())["contracts.rules"] == b"n.range"
    assert dict(letter.headers())["contracts.topic"] == topic.name.encode()
    (described,) = topic.admin.describe_configs([ConfigResource("topic", letter.topic())]).values()
    assert described.result()["retention.ms"].value == str(3 * 86_400_000)

    gate(BODY.replace("min: 0", "min: 2"), topic.source(dead_letter=True))
    assert origins(topic, "business") == [(0, 0), (1, 0)]


@pytest.mark.parametrize("next_batch", ["b", "another"])
def test_a_crash_while_sending_loses_none_and_repeats_none(next_batch, gate, topic, store, monkeypatch):
    topic.send({"n": -1}, {"n": -2}, {"n": -3})
    send = Cluster.send

    def send_one(self, producer, letters):
        send(self, producer, letters[:1])
        raise SystemExit("The worker died.")

    with monkeypatch.context() as patch:
        patch.setattr(Cluster, "send", send_one)
        with pytest.raises(SystemExit, match="died"):
            gate(BODY, topic.source(dead_letter=True))
    expire_leases(store)
    gate(BODY, topic.source(), next_batch)
    assert origins(topic, "business") == [(0, 0), (0, 1), (0, 2)]


def test_a_fault_in_sending_holds_no_good_row_back_and_the_next_batch_sends_them(gate, topic, store, monkeypatch):
    topic.send({"n": 1}, {"n": -1})

    def refuse(*_):
        raise SourceError("Not authorised.")

    with monkeypatch.context() as patch:
        patch.setattr(Cluster, "send", refuse)
        first = gate(BODY, topic.source(dead_letter=True))
    assert first.values("n") == [1]
    assert first.report.notices == ("Not authorised. The next batch tries that again.",)
    expire_leases(store)
    gate(BODY, topic.source(dead_letter=True), "next")
    assert origins(topic, "business") == [(0, 1)]


def test_large_messages_fit_a_topic_that_we_made_and_one_that_does_not_fit_stops_nothing(gate, broker):
    topic = LiveTopic(broker, "large", 1, **{"max.message.bytes": "100000"})
    LiveTopic(broker, "dlq.large.schema", 1, **{"max.message.bytes": "2000"})
    noise = random.Random(0).randbytes
    for _ in range(20):
        topic.send({"n": -1, "noise": noise(40_000).hex()})
    topic.send(noise(50_000), b"\xff")
    assert (
        "has 1 bad message: gone from the topic, or too large"
        in gate(BODY, topic.source(dead_letter=True)).report.notices[1]
    )
    assert len(origins(topic, "business")) == 20
    assert origins(topic, "schema") == [(0, 21)]


def test_a_group_waits_with_its_early_member_and_a_looser_contract_releases_nothing(gate, topic, store):
    shops = write(store.parent / "shops.csv", "shop\nknown\n")
    body = f"""
tolerance: 100%
group: {{by: [cart]}}
columns:
  cart: {{type: integer}}
  n: {{type: integer, min: 0}}
  shop: {{type: string, references: {{file: '{shops}'}}}}
"""
    topic.send({"cart": 1, "shop": "soon"}, {"cart": 1}, {"cart": 2, "shop": "soon", "n": -1}, {"cart": 3})
    gate(body, topic.source(dead_letter=True), as_of=TOMORROW)
    write(shops, "shop\nsoon\n")
    later = gate(body.replace("min: 0", "min: -5"), topic.source(), "later", as_of=TOMORROW + timedelta(minutes=1))
    assert "released 2 rows" in later.report.notices[0]
    assert origins(topic, "business") == [(0, 2)]


@pytest.mark.parametrize("tolerance", ["100%", "0"])
def test_an_early_message_is_tried_three_more_times_and_is_then_a_dead_letter(tolerance, gate, topic, store, sqlite):
    shops = write(store.parent / "shops.csv", "shop\nknown\n")
    body = f"tolerance: {tolerance}\ncolumns: {{shop: {{type: string, references: {{file: '{shops}'}}}}}}"

    def run(minutes):
        as_of = TOMORROW + timedelta(minutes=minutes)
        return gate(body, topic.source(dead_letter=True), f"at {minutes}", as_of=as_of).report

    def tries():
        return len(list(store.glob("*/batches/at-0.*/*/replays/*.json")))

    topic.send({"shop": "known"}, {"shop": "soon"}, {"shop": "never"})
    first = run(0)
    if first.accepted:
        load(first, store=store, conn_id=sqlite.url, table="events")
    for minutes, expected in ((0.5, 0), (1, 1), (10, 1)):
        run(minutes)
        assert tries() == expected
    write(shops, "shop\nknown\nsoon\n")
    notices = run(11).notices
    if first.accepted:
        assert 'Tried the early messages of "at 0" again, and released 1 row.' in notices
        assert sqlite.run("SELECT shop FROM events ORDER BY 1") == [("known",), ("soon",)]
    run(70)
    assert (tries(), origins(topic, "business")) == (2, [])
    run(71)
    run(500)
    assert (tries(), origins(topic, "business")) == (3, [(0, 2)])


def test_a_new_check_that_is_held_sends_no_message_that_is_still_in_the_table(gate, topic, store):
    topic.send({"n": 1}, {"n": 2}, {"n": -1})
    gate(BODY, topic.source())
    stricter = BODY.replace("min: 0", "min: 2").replace("100%", "0")
    assert gate(stricter, topic.source(dead_letter=True)).report.verdict == "failed"
    gate(BODY, topic.source(), "while it is held")
    assert origins(topic, "business") == [(0, 2)]
    release(contract(BODY), store=store, batch="b", by="Ani", reason="The rule is right")
    gate(BODY, topic.source(), "after its release")
    assert origins(topic, "business") == [(0, 0), (0, 2)]


def test_early_messages_are_tried_while_dead_letters_cannot_be_sent(gate, topic, store, monkeypatch):
    def refuse(*_):
        raise SourceError("Not authorised.")

    monkeypatch.setattr(Cluster, "extent_once_made", refuse)
    shops = write(store.parent / "shops.csv", "shop\nknown\n")
    body = f"tolerance: 100%\ncolumns: {{shop: {{type: string, references: {{file: '{shops}'}}}}}}"
    topic.send({"shop": "known"}, {"shop": "soon"}, b"\xff")
    gate(body, topic.source(dead_letter=True), as_of=TOMORROW)
    write(shops, "shop\nsoon\n")
    later = gate(body, topic.source(), "later", as_of=TOMORROW + timedelta(minutes=1))
    assert 'Tried the early messages of "b" again, and released 1 row.' in later.report.notices


def test_a_dead_letter_that_is_both_replayed_and_sent_again_reaches_the_table_once(gate, topic, store, sqlite):
    body = BODY + "  id: {type: integer}\nprimary_key: [id]\ndeduplicate: 7d"
    topic.send({"id": 1, "n": 1}, {"id": 2, "n": -2})
    gate(body, topic.source(dead_letter=True))
    load(replay(contract(body), store=store, batch="b", set="n = 2"), store=store, conn_id=sqlite.url, table="events")
    topic.send({"id": 2, "n": 2})
    load(gate(body, topic.source(dead_letter=True), "next").report, store=store, conn_id=sqlite.url, table="events")
    assert sqlite.run("SELECT id, n FROM events ORDER BY 1") == [(1, 1), (2, 2)]
