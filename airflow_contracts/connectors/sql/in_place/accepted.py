"""Typed rows on their way out of a work table, and into one."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import IO, Any

import polars as pl
import pyarrow as pa
import sqlalchemy as sa

from airflow_contracts.base.errors import SourceError
from airflow_contracts.base.runtime import CHUNK_BYTES
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.part import OwnReader
from airflow_contracts.connectors.records import Header, Records, typed_records
from airflow_contracts.connectors.sql.expressions import labelled, named
from airflow_contracts.connectors.sql.in_place.workspace import Workspace
from airflow_contracts.connectors.sql.table import Selection
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.json import JSON_KINDS, JsonCells
from airflow_contracts.contract.types.series import VALUE, computed, null_unless


def sendable(array: pa.Array, column: Column) -> pl.Series:
    """Nested values go as JSON."""
    if not column.parts:
        return pl.Series("", array)
    as_json = ArrowCells(array).as_json(pl.int_range(len(array), eager=True))
    return null_unless(as_json, as_json != "null")


def read_accepted(
    connection: sa.Connection, table: sa.TableClause, contract: Contract, names: Sequence[str]
) -> Iterator[list[pl.Series]]:
    """Some columns of a step's accepted rows, as they were published. Nested values come as JSON."""
    columns = {name: contract.columns[name].plain for name in names}
    columns |= {name: replace(own, type="string", untyped=True, parts=()) for name, own in columns.items() if own.parts}
    plain = replace(contract, columns=columns, rules=())
    batch = Batch(plain, [Selection(connection, sa.select(*map(named, names)).select_from(table), table.name, plain)])
    batch.open()
    for chunk in batch.chunks(CHUNK_BYTES):
        if len(chunk.rows.unread(columns.values())):
            raise SourceError(
                f"{table.name} has a value that its check did not accept. Check the batch's source again."
            )
        yield list(map(chunk.rows.values, columns.values()))


def together(workspace: Workspace, steps: Mapping[str, Mapping[str, str]], *, empty: bool) -> Any:
    """The rows of several relations, from each one's name and types. A column whose types differ is text."""
    kinds: dict[str, set[str]] = {}
    for types in steps.values():
        for name, kind in types.items():
            kinds.setdefault(name, set()).add(kind)

    def value(name: str, types: Mapping[str, str]) -> Any:
        own = named(name) if name in types else sa.null()
        return own if len(kinds[name]) == 1 else workspace.judging.function("as_text", own)

    # PostgreSQL settles a union's types pair by pair, and takes two nulls for text. So the fullest comes first.
    selects = (
        sa.select(*(labelled(value(name, types), name) for name in kinds)).select_from(workspace.table(step))
        for step, types in sorted(steps.items(), key=lambda step: -len(step[1]))
    )
    return sa.union_all(*(select.where(sa.false()) if empty else select for select in selects))


class PublishedRows(OwnReader):
    """Some columns of what a step published, for the rules that must know it on a replay."""

    def __init__(self, workspace: Workspace, name: str, contract: Contract, names: Sequence[str]) -> None:
        self.name = self.address = name
        self.header = Header(None)
        self._workspace = workspace
        self._contract = contract
        self._names = names

    def reader(self, declared: Mapping[str, str]) -> "PublishedRows":
        return self

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        workspace = self._workspace
        columns = [self._contract.columns[name] for name in self._names]
        with workspace.reading():
            for chunk in read_accepted(workspace.connection, workspace.table(self.name), self._contract, self._names):
                yield typed_records(len(chunk[0]), dict(zip(self._names, map(_cells, chunk, columns), strict=True)))

    def open(self) -> AbstractContextManager[IO[bytes]]:
        raise NotImplementedError("a replay keeps no copy")


def _cells(values: pl.Series, column: Column) -> ArrowCells | JsonCells:
    if column.parts:
        return JsonCells(values, computed(values, pl.when(VALUE.is_not_null()).then(pl.lit("an object", JSON_KINDS))))
    return ArrowCells(values.to_arrow())
