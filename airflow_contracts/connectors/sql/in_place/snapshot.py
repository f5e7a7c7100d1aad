"""A table or a query as a snapshot that stays in its database."""

import re
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import IO, Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts.base.errors import SourceError, UsageError
from airflow_contracts.base.specs import Query, Relation, Table
from airflow_contracts.connectors.part import OwnReader, Provenance
from airflow_contracts.connectors.records import Header, Reader, Records, check_names
from airflow_contracts.connectors.snapshot import CopyFolder, Snapshot
from airflow_contracts.connectors.sql.cursor import column_names, reading
from airflow_contracts.connectors.sql.databases import judging_for
from airflow_contracts.connectors.sql.expressions import labelled, named
from airflow_contracts.connectors.sql.faults import database_faults
from airflow_contracts.connectors.sql.in_place.workspace import NUMBER, Judged, Workspace, workspace_in
from airflow_contracts.connectors.sql.names import rows_of, split_name
from airflow_contracts.connectors.sql.probe import prove_judging
from airflow_contracts.connectors.sql.table import Selection
from airflow_contracts.connectors.sql.target import MARKS
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.json import MAX_DEPTH


@contextmanager
def open_in_place(engine: sa.Engine, source: Relation, contract: Contract) -> Iterator["InPlaceSnapshot"]:
    # It is first tried where it cannot write.
    with reading(engine, source, source.address) as connection:
        judging = judging_for(connection)
        with database_faults(SourceError, f"read {source.address}"):
            names = column_names(connection, rows_of(source))
            rows, number = judging.numbered(source, names)
    if len(set(map(folded, names))) < len(names):
        raise UsageError(f"{source.address} has two columns of one name, so it cannot be copied. Rename one.")
    if ours := [name for name in names if folded(name).startswith("_contract_") and folded(name) not in MARKS]:
        raise UsageError(f'The work tables have names such as "{ours[0]}" for themselves. Rename that column.')
    own_schema = split_name(source.name)[0] if isinstance(source, Table) else None
    runs_users_sql = isinstance(source, Query) or source.where is not None
    with workspace_in(engine, source.conn_id, source.work_schema or own_schema, runs_users_sql) as workspace:
        prove_judging(workspace.connection)
        workspace.drop_leftovers()
        yield InPlaceSnapshot(workspace, rows, names, source.address, contract, number)


class InPlaceSnapshot(Snapshot):
    executor = "database"
    workspace: Workspace

    def __init__(
        self, workspace: Workspace, rows: Any, names: Sequence[str], address: str, contract: Contract, number: Any
    ) -> None:
        self.part = ChosenRows(workspace, names, address, contract)
        super().__init__([self.part])
        self.workspace = workspace
        self.rows = rows
        self.names = names
        self._number = number

    def numbered(self, *further: Any) -> Any:
        """Every row as it was received."""
        return sa.select(self._number.label(NUMBER), *self.cells(), *further).select_from(self.rows)

    def cells(self) -> list[Any]:
        """The source's columns, in a form that a copy leaves as it is."""
        return [labelled(self.workspace.judging.function("copy", named(name)), name) for name in self.names]

    def keep(self, folder: CopyFolder) -> None:
        """A check that stopped at the header has not yet made its table."""
        if self.workspace.judged is None:
            self.workspace.judged = Judged(self.workspace.create(self.numbered(), numbering=True), self.names)


class ChosenRows(OwnReader):
    """Has the source's header. Its records are whichever rows of a work table were last chosen."""

    def __init__(self, workspace: Workspace, names: Sequence[str], address: str, contract: Contract) -> None:
        self.name = self.address = address
        self.header = Header(tuple(name.strip() for name in names))
        self.flags: deque[pl.DataFrame] = deque()
        """For each run of records that has been given, its flags."""
        self._workspace = workspace
        self._contract = contract
        self._own: Sequence[str] = ()
        self._select: Any = None

    def choose(self, table: sa.TableClause, names: Sequence[str], flags: Sequence[str], where: Any) -> None:
        self._own = [NUMBER, *flags]
        chosen = sa.select(*map(named, [*self._own, *names])).select_from(table).where(where)
        self._select = chosen.order_by(named(NUMBER))

    def provenance(self) -> Provenance:
        return Provenance(self.address, "jsonl", names=self.header.names or ())

    def reader(self, declared: Mapping[str, str]) -> Reader:
        check_names(self.header.names or (), declared)
        return self

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        selection = Selection(self._workspace.connection, self._select, self.address, self._contract)
        own_members = r"^\{" + ",".join(rf'\s*"{re.escape(name)}"\s*:\s*[0-9]+' for name in self._own) + r",?\s*"
        for records in selection.records(chunk_bytes, ()):
            if len(records.malformed):
                raise UsageError(
                    f"{self.address} has JSON that is nested more than {MAX_DEPTH} levels deep, or has half a "
                    "character. Leave that column out, or check it without in_place."
                )
            everywhere = pl.int_range(records.size, eager=True)
            own = pl.DataFrame({name: records.cells[name].shown(everywhere) for name in self._own}).cast(pl.Int64)
            self.flags.append(own)
            yield replace(
                records,
                cells={name: cells for name, cells in records.cells.items() if name not in self._own},
                received=records.received(everywhere).str.replace(own_members, "{").gather,
                numbers=own[NUMBER].alias(""),
            )

    def open(self) -> AbstractContextManager[IO[bytes]]:
        raise NotImplementedError("a held batch stays in its database")
