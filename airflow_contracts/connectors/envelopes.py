"""Tells a contract's records from other JSON objects, such as an API's error or its envelope."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import polars as pl

from airflow_contracts.connectors.records import Records, UnreadableError
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.json import DECODER, JsonCells
from airflow_contracts.contract.types.series import all_but

ENVELOPE_KEY = re.compile(
    r"(?i)_?(?:data|(?:result|record|row|value|response|hit|feature|content|payload)s?|entry|entries)"
)
# A record may have these too. Any other key may be a person's name, and is not quoted.
_USUAL_KEY = re.compile(
    ENVELOPE_KEY.pattern
    + r"|_?(?:items|body|list|objects|source|embedded|edges|nodes?|elements|properties|events|docs|fields|attributes|d)"
)


class Inner(NamedTuple):
    path: tuple[str, ...]
    members: dict[str, Any]
    listed: int
    """The length of the outermost list around it, or 0."""


def inner_objects(
    value: object,
    keys_to_follow: Callable[[dict[str, Any]], Iterable[str]],
    path: tuple[str, ...] = (),
    listed: int = 0,
) -> Iterator[Inner]:
    """The first object at each path, the outer ones first."""
    if isinstance(value, list) and value:
        yield from inner_objects(value[0], keys_to_follow, path, listed or len(value))
    elif isinstance(value, dict):
        yield Inner(path, value, listed)
        for key in keys_to_follow(value):
            yield from inner_objects(value[key], keys_to_follow, (*path, key), listed)


class NoColumnsError(UnreadableError):
    """The file's objects are not the contract's records."""


class KeysSeen:
    """Follows one file whose records name their own columns."""

    def __init__(self, declared: Mapping[str, str]) -> None:
        self._declared = declared
        self._columns: set[str] = set()
        self._first: str | None = None

    def see(self, records: Records) -> None:
        self._columns |= {self._declared[key] for key in map(folded, records.cells) if key in self._declared}
        if self._first is None and len(records.malformed) < records.size:
            self._first = records.received(all_but(records.malformed, records.size).arg_true().head(1)).item()

    def confirm_records(self) -> None:
        """An envelope can share a key with its records, such as ``id``."""
        if self._first is None:
            return
        # A record may have one of its own kind inside, as an employee has a manager.
        candidates = (
            (sum(folded(key) in self._declared for key in inner.members), inner.path)
            for inner in inner_objects(json.loads(self._first, parse_int=len), self._undeclared)
            if inner.listed or not self._columns or all(map(_USUAL_KEY.fullmatch, inner.path))
        )
        matches, path = max(candidates, key=lambda found: found[0], default=(0, ()))
        if matches > len(self._columns):
            is_usual = all(map(_USUAL_KEY.fullmatch, path))
            fix = f"Set json.records: {'.'.join(path)}" if is_usual else "Give the path to them in json.records"
            raise NoColumnsError(f"its records are inside an envelope. {fix}")
        if not self._columns:
            raise NoColumnsError(
                "no record has any of the contract's columns. It may be an error's body, or another source's data. "
                "If it is an envelope, give the path to its records in json.records"
            )

    def _undeclared(self, members: Iterable[str]) -> list[str]:
        return [key for key in members if folded(key) not in self._declared]


def with_foreign_objects_malformed(records: Records, declared: Set[str], folders: Set[str]) -> Records:
    """An object that has keys, and none that is declared, is no row of nulls.

    In the quarantine it stays an object and gains the columns of its folders, so those do not count.
    """
    own_keys = declared - folders
    cells = {name: column for name, column in records.cells.items() if isinstance(column, JsonCells)}
    own = [column.text for name, column in cells.items() if folded(name) in own_keys]
    if len(cells) < len(records.cells) or not all(text.has_nulls() for text in own):
        return records
    empty = all_but(records.malformed, records.size).arg_true()
    for text in own:
        empty = empty.filter(text.gather(empty).is_null())
    if not len(empty):
        return records
    keys = [{folded(key) for key, _ in DECODER.decode(text)} for text in records.received(empty)]
    is_foreign = [bool(found) and found.isdisjoint(own_keys) for found in keys]
    if not any(is_foreign):
        return records
    foreign = empty.filter(pl.Series(is_foreign))
    their_keys = set[str]().union(*compress(keys, is_foreign)) - declared
    kept = all_but(foreign, records.size)
    # The keys that only they have are no columns of the batch.
    cells = {
        name: one for name, one in cells.items() if folded(name) not in their_keys or one.text.filter(kept).count()
    }
    return replace(records, cells=cells).with_malformed(foreign, "it has none of the contract's columns")
