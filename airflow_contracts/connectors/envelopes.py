"""Refuses a JSON file whose objects are not the contract's records, such as an API's error or its envelope."""

import re
from collections.abc import Iterator, Mapping

from airflow_contracts.connectors.records import Records, UnreadableError
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.json import DECODER, Parsed
from airflow_contracts.contract.types.series import all_but

# Any other key may be a person's name, and is not quoted.
_USUAL_KEY = re.compile(
    r"(?i)_?(?:data|items|results?|records|rows|values?|response|body|payload|content|entries|list|objects|hits"
    r"|source|embedded|edges|nodes?|elements|features|properties|events|docs|fields|attributes|d)"
)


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
        inner = self._inner_records(DECODER.decode(self._first), (), is_listed=not self._columns)
        matches, path = max(inner, key=lambda found: found[0], default=(0, ()))
        if matches > len(self._columns):
            is_usual = all(map(_USUAL_KEY.fullmatch, path))
            fix = f"Set json.records: {'.'.join(path)}" if is_usual else "Give the path to them in json.records"
            raise NoColumnsError(f"its records are inside an envelope. {fix}")
        if not self._columns:
            raise NoColumnsError(
                "no record has any of the contract's columns. It may be an error's body, or another source's data. "
                "If it is an envelope, give the path to its records in json.records"
            )

    def _inner_records(
        self, value: Parsed, path: tuple[str, ...], *, is_listed: bool
    ) -> Iterator[tuple[int, tuple[str, ...]]]:
        """For the first object at each undeclared path, how many of the contract's columns it has."""
        if isinstance(value, list) and value:
            yield from self._inner_records(value[0], path, is_listed=True)
        elif isinstance(value, tuple):
            # A record may have one of its own kind inside, as an employee has a manager.
            if is_listed or all(map(_USUAL_KEY.fullmatch, path)):
                yield sum(folded(key) in self._declared for key, _ in value), path
            for key, member in value:
                if folded(key) not in self._declared:
                    yield from self._inner_records(member, (*path, key), is_listed=is_listed)
