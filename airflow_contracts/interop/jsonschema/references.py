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
_DRAFT = re.compile(r"draft[-/](0[4-7]|20[0-9]{2})")
LATEST = 2020
_HOLD_DATA = ("const", "default", "enum", "example", "examples")
_HOLD_NAMES = ("properties", "patternProperties", "definitions", "$defs", "schemas", "messages", "channels")


def draft_named(address: object) -> int | None:
    """4 to 7, or the year of a later draft."""
    found = _DRAFT.search(address) if isinstance(address, str) else None
    return int(found[1]) if found else None


def _schemas_in(place: Place) -> list[Place]:
    """An ``$id`` within an example or a constant identifies nothing."""
    if isinstance(place.value, dict) and place.path.rpartition("/")[2] not in _HOLD_NAMES:
        return [place[key] for key in reversed(place.value) if key not in _HOLD_DATA]
    return place.nested()[::-1]


class References:
    def __init__(self, root: Place, dialect: object) -> None:
        """``dialect`` is the address of the draft to assume where no ``$schema`` names one."""
        self._draft = draft_named(dialect) or LATEST
        self._folder = root.file.resolve().parent.joinpath(*[".."] * FOLDERS_UP).resolve()
        self._files = {root.file.resolve(): root}
        self._registries: dict[Place, Registry[Place]] = {}
        # The library's own dialects search only JSON Schema's keywords, and would miss the schemas in an AsyncAPI file.
        self._places: Specification[Place] = Specification(  # type: ignore[call-arg, unused-ignore]  # an attrs constructor
            name="places",
            id_of=self._address_of,
            subresources_of=_schemas_in,
            anchors_in=self._anchors_in,
            maybe_in_subresource=lambda segments, resolver, subresource: resolver,
        )

    def draft_of(self, place: Place) -> int:
        named = (draft_named(ancestor.get("$schema")) for ancestor in reversed(_ancestry(place)))
        return next(filter(None, named), self._draft)

    def ignores_siblings(self, place: Place) -> bool:
        """Up to draft 7, all that stands beside a ``$ref`` is ignored."""
        return "$ref" in place and self.draft_of(place) <= 7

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

    def _id_of(self, place: Place) -> str:
        if "id" not in place and "$id" not in place:
            return ""
        given = place.get("id" if self.draft_of(place) == 4 else "$id")
        return given if isinstance(given, str) else ""

    def _address_of(self, place: Place) -> str | None:
        return None if self.ignores_siblings(place) else self._id_of(place).partition("#")[0] or None

    def _anchors_in(self, specification: Specification[Place], place: Place) -> list[Anchor[Place]]:
        names = (place.get("$anchor"), self._id_of(place).partition("#")[2])
        resource = specification.create_resource(place)
        return [Anchor(name, resource) for name in names if name and isinstance(name, str)]  # type: ignore[call-arg, unused-ignore]

    def _lookup(self, place: Place, address: str, fragment: str) -> Place | None:
        if place.root not in self._registries:
            self._registries[place.root] = (
                Registry[Place]().with_resource("", self._places.create_resource(place.root)).crawl()
            )
        resolver = self._registries[place.root].resolver()
        for ancestor in _ancestry(place):
            resolver = resolver.in_subresource(self._places.create_resource(ancestor))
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
        if os.path.isabs(address) or not address.isprintable() or not re.search(r"(?i)\.(json|ya?ml|avsc)$", address):
            source.refuse(f'"{address}" is not the relative path of a .json, .yaml, .yml or .avsc file. Refer to one.')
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
