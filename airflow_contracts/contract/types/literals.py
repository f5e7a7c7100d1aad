"""Values written in a contract. They take their column's type, by the code that types the data."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from airflow_contracts.contract.types.column import NUMERIC, PLAIN, Column
from airflow_contracts.contract.types.hints import text_hints
from airflow_contracts.contract.types.text import from_text
from airflow_contracts.contract.yaml import Node


@dataclass(frozen=True)
class Literals:
    texts: tuple[str, ...]
    values: pl.Series = field(compare=False, repr=False)


def literals(nodes: Sequence[Node], column: Column) -> Literals:
    texts = tuple(node.text() for node in nodes)
    text = pl.Series(texts, dtype=pl.String)
    if column.type in NUMERIC:
        text = text.str.replace_all(r"\B_([0-9]{3})", "${1}")
    if column.type == "timestamp":
        column = replace(column, truncate=False)
    values = from_text(text, column, PLAIN)
    for position in values.is_null().arg_true():
        hint = text_hints(text.slice(position, 1), column, PLAIN, delimited=False).item()
        nodes[position].wrong(f"{column.noun}, like the column's values" + (f" ({hint})" if hint else ""))
    return Literals(texts, values)
