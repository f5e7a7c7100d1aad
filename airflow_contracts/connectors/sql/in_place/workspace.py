"""The work tables of one attempt. They have temporary names until its result is committed."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts.base.connecting import Connector
from airflow_contracts.base.errors import GateError, SourceError
from airflow_contracts.base.secrets import connection_name
from airflow_contracts.connectors.sql.databases import judging_for, reading_for, writing_for
from airflow_contracts.connectors.sql.databases.writing import passing_name
from airflow_contracts.connectors.sql.expressions import named, statement
from airflow_contracts.connectors.sql.faults import database_faults
from airflow_contracts.connectors.sql.probe import prove_writing
from airflow_contracts.connectors.sql.waiting import connect_in_turn
from airflow_contracts.contract.types.column import Column

log = logging.getLogger(__name__)

NUMBER = "_contract_row"
"""The column that has each row's number."""
_TEMPORARY = re.compile(r"contract_tmp_([0-9]{14})_[0-9a-f]{12}")
_LEFTOVER_AGE = timedelta(days=1)


@dataclass(frozen=True)
class Judged:
    """A work table with all of a batch's rows as they were received."""

    table: sa.TableClause
    names: Sequence[str]
    accepted: Any = None
    """Selects its good rows, once it is given a FROM. None if the rows were only copied."""


@contextmanager
def open_workspace(connect: Connector, conn_id: str, schema: str | None) -> Iterator["Workspace"]:
    with connect(conn_id) as engine, workspace_in(engine, conn_id, schema) as workspace:
        yield workspace


@contextmanager
def workspace_in(
    engine: sa.Engine, conn_id: str, schema: str | None, runs_users_sql: bool = False
) -> Iterator["Workspace"]:
    with connect_in_turn(engine, SourceError, connection_name(conn_id)) as connection:
        workspace = Workspace(connection, conn_id, schema, runs_users_sql)
        try:
            yield workspace
        finally:
            workspace.drop_temporary()


class Workspace:
    judged: Judged | None = None

    def __init__(self, connection: sa.Connection, conn_id: str, schema: str | None, runs_users_sql: bool) -> None:
        self.connection = connection
        self.conn_id = conn_id
        with database_faults(SourceError, f"open a session in {connection_name(conn_id)}"):
            self.judging = judging_for(connection)
        self.judging.runs_users_sql = runs_users_sql
        self._temporary: list[sa.TableClause] = []
        with self.transaction("open a session"):
            self.schema = schema or self.judging.current_schema()

    @contextmanager
    def transaction(self, doing: str, *, numbering: bool = False) -> Iterator[sa.Connection]:
        with database_faults(SourceError, f"{doing} in {connection_name(self.conn_id)}"), self.connection.begin():
            self._set_up_session(numbering=numbering)
            yield self.connection

    @contextmanager
    def reading(self) -> Iterator[None]:
        """For a reader that words its own errors."""
        with ExitStack() as stack:
            with database_faults(SourceError, f"read a work table in {connection_name(self.conn_id)}"):
                stack.enter_context(self.connection.begin())
                self._set_up_session(numbering=False)
            yield

    def _set_up_session(self, *, numbering: bool) -> None:
        reading_for(self.connection).set_up_session()
        self.judging.set_up_session(numbering=numbering)

    def table(self, name: str) -> sa.TableClause:
        return sa.table(name, schema=self.schema)

    def written_name(self, name: str) -> str:
        """As a team's own SQL names it."""
        return self.connection.dialect.identifier_preparer.format_table(self.table(name)).replace("%%", "%")

    def create(self, select: Any, *, numbering: bool = False) -> sa.TableClause:
        table = self._new_table()
        doing = f"make a work table{f' of the schema {self.schema}' if self.schema else ''}"
        try:
            with self.transaction(doing, numbering=numbering) as connection:
                connection.execute(statement("CREATE TABLE {0} AS {1}", table, select))
                if numbering:
                    self.judging.confirm_only_read(table)
        except SourceError as error:
            raise SourceError(f"{error} A check without in_place needs no work table.") from None
        return table

    def upload(
        self, columns: Mapping[str, Column], chunks: Iterable[Sequence[pl.Series]], key: str | None = None
    ) -> sa.TableClause:
        prove_writing(self.connection, self.schema)
        writing = writing_for(self.connection)
        typed = (
            sa.Column(name, writing.column_type(column), primary_key=name == key, autoincrement=False, quote=True)
            for name, column in columns.items()
        )
        table = sa.Table(self._new_table().name, sa.MetaData(), *typed, schema=self.schema)
        clause = sa.table(table.name, *map(named, columns), schema=self.schema)
        with self.transaction("fill a work table") as connection:
            connection.execute(sa.schema.CreateTable(table))
            for chunk in chunks:
                writing.send(clause, chunk)
        return self.table(table.name)

    def keep(self, table: sa.TableClause, name: str) -> sa.TableClause:
        with self.transaction("keep a work table"):
            self.judging.rename(table, name)
        return self.table(name)

    def create_view(self, name: str, select: Any) -> None:
        with self.transaction("make a view of the accepted rows") as connection:
            connection.execute(statement("CREATE VIEW {0} AS {1}", self.table(name), select))

    def drop(self, table: sa.TableClause, *, is_view: bool = False) -> None:
        """Never with CASCADE, which would take a team's own views with it."""
        with self.transaction(f"drop {table.name}") as connection:
            connection.execute(statement(f"DROP {'VIEW' if is_view else 'TABLE'} IF EXISTS {{0}}", table))

    def drop_temporary(self) -> None:
        for table in self._temporary:
            try:
                self.drop(table)
            except GateError as error:
                log.warning("%s A check in place will drop it after a day.", error)

    def drop_leftovers(self) -> None:
        """Those of tasks that were killed. A newer one may still be in use."""
        with self.transaction("list the work tables"):
            names = self.judging.table_names(self.schema)
        oldest_in_use = f"{datetime.now(UTC) - _LEFTOVER_AGE:%Y%m%d%H%M%S}"
        for name in filter(None, map(_TEMPORARY.fullmatch, names)):
            if name[1] < oldest_in_use:
                with suppress(GateError):  # it may be another user's
                    self.drop(self.table(name[0]))

    def _new_table(self) -> sa.TableClause:
        self._temporary.append(self.table(passing_name()))
        return self._temporary[-1]
