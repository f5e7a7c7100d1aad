"""Lets a topic's batches go on, once a person has given up the messages that it no longer has."""

from datetime import UTC, datetime

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.people import refuse_placeholders
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.specs import Topic
from airflow_contracts.connectors.kafka.claims import Claims
from airflow_contracts.connectors.kafka.offsets import span_in
from airflow_contracts.connectors.kafka.source import cluster_of
from airflow_contracts.contract import Contract
from airflow_contracts.gate.bookkeeping import StoreBookkeeping
from airflow_contracts.store.layout import Store


def skip_lost(contract: Contract, topic: Topic, store: Store, by: str, runtime: Runtime, offsets: str | None) -> str:
    if not by.strip():
        raise UsageError("Give the name of whoever decided.")
    refuse_placeholders(by)
    cluster = cluster_of(topic, contract.name, runtime)
    books = StoreBookkeeping(store, contract, runtime, datetime.now(UTC))
    claims = Claims(topic, contract.name, books, lambda: cluster.extent(topic.name))
    if not claims.read():
        raise UsageError(
            f"No batch of {contract.name} in {store.root} has read {topic.name}. Check those, and --group."
        )
    lost = claims.skip_lost(by, span_in(offsets) if offsets else None)
    if offsets and not lost:
        raise UsageError(f"No batch that lacks a result has claimed {offsets} of {topic.name}. Check the offsets.")
    return f"Gave up {lost}. The next batch goes on, and says so." if lost else f"{topic.name} has lost nothing."
