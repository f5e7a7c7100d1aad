"""A value in another tool's file, with its location, so that an error can say where the value is."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NoReturn

from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import printable, shortened
from airflow_contracts.contract.yaml.write import on_one_line


@dataclass(frozen=True)
class Place:
    value: Any = field(compare=False, repr=False)
    file: Path
    notation: Literal["pointer", "dotted", "names"]
    """How the format's users write a location: ``#/a/0/b``, ``a[0].b`` or ``model "a", b``."""
    path: str = ""
    parent: "Place | None" = field(default=None, compare=False, repr=False)

    def __getitem__(self, key: str | int) -> "Place":
        """A missing key gives a place whose value is None."""
        is_index = isinstance(self.value, list) and str(key).isdecimal()
        if self.notation == "pointer":
            step = "/" + str(key).replace("~", "~0").replace("/", "~1")
        elif self.notation == "dotted":
            step = f"[{key}]" if is_index else f".{key}"
        else:
            step = f", {key}"
        value = self.value[int(key)] if is_index else self.mapping.get(str(key))
        return replace(self, value=value, path=self.path + step, parent=self)

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    @property
    def root(self) -> "Place":
        return self.parent.root if self.parent else self

    @property
    def mapping(self) -> Mapping[str, Any]:
        if isinstance(self.value, dict | None):
            return self.value or {}
        self.refuse("it is not a mapping. Write keys and values here.")

    def with_value(self, value: Any) -> "Place":
        return replace(self, value=value)

    def labelled(self, label: str, value: Any) -> "Place":
        """A child that errors name by a label, such as ``column "id"``."""
        return replace(self, value=value, path=f"{self.path}, {label}", parent=self)

    def refuse(self, problem: str) -> NoReturn:
        location = {
            "pointer": f": at #{self.path}",
            "dotted": f": {self.path.removeprefix('.') or 'the document'}",
            "names": self.path,
        }
        raise ContractError(printable(f"{self.file}{location[self.notation]}: {problem}"))

    def wrong(self, key: str, expected: str) -> NoReturn:
        self.refuse(f'"{key}" is {shortened(on_one_line(self.get(key)), 80)}. Write {expected}.')

    def clause(self, *keys: str) -> str:
        """The keys and their values on one line, for a message."""
        return ", ".join(f"{key}: {on_one_line(self.mapping[key])}" for key in keys if key in self.mapping)

    def keys_except(self, known: Collection[str]) -> list[str]:
        return [key for key in self.mapping if key not in known and key in self]

    def get(self, key: str) -> Any:
        """The raw value. It never raises, even where this place is not a mapping."""
        return self.value.get(key) if isinstance(self.value, dict) else None

    def annotation(self, key: str) -> str | None:
        """Optional text, such as a title. A value that is blank or is not text is ignored."""
        value = self.mapping.get(key)
        return str(value).strip() or None if isinstance(value, str) else None

    def text(self, key: str) -> str | None:
        value = self._typed(key, str | bool, "a single value, in quotes if it is text with brackets")
        return None if value is None else as_text(value)

    def name(self, key: str = "name") -> str:
        return (self.text(key) or "").strip() or self.refuse(f'it has no "{key}". Add it.')

    def flag(self, key: str) -> bool:
        return bool(self._typed(key, bool, "true or false"))

    def values(self, key: str) -> list[Any]:
        return list(self._typed(key, list, "a list, such as [a, b]") or ())

    def child(self, key: str) -> "Place":
        self._typed(key, dict, "keys and values, indented below it")
        return self[key]

    def children(self, key: str) -> list["Place"]:
        if not all(isinstance(item, dict) for item in self.values(key)):
            self.wrong(key, 'a list of mappings, as in "- name: orders"')
        return self.items(key)

    def items(self, key: str) -> list["Place"]:
        return [self[key][index] for index in range(len(self.values(key)))]

    def entries(self) -> dict[str, "Place"]:
        return {key: self[key] for key in self.mapping}

    def nested(self) -> list["Place"]:
        """The values of a mapping, or the items of a list."""
        if isinstance(self.value, list):
            return [self[index] for index in range(len(self.value))]
        return list(self.entries().values()) if isinstance(self.value, dict) else []

    def walk(self) -> Iterator["Place"]:
        """Every mapping at or below this place."""
        if isinstance(self.value, dict):
            yield self
        for child in self.nested():
            yield from child.walk()

    def _typed(self, key: str, kind: Any, expected: str) -> Any:
        value = self.mapping.get(key)
        return value if value is None or isinstance(value, kind) else self.wrong(key, expected)


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
