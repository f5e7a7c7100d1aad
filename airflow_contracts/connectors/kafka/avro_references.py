"""Makes one Avro schema of a schema and those that it refers to."""

from collections.abc import Iterable
from typing import Any

_NAMED = ("record", "error", "enum", "fixed")


def with_references(schema: Any, referred: Iterable[Any]) -> Any:
    """Avro wants each named type defined once, where it is first used."""
    known: dict[str, Any] = {}
    for other in referred:
        found: dict[str, Any] = {}
        _written_in(other, "", {}, found)
        known |= found
    return _written_in(schema, "", known, {})


def _written_in(schema: Any, namespace: str, known: dict[str, Any], defined: dict[str, Any]) -> Any:
    """Adds each definition that it meets to ``defined``."""
    if isinstance(schema, list):
        return [_written_in(branch, namespace, known, defined) for branch in schema]
    if isinstance(schema, str):
        name = next((name for name in (f"{namespace}.{schema}", schema) if name in known or name in defined), None)
        return schema if name is None or name in defined else _written_in(known[name], namespace, known, defined)
    if schema["type"] not in _NAMED:
        keys = [key for key in ("type", "items", "values") if key in schema]
        written = schema | {key: _written_in(schema[key], namespace, known, defined) for key in keys}
        return written["type"] if isinstance(written["type"], dict) else written
    own_namespace, _, short_name = schema["name"].rpartition(".")
    namespace = own_namespace or schema.get("namespace", namespace) or ""
    name = f"{namespace}.{short_name}".lstrip(".")
    if name in defined:
        return name
    # With its namespace spelled out, it means the same wherever it is written in.
    definition = defined[name] = schema | {"name": short_name, "namespace": namespace}
    if "fields" not in schema:
        return definition
    fields = [field | {"type": _written_in(field["type"], namespace, known, defined)} for field in schema["fields"]]
    return definition | {"fields": fields}
