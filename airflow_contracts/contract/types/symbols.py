"""Numbers as people write them: beside a currency sign or a unit, and negative by brackets or a trailing minus."""

import polars as pl

from airflow_contracts.contract.types.column import PLAIN, Column, Dialect
from airflow_contracts.contract.types.series import VALUE, computed

DECORATED = r"^(?:[^0-9]{0,9}[^0-9.,+-][+-]?[.,]?[0-9][^A-Za-z]*|[+-]?[.,]?[0-9][0-9.,'\u2019\s]*[^0-9.,]{1,9}\.?-?)$"
"""A quick test for a number with something before it or after it."""
LIKE_A_SYMBOL = r"[A-Z]{0,3}\p{Sc}|[%\u2030]|\u00b0?\p{L}{1,4}\.?|\u00b0"
CURRENCIES = (
    "$ US$ A$ AU$ C$ CA$ HK$ NZ$ R$ S$ € £ ¥ ₹ ₩ ₽ ₺ ₫ ₱ ₦ ₪ ฿ "
    "Rp Rp. Rs Rs. RM kr kr. zł Kč USD EUR GBP JPY CNY INR IDR CHF CAD AUD NZD SGD HKD MYR SEK NOK DKK PLN CZK "
    "BRL MXN ZAR"
).split()
WELL_KNOWN = [*CURRENCIES, "%", "‰", "°C", "°F", "kg", "km"]
"""The only symbols that a message or a draft copies from a cell."""

_SPACES = " \u00a0\u202f"
_MINUS = "-\u2212"
_AROUND = f"()+{_MINUS}{_SPACES}"
# It ends in a digit, because the dash in "12,-" stands for no cents and is no minus.
_NUMBER = f"[.,]?[0-9](?:[0-9.,_'\u2019{_SPACES}]*[0-9])?"
_FORMS = (
    *("N", "+ N", "( N )", "N -"),
    *("S N", "+ S N", "S + N", "( S N )", "S ( N )", "S N -"),
    *("N S", "+ N S", "( N S )", "( N ) S", "N - S", "N S -"),
)
"""N is the number, S the symbol, and + either sign."""
_COMMAS_AND_A_POINT = r"^[^0-9]*[1-9][0-9]{0,2}(?:,[0-9]{3})+\.[0-9]+[^0-9]*$"
_MAY_BE_THOUSANDS = r"^[1-9][0-9]{0,2}\.[0-9]{3}$"
_DIGITS_IN_A_GROUP = 3
_WITHOUT_CENTS = ("Rp", "Rp.", "IDR", "₫", "VND")
"""Points group their thousands, so a column's scale is no sign that they have three decimals."""


def bare_numbers(text: pl.Series, symbol: str, dialect: Dialect) -> pl.Series:
    """Without the symbol, and with any minus first. Text of another shape is left as it is."""
    inner = VALUE.str.strip_chars(_AROUND).str.strip_prefix(symbol).str.strip_suffix(symbol).str.strip_chars(_AROUND)
    if dialect is PLAIN:
        # No setting gives the marks of JSON or Parquet, but those of 1,300.00 have only one meaning.
        ungrouped = inner.str.replace_all(",", "", literal=True)
        inner = pl.when(VALUE.str.contains(_COMMAS_AND_A_POINT)).then(ungrouped).otherwise(inner)
    signed = pl.when(VALUE.str.contains(f"[{_MINUS}(]")).then("-" + inner).otherwise(inner)
    fits = VALUE.str.contains(_shape(symbol))
    if symbol[-1].isalpha():
        # The point in Rs.500 ends an abbreviation, and the amount is not a half.
        fits &= ~VALUE.str.contains(f"{pl.escape_regex(symbol)}[.,]")
    return computed(text, pl.when(fits).then(signed).otherwise(VALUE))


def without_symbol(text: pl.Series, symbol: str, column: Column, dialect: Dialect) -> pl.Series:
    """As ``bare_numbers``, with null for an amount such as Rp 150.000, unless a setting says what its point means."""
    bare = bare_numbers(text, symbol, dialect)
    has_marks = dialect is not PLAIN and bool(dialect.decimal or dialect.thousands)
    has_thousandths = column.scale >= _DIGITS_IN_A_GROUP or (column.type == "number" and symbol not in CURRENCIES)
    if has_marks or (has_thousandths and symbol not in _WITHOUT_CENTS):
        return bare
    doubtful = VALUE.str.strip_prefix("-").str.contains(_MAY_BE_THOUSANDS) & text.str.contains(symbol, literal=True)
    return computed(bare, pl.when(~doubtful).then(VALUE))


def _shape(symbol: str) -> str:
    pieces = {
        "N": _NUMBER,
        "S": pl.escape_regex(symbol),
        "+": f"[{_MINUS}+]",
        "-": f"[{_MINUS}]",
        "(": r"\(",
        ")": r"\)",
    }
    forms = (f"[{_SPACES}]*".join(pieces[piece] for piece in form.split()) for form in _FORMS)
    return f"^(?:{'|'.join(forms)})$"
