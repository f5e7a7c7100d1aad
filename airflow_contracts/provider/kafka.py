"""A Kafka connection's settings, as Airflow's own hook makes them."""

from typing import Any

from airflow_contracts.base.connecting import KafkaConnection
from airflow_contracts.base.errors import UsageError


def kafka_connection(conn_id: str) -> KafkaConnection:
    """The hook adds what MSK and Google need to sign in."""
    try:
        from airflow.providers.apache.kafka.hooks.base import KafkaBaseHook  # noqa: PLC0415 - an extra
    except ImportError:
        raise UsageError("Reading a topic needs an extra: pip install 'airflow-contracts[kafka]'") from None

    class SettingsHook(KafkaBaseHook):
        def _get_client(self, config: Any) -> Any:
            return config

    try:
        return KafkaConnection(SettingsHook(conn_id).get_conn)
    except ValueError as error:
        raise UsageError(f'The extra of the connection "{conn_id}" is wrong: {error}') from None
