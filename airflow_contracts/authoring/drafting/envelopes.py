"""Finds the records inside a JSON envelope, such as an API's answer."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter

from airflow_contracts.authoring.drafting import names
from airflow_contracts.authoring.drafting.personal import is_like_a_person, is_personal_value

_WRAPPERS = names.vocabulary("data result record row value response entry entries hit feature content payload")
_IDS = names.vocabulary("id uuid guid")
_OF_A_CALL = names.vocabulary("request trace correlation next previous first last max min since scroll cursor")


def records_path(head: str) -> str | None:
    """The path to the longest list of objects, if the text starts with an object that is no record itself."""
    first, has_more = _first_value(head.strip())
    path, _ = max(_lists_of_objects(first, ()), key=lambda found: found[1], default=((), 0))
    # One object after another are records, unless each is plainly a page of them.
    if not path or (has_more and not names.ends_in(path[-1], _WRAPPERS)):
        return None
    return ".".join(path)


def _first_value(text: str) -> tuple[Any, bool]:
    """As much of it as the text has, and whether another follows."""
    with suppress(ValueError, RecursionError):
        value, end = json.JSONDecoder().raw_decode(text)
        return value, end < len(text)
    with suppress(ValueError):
        return TypeAdapter[Any](Any).validate_json(text, experimental_allow_partial=True), False
    return None, False


def _lists_of_objects(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], int]]:
    if not isinstance(value, dict) or any(map(_identifies_a_record, value)):
        return
    for key, member in value.items():
        if not all(key.split(".")) or is_like_a_person(key) or is_personal_value(key.removeprefix("@")):
            continue
        if isinstance(member, list) and member and all(isinstance(item, dict) for item in member):
            yield (*path, key), len(member)
        yield from _lists_of_objects(member, (*path, key))


def _identifies_a_record(key: str) -> bool:
    """An order with its list of items has an id, and is no envelope."""
    return names.ends_in(key, _IDS) and not names.mentions(key, _OF_A_CALL)
