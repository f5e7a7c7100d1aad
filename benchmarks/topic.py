"""python -m benchmarks.topic fill|parse ADDRESS ROWS CONTRACT: nested events in a topic, and the floor.

``fill`` also writes the contract. The floor is a bare confluent-kafka loop that parses each message.
"""

import json
import sys
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

TOPIC = "events"
PARTITIONS = 4

command, address, rows, contract = sys.argv[1:]
settings = {"bootstrap.servers": address}
if command == "fill":
    from benchmarks.formats import EVENTS_CONTRACT, events

    Path(contract).write_text(EVENTS_CONTRACT)
    admin = AdminClient(settings)
    admin.create_topics([NewTopic(TOPIC, PARTITIONS, 1)])[TOPIC].result()
    producer = Producer(settings | {"enable.idempotence": True})
    for number, some in enumerate(events(int(rows)).iter_slices(50_000)):
        for line in some.write_ndjson().splitlines():
            producer.produce(TOPIC, line, partition=number % PARTITIONS)
        producer.flush()
else:
    # With the settings that keep the gate's own consumer from idling.
    consumer = Consumer(settings | {"group.id": "floor", "fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 10})
    consumer.assign([TopicPartition(TOPIC, partition, 0) for partition in range(PARTITIONS)])
    left = int(rows)
    while left:
        for message in consumer.consume(min(left, 2000), timeout=1):
            json.loads(message.value())
            left -= 1
    consumer.close()
