"""A column whose values must exist in another file or table."""

from dataclasses import dataclass, field
from typing import Self

import polars as pl

from airflow_contracts.base.locations import without_secrets
from airflow_contracts.contract.rules.base import ColumnRule, GxExport, Question, ValueRule, Values
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.series import null_unless
from airflow_contracts.contract.yaml import TEXT, Fields, Key, Node, object_of

_KEYS = (
    Key("file", TEXT, "A path, URL or glob. A relative path starts at the contract's folder."),
    Key("table", TEXT, "A table, as name or schema.name."),
    Key("conn_id", TEXT, "The Airflow connection that opens the file or the table."),
    Key("column", TEXT, "The column that has the values. By default, the one of the same name."),
)


@dataclass(frozen=True)
class References(ColumnRule, ValueRule):
    file: str | None
    table: str | None
    conn_id: str | None
    target: str
    known: pl.Series | None = field(default=None, compare=False, repr=False)
    """The values that exist, sorted. They are fetched when a batch is judged."""
    suffix = "references"
    keys = (Key("references", object_of(_KEYS), "Another file or table in which each value must exist."),)

    @classmethod
    def read(cls, fields: Fields, column: Column) -> Self | None:
        given = fields["references"].fields(_KEYS)
        file, table, conn_id = (given.get(key, Node.name) for key in ("file", "table", "conn_id"))
        if bool(file) == bool(table) or (table and not conn_id):
            given.node.refuse(f"{given.node.label} needs either a file, or a table and its conn_id.")
        if any(without_secrets(text) != text or "password=" in text for text in (file or "", conn_id or "")):
            given.node.refuse(f"{given.node.label} holds a secret. Keep that in an Airflow connection, and name it.")
        return cls(column, file, table, conn_id, given.get("column", Node.name, column.key or column.name))

    @property
    def sentence(self) -> str:
        return f"{self.column.name} exists in {self._place}"

    @property
    def violation(self) -> str:
        return f"not in {self._place}"

    @property
    def _place(self) -> str:
        return f"{self.target} of {self.table or self.file}"

    def question(self, values: Values) -> Question:
        own = values[self.column.name]
        if self.known is None or not len(self.known):
            return Question.whether(null_unless(own.is_null(), own.is_not_null()))
        # Searching spares building a hash table of all the known values for every chunk.
        nearest = self.known.gather(self.known.search_sorted(own).clip(upper_bound=len(self.known) - 1))
        return Question.whether(nearest == own)

    def gx_export(self) -> GxExport:
        return GxExport(None, "it needs the values of another file or table")
