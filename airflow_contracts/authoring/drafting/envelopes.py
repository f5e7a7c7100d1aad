"""Finds the records inside a JSON envelope, such as an API's answer."""

import json
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter

from airflow_contracts.authoring.drafting import names
from airflow_contracts.authoring.drafting.personal import is_like_a_person, is_personal_value
from airflow_contracts.connectors.envelopes import ENVELOPE_KEY, inner_objects

_IDS = names.vocabulary("id uuid guid")
_OF_A_CALL = names.vocabulary("request trace correlation next previous first last max min since scroll cursor")


def records_path(head: str) -> str | None:
    """The path to the longest list of objects, if the text starts with an object that is no record itself."""
    first, has_more = _first_value(head.strip())
    if not isinstance(first, dict):
        return None
    path, _, listed = max(inner_objects(first, _keys_of_an_envelope), key=lambda inner: inner.listed)
    # One object after another are records, unless each is plainly a page of them.
    if not listed or (has_more and not any(map(ENVELOPE_KEY.fullmatch, names.words(path[-1])[-1:]))):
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


def _keys_of_an_envelope(members: dict[str, Any]) -> list[str]:
    """An order with its list of items has an id, and is no envelope."""
    if any(names.ends_in(key, _IDS) and not names.mentions(key, _OF_A_CALL) for key in members):
        return []
    paths = (key for key in members if all(key.split(".")))
    return [key for key in paths if not (is_like_a_person(key) or is_personal_value(key.removeprefix("@")))]
