"""Chooses the tables for a batch when the user names none: those of its gate, or those it was loaded into."""

from dataclasses import replace
from itertools import chain, islice

import sqlalchemy as sa

from airflow_contracts.base.connecting import Connector
from airflow_contracts.base.errors import UsageError
from airflow_contracts.store.batches import current_in
from airflow_contracts.store.deliveries import WITHHELD, Destination, Partition
from airflow_contracts.store.entries import dag_key
from airflow_contracts.store.layout import BATCHES
from airflow_contracts.store.life import Life
from airflow_contracts.store.timeline import Timeline

_BATCHES_TRIED = 200


class NoConnectionError(UsageError):
    """The table is known, but its connection or password is not available here."""


def destinations_of(life: Life) -> list[Destination]:
    if not life.destinations and life.batch.check.format == 1:
        return _destinations_of_latest_batch(life)
    return [
        one if one.upsert else replace(one, partition=recorded_partition(life, one) or one.partition)
        for one in life.destinations
    ]


def recorded_partition(life: Life, destination: Destination) -> Partition | None:
    """The partition that the batch's current check has replaced in a table, or that a loader is to replace."""
    loads = life.loads_into(destination)
    loaded = [load.destination for load in reversed(loads) if life.is_of_current_check(load)]
    routes = [route for route in life.deliveries.routes.values() if route and route.place == destination.place]
    return next((known.partition for known in (*loaded, *routes) if known.partition), None)


def _destinations_of_latest_batch(life: Life) -> list[Destination]:
    """Store format 1 recorded no destinations.

    Use those of the same gate's latest batch, except any that came from a template.
    """
    gate = life.batch.check.origin
    folder = life.batch.contract_folder
    if gate is None:
        return []
    of_dag = Timeline(folder, lambda key: key == dag_key(gate.dag_id))
    for listed in islice(chain(of_dag.last_checked("enforced"), of_dag.last_checked("observed")), _BATCHES_TRIED):
        other = current_in(folder / BATCHES / listed.check.batch)
        if other and other.check.origin and other.check.origin.task_id == gate.task_id:
            return [route for route in Life.of(other).deliveries.routes.values() if route and route.fixed]
    return []


def choose_destinations(life: Life, conn_id: str | None, table: str | None) -> list[Destination]:
    """The tables to load, with missing arguments filled in from the batch's recorded destinations.

    A connection that the user gives keeps its password.
    """
    known = destinations_of(life)
    if table:
        known = [destination for destination in known if destination.table == table] or known
    if conn_id and table:
        place = Destination.of(conn_id, table).place
        # A URL may stand for the connection that Airflow knows by an id.
        same_name = [destination for destination in known if destination.table == table]
        same_place = [destination for destination in known if destination.place == place]
        known = same_place or same_name[:1] or [Destination(conn_id, table)]
    if not known or ((conn_id or table) and len(known) > 1):
        problem = "goes to several tables" if known else "has no table on record"
        raise UsageError(f'The batch "{life.batch.check.batch}" {problem}. Name one with --conn-id and --table.')
    if table and table != known[0].table:
        known = [replace(known[0], table=table, partition=None)]  # nothing is deleted from another table unasked
    return [replace(one, conn_id=conn_id or one.conn_id) for one in known]


def connector_for(destination: Destination, connect: Connector, *, has_airflow: bool) -> Connector:
    """A stored URL is tried without its password, which the driver may find by itself, as in PGPASSWORD."""
    if "://" not in destination.conn_id and not has_airflow:
        raise NoConnectionError(
            f'The connection "{destination.conn_id}" is known only to Airflow. Run load as `airflow contracts load`.'
        )
    if WITHHELD not in destination.conn_id:
        return connect
    needs_secret = NoConnectionError(f"No secret is stored for {destination}. Give load its URL with --conn-id.")
    url = destination.place[0]
    if f"={WITHHELD}" in url:
        raise needs_secret
    with connect(url) as engine:
        try:
            engine.connect().close()
        except sa.exc.DBAPIError:
            raise needs_secret from None
    return lambda conn_id: connect(url if conn_id == destination.conn_id else conn_id)
