"""A column that may not be null."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from airflow_contracts.contract.rules.base import ColumnRule, ValueRule
from airflow_contracts.contract.rules.in_database import (
    Condition,
    SqlRows,
)
from airflow_contracts.contract.rules.questions import (
    NOT_NULL,
    Expectation,
    GxExport,
)
from airflow_contracts.contract.rules.state import ChunkRows
from airflow_contracts.contract.types.column import TYPES, Column
from airflow_contracts.contract.yaml import FLAG, Fields, Key, Node


@dataclass(frozen=True)
class Required(ColumnRule, ValueRule):
    suffix = "required"
    kind = "schema"
    types = TYPES
    keys = (Key("required", FLAG, "Whether every row must have a value.", indonesian="wajib"),)

    @classmethod
    def read(cls, fields: Fields, column: Column) -> Self | None:
        return cls(column) if fields.get("required", Node.flag) else None

    @property
    def sentence(self) -> str:
        return f"{self.column.name} always has a value"

    @property
    def violation(self) -> str:
        return "missing"

    @property
    def expectation(self) -> Expectation:
        return self.on_column(NOT_NULL)

    def exempt(self, rows: ChunkRows) -> pl.Series:
        """A member of a null object is not missing."""
        return pl.concat([super().exempt(rows), rows.fields[self.column.name].orphaned])

    def in_sql(self, rows: SqlRows) -> Condition:
        return Condition(rows.is_missing(self.column))

    def gx_export(self) -> GxExport:
        return GxExport(self.expectation)
