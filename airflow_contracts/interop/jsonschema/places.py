"""A value that knows where it is in its file, and where its ``$ref`` leads. Nothing here uses the network."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import unquote, urljoin

from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import printable
from airflow_contracts.contract.yaml.plain import read_plain

MAX_FILES = 100
FOLDERS_UP = 2
_REMOTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")


@dataclass(frozen=True)
class Place:
    files: "Files" = field(compare=False, repr=False)
    file: Path
    pointer: str
    value: Any = field(compare=False, repr=False)
    parent: "Place | None" = field(default=None, compare=False, repr=False)

    @classmethod
    def root(cls, document: Any, file: Path) -> "Place":
        files = Files(file.resolve().parent.joinpath(*[".."] * FOLDERS_UP).resolve())
        return files.read.setdefault(file.resolve(), cls(files, file, "", document))

    def __getitem__(self, key: str | int) -> "Place":
        """A key that is absent has the value None."""
        value = self.value[key] if isinstance(key, int) else self.mapping.get(key)
        step = str(key).replace("~", "~0").replace("/", "~1")
        return Place(self.files, self.file, f"{self.pointer}/{step}", value, self)

    @property
    def mapping(self) -> dict[str, Any]:
        if isinstance(self.value, dict | None):
            return self.value or {}
        self.refuse("it is not a mapping. Write keys and values here.")

    @property
    def text(self) -> str | None:
        return str(self.value).strip() or None if isinstance(self.value, str) else None

    def entries(self) -> dict[str, "Place"]:
        return {key: self[key] for key in self.mapping}

    def items(self) -> list["Place"]:
        if not isinstance(self.value, list | None):
            self.refuse("it is not a list. Write one, such as [a, b].")
        return [self[index] for index in range(len(self.value or ()))]

    def children(self) -> list["Place"]:
        if isinstance(self.value, dict):
            return list(self.entries().values())
        return self.items() if isinstance(self.value, list) else []

    def walk(self) -> Iterator["Place"]:
        """Every mapping from here down."""
        if isinstance(self.value, dict):
            yield self
        for child in self.children():
            yield from child.walk()

    def refuse(self, problem: str) -> NoReturn:
        raise ContractError(printable(f"{self.file}: at #{self.pointer}: {problem}"))

    def target(self) -> "Place | None":
        """What this mapping's ``$ref`` names. None if that is remote."""
        address, _, fragment = (self["$ref"].text or self["$ref"].refuse("it is not text. Mend it.")).partition("#")
        resource = self._resource_at(address) if address else self._resource
        found = resource and resource._find(unquote(fragment))
        if resource and (found is None or found.value is None):
            self.refuse(f'"{self.value["$ref"]}" leads to nothing. Mend the reference, or add what it names.')
        return found

    def followed(self) -> "Place":
        """The end of a chain of references, for what must be there."""
        place, seen = self, set()
        while "$ref" in place.mapping:
            if place in seen:
                self.refuse("its references go round in a circle. Make one of them a definition.")
            seen.add(place)
            place = place.target() or place.refuse_remote()
        return place

    def refuse_remote(self) -> NoReturn:
        self.refuse(f'"{self.value["$ref"]}" is remote, and is never fetched. Save it nearby, and refer to that file.')

    @property
    def _id(self) -> str:
        """Only draft 4 spells it without the dollar."""
        own = self.value if isinstance(self.value, dict) else {}
        given = own.get("$id", own.get("id") if "draft-04" in str(self.top.value_of("$schema")) else None)
        return given if isinstance(given, str) else ""

    def value_of(self, key: str) -> Any:
        return self.value.get(key) if isinstance(self.value, dict) else None

    @cached_property
    def top(self) -> "Place":
        return self.parent.top if self.parent else self

    @cached_property
    def _resource(self) -> "Place":
        """An ``$id`` starts a new document for the references below it."""
        return self if self.parent is None or self._id.partition("#")[0] else self.parent._resource

    @cached_property
    def _address(self) -> str:
        resource = self._resource
        return resource._joined(resource.parent._address if resource.parent else "", resource._id.partition("#")[0])

    @cached_property
    def _named(self) -> dict[tuple[str, str], "Place"]:
        """By address and anchor."""
        return {
            (place._address, anchor): place
            for place in self.walk()
            for anchor in (place.value_of("$anchor"), place._id.partition("#")[2] if place._id else None)
            if isinstance(anchor, str)
        }

    def _joined(self, base: str, address: str) -> str:
        try:
            return urljoin(base, address)
        except ValueError:
            self.refuse(f'"{address}" is not an address. Mend it.')

    def _resource_at(self, address: str) -> "Place | None":
        embedded = self.top._named.get((self._joined(self._address, address), ""))
        return embedded or (None if _REMOTE.match(address) else self.files.open(unquote(address), self))

    def _find(self, fragment: str) -> "Place | None":
        if fragment and not fragment.startswith("/"):
            return self.top._named.get((self._address, fragment))
        place = self
        for step in fragment.split("/")[1:]:
            if isinstance(place.value, dict):
                place = place[step.replace("~1", "/").replace("~0", "~")]
            elif isinstance(place.value, list) and step in map(str, range(len(place.value))):
                place = place[int(step)]
            else:
                return None
        return place


@dataclass
class Files:
    folder: Path
    """No file outside it is read."""
    read: dict[Path, Place] = field(default_factory=dict)

    def open(self, address: str, source: Place) -> Place:
        if os.path.isabs(address) or not address.isprintable() or not re.search(r"(?i)\.(json|ya?ml)$", address):
            source.refuse(f'"{address}" is not the relative path of a .json, .yaml or .yml file. Refer to one.')
        real = Path(os.path.realpath(source.file.parent / address))
        if real not in self.read:
            if not real.is_relative_to(self.folder):
                source.refuse(f'"{address}" is outside {self.folder}, so it is not read. Move it within that folder.')
            if not os.path.isfile(real):
                source.refuse(f'there is no file "{address}". Mend the reference, or add the file.')
            if len(self.read) >= MAX_FILES:
                source.refuse(f"its references are over the limit of {MAX_FILES} files. Bundle them into fewer.")
            self.read[real] = Place(self, real, "", read_plain(real))
        return self.read[real]
