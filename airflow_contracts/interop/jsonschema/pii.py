"""Marks such as ``x-pii``, wherever a schema has them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from airflow_contracts.base.errors import ContractError
from airflow_contracts.interop.jsonschema.references import References
from airflow_contracts.interop.marks import marks_in
from airflow_contracts.interop.place import Place


def pii_level(schemas: Iterable[Place]) -> str | None:
    entries = (entry for schema in schemas if isinstance(schema.value, dict) for entry in schema.value.items())
    # A mapping under a plain key is the schema of a property with that name.
    return marks_in((key, value) for key, value in entries if key.startswith("x-") or not isinstance(value, dict)).level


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
