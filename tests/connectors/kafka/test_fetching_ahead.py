import signal
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from airflow_contracts import Topic
from airflow_contracts.connectors.kafka.decoding import Decoder
from airflow_contracts.connectors.kafka.message_parts import MessageParts
from airflow_contracts.connectors.kafka.messages import Messages
from airflow_contracts.connectors.kafka.offsets import Span


class StalledCluster:
    """It gives one message, and then makes the thread that fetches ahead wait."""

    def __init__(self):
        self.stalled = threading.Event()
        self.answers = threading.Event()
        self.is_closed = False

    def messages(self, topic, spans):
        message = SimpleNamespace(value=lambda: b'{"n": 1}', offset=lambda: 0, partition=lambda: 0)
        try:
            yield [message]
            self.stalled.set()
            self.answers.wait(30)
            yield [message]
        finally:
            self.is_closed = True


def test_a_timeout_during_a_fetch_stays_a_timeout_and_closes_the_consumer(tmp_path):
    cluster = StalledCluster()
    decoder = Decoder(None, None)

    def time_out(*_):
        threading.Timer(0.2, cluster.answers.set).start()
        raise TimeoutError

    before = signal.signal(signal.SIGALRM, time_out)
    try:
        with (tmp_path / "spool").open("w+b") as spool:
            messages = Messages(
                Topic("t", "kafka"), cluster, [Span(0, 0, 2)], decoder, MessageParts([], decoder), spool
            )
            next(messages.blocks(1))
            assert cluster.stalled.wait(30)
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            with pytest.raises(TimeoutError), closing(messages):
                messages.fetch_the_rest()
    finally:
        signal.signal(signal.SIGALRM, before)
    assert cluster.is_closed
