"""Each event of a Kafka topic reaches the warehouse once. It needs the connections `kafka` and `registry`."""

import json

from airflow.sdk import DAG, task

from airflow_contracts import (
    ContractFreshnessSensor,
    ContractGateOperator,
    ContractLoadOperator,
    QuarantineOperator,
    Topic,
)

EVENTS = Topic("events.order.created.v1", "kafka", registry_conn_id="registry", dead_letter=True)


@task
def produce(prefix: str) -> None:
    """Stands in for the producer. Of 102 messages, one has a negative total, one is no JSON, and one is sent twice."""
    from airflow.providers.apache.kafka.hooks.produce import KafkaProducerHook  # noqa: PLC0415 - an extra

    producer = KafkaProducerHook("kafka").get_producer()
    for number in (*range(1, 101), 100):
        total = -5000 if number == 7 else number * 12500
        event = {"order_id": f"ORD-{number}", "email": f"customer{number}@example.com", "total": total}
        producer.produce(EVENTS.name, json.dumps(event), headers={"event_id": f"{prefix}-{number}"})
    producer.produce(EVENTS.name, b"\xde\xad", headers={"event_id": f"{prefix}-poison"})
    if producer.flush(60):
        raise RuntimeError("Kafka did not take the events.")


with DAG("order_events", doc_md=__doc__):
    lag = ContractFreshnessSensor(task_id="lag", contract="order_events", source=EVENTS, timeout=0)
    gate = ContractGateOperator(task_id="gate", contract="order_events", source=EVENTS)
    load = ContractLoadOperator(task_id="load", report=gate.output, conn_id="warehouse", table="order_events")
    produce("{{ run_id }}") >> lag >> gate >> [load, QuarantineOperator(task_id="quarantine")]
