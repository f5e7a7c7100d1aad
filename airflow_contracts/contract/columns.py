"""Reads one column: its type, its settings and its rules."""

from dataclasses import replace
from typing import Literal

from airflow_contracts.document import COUNT, FLAG, TEXT, Fields, Key, Node
from airflow_contracts.rules import COLUMN_RULES
from airflow_contracts.rules.base import ColumnRule
from airflow_contracts.values.column import TEMPORAL, TYPES, Column, TypeName
from airflow_contracts.values.time_formats import pattern_of

_PII = ("direct", "indirect", "sensitive")
_AMBIGUOUS: tuple[Literal["earliest", "latest"], ...] = ("earliest", "latest")
_UNITS: tuple[Literal["us", "ns"], ...] = ("us", "ns")
_SETTINGS: dict[TypeName, tuple[Key, ...]] = {
    "decimal": (
        Key("precision", COUNT | {"minimum": 1, "maximum": 38}, "A decimal's number of digits (default 38)."),
        Key("scale", COUNT | {"maximum": 38}, "How many of a decimal's digits follow the point."),
    ),
    "timestamp": (
        Key("ambiguous", {"enum": list(_AMBIGUOUS)}, "How to read a local time that daylight saving repeats or skips."),
        Key("unit", {"enum": list(_UNITS)}, "A timestamp's finest digit (default us)."),
        Key("truncate", FLAG, "Whether to drop a timestamp's digits beyond its unit."),
    ),
}
COLUMN_KEYS = (
    Key("type", {"enum": list(TYPES)}, f"It is one of {', '.join(TYPES)}.", indonesian="tipe", needed=True),
    Key("description", TEXT, "What the column means.", indonesian="deskripsi"),
    Key("pii", {"enum": [*_PII, True, False]}, "Personal data: its values never appear in a report or an alert."),
    *(key for keys in _SETTINGS.values() for key in keys),
    *(key for rule in COLUMN_RULES for key in rule.keys),
)


def read_column(name: str, fields: Fields, timezone: str) -> tuple[Column, list[ColumnRule]]:
    kind = fields.get("type", lambda node: node.choice(TYPES)) or fields.node.give_up()
    column = Column(name, kind, fields.get("description", Node.text), fields.get("pii", _pii), timezone=timezone)
    for owner, keys in _SETTINGS.items():
        _applies(fields, keys, (owner,), column)
    if kind == "decimal":
        column = _decimal(column, fields)
    if kind == "timestamp":
        column = replace(
            column,
            ambiguous=fields.get("ambiguous", lambda node: node.choice(_AMBIGUOUS)),
            unit=fields.get("unit", lambda node: node.choice(_UNITS), column.unit),
            truncate=fields.get("truncate", Node.flag, False),
        )
    if kind in TEMPORAL:
        column = replace(column, time_format=fields.get("format", _time_format))
        fields = replace(fields, nodes={key: node for key, node in fields.nodes.items() if key != "format"})
    rules = []
    for rule_class in COLUMN_RULES:
        with fields.node.going_on():
            if _applies(fields, rule_class.keys, rule_class.types, column) and (
                rule := rule_class.read(fields, column)
            ):
                rules.append(rule)
    return column, rules


def _applies(fields: Fields, keys: tuple[Key, ...], types: tuple[TypeName, ...], column: Column) -> bool:
    given = [fields[key.name] for key in keys if key.name in fields]
    if column.type in types:
        return bool(given)
    for node in given:
        node.note(f"{node.label} does not apply to {column.noun}. Remove it, or change the type.")
    return False


def _pii(node: Node) -> str | None:
    if node.text().lower() in ("true", "yes", "false", "no"):
        return "direct" if node.flag() else None
    return node.choice(_PII)


def _decimal(column: Column, fields: Fields) -> Column:
    if "scale" not in fields:
        fields.node.refuse(f'{fields.node.label} is a decimal with no "scale". Add it: 2 suits most money.')
    precision, scale = fields.get("precision", Node.count, 38), fields["scale"].count()
    if not max(scale, 1) <= precision <= 38:
        fields.node.refuse(f"{fields.node.label} needs a precision from 1 to 38, and a scale that is no higher.")
    return replace(column, precision=precision, scale=scale)


def _time_format(node: Node) -> str:
    try:
        pattern_of(node.text())
    except ValueError as error:
        node.refuse(f"{node.label} is not a usable strftime format: {error}.")
    return node.text()
