"""Keeps the units in which a subject's messages count their times.

A registry ignores logical types, so it would let milliseconds be read as microseconds.
"""

from collections.abc import Iterator
from typing import Any


def keep_time_units(new: Any, old: Any) -> None:
    """Gives each time in the new schema the logical type of the old one's at the same path."""
    known = {path: node["logicalType"] for path, node in _times(old, (), {}, ())}
    for path, node in _times(new, (), {}, ()):
        node["logicalType"] = known.get(path, node["logicalType"])


def _times(
    schema: Any, path: tuple[str, ...], records: dict[str, Any], within: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    if isinstance(schema, str):
        schema = records.get(schema.rpartition(".")[2])
    if isinstance(schema, list):
        for branch in schema:
            yield from _times(branch, path, records, within)
    elif not isinstance(schema, dict):
        return
    elif "timestamp" in str(schema.get("logicalType")):
        yield path, schema
    elif "items" in schema:
        yield from _times(schema["items"], path, records, within)
    elif "fields" in schema and (name := str(schema.get("name")).rpartition(".")[2]) not in within:
        records[name] = schema
        for field in schema["fields"]:
            yield from _times(field["type"], (*path, field["name"]), records, (*within, name))
