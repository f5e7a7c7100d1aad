"""Opens a topic: for a check, the offsets that its batch has claimed; for a sensor, its last messages."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from functools import partial

from airflow_contracts.base.connecting import KafkaConnection
from airflow_contracts.base.errors import MissingSourceError, SourceError, UsageError
from airflow_contracts.base.locations import faults_as
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.scratch import scratch_file
from airflow_contracts.base.secrets import connection_name
from airflow_contracts.base.specs import Topic
from airflow_contracts.connectors.avro_values import AvroValues
from airflow_contracts.connectors.kafka.claims import Claim, Claims, cannot_check_again
from airflow_contracts.connectors.kafka.cluster import Cluster, time_of
from airflow_contracts.connectors.kafka.decoding import Decoder
from airflow_contracts.connectors.kafka.follow_up import FollowUp
from airflow_contracts.connectors.kafka.message_parts import MessageParts
from airflow_contracts.connectors.kafka.messages import HOLDING, Messages, last_messages, last_spans
from airflow_contracts.connectors.kafka.offsets import Extent, Span, as_position, shortened
from airflow_contracts.connectors.kafka.registry import SchemaRegistry
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.connectors.snapshot import Request, Snapshot
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.rules.newest import Newest

_LONGEST_NAME = 249
_SENSOR_READS = 1000
"""Of each partition."""


class TopicSnapshot(Snapshot):
    is_stream = True

    def __init__(self, topic: Topic, request: Request, contract: Contract, closing_stack: ExitStack) -> None:
        self._topic = topic
        self._request = request
        self._contract = contract
        self._closing = closing_stack
        self._cluster = cluster_of(topic, contract.name, request.runtime)
        self._extent = partial(self._cluster.extent, topic.name)
        self._claims = request.books and Claims(topic, contract.name, request.books, self._extent)
        registry = SchemaRegistry.open(topic.registry_conn_id, request.runtime) if topic.registry_conn_id else None
        self._decoder = Decoder(registry, _bare_avro(topic, request.runtime))
        self._message_parts = MessageParts(list(contract.columns.values()), Decoder(registry, None))
        if request.is_check:
            self._claim = self._claims.take() if self._claims else self._unclaimed()
            self.position = as_position(self._claim.spans)
            self.notices = self._claim.notices
            self.is_behind = self._claim.is_behind
            self._messages = self._part(self._claim.spans)
            super().__init__([self._messages])

    def newest(self, contract: Contract, promise: Freshness, as_of: datetime) -> Newest | None:
        spans = list(self._extent().spans.values())
        last = {one.partition(): one.offset() for one in last_messages(self._cluster, self._topic.name, spans)}
        if not last:
            raise MissingSourceError(f"{self._topic.address} has no message.")
        filled = [span._replace(end=last[span.partition] + 1) for span in spans if span.partition in last]
        messages = self._part(last_spans(filled, _SENSOR_READS))
        newest = Snapshot([messages]).newest(contract, promise, as_of)
        self._refuse_protobuf(messages)
        return newest

    def oldest_unread(self) -> datetime | None:
        extent = self._extent()
        times: list[datetime] = []
        for span in extent.kept(self._unread(extent)):
            with closing(self._cluster.messages(self._topic.name, [span], at_once=1)) as messages:
                times += map(time_of, next(messages, []))
        return min(times, default=None)

    def confirm_unchanged(self) -> None:
        self._messages.fetch_the_rest()
        self._refuse_protobuf(self._messages)
        if not self._claims or not self._claims.books.is_enforced:
            return
        books = self._claims.books
        earlier = books.result(books.batch)
        # Compaction may have removed some, and this result would take their rows out of the table.
        if earlier and earlier.rows and earlier.position == self.position and earlier.rows.total > self._messages.count:
            raise cannot_check_again(self._topic, books.batch)
        self._claims.confirm(self._claim)

    def acknowledge(self) -> Sequence[str]:
        if not self._claims:
            return ()
        return FollowUp(self._topic.name, self._cluster, self._claims, self._contract).after(self._claim)

    def _refuse_protobuf(self, messages: Messages) -> None:
        """In a topic that has had other records, they are only bad messages."""
        if messages.is_all_protobuf and not (self._claims and self._claims.has_records()):
            raise UsageError(f"{self._topic.name} carries Protobuf, which cannot be read. Only JSON and Avro can.")

    def _unclaimed(self) -> Claim:
        """Without a store, what the group has not read."""
        extent = self._extent()
        unread = extent.kept(self._unread(extent))
        spans = [span for span in shortened(unread, self._topic.max_messages) if span.size]
        return Claim(extent.topic_id, spans, is_behind=spans != unread)

    def _unread(self, extent: Extent) -> list[Span]:
        offsets = self._claims.unread(extent) if self._claims else None
        return extent.after(offsets or self._cluster.committed(self._topic.name, list(extent.spans)))

    def _part(self, spans: Sequence[Span]) -> Messages:
        spool = self._closing.enter_context(scratch_file(HOLDING))
        part = Messages(self._topic, self._cluster, spans, self._decoder, self._message_parts, spool)
        return self._closing.enter_context(closing(part))


@contextmanager
def open_topic(topic: Topic, request: Request) -> Iterator[Snapshot]:
    if request.contract is None:
        raise UsageError("A topic is read by a contract. Draft one from its schema with `registry pull`.")
    if isinstance(topic.max_messages, bool) or not isinstance(topic.max_messages, int) or topic.max_messages < 1:
        raise UsageError(f"max_messages is {topic.max_messages!r}. Give a whole number above zero.")
    if topic.dead_letter and len(f"dlq.{topic.name}.business") > _LONGEST_NAME:
        raise UsageError(f"A dead-letter topic's name would be over {_LONGEST_NAME} characters. Shorten the topic's.")
    if topic.avro_schema and topic.registry_conn_id:
        raise UsageError("avro_schema is for messages that have no registry's framing. Give it or registry_conn_id.")
    with ExitStack() as stack:
        yield TopicSnapshot(topic, request, request.contract, stack)


def cluster_of(topic: Topic, contract: str, runtime: Runtime) -> Cluster:
    name = connection_name(topic.conn_id)
    with runtime.connect(topic.conn_id) as connection:
        if not isinstance(connection, KafkaConnection):
            raise UsageError(f"{name} is no Kafka connection. Name one, or give kafka://host:port.")
        return Cluster(connection, name, topic.group_of(contract))


def _bare_avro(topic: Topic, runtime: Runtime) -> AvroValues | None:
    if not topic.avro_schema:
        return None
    file = runtime.locate(topic.avro_schema, None)
    with faults_as(SourceError, f"read {file}"):
        data = file.fs.cat_file(file.path)
    try:
        return AvroValues(json.loads(data))
    except (ValueError, UnreadableError):
        raise UsageError(f"{file} is not the Avro schema of a record. Give the writer's .avsc file.") from None
