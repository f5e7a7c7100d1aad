"""Finds what each type in an Avro schema stands for, through names, unions and references."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from airflow_contracts.base.wording import suggestion
from airflow_contracts.interop.place import Place

PRIMITIVES = ("null", "boolean", "int", "long", "float", "double", "bytes", "string")
RECORDS = ("record", "error")
_NAMED = (*RECORDS, "enum", "fixed")
_CONTENTS = {"array": "items", "map": "values"}
_MAX_CHAIN = 100


@dataclass(frozen=True)
class Type:
    kind: str
    """Never a name or a union."""
    place: Place
    namespace: str

    @property
    def fields(self) -> list[Place]:
        return self.place.children("fields") if self.kind in RECORDS else []

    @property
    def contents(self) -> list[Place]:
        """Where the types directly within it are written."""
        if self.kind in _CONTENTS:
            return [self.place[_CONTENTS[self.kind]]]
        return [field["type"] for field in self.fields]

    @property
    def short_name(self) -> str:
        return self.place.name().rpartition(".")[2]


class NamedTypes:
    def __init__(self, schema: Place, follow: Callable[[Place], Place] | None = None) -> None:
        """``follow`` resolves ``$ref``, which Avro lacks but a document around the schema may have."""
        self._follow = follow
        self._named: dict[str, Type] = {}
        # A name is defined before it is used, so one walk in the order of the text finds them all.
        self.within(schema, "")

    def branches(self, place: Place, namespace: str, chain: int = 0) -> list[Type]:
        """The types of a union, or else the one type."""
        if chain > _MAX_CHAIN:
            place.refuse("its references go round in a circle. Make one of them a definition.")
        if self._follow and place.get("$ref"):
            place = self._follow(place)
        if isinstance(place.value, list):
            return [one for branch in place.nested() for one in self._branch(branch, namespace, chain + 1)]
        kind = place.get("type") if isinstance(place.value, dict) else place.value
        if isinstance(kind, dict | list):
            return self.branches(place["type"], namespace, chain + 1)
        if not isinstance(kind, str):
            place.refuse('it is not an Avro type. Write one, such as "string".')
        if kind in PRIMITIVES or (kind in _CONTENTS and isinstance(place.value, dict)):
            return [Type(kind, place, namespace)]
        if kind in _NAMED and isinstance(place.value, dict):
            return [self._define(kind, place, namespace)]
        if named := self._named.get(f"{namespace}.{kind}") or self._named.get(kind):
            return [named]
        fix = suggestion(kind, [*PRIMITIVES, *self._named])
        place.refuse(f'the type "{kind}" is not defined. {fix if fix.startswith("Did") else "Define it here."}')

    def within(self, place: Place, namespace: str) -> list[Type]:
        """Every type at or below a place, once."""
        found: dict[Type, None] = {}
        waiting = [self._each(place, namespace)]
        while waiting:
            if (one := next(waiting[-1], None)) is None:
                waiting.pop()
            elif one not in found:
                found[one] = None
                waiting += (self._each(inner, one.namespace) for inner in reversed(one.contents))
        return list(found)

    def _each(self, place: Place, namespace: str) -> Iterator[Type]:
        """Lazily, since a branch may use a name that is defined inside the branch before it."""
        for branch in place.nested() if isinstance(place.value, list) else [place]:
            yield from self.branches(place, namespace) if branch is place else self._branch(branch, namespace, 0)

    def _branch(self, place: Place, namespace: str, chain: int) -> list[Type]:
        """In YAML, null is often left without its quotes."""
        return self.branches(place.with_value("null") if place.value is None else place, namespace, chain)

    def _define(self, kind: str, place: Place, namespace: str) -> Type:
        own_namespace = place.name().rpartition(".")[0]
        if own_namespace or "namespace" in place.mapping:
            namespace = own_namespace or place.text("namespace") or ""
        defined = Type(kind, place, namespace)
        self._named[f"{namespace}.{defined.short_name}".lstrip(".")] = defined
        return defined
