"""A contract as the Avro schema of a message's value."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from airflow_contracts.base.errors import UsageError
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.required import Required
from airflow_contracts.contract.rules.structure import ExtraColumns, Present, Readable, Record, Type
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.contract.types.column import Column
from airflow_contracts.interop.draft import Exported
from airflow_contracts.interop.jsonschema.exporter import settings_lost, without_none
from airflow_contracts.interop.message_value import value_only
from airflow_contracts.interop.reading import is_epoch

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_PRIMITIVES = {"string": "string", "integer": "long", "number": "double", "boolean": "boolean"}


def export(contract: Contract, record_name: str | None = None) -> Exported:
    """``record_name`` is the record's full name. By default, it is made from the contract's."""
    value, lost = value_only(contract)
    head = {"doc": value.description, "x-version": value.version, "x-owner": value.owner}
    schema = _Types(value).record(record_name or _type_name(value.name), value.columns.values(), without_none(head))
    for rule in value.rules:
        lost += _losses(rule, value)
    return Exported(json.dumps(schema, indent=2, ensure_ascii=False) + "\n", lost + settings_lost(value))


class _Types:
    def __init__(self, contract: Contract) -> None:
        self._file = contract.file
        self._never_null = contract.never_null
        self._record_names: set[str] = set()

    def record(self, name: str, columns: Iterable[Column], attributes: dict[str, Any]) -> dict[str, Any]:
        self._record_names.add(name.rpartition(".")[2])
        return {"type": "record", "name": name, **attributes, "fields": list(map(self._field, columns))}

    def _field(self, column: Column) -> dict[str, Any]:
        # The gate finds a column by an alias too, and by no other spelling.
        name = next(filter(_NAME.fullmatch, (column.key, *column.aliases)), None)
        if name is None:
            raise UsageError(
                f'{self._file}: Avro cannot name a field "{column.key}". Give the column an alias of ASCII letters, '
                "digits and underscores that starts with no digit."
            )
        field = without_none({"name": name, "type": self._type(column), "doc": column.description, "x-pii": column.pii})
        # With a default, it can be added to a subject without breaking the reading of older messages.
        return field if column.name in self._never_null else field | {"default": None}

    def _type(self, column: Column) -> Any:
        filled = self._filled_type(column)
        return filled if column.name in self._never_null else ["null", filled]

    def _filled_type(self, column: Column) -> Any:
        if column.time_format:
            return "long" if is_epoch(column) else "string"
        match column.type:
            case "array":
                return {"type": "array", "items": self._type(column.parts[0])}
            case "object":
                return self.record(self._unused_name(_type_name(column.name)), column.parts, {})
            case "decimal":
                return {"type": "bytes", "logicalType": "decimal", "precision": column.precision, "scale": column.scale}
            case "date":
                return {"type": "int", "logicalType": "date"}
            case "timestamp":
                return {"type": "long", "logicalType": f"timestamp-{'nanos' if column.unit == 'ns' else 'micros'}"}
        return _PRIMITIVES[column.type]

    def _unused_name(self, stem: str) -> str:
        names = (f"{stem}{number}" if number > 1 else stem for number in count(1))
        return next(name for name in names if name not in self._record_names)


def _type_name(name: str) -> str:
    """With a capital first, it is never the name of one of Avro's own types."""
    joined = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", name))
    return joined if _NAME.fullmatch(joined) else f"Record{joined}"


def _losses(rule: Rule, contract: Contract) -> Iterator[str]:
    if isinstance(rule, Type):
        if rule.column.untyped:
            yield f"Approximated: {rule.id} (a value of any type becomes a string)"
        elif rule.column.time_format:
            kind = "long" if is_epoch(rule.column) else "string"
            yield f"Approximated: {rule.id} (a time in the format {rule.column.time_format} becomes any {kind})"
    elif isinstance(rule, Readable | Record | Present | ExtraColumns) or rule.is_implied:
        return  # they say that a record has these fields, or another rule stands for them
    elif contract.only_warns(rule):
        reason = "it is not enforced" if isinstance(rule, Unenforced) else "it only warns"
        yield f"Left out: {rule.id}, that {rule.sentence} ({reason})"
    elif not isinstance(rule, Required):
        yield f"Left out: {rule.id}, that {rule.sentence} (Avro says only a value's type)"
