"""All that talks to Kafka's brokers."""

import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from operator import methodcaller
from typing import Any

from airflow_contracts.base.connecting import KafkaConnection
from airflow_contracts.base.errors import MissingSourceError, SourceError, UsageError
from airflow_contracts.connectors.kafka.decoding import Headers
from airflow_contracts.connectors.kafka.offsets import Extent, Span

try:
    import confluent_kafka as kafka
    from confluent_kafka import admin
except ImportError:
    raise UsageError("Reading a topic needs an extra: pip install 'airflow-contracts[kafka]'") from None

PATIENCE_SECONDS = 30.0
"""How long the brokers may stay silent before that is a fault."""
_FIRST_MESSAGES = 16
_MESSAGES_AT_ONCE = 8000
_BYTES_AT_ONCE = 8 * 1024 * 1024
_ROOM_FOR_OUR_HEADERS = 64 * 1024
_READING = {
    "enable.auto.commit": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "isolation.level": "read_committed",
    # By default, the client would idle for up to a second after each partition, and whenever its queue is full.
    "fetch.wait.max.ms": 10,
    "fetch.queue.backoff.ms": 10,
}
_WRITING = {
    "enable.idempotence": True,
    "acks": "all",
    "compression.type": "zstd",
    "message.max.bytes": 10**9,
    "batch.size": 32 * 1024,  # a topic's limit is on a whole batch
}
_UNREADABLE = (kafka.KafkaError._BAD_COMPRESSION, kafka.KafkaError._BAD_MSG)
_HEADERS = methodcaller("headers")
"""Unlike a plain call, it always notices an error that the client sets and does not return."""
_NOT_OURS = ("group.instance.id", "transactional.id", "logger", "on_commit")
"""A connection may be shared with other tasks, which set these for themselves."""


class Cluster:
    def __init__(self, connection: KafkaConnection, name: str, group: str) -> None:
        self.name = name
        self._group = group
        self._trouble = ""
        shared = {key: value for key, value in connection.settings.items() if key not in _NOT_OURS}
        self._settings = {"log_level": 0, **shared, "allow.auto.create.topics": False, "error_cb": self._note_trouble}
        self._admin = self._client(admin.AdminClient)

    def extent(self, topic: str) -> Extent:
        """It ends before any transaction that is still open."""
        with self._faults(f"look at the topic {topic}"):
            topics = kafka.TopicCollection([topic])
            try:
                described = self._result(self._admin.describe_topics(topics, request_timeout=PATIENCE_SECONDS)[topic])
            except kafka.KafkaException as error:
                if error.args[0].code() == kafka.KafkaError.UNKNOWN_TOPIC_OR_PART:
                    raise MissingSourceError(f"{self.name} has no topic {topic}. Check its name.") from None
                raise
            partitions = sorted(partition.id for partition in described.partitions)
            starts = self._listed(topic, partitions, admin.OffsetSpec.earliest())
            ends = self._listed(topic, partitions, admin.OffsetSpec.latest())
        spans = (Span(number, starts[number].offset, ends[number].offset) for number in partitions)
        return Extent(str(described.topic_id), {span.partition: span for span in spans})

    def messages(
        self, topic: str, spans: Sequence[Span], at_once: int = _MESSAGES_AT_ONCE
    ) -> Generator[list[Any], None, None]:
        """A partition after another, so that the same spans always give the same order. Each list is of one."""
        if not any(span.size for span in spans):
            return
        with self._faults(f"read the topic {topic}"), closing(self._consumer()) as consumer:
            for span in spans:
                if span.size:
                    consumer.assign([kafka.TopicPartition(topic, span.partition, span.start)])
                    yield from self._until_end(consumer, span, at_once)

    def _until_end(self, consumer: Any, span: Span, at_once: int) -> Iterator[list[Any]]:
        """Transactions and compaction leave gaps, so the span's last offset may never come. Silence is no end."""
        reached = span.start
        deadline = time.monotonic() + PATIENCE_SECONDS
        count = _FIRST_MESSAGES
        while reached < span.end:
            messages = consumer.consume(min(count, at_once, span.end - reached), timeout=0.05)
            if any(map(kafka.Message.error, messages)):
                reached = max(reached, *(self._reached_at(one, span) for one in messages if one.error()))
                messages = [message for message in messages if not message.error()]
            if messages:
                count = min(count * 4, at_once, _BYTES_AT_ONCE * len(messages) // (sum(map(len, messages)) + 1) + 1)
                reached = max(reached, messages[-1].offset() + 1)
                if reached > span.end:
                    messages = [message for message in messages if message.offset() < span.end]
                if messages:
                    yield messages
                deadline = time.monotonic() + PATIENCE_SECONDS
            elif reached < span.end and time.monotonic() > deadline:
                raise kafka.KafkaException(kafka.KafkaError(kafka.KafkaError._TIMED_OUT))

    def _reached_at(self, event: Any, span: Span) -> int:
        """The client reads ahead, so it may meet trouble beyond the span's end."""
        code = event.error().code()
        is_own = event.partition() == span.partition
        if code == kafka.KafkaError._PARTITION_EOF or (code in _UNREADABLE and is_own and event.offset() >= span.end):
            return int(event.offset()) if is_own else 0
        if code in _UNREADABLE:
            raise SourceError(
                f"Cannot read offset {event.offset()} of partition {event.partition()} at {self.name}: "
                f"{event.error().str()}. To go on without it, run skip-lost with "
                f"--offsets {event.partition()}:{event.offset()}."
            )
        raise kafka.KafkaException(event.error())

    def committed(self, topic: str, partitions: Sequence[int]) -> dict[int, int]:
        asked = [kafka.TopicPartition(topic, partition) for partition in partitions]
        with self._faults(f"read the offsets of the group {self._group}"), closing(self._consumer()) as consumer:
            return {one.partition: one.offset for one in consumer.committed(asked, PATIENCE_SECONDS) if one.offset >= 0}

    def commit(self, topic: str, offsets: Mapping[int, int]) -> None:
        positions = [kafka.TopicPartition(topic, partition, offset) for partition, offset in offsets.items()]
        request = [kafka.ConsumerGroupTopicPartitions(self._group, positions)]
        with self._faults(f"commit the offsets of the group {self._group}"):
            answers = self._admin.alter_consumer_group_offsets(request, request_timeout=PATIENCE_SECONDS)
            for position in self._result(answers[self._group]).topic_partitions:
                if position.error:
                    raise kafka.KafkaException(position.error)

    def extent_once_made(self, topic: str, like: str, retention: timedelta) -> Extent:
        """A topic that exists is left as it is. A new one takes messages as large as ``like`` does."""
        with suppress(MissingSourceError):
            return self.extent(topic)
        settings = {"retention.ms": str(retention // timedelta(milliseconds=1)), "cleanup.policy": "delete"}
        with suppress(kafka.KafkaException):  # it takes a right of its own, and few messages are that large
            (described,) = self._admin.describe_configs([admin.ConfigResource("topic", like)]).values()
            largest = int(self._result(described)["max.message.bytes"].value)
            settings["max.message.bytes"] = str(min(largest + _ROOM_FOR_OUR_HEADERS, 2**31 - 1))
        with self._faults(f"create the topic {topic}"):
            try:
                new = admin.NewTopic(topic, -1, -1, config=settings)
                self._result(self._admin.create_topics([new], request_timeout=PATIENCE_SECONDS)[topic])
            except kafka.KafkaException as error:
                if error.args[0].code() != kafka.KafkaError.TOPIC_ALREADY_EXISTS:
                    raise
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:  # until every broker has heard of it
            with suppress(SourceError):
                return self.extent(topic)
            time.sleep(0.1)
        return self.extent(topic)

    def producer(self, within_seconds: float) -> Any:
        return self._client(kafka.Producer, _WRITING | {"message.timeout.ms": int(within_seconds * 1000)})

    def send(self, producer: Any, letters: Sequence[Mapping[str, Any]]) -> list[bool]:
        """Returns once the brokers have answered. Gives, for each, whether it was small enough for its topic."""
        errors: dict[int, Any] = {}

        def note(number: int, error: Any, _message: Any) -> None:
            errors[number] = error

        with self._faults("send dead letters"):
            for number, letter in enumerate(letters):
                producer.produce(**letter, on_delivery=partial(note, number))
            producer.flush()
            for error in filter(None, errors.values()):
                if error.code() != kafka.KafkaError.MSG_SIZE_TOO_LARGE:
                    raise kafka.KafkaException(error)
        return [errors[number] is None for number in range(len(letters))]

    def _consumer(self) -> Any:
        return self._client(kafka.Consumer, _READING | {"group.id": self._group})

    def _client(self, kind: Any, own: Mapping[str, Any] | None = None) -> Any:
        try:
            return kind({**self._settings, **(own or {})})
        except kafka.KafkaException as error:
            raise UsageError(f"The settings of {self.name} are wrong: {error.args[0].str()}.") from None

    def _listed(self, topic: str, partitions: Sequence[int], spec: Any) -> dict[int, Any]:
        answers = self._admin.list_offsets(
            {kafka.TopicPartition(topic, partition): spec for partition in partitions},
            isolation_level=kafka.IsolationLevel.READ_COMMITTED,
            request_timeout=PATIENCE_SECONDS,
        )
        return {asked.partition: self._result(answer) for asked, answer in answers.items()}

    def _result(self, answer: Future[Any]) -> Any:
        while not wait([answer], 0.05).done:
            self._admin.poll(0)  # runs the callbacks that fetch a token, or tell of trouble
        return answer.result()

    def _note_trouble(self, error: Any) -> None:
        if error.code() != kafka.KafkaError._ALL_BROKERS_DOWN:
            self._trouble = error.str()

    @contextmanager
    def _faults(self, doing: str) -> Iterator[None]:
        try:
            yield
        except kafka.KafkaException as error:
            cause = f" The last trouble was: {self._trouble}" if self._trouble else ""
            raise SourceError(f"Could not {doing} at {self.name}: {error.args[0].str().rstrip('.')}.{cause}") from None


def headers_of(message: Any) -> Headers | None:
    """None if a header's name is not UTF-8."""
    try:
        return _HEADERS(message) or ()
    except (SystemError, UnicodeError):
        return None


def time_of(message: Any) -> datetime:
    """One that is beyond the calendar counts as its end."""
    return datetime.fromtimestamp(min(max(0, message.timestamp()[1]) / 1000, 253_402_214_400), UTC)
