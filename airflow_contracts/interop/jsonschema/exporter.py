"""A contract as the draft-07 schema of one record."""

import json
from collections.abc import Collection, Iterator
from datetime import timedelta
from decimal import Decimal
from typing import Any

from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.allowed import Allowed
from airflow_contracts.contract.rules.base import ColumnRule, Rule
from airflow_contracts.contract.rules.bounds import ItemCount, Length, Range
from airflow_contracts.contract.rules.patterns import Format, Pattern
from airflow_contracts.contract.rules.required import Required
from airflow_contracts.contract.rules.structure import ExtraColumns, Present, Readable, Record, Type
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.contract.types.column import TEMPORAL, Column
from airflow_contracts.interop.draft import Exported
from airflow_contracts.interop.patterns import as_ecma
from airflow_contracts.interop.reading import is_epoch, reading_settings

Keywords = dict[str, Any]

DRAFT_07 = "http://json-schema.org/draft-07/schema#"
_JSON_TYPES = {"decimal": "number", "date": "string", "timestamp": "string"}
_FORMATS = {"date": "date", "timestamp": "date-time"}
_NO_KEYWORD = "JSON Schema has no keyword for it"


def export(contract: Contract) -> Exported:
    record = RecordSchema(contract)
    head = {"$schema": DRAFT_07, "title": contract.name, "description": contract.description}
    schema = without_none(head | {"x-version": contract.version, "x-owner": contract.owner}) | record.schema
    outside = [
        f"Left out: {column.name}, from the {column.message_part} (the schema describes only a message's value)"
        for column in contract.columns.values()
        if column.message_part
    ]
    text = json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
    return Exported(text, outside + record.lost + settings_lost(contract))


def without_none(keywords: Keywords) -> Keywords:
    return {key: value for key, value in keywords.items() if value is not None}


def settings_lost(contract: Contract, carried: Collection[str] = ()) -> list[str]:
    """A message that lists the settings, other than rules, that the export leaves out."""
    settings = {
        "consumers": contract.consumers,
        "tags": contract.tags,
        "meta": contract.meta,
        "deprecated": contract.deprecated,
        "runbook": contract.runbook,
        "tolerance": contract.tolerance.amount or contract.limits,
        "retention": contract.retention != timedelta(days=30),
        "timezone": contract.timezone != "UTC",
        "extra_columns: drop": contract.extra_columns == "drop",
    } | {f"the deprecation of {name}": True for name in contract.deprecated_columns}
    names = [name for name, is_set in settings.items() if is_set and name not in carried]
    names += reading_settings(contract, with_message_parts=False)
    return [f"Left out: {', '.join(names)} (the format has no place for it)"] if names else []


class RecordSchema:
    def __init__(self, contract: Contract, carried: Collection[str] = ()) -> None:
        """``carried`` has the ids of rules that the document around the schema holds."""
        self.lost: list[str] = []
        self._contract = contract
        self._keywords: dict[str, Keywords] = {column.name: {} for column in contract.paths}
        self._required: set[str] = set()
        for rule in (rule for rule in contract.rules if rule.id not in carried):
            try:
                self._export_rule(rule)
            except ValueError as error:
                self.lost.append(f"Left out: {rule.id}, that {rule.sentence} ({error})")
        self.schema = {"type": "object"} | self._members(self.columns_from(None))

    def columns_from(self, part: str | None) -> list[Column]:
        return [column for column in self._contract.columns.values() if column.message_part == part]

    def object_from(self, part: str) -> Keywords | None:
        """Always open, since what the contract does not name in the headers or the key is not read."""
        if not (columns := self.columns_from(part)):
            return None
        return without_none({"type": "object"} | self._members(columns) | {"additionalProperties": None})

    def _export_rule(self, rule: Rule) -> None:
        """Raises ValueError, with the reason, for a rule that is left out."""
        if isinstance(rule, Type):
            self.lost += (f"Approximated: {rule.id} ({caveat})" for caveat in _type_caveats(rule.column))
        elif isinstance(rule, Readable | Record | Present | ExtraColumns) or rule.is_implied:
            return  # they say that a record is an object with these properties, or another rule stands for them
        elif self._contract.only_warns(rule):
            raise ValueError("it is not enforced" if isinstance(rule, Unenforced) else "it only warns")
        elif isinstance(rule, Required):
            self._required.add(rule.column.name)
        elif isinstance(rule, ColumnRule):
            self._keywords[rule.column.name] |= without_none(_keywords(rule))
        else:
            raise ValueError(_NO_KEYWORD)

    def _members(self, columns: Collection[Column]) -> Keywords:
        return without_none(
            {
                "properties": {column.name_in_message: self.value(column) for column in columns},
                "required": [column.name_in_message for column in columns if column.name in self._required] or None,
                "additionalProperties": False if self._contract.extra_columns == "block" else None,
            }
        )

    def value(self, column: Column) -> Keywords:
        nullable = column.name not in self._required
        kind = "number" if is_epoch(column) else _JSON_TYPES.get(column.type, column.type)
        types: str | list[str] | None = [kind, "null"] if nullable else kind
        if column.untyped:
            types = None if nullable else ["string", "number", "boolean", "array", "object"]
        time_format = None if column.time_format else _FORMATS.get(column.type)
        schema = without_none(
            {"type": types, "format": time_format, "description": column.description, "x-pii": column.pii}
        )
        schema |= self._keywords[column.name]
        if nullable and "enum" in schema:
            schema["enum"].append(None)
        if column.type == "array":
            schema["items"] = self.value(column.parts[0])
        return schema | self._members(column.parts) if column.type == "object" else schema


def _type_caveats(column: Column) -> Iterator[str]:
    if column.type == "decimal":
        yield f"{column.noun} becomes any number, and may not be text"
    elif is_epoch(column):
        yield f"a time in the format {column.time_format} becomes any number, and may not be text"
    elif column.time_format:
        yield f"a time in the format {column.time_format} becomes any string"
    elif column.type == "timestamp":
        yield "date-time needs an offset, and has no unit, truncate or ambiguous"


def _keywords(rule: ColumnRule) -> Keywords:
    if rule.column.untyped:
        raise ValueError("it judges the text of a value of any type")
    if rule.column.type in TEMPORAL and isinstance(rule, Range | Allowed):
        raise ValueError("JSON Schema does not compare times")
    match rule:
        case Range():
            sides = ((rule.lower, "minimum", "exclusiveMinimum"), (rule.upper, "maximum", "exclusiveMaximum"))
            return {strict if b.strict else inclusive: _exact(b.value.item()) for b, inclusive, strict in sides if b}
        case Length():
            unit = "Items" if isinstance(rule, ItemCount) else "Length"
            return {f"min{unit}": rule.shortest, f"max{unit}": rule.longest}
        case Allowed():
            return {"enum": list(dict.fromkeys(map(_exact, rule.choices.values)))}
        case Pattern():
            return {"pattern": as_ecma(rule.pattern)}
        case Format():
            return {"format": rule.name}
    raise ValueError(_NO_KEYWORD)


def _exact(value: Any) -> Any:
    if not isinstance(value, Decimal):
        return value
    if value == int(value):
        return int(value)
    if Decimal(repr(float(value))) != value:
        raise ValueError(f"a validator would round {value}")
    return float(value)
