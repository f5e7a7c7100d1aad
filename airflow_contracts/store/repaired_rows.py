"""Repaired data by row number. It waits in a temporary file, since a whole quarantine may be repaired at once."""

import json
import os
from collections.abc import Iterator, KeysView, Mapping, MutableMapping
from contextlib import contextmanager
from typing import IO

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import FORMAT
from airflow_contracts.base.scratch import scratch_faults, scratch_file
from airflow_contracts.store import layout

_HOLDING = "the repaired rows"
_FIRST_LINE = b'{"format": %d, "rows": {\n' % FORMAT
_LAST_LINE = b"}}\n"


class RepairedRows(MutableMapping[int, str]):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[int, tuple[int, int]] = {}

    def __setitem__(self, row: int, data: str) -> None:
        start = self._file.tell()
        with scratch_faults(_HOLDING):
            self._places[row] = (self._file.write(data.encode(errors="surrogatepass")), start)
            self._file.flush()

    def __getitem__(self, row: int) -> str:
        # Several threads read, so none may move the file's position.
        return os.pread(self._file.fileno(), *self._places[row]).decode(errors="surrogatepass")

    def __delitem__(self, row: int) -> None:
        del self._places[row]

    def __iter__(self) -> Iterator[int]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, row: object) -> bool:
        return row in self._places

    def keys(self) -> KeysView[int]:
        return self._places.keys()


@contextmanager
def repaired_rows() -> Iterator[RepairedRows]:
    with scratch_file(_HOLDING) as file:
        yield RepairedRows(file)


def store_repairs(file: Location, repairs: Mapping[int, str]) -> None:
    """One JSON document, with a line for each row so that it can be read a row at a time."""
    with faults_as(StoreError, f"write {file}"), layout.create(file) as out:
        out.write(_FIRST_LINE)
        for number, (row, data) in enumerate(repairs.items()):
            out.write(f'{"," if number else ""}"{row}": {json.dumps(data)}\n'.encode())
        out.write(_LAST_LINE)


def stored_repairs(file: Location) -> Iterator[tuple[int, str]]:
    with faults_as(StoreError, f"read {file}"):
        if not file.fs.exists(file.path):
            return
        with file.fs.open(file.path, "rb") as lines:
            if lines.read(len(_FIRST_LINE)) == _FIRST_LINE:
                for line in iter(lines.readline, _LAST_LINE):
                    ((row, data),) = json.loads(b"{%s}" % line.removeprefix(b",")).items()
                    yield int(row), data
                return
    whole = layout.read_json(file) or {"rows": {}}
    yield from ((int(row), data) for row, data in whole["rows"].items())
