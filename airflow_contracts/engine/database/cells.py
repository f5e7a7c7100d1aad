"""Where each column's typed values come from: the database's own SQL, or the worker."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from airflow_contracts.connectors.sql.databases.judging import Judging, Kind
from airflow_contracts.connectors.sql.expressions import named, sql
from airflow_contracts.connectors.sql.in_place.typing import is_always_typed, is_converted, typed
from airflow_contracts.connectors.sql.in_place.workspace import Workspace
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.in_database import NotInSqlError
from airflow_contracts.contract.types.column import Column, folded


def kinds_of(workspace: Workspace, rows: Any, names: Sequence[str]) -> dict[str, Kind]:
    """A query's types are known only from a table that is made of it."""
    empty = workspace.create(sa.select(*map(named, names)).select_from(rows).where(sa.false()))
    with workspace.transaction("describe the source"):
        kinds = workspace.judging.kinds_in(empty)
    return {name: kinds.get(name, "other") for name in names}


@dataclass
class Cells:
    contract: Contract
    source_names: dict[str, str] = field(default_factory=dict)
    """By the contract's name. A column that the source lacks has none."""
    in_sql: dict[str, Any] = field(default_factory=dict)
    """The columns that the database types, each with the SQL that does it."""
    stored: set[str] = field(default_factory=set)
    """Those whose typed values are a column of the work table."""
    may_be_mistyped: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, contract: Contract, judging: Judging, kinds: Mapping[str, Kind]) -> "Cells":
        cells = cls(contract)
        declared = contract.names_by_source_key
        cells.source_names = {declared[folded(name)]: name for name in kinds if folded(name) in declared}
        for name, column in contract.columns.items():
            own = cells.source_names.get(name)
            with suppress(NotInSqlError):
                if own is not None:
                    cells.in_sql[name] = typed(judging, named(own), kinds[own], column)
                    if not is_always_typed(kinds[own], column):
                        cells.may_be_mistyped.add(name)
                    if is_converted(judging, kinds[own], column):
                        cells.stored.add(name)
                elif not column.parts:
                    cells.in_sql[name] = judging.cast(sql("NULL"), column)
        return cells

    @property
    def on_worker(self) -> list[str]:
        return [name for name in self.contract.columns if name not in self.in_sql]

    def label(self, name: str, prefix: str = "value") -> str:
        """A column's name in a work table. The contract's own could be that of another column of the source."""
        return f"_contract_{prefix}{list(self.contract.columns).index(name)}"

    def value(self, name: str) -> Any:
        return named(self.label(name)) if name in self.stored else self.in_sql[name]

    def names_for(self, columns: Collection[Column]) -> list[str]:
        """The source's columns that hold these."""
        holders = {self.contract.column_holding(column).name for column in columns}
        return [own for name, own in self.source_names.items() if name in holders]
