"""Integers, numbers and decimals from text. A value that does not fit exactly becomes null."""

import polars as pl

from airflow_contracts.contract.types.column import Column, Dialect
from airflow_contracts.contract.types.series import VALUE, computed, has_digits, null_unless, with_fallback

_PARTS = r"^(?<sign>[+-]?)(?<whole>[0-9]*)(?:\.(?<fraction>[0-9]*))?(?:[eE](?<exponent>[+-]?[0-9]{1,4}))?$"
_NUMERAL = "^[0-9.eE+\u2212-]+$"
_MAY_BE_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_NONZERO_MANTISSA = r"^[^eE]*[1-9]"
_LOOKALIKES = {" ": "[ \u00a0\u202f]", "'": "['\u2019]"}


def integers(text: pl.Series, column: Column, dialect: Dialect) -> pl.Series:
    def parse_slowly(rest: pl.Series) -> pl.Series:
        if not has_digits(rest):
            return column.nulls(len(rest))
        if not (dialect.decimal or dialect.thousands):
            rest = null_unless(rest, ~rest.str.contains(_MAY_BE_THOUSANDS))
        rest = _normalised(rest, dialect)
        # A nullable integer that passed through floats is written 12.0, in every row.
        quick = rest.str.strip_suffix(".0").cast(pl.Int64, strict=False)
        return with_fallback(quick, rest, lambda hard: _exact(hard, 19, 0).to_physical().cast(pl.Int64, strict=False))

    return with_fallback(text.cast(pl.Int64, strict=False), text, parse_slowly)


def numbers(text: pl.Series, _column: Column, dialect: Dialect) -> pl.Series:
    text = _normalised(text, dialect)
    values = with_fallback(
        text.cast(pl.Float64, strict=False), text, lambda rest: _with_ascii_minus(rest).cast(pl.Float64, strict=False)
    )
    zeros = (values == 0).arg_true()
    if len(underflowed := zeros.filter(text.gather(zeros).str.contains(_NONZERO_MANTISSA))):
        values = values.scatter(underflowed, None)
    finite = values.is_finite()
    return values if finite.all() else null_unless(values, finite)


def decimals(text: pl.Series, column: Column, dialect: Dialect) -> pl.Series:
    text = _normalised(text, dialect)
    within_scale = text.str.contains(rf"^-?[0-9]{{1,38}}(?:\.[0-9]{{0,{column.scale}}})?$")
    quick = null_unless(text, within_scale).cast(column.dtype, strict=False)
    return with_fallback(quick, text, lambda rest: _exact(rest, column.precision, column.scale))


def _normalised(text: pl.Series, dialect: Dialect) -> pl.Series:
    """Without thousands marks, and with a point for the decimal mark."""
    if dialect.thousands:
        mark = _LOOKALIKES.get(dialect.thousands) or pl.escape_regex(dialect.thousands)
        groups = rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+|[1-9][0-9]?(?:{mark}[0-9]{{2}})+{mark}[0-9]{{3}}"
        grouped = VALUE.str.contains(rf"^[+-]?(?:{groups})(?:[{dialect.decimal_mark}][0-9]*)?$")
        text = computed(text, pl.when(grouped).then(VALUE.str.replace_all(mark, "")).otherwise(VALUE))
    if dialect.decimal_mark == ",":
        text = null_unless(text, ~text.str.contains(".", literal=True)).str.replace(",", ".", literal=True)
    return text


def _exact(text: pl.Series, precision: int, scale: int) -> pl.Series:
    """Count the significant digits first, because the cast itself would round."""
    numerals = text.str.contains(_NUMERAL).fill_null(False).arg_true()
    nulls = pl.Series(dtype=pl.Decimal(precision, scale)).clear(len(text))
    if not len(numerals):
        return nulls
    sign = pl.col("sign")
    fraction = pl.col("fraction").fill_null("")
    digits = pl.col("whole") + fraction
    trailing_zeros = _length(digits) - _length(digits.str.strip_chars_end("0"))
    significant = digits.str.strip_chars("0")
    exponent = pl.col("exponent").cast(pl.Int64).fill_null(0) - _length(fraction) + trailing_zeros
    fits = (exponent + scale >= 0) & (_length(significant) + exponent + scale <= precision)
    canonical = (
        pl.when((digits != "") & (significant == ""))
        .then(pl.lit("0"))
        .when((digits != "") & fits)
        .then(pl.concat_str(sign, significant, pl.lit("e"), exponent))
    )
    parts = _with_ascii_minus(text.gather(numerals)).str.extract_groups(_PARTS).struct.unnest()
    return nulls.scatter(numerals, parts.select(canonical.alias("")).to_series().cast(nulls.dtype, strict=False))


def _with_ascii_minus(text: pl.Series) -> pl.Series:
    return text.str.replace("^\u2212", "-")


def _length(text: pl.Expr) -> pl.Expr:
    return text.str.len_bytes().cast(pl.Int64)
