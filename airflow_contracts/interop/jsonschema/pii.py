"""The ``x-pii`` mark."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from airflow_contracts.base.errors import ContractError
from airflow_contracts.interop.jsonschema.references import References
from airflow_contracts.interop.place import Place


def pii_level(schemas: Iterable[Place]) -> str | None:
    """A mark in another vocabulary, such as "email", still means personal data."""
    for mark in (schema.get("x-pii") for schema in schemas):
        if mark and str(mark).lower() not in ("false", "no", "none"):
            return str(mark) if mark in ("indirect", "sensitive") else "direct"
    return None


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
