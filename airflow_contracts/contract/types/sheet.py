"""One column of one chunk of a workbook: text, of which some cells are errors or percentages."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Self

import polars as pl
import pyarrow as pa

from airflow_contracts.contract.types.cells import Cells, Typed
from airflow_contracts.contract.types.column import NUMERIC, Column, Dialect
from airflow_contracts.contract.types.delimited import TextCells
from airflow_contracts.contract.types.series import null_unless

_ERROR_HINT = "it is a spreadsheet's error: mend the formula, or if it stands for no value, list it in csv.null_values"


@dataclass(frozen=True)
class SheetCells(TextCells):
    """In ``text``, a percentage is the fraction that it stands for."""

    displayed: pl.Series
    is_error: pl.Series

    @classmethod
    def of(cls, displayed: pl.Series, not_text: pa.Array, dialect: Dialect) -> Self:
        """``not_text`` has errors, percentages and fractions as they were read, so a repaired cell is plain text."""
        is_marked = (displayed == pl.Series("", not_text).cast(pl.String)).fill_null(False)
        is_error = is_marked & displayed.str.starts_with("#")
        # A replay's contract may have another decimal mark than that under which a number was stored.
        numbers = (is_marked & ~is_error).arg_true()
        remarked = displayed.gather(numbers).str.replace("[.,]", dialect.decimal_mark)
        displayed = displayed.clone().scatter(numbers, remarked)
        percentages = (is_marked & displayed.str.ends_with("%")).arg_true()
        fractions = [_fraction(text, dialect.decimal_mark) for text in displayed.gather(percentages)]
        text = displayed.clone().scatter(percentages, pl.Series(fractions, dtype=pl.String))
        return cls(text, dialect, displayed, is_error & ~displayed.is_in(list(dialect.null_values)))

    def typed(self, column: Column) -> Typed:
        text = self.displayed if column.type in NUMERIC and column.symbol == "%" else self.text
        return self.with_errors(TextCells(text, self.dialect).typed(column))

    def opened(self, column: Column) -> tuple[Typed, Mapping[str, Cells]]:
        shape, inner = super().opened(column)
        return self.with_errors(shape), inner

    def shown(self, positions: pl.Series) -> pl.Series:
        return self.displayed.gather(positions)

    def with_errors(self, typed: Typed) -> Typed:
        if not self.is_error.any():
            return typed
        mistyped = self.is_error.clone().scatter(typed.mistyped, True).arg_true()
        hints = pl.Series(dtype=pl.String).clear(len(self.text)).scatter(typed.mistyped, typed.hints)
        hints = hints.scatter(self.is_error.arg_true(), _ERROR_HINT).gather(mistyped)
        return replace(typed, values=null_unless(typed.values, ~self.is_error), mistyped=mistyped, hints=hints)


def errors_in(text: pl.Series) -> pa.Array:
    """For a quarantine of format 1, which does not tell an error from a text that reads like one."""
    return null_unless(text, text.str.contains(r"^#(?:N/A|[A-Z/0]+[!?])$")).to_arrow()


def _fraction(percentage: str, decimal_mark: str) -> str:
    number = Decimal(percentage.replace(decimal_mark, ".").replace("%", "e-2"))
    return f"{number.normalize():f}".replace(".", decimal_mark)
