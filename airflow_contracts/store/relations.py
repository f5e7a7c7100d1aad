"""The sink that is a relation: the tables of a batch that was checked in place, and the store's note of them.

The note is written before a table has its name, and deleted after the table is dropped, so none is ever forgotten.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import polars as pl
import pyarrow as pa

from airflow_contracts.base.connecting import Connector
from airflow_contracts.base.errors import SourceError, StoreError, UsageError
from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import FORMAT, from_stored
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import Column, folded
from airflow_contracts.store import layout
from airflow_contracts.store.accepted import parts_in, read_part
from airflow_contracts.store.deliveries import WITHHELD, Destination
from airflow_contracts.store.layout import Store

if TYPE_CHECKING:
    from airflow_contracts.connectors.sql.in_place.workspace import Workspace

PASSWORD_VARIABLE = "AIRFLOW_CONTRACTS_DB_PASSWORD"  # noqa: S105 - its name
_GIVEN_URLS: dict[str, str] = {}
"""The URLs that this process was given, by their stored form, so that a replay after a check needs no password."""


@dataclass(frozen=True)
class Relations:
    conn_id: str
    """Without secrets."""
    schema: str | None
    rows: str | None = None
    """The table with every row as it was received. A step that the worker judged has none."""
    names: Sequence[str] = ()
    """Its source's columns."""
    accepted: str | None = None
    """A view of ``rows``, or else a table."""
    types: Mapping[str, str] = field(default_factory=dict)
    """Of the accepted columns, to tell whether steps agree. An undeclared one of its source's type is ``native``."""
    empty: Sequence[str] = ()
    """Accepted columns that are known to have no value."""

    def is_on(self, conn_id: str) -> bool:
        return Destination.of(conn_id, "", upsert=False).place == Destination(self.conn_id, "").place

    @contextmanager
    def opened(self, connect: Connector) -> Iterator["Workspace"]:
        from airflow_contracts.connectors.sql.in_place.workspace import open_workspace  # noqa: PLC0415 - slow

        conn_id = self._with_secret()
        with ExitStack() as stack:
            try:
                workspace = stack.enter_context(open_workspace(connect, conn_id, self.schema))
            except SourceError as error:
                if conn_id != self.conn_id.replace(f":{WITHHELD}@", "@") or WITHHELD not in self.conn_id:
                    raise
                raise UsageError(f"{error} Its password is not stored: give it in {PASSWORD_VARIABLE}.") from None
            yield workspace

    def _with_secret(self) -> str:
        if WITHHELD not in self.conn_id or self.conn_id in _GIVEN_URLS:
            return _GIVEN_URLS.get(self.conn_id, self.conn_id)
        if f"={WITHHELD}" in self.conn_id:
            raise UsageError("The batch was checked in place by a URL whose secret is not stored. Use a connection.")
        password = quote(os.environ.get(PASSWORD_VARIABLE, ""), safe="")
        return self.conn_id.replace(f":{WITHHELD}@", f":{password}@" if password else "@")


def relations_in(folder: Location) -> Relations | None:
    stored = layout.read_json(folder / layout.RELATIONS)
    return from_stored(Relations, stored) if stored else None


def required_relations(folder: Location) -> Relations:
    if relations := relations_in(folder):
        return relations
    raise StoreError(f"{folder / layout.RELATIONS} cannot be read. Restore it, or check the batch's source again.")


def keep_judged(
    store: Store, folder: Location, workspace: "Workspace", contract: Contract, schema: pa.Schema | None
) -> Relations:
    """The table that the database judged. ``schema`` is that of the accepted rows, and None for a held batch."""
    judged = workspace.judged
    assert judged  # noqa: S101 - the snapshot was judged or kept
    accepted = None if schema is None else _name(folder, "accepted")
    present = {contract.names_by_source_key.get(folded(name)) for name in judged.names}
    absent = [name for name in contract.columns if name not in present]
    types = dict.fromkeys(schema.names if schema else (), "native") | _types(contract.columns)
    relations = _note(
        store,
        folder,
        workspace,
        rows=_name(folder, "rows"),
        names=judged.names,
        accepted=accepted,
        types=types,
        empty=absent,
    )
    table = workspace.keep(judged.table, _name(folder, "rows"))
    if accepted:
        workspace.create_view(accepted, judged.accepted.select_from(table))
    return relations


def keep_uploaded(
    store: Store, folder: Location, workspace: "Workspace", contract: Contract, schema: pa.Schema
) -> Relations:
    """Move the rows that the worker accepted from their folder to a table."""
    from airflow_contracts.connectors.sql.in_place.accepted import sendable  # noqa: PLC0415 - slow

    columns = {name: contract.columns.get(name, Column(name, "string")) for name in schema.names}
    filled: set[str] = set()

    def chunks() -> Iterator[list[pl.Series]]:
        for rows in (rows for part in parts_in(folder / layout.ACCEPTED) for rows in read_part(part)):
            filled.update(name for name in columns if rows[name].null_count < len(rows))
            yield [sendable(rows[name], column) for name, column in columns.items()]

    table = workspace.upload(columns, chunks())
    empty = [name for name in columns if name not in filled]
    relations = _note(store, folder, workspace, accepted=_name(folder, "accepted"), types=_types(columns), empty=empty)
    workspace.keep(table, _name(folder, "accepted"))
    return relations


def keep_together(
    store: Store, folder: Location, steps: Sequence[Relations], connect: Connector, *, empty: bool
) -> str:
    """Several steps' accepted rows as one table. Gives its name in SQL."""
    from airflow_contracts.connectors.sql.in_place.accepted import together  # noqa: PLC0415 - slow

    name = _name(folder, "accepted")
    with steps[0].opened(connect) as workspace:
        table = workspace.create(together(workspace, {str(step.accepted): step.types for step in steps}, empty=empty))
        _note(store, folder, workspace, accepted=name)
        workspace.keep(table, name)
        return workspace.written_name(name)


def drop_relations(place: Location, connect: Connector) -> None:
    """Those of a note that is about to be deleted, or of the notes in a folder that is."""
    is_note = place.name == layout.RELATIONS
    folders = layout.children(place) if place.name == layout.HANDED else [place.parent if is_note else place]
    if not (is_note or place.name == layout.HANDED or layout.started_at(place.name)):
        return
    for relations in filter(None, map(relations_in, folders)):
        with relations.opened(connect) as workspace:
            if relations.accepted:
                workspace.drop(workspace.table(relations.accepted), is_view=relations.rows is not None)
            if relations.rows:
                workspace.drop(workspace.table(relations.rows))


def _name(folder: Location, role: str) -> str:
    return f"contract_{folder.name.lower().replace('-', '_')}_{role}"


def _types(columns: Mapping[str, Column]) -> dict[str, str]:
    return {name: f"{column.type} {column.scale} {column.unit}" for name, column in columns.items()}


def _note(store: Store, folder: Location, workspace: "Workspace", **tables: Any) -> Relations:
    relations = Relations(Destination.of(workspace.conn_id, "", upsert=False).conn_id, workspace.schema, **tables)
    _GIVEN_URLS[relations.conn_id] = workspace.conn_id
    file = folder / layout.RELATIONS
    layout.write_bytes(file, json.dumps({"format": FORMAT, **asdict(relations)}, indent=1).encode())
    layout.flush(store, file)
    return relations
