"""One column of one chunk of delimited text, in which every cell is text."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from airflow_contracts.values.cells import Cells, Typed, typed_text
from airflow_contracts.values.column import Column, Dialect
from airflow_contracts.values.json import opened_json
from airflow_contracts.values.series import only


@dataclass(frozen=True)
class TextCells:
    text: pl.Series
    dialect: Dialect

    def typed(self, column: Column) -> Typed:
        text = self._filled(trim=self.dialect.trim or column.type != "string")
        return typed_text(text, column, self.dialect, delimited=True)

    def opened(self, column: Column) -> tuple[Typed, Mapping[str, Cells]]:
        """A nested value is written in its cell as JSON."""
        text = self._filled(trim=True)
        return opened_json(text, text, column)

    def shown(self, positions: pl.Series) -> pl.Series:
        return self.text.gather(positions)

    def undeclared(self) -> pa.Array:
        return self._filled(trim=self.dialect.trim).to_arrow()

    def _filled(self, *, trim: bool) -> pl.Series:
        text = self.text.str.strip_chars() if trim else self.text
        null = text.is_in(["", *self.dialect.null_values]) if self.dialect.null_values else text == ""
        return only(text, ~null) if null.any() else text
