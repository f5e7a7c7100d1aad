"""A transaction for reading, and the rows of one statement as lines of text."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import MissingSourceError, SourceError
from airflow_contracts.base.specs import Query, Relation, Table
from airflow_contracts.connectors.sql.databases import reading_for
from airflow_contracts.connectors.sql.databases.driver import driver_of
from airflow_contracts.connectors.sql.databases.reading import Declared, Split
from airflow_contracts.connectors.sql.faults import database_faults
from airflow_contracts.connectors.sql.names import everything_in, split_name, statement_of
from airflow_contracts.connectors.sql.probe import prove_reading
from airflow_contracts.connectors.sql.tokens import confirm_one_select
from airflow_contracts.connectors.sql.waiting import connect_in_turn


@contextmanager
def reading(engine: sa.Engine, source: Relation, address: str) -> Iterator[sa.Connection]:
    """A transaction that cannot write, where the database can promise that. It is never committed."""
    file = driver_of(engine.name).file_of(engine.url)
    if file and not os.path.exists(file):  # connecting would create it
        raise MissingSourceError(f"The source {address} does not exist: there is no file {file}.")
    connection = connect_in_turn(engine, SourceError, address)
    with ExitStack() as stack:
        stack.callback(_close, connection)
        with database_faults(SourceError, f"read {address}"):
            prove_reading(connection)
            database = reading_for(connection)
            stack.enter_context(database.read_only())
            database.set_up_session()
            if isinstance(source, Query) or source.where is not None:
                confirm_one_select(str(statement_of(source).compile(connection)), database.syntax)
            if isinstance(source, Table) and not database.has_table(*split_name(source.name)):
                raise MissingSourceError(f"The source {address} does not exist. Check its letter case, or wait for it.")
        yield connection


def _close(connection: sa.Connection) -> None:
    with suppress(sa.exc.DBAPIError):  # a lost connection cannot roll back, and that must not hide the first error
        connection.close()


def column_names(connection: sa.Connection, rows: Any) -> tuple[str, ...]:
    with connection.execute(everything_in(rows).where(sa.false())) as result:
        return tuple(result.keys())


class Cursor:
    def __init__(self, connection: sa.Connection, statement: Any, declared: Declared) -> None:
        database = reading_for(connection)
        self.split: Split | None = None
        """None where the lines are JSON."""
        if opened := database.open_as_text(statement):
            self.names, self._fetch, self.split = opened
        else:
            self.names, self._fetch = database.open(statement, declared)

    def lines(self, count: int) -> list[str]:
        return self._fetch(count)
