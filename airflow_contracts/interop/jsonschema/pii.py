"""Marks such as ``x-pii``, wherever a schema has them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from airflow_contracts.base.errors import ContractError
from airflow_contracts.interop.jsonschema.references import References
from airflow_contracts.interop.marks import marks_in
from airflow_contracts.interop.place import Place


def pii_level(schemas: Iterable[Place]) -> str | None:
    return marks_in(entry for schema in schemas for entry in _keywords(schema)).level


def _keywords(place: Place) -> list[tuple[str, Any]]:
    """A property that is named "classification" or "pii" is no mark."""
    entries = place.value.items() if isinstance(place.value, dict) else ()
    has_properties = place.path.endswith("/properties")
    return [(key, value) for key, value in entries if key.startswith("x-") or not has_properties]


def reachable(schemas: list[Place], references: References) -> Iterator[Place]:
    """Every mapping in the schemas, following references. A clause that is not enforced may still hold a mark."""
    waiting = list(schemas)
    seen = set(schemas)
    while waiting:
        for place in waiting.pop().walk():
            yield place
            # What looks like a reference may be part of an example.
            with suppress(ContractError):
                if place.get("$ref") and (target := references.target(place)) and target not in seen:
                    seen.add(target)
                    waiting.append(target)
