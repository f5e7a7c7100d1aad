"""Reads a property's ``logicalTypeOptions``."""

from collections.abc import Mapping
from typing import Any

from airflow_contracts.contract.rules.patterns import FORMATS
from airflow_contracts.contract.types.column import TEMPORAL, folded
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.draft import quoted_name
from airflow_contracts.interop.extensions import NO_EQUIVALENT
from airflow_contracts.interop.odcs.table_draft import Property, TableDraft
from airflow_contracts.interop.odcs.thresholds import as_number
from airflow_contracts.interop.odcs.time_formats import strftime_format
from airflow_contracts.interop.patterns import as_re2
from airflow_contracts.interop.place import Place

LIMITS = {
    "minimum": "min",
    "exclusiveMinimum": "greater_than",
    "maximum": "max",
    "exclusiveMaximum": "less_than",
    "minLength": "min_length",
    "maxLength": "max_length",
    "minItems": "min_items",
    "maxItems": "max_items",
}
_WIDTHS = {
    **{f"i{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32)},
    **{f"u{bits}": (0, 2**bits - 1) for bits in (8, 16, 32)},
}
_ALWAYS_TRUE = (
    ("uniqueItems", False),
    ("timezone", False),
    ("minProperties", "0"),
    ("format", "i64"),
    ("format", "f64"),
)


def read_options(draft: TableDraft, prop: Property) -> None:
    options = prop.element.child("logicalTypeOptions")
    # A time's format is read first, since its bounds use it. An integer's width is last, since bounds may be tighter.
    first = "format" if prop.column["type"] in TEMPORAL else None
    for key in sorted(options.keys_except(()), key=lambda key: (key != first, key == "format")):
        if (key, options.mapping[key]) in _ALWAYS_TRUE:
            continue
        keys = _column_keys(draft, prop, options, key)
        if isinstance(keys, str):
            draft.skip(prop, key, options.clause(key), keys)
        elif keys:
            draft.add_keys(prop, key, options.clause(key), keys)


def _column_keys(draft: TableDraft, prop: Property, options: Place, key: str) -> Mapping[str, Any] | str:
    """What the option adds to the column, or why it cannot be enforced."""
    if prop.column["type"] == "any" and key.lower().endswith(("minimum", "maximum")):
        return "a value of any type has no order"
    if key in LIMITS:
        return _limit(options, key)
    if key == "pattern":
        try:
            return {key: as_re2(options.text(key) or "")}
        except ValueError as reason:
            return str(reason)
    if key == "format":
        return _format(prop, options.text(key) or "")
    if key == "multipleOf" and prop.column["type"] == "integer":
        return _multiple(draft, prop, options.text(key) or "")
    if key == "required" and prop.column["type"] == "object":
        return _required_members(draft, prop, options.values(key))
    return {} if key == "defaultTimezone" and prop.column["type"] == "timestamp" else NO_EQUIVALENT


def _limit(options: Place, key: str) -> Mapping[str, Any]:
    value = options.mapping[key]
    exclusive = f"exclusive{key.title()}"
    # Before 3.1, exclusiveMinimum was a flag on minimum.
    if isinstance(value, bool) and key.startswith("exclusive"):
        return {}
    return {LIMITS[exclusive if exclusive in LIMITS and options.get(exclusive) is True else key]: value}


def _format(prop: Property, written: str) -> Mapping[str, Any] | str:
    kind = prop.column["type"]
    if kind in TEMPORAL:
        strftime = strftime_format(written)
        return {"format": strftime} if strftime else "we cannot read a part of this format, so only ISO 8601 is read"
    if kind == "integer" and written in _WIDTHS:
        lowest, highest = _WIDTHS[written]
        return _width_bound(prop, "min", "greater_than", lowest, -1) | _width_bound(
            prop, "max", "less_than", highest, 1
        )
    return {"format": written} if written in FORMATS else NO_EQUIVALENT


def _width_bound(prop: Property, inclusive: str, strict: str, limit: int, outward: int) -> dict[str, Any]:
    key = strict if strict in prop.column else inclusive
    own = as_number(prop.column.get(key))
    if own is not None and (own - limit) * outward <= 0:
        return {}
    return {key: Number(limit + outward * (key == strict))}


def _multiple(draft: TableDraft, prop: Property, factor: str) -> Mapping[str, Any] | str:
    if not (factor.isdecimal() and factor.strip("0")):
        return NO_EQUIVALENT
    condition = f"{quoted_name(prop.name)} % {factor} = 0"
    draft.add("checks", f"{prop.name}_multipleOf", condition)
    return {}


def _required_members(draft: TableDraft, prop: Property, names: list[Any]) -> Mapping[str, Any] | str:
    members = [member for member in draft.properties.values() if member.parent is prop]
    described = []
    for name in names:
        by_name = (member for member in members if member.element.name() == name)
        by_either = (member for member in members if folded(str(name)) in member.own_names)
        if member := next(by_name, None) or next(by_either, None):
            member.column["required"] = True
            described.append(name)
    return {} if described == names else "of these, only members that are described under properties are required"
