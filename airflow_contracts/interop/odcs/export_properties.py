"""Columns and their rules in the standard's own fields."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import polars as pl

from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.allowed import Allowed
from airflow_contracts.contract.rules.base import ColumnRule
from airflow_contracts.contract.rules.bounds import ItemCount, Length, Range
from airflow_contracts.contract.rules.keys import PrimaryKey, Unique
from airflow_contracts.contract.rules.patterns import Format, Pattern
from airflow_contracts.contract.rules.required import Required
from airflow_contracts.contract.types.column import NUMERIC, TEMPORAL, Column
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.odcs.as_written import PLAIN_NUMBER
from airflow_contracts.interop.odcs.thresholds import as_threshold, plain_number
from airflow_contracts.interop.odcs.time_formats import java_format
from airflow_contracts.interop.patterns import as_ecma
from airflow_contracts.interop.reading import is_epoch


def standard_property(contract: Contract, column: Column, rules: Sequence[ColumnRule]) -> dict[str, Any]:
    """Without its members or items."""
    fields = dict(_described(contract, column))
    options = dict(_settings(column))
    quality = []
    for rule in rules:
        # Only a quality rule has a severity.
        if contract.only_warns(rule) and (metric := as_metric(rule)):
            quality.append(metric | as_threshold(contract.limits.get(rule.id)))
        elif isinstance(rule, Required | Unique):
            fields[rule.suffix] = True
        elif isinstance(rule, Allowed):
            fields["enum"] = [
                {"value": value} for value in standard_values(column, rule.choices.texts, rule.choices.values)
            ]
        else:
            options.update(_options(rule))
    return fields | {key: value for key, value in (("logicalTypeOptions", options), ("quality", quality)) if value}


def as_metric(rule: ColumnRule) -> dict[str, Any] | None:
    match rule:
        case Required():
            return {"metric": "nullValues"}
        case Unique():
            return {"metric": "duplicateValues"}
        case Allowed():
            values = standard_values(rule.column, rule.choices.texts, rule.choices.values)
            return {"metric": "invalidValues", "arguments": {"validValues": values}}
        case Pattern():
            with suppress(ValueError):
                return {"metric": "invalidValues", "arguments": {"pattern": as_ecma(rule.pattern)}}
    return None


def standard_values(column: Column, texts: Sequence[str], values: pl.Series) -> list[Any]:
    """Each distinct value as other tools read it, which is as it was written where that is the same."""
    by_value: dict[str, Any] = {}
    for text, value, exact in zip(texts, values, values.cast(pl.String), strict=True):
        if column.type in NUMERIC:
            standard = Number(text) if PLAIN_NUMBER.fullmatch(text) else plain_number(Decimal(exact))
            by_value.setdefault(exact if value else "0", standard)
        elif column.type in TEMPORAL:
            by_value.setdefault(exact, value.isoformat() if column.time_format else text)
        else:
            by_value.setdefault(exact, value)
    return list(by_value.values())


def _described(contract: Contract, column: Column) -> Iterator[tuple[str, Any]]:
    if column.aliases:
        yield "physicalName", column.aliases[0]
    # The standard's schema accepts no property that lacks a logical type, so the type any goes as a string.
    yield "logicalType", "number" if column.type == "decimal" else column.type
    if column.type == "decimal":
        yield "physicalType", f"decimal({column.precision},{column.scale})"
    if column.description is not None:
        yield "description", column.description
    if column.name in contract.deprecated_columns:
        yield "deprecated", True
    for key in contract.rules_of(PrimaryKey):
        if column in key.parts:
            yield from (("primaryKey", True), ("primaryKeyPosition", Number(key.parts.index(column) + 1)))
    if column.pii:
        yield "classification", "pii" if column.pii == "direct" else f"pii-{column.pii}"


def _settings(column: Column) -> Iterator[tuple[str, Any]]:
    # Without a width, other tools take 32 bits.
    if width := {"integer": "i64", "number": "f64"}.get(column.type):
        yield "format", width
    if column.time_format and not is_epoch(column):
        yield "format", java_format(column.time_format)
    if column.type == "timestamp" and column.timezone != "UTC":
        yield "defaultTimezone", column.timezone


def _options(rule: ColumnRule) -> Iterator[tuple[str, Any]]:
    match rule:
        case Range():
            for side, bound in (("minimum", rule.lower), ("maximum", rule.upper)):
                if bound:
                    (value,) = standard_values(rule.column, [bound.text], bound.value)
                    yield f"exclusive{side.title()}" if bound.strict else side, value
        case Length():
            unit = "Items" if isinstance(rule, ItemCount) else "Length"
            counts = (("min", rule.shortest), ("max", rule.longest))
            yield from ((f"{side}{unit}", Number(count)) for side, count in counts if count is not None)
        case Pattern():
            with suppress(ValueError):
                yield "pattern", as_ecma(rule.pattern)
        case Format():
            yield "format", rule.name
