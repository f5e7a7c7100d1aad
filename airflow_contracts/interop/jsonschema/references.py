"""Resolves ``$ref`` within a file and to files nearby. It never uses the network."""

import os
import re
from pathlib import Path
from typing import NoReturn
from urllib.parse import unquote

from referencing import Anchor, Registry, Specification
from referencing.exceptions import Unresolvable

from airflow_contracts.base.errors import ContractError
from airflow_contracts.contract.yaml.plain import read_plain
from airflow_contracts.interop.place import Place

MAX_FILES = 100
FOLDERS_UP = 2
_REMOTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")


def _id_of(place: Place) -> str:
    key = "id" if "$id" not in place and "draft-04" in str(place.root.get("$schema")) else "$id"
    return given if isinstance(given := place.get(key), str) else ""


def _anchors_in(specification: Specification[Place], place: Place) -> list[Anchor[Place]]:
    names = (place.get("$anchor"), _id_of(place).partition("#")[2])
    resource = specification.create_resource(place)
    return [Anchor(name, resource) for name in names if name and isinstance(name, str)]  # type: ignore[call-arg]


# The library's own dialects search only JSON Schema's keywords, so they would miss the schemas in an AsyncAPI file.
_PLACES: Specification[Place] = Specification(  # type: ignore[call-arg]  # mypy cannot see its attrs constructor
    name="places",
    id_of=lambda place: _id_of(place).partition("#")[0] or None,
    subresources_of=lambda place: reversed(place.nested()),
    anchors_in=_anchors_in,
    maybe_in_subresource=lambda segments, resolver, subresource: resolver,
)


class References:
    def __init__(self, root: Place) -> None:
        self._folder = root.file.resolve().parent.joinpath(*[".."] * FOLDERS_UP).resolve()
        self._files = {root.file.resolve(): root}
        self._registries: dict[Place, Registry[Place]] = {}

    def target(self, place: Place) -> Place | None:
        """What the mapping's ``$ref`` names, or None if that is remote."""
        reference = place.annotation("$ref") or place["$ref"].refuse("it is not text. Mend it.")
        address, _, fragment = reference.partition("#")
        try:
            return self._lookup(place, address, fragment)
        except ValueError:
            place.refuse(f'"{reference}", or an $id in the file, is not an address. Mend it.')
        except LookupError:
            place.refuse(f'"{reference}" leads to nothing. Mend the reference, or add what it names.')

    def follow(self, start: Place) -> Place:
        """The end of a chain of references. A remote one is an error."""
        place = start
        seen = set()
        while "$ref" in place.mapping:
            if place in seen:
                start.refuse("its references go round in a circle. Make one of them a definition.")
            seen.add(place)
            place = self.target(place) or refuse_remote(place)
        return place

    def _lookup(self, place: Place, address: str, fragment: str) -> Place | None:
        if place.root not in self._registries:
            self._registries[place.root] = (
                Registry[Place]().with_resource("", _PLACES.create_resource(place.root)).crawl()
            )
        resolver = self._registries[place.root].resolver()
        for ancestor in _ancestry(place):
            resolver = resolver.in_subresource(_PLACES.create_resource(ancestor))
        try:
            resolver = resolver.lookup(f"{address}#").resolver
        except Unresolvable:
            return None if _REMOTE.match(address) else self._lookup(self._open(unquote(address), place), "", fragment)
        try:
            found = resolver.lookup(f"#{fragment}").contents
        except (Unresolvable, ContractError):  # a place raises ContractError when a pointer goes into a scalar
            raise LookupError from None
        if found.value is None:
            raise LookupError
        return found

    def _open(self, address: str, source: Place) -> Place:
        if os.path.isabs(address) or not address.isprintable() or not re.search(r"(?i)\.(json|ya?ml)$", address):
            source.refuse(f'"{address}" is not the relative path of a .json, .yaml or .yml file. Refer to one.')
        real = Path(os.path.realpath(source.file.parent / address))
        if real not in self._files:
            if not real.is_relative_to(self._folder):
                source.refuse(f'"{address}" is outside {self._folder}, so it is not read. Move it within that folder.')
            if not os.path.isfile(real):
                source.refuse(f'there is no file "{address}". Mend the reference, or add the file.')
            if len(self._files) >= MAX_FILES:
                source.refuse(f"its references are over the limit of {MAX_FILES} files. Bundle them into fewer.")
            self._files[real] = Place(read_plain(real), real, "pointer")
        return self._files[real]


def refuse_remote(place: Place) -> NoReturn:
    place.refuse(f'"{place.get("$ref")}" is remote, and is never fetched. Save it nearby, and refer to that file.')


def _ancestry(place: Place) -> list[Place]:
    return [*_ancestry(place.parent), place] if place.parent else [place]
