"""A check, in the same form however the file writes it: flat on its column, or in a ``checks`` map or list."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.place import Place

ARGUMENTS = {
    "equal_to": ("value",),
    "not_equal_to": ("value",),
    "greater_than": ("min_value",),
    "greater_than_or_equal_to": ("min_value",),
    "less_than": ("max_value",),
    "less_than_or_equal_to": ("max_value",),
    "in_range": ("min_value", "max_value", "include_min", "include_max"),
    "isin": ("allowed_values",),
    "notin": ("forbidden_values",),
    "str_matches": ("pattern",),
    "str_contains": ("pattern",),
    "str_startswith": ("string",),
    "str_endswith": ("string",),
    "str_length": ("exact_value", "min_value", "max_value"),
    "unique_values_eq": ("values",),
}
"""Of each built-in check. A value that stands alone is the first."""
_ALIASES = {
    "eq": "equal_to",
    "ne": "not_equal_to",
    "gt": "greater_than",
    "ge": "greater_than_or_equal_to",
    "lt": "less_than",
    "le": "less_than_or_equal_to",
    "between": "in_range",
}
FLAT_KEYS = {*ARGUMENTS, *_ALIASES}
_OPTIONS = set(
    "options check_name ignore_na raise_warning n_failure_cases error name title description "
    "determined_by_unique".split()
)


@dataclass(frozen=True)
class Check:
    name: str
    arguments: dict[str, Any]
    """With any option that we do not know, such as ``groupby``."""
    warns: bool
    ignores_nulls: bool

    def __str__(self) -> str:
        return f"{self.name}: {on_one_line(self.arguments)}"

    @property
    def argument(self) -> Any:
        return self.arguments.get(ARGUMENTS[self.name][0])


def listed_checks(holder: Place) -> Iterator[Check]:
    if isinstance(holder.get("checks"), dict):
        yield from (_check(name, place) for name, place in holder["checks"].entries().items())
        return
    for place in holder.children("checks"):
        name = place.child("options").text("check_name")
        if name is None and len(place.mapping) == 1:
            yield _check(*place.entries().popitem())
        else:
            yield _check(name or "check", place)


def flat_checks(column: Place) -> Iterator[Check]:
    return (_check(name, place) for name, place in column.entries().items() if name in FLAT_KEYS)


def _check(written: str, place: Place) -> Check:
    name = _ALIASES.get(written, written)
    if isinstance(place.value, dict):
        place = place.with_value({**place.mapping, **place.child("options").mapping})
    else:
        place = place.with_value({"value": place.value})
    arguments = {key: place.get(key) for key in place.keys_except(_OPTIONS)}
    if name in ARGUMENTS and "value" in arguments:
        arguments[ARGUMENTS[name][0]] = arguments.pop("value")
    return Check(name, arguments, place.flag("raise_warning"), "ignore_na" not in place or place.flag("ignore_na"))
