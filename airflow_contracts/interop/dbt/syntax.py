"""What is particular to dbt's YAML: Jinja, YAML 1.1 booleans, and ``config`` blocks."""

import re
from collections.abc import Mapping
from typing import Any

from airflow_contracts.interop.place import Place, as_text

JINJA = re.compile(r"\{[{%#]")
BARE_CALL = re.compile(r"\s*(?:env_var|ref|var|source|doc)\s*\(.+\)\s*")
"""In a test's arguments, dbt runs this as Jinja even without braces."""


def is_on(place: Place, key: str, *, default: bool) -> bool:
    """dbt reads YAML 1.1, in which yes and off are booleans too."""
    text = place.text(key)
    return default if text is None else text.lower() not in ("false", "no", "off")


def text_list(place: Place, key: str) -> list[str]:
    values = place.values(key)
    if not values or any(isinstance(value, dict | list | None) for value in values):
        place.refuse(f'"{key}" must list one or more single values. Write it as {key}: [a, b].')
    return [as_text(value) for value in values]


def named_items(place: Place, key: str, noun: str) -> list[Place]:
    return [
        place.labelled(f'{noun} "{name}"' if isinstance(name := item.get("name"), str) else f"{noun} {n}", item.value)
        for n, item in enumerate(place.children(key), 1)
    ]


def with_config(place: Place) -> Place:
    """Merge ``config`` into the mapping's own keys, since dbt accepts many keys in both places."""
    own = {key: value for key, value in place.mapping.items() if key != "config"}
    config = {key.removeprefix("+"): value for key, value in place.child("config").mapping.items()}
    return place.with_value(merged(own, config))


def merged(base: Mapping[str, Any], override: Mapping[str, Any]) -> dict[str, Any]:
    both: dict[str, Any] = {
        key: merged(base[key], value)
        for key, value in override.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    if base.get("tags") and override.get("tags"):
        both["tags"] = [*as_list(base["tags"]), *as_list(override["tags"])]  # dbt adds tags up
    return {**base, **override, **both}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
