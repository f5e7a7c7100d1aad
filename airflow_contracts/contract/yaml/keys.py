"""A key that a document may hold. The loader and the JSON Schema both derive from these."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

Schema: TypeAlias = dict[str, Any]

TEXT: Schema = {"type": "string"}
FLAG: Schema = {"type": "boolean"}
COUNT: Schema = {"type": "integer", "minimum": 0}
VALUE: Schema = {"type": ["string", "number", "boolean"]}


@dataclass(frozen=True)
class Key:
    name: str
    schema: Schema
    help: str
    indonesian: str | None = None
    needed: bool = False

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.name, self.indonesian) if self.indonesian else (self.name,)

    @property
    def optional(self) -> "Key":
        return replace(self, needed=False)


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def map_of(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def object_of(keys: Iterable[Key]) -> Schema:
    keys = list(keys)
    schema: Schema = {
        "type": "object",
        "additionalProperties": False,
        "properties": {name: {"description": key.help, **key.schema} for key in keys for name in key.spellings},
    }
    if needed := [{"oneOf": [{"required": [name]} for name in key.spellings]} for key in keys if key.needed]:
        schema["allOf"] = needed
    return schema
