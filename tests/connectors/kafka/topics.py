"""A topic on the real broker, as a producer and a bystander see it."""

import json
import socket
import struct
import time
from contextlib import closing, contextmanager

from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from airflow_contracts import Topic
from airflow_contracts.base.connecting import KafkaConnection
from airflow_contracts.base.errors import MissingSourceError
from airflow_contracts.base.locations import locate
from airflow_contracts.connectors.kafka.cluster import Cluster
from airflow_contracts.store import versioned
from demo.local_airflow import wait_for


class LiveTopic:
    def __init__(self, broker, name, partitions=2, **config):
        self.broker = broker
        self.name = name
        self.settings = {"bootstrap.servers": broker.address, "log_level": 0}
        self.admin = AdminClient(self.settings)
        self.producer = Producer(self.settings | {"enable.idempotence": True, "message.max.bytes": 10**8})
        self._create(partitions, config)

    def _create(self, partitions, config, former_id=None):
        self.admin.create_topics([NewTopic(self.name, partitions, 1, config=config)])[self.name].result()
        self._wait_for_partitions(partitions, former_id)

    def _wait_for_partitions(self, count, former_id=None):
        def are_ready():
            # An old client that has known a topic of this name waits in vain for that topic's leaders.
            self.cluster = Cluster(KafkaConnection(self.settings), "test", "bystander")
            try:
                extent = self.cluster.extent(self.name)
                return len(extent.spans) == count and extent.topic_id != former_id
            except Exception:  # noqa: BLE001 - the broker has not heard of them yet
                return False

        wait_for(are_ready, "the partitions")

    def source(self, **options):
        return Topic(self.name, self.broker.url, **options)

    def send(self, *values, partition=0, producer=None, **options):
        producer = producer or self.producer
        for value in values:
            data = value if isinstance(value, bytes | None) else json.dumps(value).encode()
            producer.produce(self.name, data, partition=partition, **options)
        assert producer.flush(60) == 0

    def send_with_header_named(self, name, value):
        """In Kafka's own protocol, since this client sends only names that are text. Both must be short."""
        record = bytes([0, 0, 0, 1, 2 * len(value)]) + value + bytes([2, 2 * len(name)]) + name + b"\2v"
        now = int(time.time() * 1000)
        body = struct.pack(">hiqqqhiiB", 0, 0, now, now, -1, -1, -1, 1, 2 * len(record)) + record
        batch = struct.pack(">qiibI", 0, len(body) + 9, -1, 2, _crc32c(body)) + body
        request = struct.pack(">hhihhhiih", 0, 3, 1, -1, -1, -1, 5000, 1, len(self.name)) + self.name.encode()
        request += struct.pack(">iii", 1, 0, len(batch)) + batch
        host, port = self.broker.address.split(":")
        with socket.create_connection((host, int(port))) as connection:
            connection.sendall(struct.pack(">i", len(request)) + request)
            connection.recv(1000)

    @contextmanager
    def transaction(self):
        producer = Producer(self.settings | {"transactional.id": self.name, "retry.backoff.ms": 10})
        producer.init_transactions(60)
        producer.begin_transaction()
        yield producer

    def wait_for_end(self, partition, end):
        """A transaction's marker is written a little after its commit."""
        wait_for(lambda: self.cluster.extent(self.name).spans[partition].end == end, "the transaction's end")

    def expire(self, partition, before):
        for done in self.admin.delete_records([TopicPartition(self.name, partition, before)]).values():
            done.result()

    def add_partitions(self, count):
        self.admin.create_partitions([NewPartitions(self.name, count)])[self.name].result()
        self._wait_for_partitions(count)

    def make_again(self):
        old = self.cluster.extent(self.name).topic_id
        self.admin.delete_topics([self.name])[self.name].result()
        self.admin = AdminClient(self.settings)
        self._create(2, {}, old)
        self.producer = Producer(self.settings)

    def group_offsets(self, group):
        answer = self.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])[group].result()
        return {one.partition: one.offset for one in answer.topic_partitions if one.topic == self.name}

    def dead_letters(self, kind):
        """As a consumer with Kafka's default isolation reads them."""
        name = f"dlq.{self.name}.{kind}"
        try:
            spans = self.cluster.extent(name).spans.values()
        except MissingSourceError:
            return []
        settings = {"group.id": "bystander", "isolation.level": "read_uncommitted", "fetch.wait.max.ms": 10}
        with closing(Consumer(self.settings | settings)) as consumer:
            consumer.assign([TopicPartition(name, span.partition, span.start) for span in spans])
            count = sum(span.size for span in spans)
            return consumer.consume(count, timeout=30) if count else []


def expire_leases(store):
    """As if the half minute had passed that a dead sender of dead letters is waited for."""
    for folder in store.glob("*/topics/*/batches/*"):
        versioned.change(locate(folder), _without_lease)


def _without_lease(own):
    return own | {"sending": own["sending"] | {"until": 0}} if "sending" in own else own, None


def _crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def origin(letter):
    headers = dict(letter.headers())
    return int(headers["contracts.partition"]), int(headers["contracts.offset"])
