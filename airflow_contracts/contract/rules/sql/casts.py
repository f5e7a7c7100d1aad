"""CAST. A value that the other type cannot hold exactly fails its row."""

from dataclasses import replace
from typing import Any

import polars as pl

from airflow_contracts.contract.rules.sql.operand import NUMBERS, Operand, SqlError, as_kind, filled, product
from airflow_contracts.contract.rules.sql.time_parts import day_of
from airflow_contracts.contract.types.column import PLAIN, TEMPORAL, Column, Dialect, TypeName
from airflow_contracts.contract.types.series import null_unless
from airflow_contracts.contract.types.text import from_text

_TYPES: dict[str, TypeName] = {
    "INT": "integer",
    "BIGINT": "integer",
    "DECIMAL": "decimal",
    "DOUBLE": "number",
    "FLOAT": "number",
    "TEXT": "string",
    "VARCHAR": "string",
    "BOOLEAN": "boolean",
    "DATE": "date",
    "TIMESTAMP": "timestamp",
    "TIMESTAMPTZ": "timestamp",
}
_MAX_DIGITS = 38
_UNSIZED_DECIMAL = (_MAX_DIGITS, 9)


def cast(operand: Operand, to: Any, timezone: str) -> Operand:
    """``to`` is the parsed type."""
    target, longest = _target(to, timezone)
    if operand.kind == "string" and operand.literal and target.type in TEMPORAL:
        return as_kind(operand, target.type, timezone)
    if operand.kind in ("integer", "decimal") and target.type == "decimal" and not to.expressions:
        return as_kind(operand, "decimal", timezone)
    result = _converted(operand.require(target.type) if operand.kind == "null" else operand, target)
    if longest is not None:
        result = result.giving("string", null_unless(result.values, result.values.str.len_chars() <= longest))
    if operand.literal and result.invalid.any():
        raise SqlError(f"it casts a constant that {to.sql()} cannot hold exactly. Mend the constant or the type.")
    return result


def _target(to: Any, timezone: str) -> tuple[Column, int | None]:
    """With the most characters that a text may have."""
    kind = _TYPES.get(to.this.name)
    sizes = [int(size.name) for size in to.expressions if size.name.isdecimal()]
    if kind and len(sizes) == len(to.expressions):
        if kind == "decimal" and len(sizes) <= 2:
            precision, scale = (*sizes, 0)[:2] if sizes else _UNSIZED_DECIMAL
            if scale <= precision and 0 < precision <= _MAX_DIGITS and scale < _MAX_DIGITS:
                return Column("", kind, precision=precision, scale=scale), None
        elif len(sizes) <= (kind == "string"):
            return Column("", kind, timezone=timezone), next(iter(sizes), None)
    raise SqlError(
        "it casts to a type that checks lack. Use INTEGER, DECIMAL(p, s) of up to 38 digits, DOUBLE, TEXT, VARCHAR(n), "
        "BOOLEAN, DATE or TIMESTAMP."
    )


def _converted(operand: Operand, target: Column) -> Operand:
    match operand.kind, target.type:
        case "integer" | "decimal", "integer" | "decimal":
            return _rescaled(operand, target)
        case "integer", "number":
            floats = operand.values.cast(pl.Float64)
            return operand.giving("number", null_unless(floats, floats.cast(pl.Int128, strict=False) == operand.values))
        case ("decimal", "number") | ("date", "timestamp"):
            return as_kind(operand, target.type, target.timezone)
        case "timestamp", "date":
            return day_of(operand, target.timezone)
        case "boolean", "integer":
            return operand.giving("integer", operand.values)
        case own, wanted if own == wanted:
            return operand
        case _, "string":
            return _as_text(operand)
        case ("string", _) | ("number", "integer" | "decimal") | ("integer", "boolean"):
            # A float stands for its shortest text. In other text, 1.000 may be one or a thousand, and is no integer.
            values = from_text(operand.values.cast(pl.String), target, PLAIN if operand.kind in NUMBERS else Dialect())
            read = Operand.of(target, values)
            return operand.giving(target.type, read.values, 10**target.scale)
    raise SqlError(
        f"it casts a value of type {operand.kind} to {target.noun}, which has no one meaning. Mend the types."
    )


def _rescaled(operand: Operand, target: Column) -> Operand:
    size = len(operand.values)
    denominators = operand.denominators
    # The whole part is scaled apart from the rest, so that only a value that is too large overflows.
    whole, whole_overflow = product(operand.values.abs() // denominators, 10**target.scale)
    rest, rest_overflow = product(operand.values.abs() % denominators, 10**target.scale)
    units = (whole + rest // denominators) * operand.values.sign()
    if target.type == "integer":
        fits = units.cast(pl.Int64, strict=False).is_not_null()
    else:
        fits = units.abs() // filled(10 ** (target.precision - 1), size) < filled(10, size)
    is_exact = (rest % denominators == filled(0, size)) & ~whole_overflow & ~rest_overflow
    return operand.giving(target.type, null_unless(units, fits & is_exact), 10**target.scale)


def _as_text(operand: Operand) -> Operand:
    if operand.kind in ("integer", "boolean"):
        return operand.giving("string", operand.values.cast(pl.String))
    if operand.kind == "date":
        day = day_of(operand, "UTC")
        return day.giving("string", day.values.cast(pl.Int32).cast(pl.Date).cast(pl.String))
    if operand.kind == "decimal" and isinstance(operand.denominator, int):
        for scale in range(_MAX_DIGITS):
            if 10**scale % operand.denominator == 0:
                return _with_point(operand.expanded(10**scale // operand.denominator), scale)
    fix = "a DECIMAL(p, s)" if operand.kind in NUMBERS else "a DATE, or take its parts with EXTRACT,"
    raise SqlError(f"it casts to text a value of type {operand.kind} that has no one spelling. Make it {fix} first.")


def _with_point(units: Operand, scale: int) -> Operand:
    text = units.values.cast(pl.String)
    if scale:
        text = text.str.replace(r"^(-?)", "${1}" + "0" * scale)
        text = text.str.replace(rf"^(-?)0*([0-9]+)([0-9]{{{scale}}})$", "${1}${2}.${3}")
    return replace(units, kind="string", values=text, denominator=1, literal=False)
