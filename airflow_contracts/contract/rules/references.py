"""A column whose values must exist in another file or table."""

from dataclasses import asdict, dataclass
from typing import Self

from airflow_contracts.base.secrets import without_secrets
from airflow_contracts.contract.rules.base import ColumnRule, ValueRule
from airflow_contracts.contract.rules.in_database import (
    Condition,
    SqlRows,
)
from airflow_contracts.contract.rules.questions import (
    EXISTS_IN,
    Expectation,
    GxExport,
    Question,
    type_argument,
)
from airflow_contracts.contract.rules.state import Context, EachChunk, RuleState
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.yaml import TEXT, Fields, Key, Node, object_of

_KEYS = (
    Key("file", TEXT, "A path, URL or glob. A relative path starts at the contract's folder."),
    Key("table", TEXT, "A table, as name or schema.name."),
    Key("conn_id", TEXT, "The Airflow connection that opens the file or the table."),
    Key("column", TEXT, "The column that has the values. By default, the one of the same name."),
)


@dataclass(frozen=True)
class Referenced:
    """A column of another file or table."""

    file: str | None
    table: str | None
    conn_id: str | None
    column: str


@dataclass(frozen=True)
class References(ColumnRule, ValueRule):
    file: str | None
    table: str | None
    conn_id: str | None
    target: str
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

    @property
    def _referenced(self) -> Referenced:
        return Referenced(self.file, self.table, self.conn_id, self.target)

    @property
    def expectation(self) -> Expectation:
        return self.on_column(EXISTS_IN, referenced=asdict(self._referenced), column_type=type_argument(self.column))

    def start(self, context: Context) -> RuleState:
        known = context.referenced_values(self._referenced, self.column, self.id)
        return EachChunk(lambda rows: Question.of(self.expectation, rows.values(self.column), memory=known))

    def in_sql(self, rows: SqlRows) -> Condition:
        value = rows.value(self.column)
        exists = rows.exists_in(self._referenced, self.column, self.id)
        return Condition(rows.sql("{0} IS NOT NULL AND NOT {1}", value, exists), reads="another table")

    def gx_export(self) -> GxExport:
        return GxExport(None, "it needs the values of another file or table")
