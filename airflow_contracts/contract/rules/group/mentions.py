"""A malformed record has no cells, yet is someone's line. So it counts against each group whose key is in its text."""

import re
from collections.abc import Mapping

import polars as pl

from airflow_contracts.contract.types.column import Column, Dialect
from airflow_contracts.contract.types.text import from_text

MOST_RECORDS = 100_000
"""Beyond this many, any group may lack a line."""

_JSON_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_PIECES = (r"[\w .:/+$-]+", r"[\w .,:/+$-]+", r"[\w.+-]+")
"""What may be one number or time: with no comma, with commas, and with no space or colon either."""


class Mentions:
    def __init__(self, by: Mapping[str, Column], dialect: Dialect) -> None:
        self._by = by
        self._dialect = dialect
        self._count = 0
        self._texts = pl.Series(dtype=pl.String)
        self._values: dict[str, pl.DataFrame] = {}

    def see(self, texts: pl.Series) -> None:
        self._count += len(texts)
        if self._count <= MOST_RECORDS:
            plain = [_JSON_ESCAPES.sub(_unescaped, text) if text.lstrip().startswith("{") else text for text in texts]
            self._texts.append(pl.Series(plain, dtype=pl.String))

    def are_mentioned(self, groups: pl.DataFrame) -> pl.Series | bool:
        """For each group, whether one record has every part of its key."""
        if not 0 < self._count <= MOST_RECORDS or groups.is_empty():
            return self._count > MOST_RECORDS
        keys = groups.select(_as_words(pl.col(name)) if self._is_text(name) else name for name in self._by)
        # The most telling part goes first, since the first join pairs each group with every record that has it.
        first, *others = sorted(self._by, key=lambda name: -keys[name].n_unique())
        pairs = keys.with_row_index().join(self._found(keys[first]), first)
        for name in others:
            pairs = pairs.join(self._found(keys[name]), ["record", name], "semi")
        return pl.int_range(len(groups), dtype=pl.UInt32, eager=True).is_in(pairs["index"].implode())

    def _is_text(self, name: str) -> bool:
        return self._by[name].type == "string"

    def _found(self, part: pl.Series) -> pl.DataFrame:
        """Each record's number, with each value of this part of the key that it may have."""
        name = part.name
        if name not in self._values:
            self._values[name] = self._candidates(name)
        if not self._is_text(name):
            return self._values[name]
        found = pl.col(name).str.extract_many(part.unique().to_list(), overlapping=True)
        return self._values[name].with_columns(found).explode(name).drop_nulls().unique()

    def _candidates(self, name: str) -> pl.DataFrame:
        records = self._texts.to_frame(name).with_row_index("record")
        if self._is_text(name):
            return records.with_columns(_as_words(pl.col(name)))
        pieces = records.with_columns(pl.concat_list(pl.col(name).str.extract_all(one) for one in _PIECES)).explode(
            name
        )
        values = from_text(pieces[name].str.strip_chars(" ,:").alias(""), self._by[name], self._dialect)
        return pieces.with_columns(values.alias(name)).drop_nulls().unique()


def _as_words(text: pl.Expr) -> pl.Expr:
    """Each between single spaces, so that no delimiter, quote or escape matters."""
    return text.str.replace("^", " ").str.replace("$", " ").str.replace_all(r"\W+", " ")


def _unescaped(escapes: re.Match[str]) -> str:
    return bytes.fromhex(escapes[0].replace("\\u", "")).decode("utf-16-be", "replace")
