"""Takes a step's rows from its relation, where its batch was checked in place."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl
import sqlalchemy as sa

from airflow_contracts.base.connecting import Connector
from airflow_contracts.base.spool import spooled
from airflow_contracts.connectors.sql.databases import reading_for
from airflow_contracts.connectors.sql.in_place.accepted import read_accepted
from airflow_contracts.contract import Contract
from airflow_contracts.store.relations import Relations

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reach:
    """The connection that is being loaded, and the way to open any other."""

    conn_id: str
    connect: Connector

    @contextmanager
    def chunks_of(
        self, relations: Relations, own: sa.Connection, contract: Contract, names: Sequence[str]
    ) -> Iterator[Iterator[list[pl.Series]]]:
        """For rows that must pass through the worker."""
        table = sa.table(str(relations.accepted), schema=relations.schema)
        if not relations.is_on(self.conn_id):
            with relations.opened(self.connect) as workspace, workspace.reading():
                yield read_accepted(workspace.connection, table, contract, names)
            return
        log.info("The rows pass through the worker, since SQL cannot show that the table's types keep every value.")
        reading_for(own).set_up_session()
        frames = (
            pl.DataFrame(dict(zip(names, chunk, strict=True))) for chunk in read_accepted(own, table, contract, names)
        )
        with spooled(frames, "the accepted rows") as (_, chunks):
            yield chunks
