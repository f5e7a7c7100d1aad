"""Recognises numbers that are written with a currency sign or a unit."""

import polars as pl

from airflow_contracts.contract.types.symbols import DECORATED, LIKE_A_SYMBOL, WELL_KNOWN

ANY_CURRENCY = "\u00a4"
"""For a sample that has only brackets or a trailing minus, which are read only in a column with a symbol."""
_SHORT_AND_NUMERIC = r"^[^0-9]{0,6}[0-9][0-9.,'\u2019\s]*[^0-9]{0,6}$|^\p{Sc}\s*-$"


def are_like_amounts(text: pl.Series) -> bool:
    return text.str.contains(_SHORT_AND_NUMERIC).all()


def symbol_in(text: pl.Series) -> str | None:
    """The first well-known symbol. Any other word may be part of a name, and is never copied into a draft."""
    decorated = text.filter(text.str.contains(DECORATED))
    symbols = decorated.str.extract(LIKE_A_SYMBOL, 0)
    known = symbols.filter(symbols.is_in(WELL_KNOWN))
    if len(known):
        return str(known[0])
    return ANY_CURRENCY if decorated.str.contains(r"^\(.*\)$|[0-9]-$").any() else None
