"""One column of one chunk of delimited text, in which every cell is text."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from airflow_contracts.contract.types.cells import Cells, Typed, mistyped_between, typed_text
from airflow_contracts.contract.types.column import ESCAPED_NULL, Column, Dialect
from airflow_contracts.contract.types.json import opened_json
from airflow_contracts.contract.types.series import null_unless
from airflow_contracts.contract.types.text import from_text


@dataclass(frozen=True)
class TextCells:
    text: pl.Series
    dialect: Dialect

    def typed(self, column: Column) -> Typed:
        if column.type == "string":
            return self._strings(column)
        # Few numbers or times have space around them, so only cells that fail to parse are trimmed.
        if self.dialect.null_values or self._is_padded():
            return typed_text(self._with_nulls(trim=True), column, self.dialect, delimited=True)
        values = from_text(self.text, column, self.dialect)
        failed = mistyped_between(self.text, values)
        if not len(failed):
            return Typed(values, failed, self.text.clear())
        rest = TextCells(self.text.gather(failed), self.dialect)._with_nulls(trim=True)
        retried = typed_text(rest, column, self.dialect, delimited=True)
        return Typed(values.scatter(failed, retried.values), failed.gather(retried.mistyped), retried.hints)

    def _strings(self, column: Column) -> Typed:
        text = self._with_nulls(trim=self.dialect.trim)
        if self.dialect.escape is not None or not len(doubtful := (text == ESCAPED_NULL).arg_true()):
            return typed_text(text, column, self.dialect, delimited=True)
        hint = r"\N is a dump's null: list it in csv.null_values, or set csv.escape: none if it is text"
        return Typed(text.clone().scatter(doubtful, None), doubtful, pl.repeat(hint, len(doubtful), eager=True))

    def _is_padded(self) -> bool:
        return any(cell and cell != cell.strip() for cell in self.text.head(3))

    def opened(self, column: Column) -> tuple[Typed, Mapping[str, Cells]]:
        """A nested value is written in its cell as JSON."""
        text = self._with_nulls(trim=True)
        return opened_json(text, text, column)

    def shown(self, positions: pl.Series) -> pl.Series:
        return self.text.gather(positions)

    def undeclared(self) -> pa.Array:
        return self._with_nulls(trim=self.dialect.trim).to_arrow()

    def _with_nulls(self, *, trim: bool) -> pl.Series:
        text = _trimmed(self.text) if trim else self.text
        null = text.is_in(["", *self.dialect.null_values]) if self.dialect.null_values else text == ""
        return null_unless(text, ~null) if null.any() else text


def _trimmed(text: pl.Series) -> pl.Series:
    """Few cells have space around them, and a look at their ends costs less than a copy."""
    last = text.cast(pl.Binary).bin.get(-1, null_on_oob=True)
    may_be_padded = (text < "!") | (text > "~") | (last < ord("!")) | (last > ord("~"))
    if not may_be_padded.any():
        return text
    suspects = text.filter(may_be_padded)
    if len(suspects) < len(text) / 2 and suspects.str.strip_chars().equals(suspects):
        return text
    return text.str.strip_chars()
