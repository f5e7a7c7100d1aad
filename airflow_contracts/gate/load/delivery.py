"""Loads what a replay or a release published where the batch's gate sends its rows."""

from collections.abc import Sequence

from airflow_contracts.base import connecting
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.wording import counted, printable
from airflow_contracts.gate.load.destinations import NoConnectionError, connector_for, destinations_of
from airflow_contracts.gate.load.steps import Loader
from airflow_contracts.store.batches import open_batch
from airflow_contracts.store.deliveries import Destination
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life


def deliver(store: Store, contract: str, batch: str, runtime: Runtime) -> list[str]:
    """Gives what was done, as lines for a person."""
    life = Life.of(open_batch(store, contract, batch))
    if not life.undelivered:
        return []
    lines = []
    for destination in destinations_of(life):
        try:
            lines += load_into(destination, store, life, runtime)
        except NoConnectionError as error:
            lines.append(printable(str(error)))
    return lines


def load_into(
    destination: Destination,
    store: Store,
    life: Life,
    runtime: Runtime,
    asked_for: Sequence[str] = (),
    *,
    is_copy: bool = False,
) -> list[str]:
    connect = connector_for(destination, runtime.connect, has_airflow=runtime.connect is not connecting.connect)
    loader = Loader(
        store,
        destination.conn_id,
        destination.table,
        destination.upsert,
        connect,
        destination.partition,
        destination.manage_schema,
    )
    result, _ = loader.load(life.batch, list(asked_for), is_copy=is_copy)
    lines = [f"Loaded {counted(result.written, 'row')} into {result.destination}.", *result.notes]
    if not result.written and not result.notes:
        lines = [f"{result.destination} already has the batch's {counted(life.published, 'row')}."]
    if result.written and not result.is_copy and life.deliveries.has_own_task and not life.deliveries.has_loader:
        lines.append("They count as delivered, so the gate's own task will not be handed them.")
    return list(map(printable, lines))
