"""A mapping in a dbt file that knows its place, so that a wrong shape is told with where it is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import printable

JINJA = re.compile(r"\{[{%#]")
BARE_CALL = re.compile(r"\s*(?:env_var|ref|var|source|doc)\s*\(.+\)\s*")
"""In a test's arguments, dbt runs this as Jinja even without braces."""


@dataclass(frozen=True)
class Entry:
    data: Mapping[str, Any]
    place: str

    def refuse(self, problem: str) -> NoReturn:
        raise ContractError(printable(f"{self.place}: {problem}"))

    def text(self, key: str) -> str | None:
        value = self.data.get(key)
        if isinstance(value, dict | list):
            self.refuse(f'"{key}" must be a single value. If it is text with brackets, put it in quotes.')
        return None if value is None else as_text(value)

    def needed(self, key: str) -> str:
        return (self.text(key) or "").strip() or self.refuse(f'it has no "{key}". Add it.')

    def flag(self, key: str, *, default: bool) -> bool:
        """dbt reads YAML 1.1, in which yes and off are flags too."""
        text = self.text(key)
        return default if text is None else text.lower() not in ("false", "no", "off")

    def items(self, key: str) -> list[Any]:
        value = self.data.get(key)
        if not isinstance(value, list | None):
            self.refuse(f'"{key}" must be a list. Start each of its items with "- ".')
        return value or []

    def texts(self, key: str) -> list[str]:
        values = self.items(key)
        if not values or any(isinstance(value, dict | list | None) for value in values):
            self.refuse(f'"{key}" must list one or more single values. Write it as {key}: [a, b].')
        return [as_text(value) for value in values]

    def within(self, key: str) -> "Entry":
        value = self.data.get(key)
        if not isinstance(value, dict | None):
            self.refuse(f'"{key}" must hold keys and values. Indent them below it.')
        return Entry(value or {}, f"{self.place}, {key}")

    def each(self, key: str, noun: str) -> list["Entry"]:
        entries = []
        for number, item in enumerate(self.items(key), 1):
            if not isinstance(item, dict):
                self.refuse(f'item {number} of "{key}" must hold keys and values, as in "- name: orders".')
            name = item.get("name")
            label = f'"{name}"' if isinstance(name, str) else number
            entries.append(Entry(item, f"{self.place}, {noun} {label}"))
        return entries

    def configured(self) -> "Entry":
        """With the keys of ``config`` beside its own. dbt has moved many from one to the other, and takes both."""
        own = {key: value for key, value in self.data.items() if key != "config"}
        config = {key.removeprefix("+"): value for key, value in self.within("config").data.items()}
        return replace(self, data=merged(own, config))


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def merged(general: Mapping[str, Any], particular: Mapping[str, Any]) -> dict[str, Any]:
    both = {
        key: merged(general[key], value)
        for key, value in particular.items()
        if isinstance(value, dict) and isinstance(general.get(key), dict)
    }
    return {**general, **particular, **both}
