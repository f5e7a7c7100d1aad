"""A field with all that it inherits through ``$ref``. A remote definition is never fetched."""

from collections.abc import Iterator
from dataclasses import dataclass

from airflow_contracts.base.errors import ContractError
from airflow_contracts.interop.draft import InexactError
from airflow_contracts.interop.jsonschema.clauses import MAX_CHAIN
from airflow_contracts.interop.jsonschema.references import References
from airflow_contracts.interop.place import Place


@dataclass(frozen=True)
class Field:
    layers: list[Place]
    """The field itself, then each definition that it inherits from."""
    unread: str | None
    """Why the last layer's ``$ref`` could not be followed."""

    def holder(self, key: str) -> Place:
        """The layer that gives a key its value. References within that value start from its file."""
        return next((layer for layer in self.layers if key in layer), self.layers[0])

    @property
    def merged(self) -> Place:
        keys = dict.fromkeys(key for layer in self.layers for key in layer.mapping)
        return self.layers[0].with_value({key: self.holder(key).get(key) for key in keys})


class Definitions:
    def __init__(self, root: Place) -> None:
        self.references = References(root, None)

    def field(self, place: Place) -> Field:
        layers = [place.with_value({"type": place.value}) if isinstance(place.value, str) else place]
        try:
            while "$ref" in layers[-1]:
                target = self.target(layers[-1])
                if target in layers or len(layers) > MAX_CHAIN:
                    raise InexactError("its references go round in a circle")
                if not isinstance(target.value, dict):
                    raise InexactError("it leads to no definition")
                layers.append(target)
        except InexactError as reason:
            return Field(layers, str(reason))
        return Field(layers, None)

    def fields_within(self, places: list[Place]) -> Iterator[Field]:
        """All that may be a field, at any depth and through any reference."""
        waiting = list(places)
        seen = set[Place]()
        while waiting:
            for inner in map(self.field, waiting.pop().walk()):
                yield inner
                waiting += [layer for layer in inner.layers[1:] if layer not in seen]
                seen.update(inner.layers[1:])

    def target(self, place: Place) -> Place:
        reference = place.annotation("$ref") or ""
        # A definition's name may hold a slash, which files do not escape.
        name = reference.removeprefix("#/definitions/")
        if name != reference and name in place.root["definitions"]:
            return place.root["definitions"][name]
        try:
            target = self.references.target(place.with_value({"$ref": reference.removeprefix("file://")}))
        except ContractError:
            raise InexactError("it leads to nothing that can be read, in this file or one nearby") from None
        if target is None:
            raise InexactError("it is remote, and is never fetched")
        return target


def by_name(holder: Place, key: str) -> dict[str, Place]:
    """Models or fields. The specification has a map of them, and many files a list."""
    if not isinstance(holder.get(key), list):
        return holder.child(key).entries()
    named: dict[str, Place] = {}
    for item in holder.children(key):
        if named.setdefault(item.name(), item) is not item:
            item.refuse(f'it is a second one named "{item.name()}". Rename or remove it.')
    return named
