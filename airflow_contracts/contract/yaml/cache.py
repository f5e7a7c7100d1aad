"""Parses each file once, although a command looks at it several times: to list it, to identify it and to load it."""

from collections.abc import Callable
from typing import TypeVar

from airflow_contracts.base.errors import ContractError

T = TypeVar("T")

MAX_CHARACTERS = 2 * 1024 * 1024
"""Bounds the memory of a long-lived process. Beyond this much text, the cache starts again."""


def once_per_text(parse: Callable[[str, str], T]) -> Callable[[str, str], T]:
    """Callers read the file every time and pass its text, so an edit is always seen. They must not change results."""
    # No lock: each dictionary operation is atomic, and a race costs only another parse.
    by_file: dict[str, tuple[str, T | ContractError]] = {}

    def cached(text: str, file: str) -> T:
        entry = by_file.get(file)
        if entry is None or entry[0] != text:
            try:
                entry = (text, parse(text, file))
            except ContractError as error:
                entry = (text, ContractError(*error.problems))  # a copy holds no traceback
            if sum(len(known) for known, _ in by_file.copy().values()) > MAX_CHARACTERS:
                by_file.clear()
            by_file[file] = entry
        if isinstance(result := entry[1], ContractError):
            raise ContractError(*result.problems)
        return result

    return cached
