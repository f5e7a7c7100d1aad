"""A Delta table's log, read through the connection that opens its folder."""

import base64
import json
import re
import shutil
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import pyarrow.parquet as pq

from airflow_contracts.base.errors import MissingSourceError, UsageError
from airflow_contracts.base.locations import Location
from airflow_contracts.connectors.lakehouse.folders import DELTA_LOG, names_in

_COMMIT = re.compile(r"([0-9]{20})\.json")
_CHECKPOINT = re.compile(r"([0-9]{20})\.checkpoint(?:\.[0-9]{10}\.([0-9]{10})|\.[0-9a-f-]{36})?\.(?:parquet|json)")
_Z85_TO_BASE85 = str.maketrans(
    f"{ascii_lowercase}{ascii_uppercase}.-:+=^!/*?&<>()[]{{}}@%$#",
    f"{ascii_uppercase}{ascii_lowercase}!#$%&()*+-;<=>?@^_`{{|}}~",
)


class DeltaLog:
    """Up to one version, by default the newest."""

    def __init__(self, table: Location, version: int | str | None) -> None:
        self._table = table
        self._folder = table / DELTA_LOG
        names = names_in(self._folder)
        self._commits = {int(found[1]): found[0] for found in map(_COMMIT.fullmatch, names) if found}
        self._checkpoints = [found for found in map(_CHECKPOINT.fullmatch, names) if found]
        parts = Counter((int(found[1]), int(found[2] or 1)) for found in self._checkpoints)
        whole = [number for (number, expected), count in parts.items() if count >= expected]
        self.version = self._chosen(version, max([*self._commits, *whole], default=None))
        self._start = max((number for number in whole if number <= self.version), default=-1)
        if self._start < 0 and 0 not in self._commits:
            raise UsageError(f"The log of {table} no longer goes back to version {self.version}. Read a later one.")

    def _chosen(self, version: int | str | None, newest: int | None) -> int:
        if newest is None:
            raise MissingSourceError(f"The Delta table {self._table} has no commit yet. Wait for its first.")
        if version is None:
            return newest
        if not re.fullmatch("[0-9]+", str(version)):
            raise UsageError(f'version is "{version}". A Delta table\'s is a whole number, such as {newest}.')
        if int(version) > newest:
            raise MissingSourceError(f"The table {self._table} has no version {version} yet. Its newest is {newest}.")
        return int(version)

    def copy_to(self, folder: Path) -> None:
        """All that deltalake needs of the log. Given the table's own address, it would use credentials of its own."""
        names = [found[0] for found in self._checkpoints if int(found[1]) == self._start]
        sidecars = (sidecar for name in names for sidecar in _actions(self._copy(name, folder), "sidecar", "path"))
        for path in list(sidecars):
            self._copy(f"_sidecars/{path.rpartition('/')[2]}", folder)
        for number, name in self._commits.items():
            if self._start <= number <= self.version:
                self._copy(name, folder)

    def _copy(self, name: str, folder: Path) -> Path:
        return _download(self._folder / name, folder / DELTA_LOG / name)

    def copy_deletion_vectors_to(self, folder: Path) -> None:
        """Those that the copied log names. One that has been superseded may be gone."""
        logs = filter(Path.is_file, (folder / DELTA_LOG).rglob("*"))
        vectors = (vector for log in logs for vector in _actions(log, "add", "deletionVector"))
        for name in {_file_of(vector["pathOrInlineDv"]) for vector in vectors if vector["storageType"] == "u"}:
            with suppress(FileNotFoundError):
                _download(self._table / name, folder / name)

    def changed_at(self) -> datetime | None:
        for number in sorted((number for number in self._commits if number <= self.version), reverse=True):
            commit = self._folder / self._commits[number]
            milliseconds = None
            changes_rows = number == 0
            for action in _lines(commit.fs.cat_file(commit.path)):
                milliseconds = (action.get("commitInfo") or {}).get("timestamp", milliseconds)
                changes_rows |= bool((action.get("add") or action.get("remove") or {}).get("dataChange"))
            if changes_rows:
                seconds = milliseconds / 1000 if milliseconds else commit.fs.modified(commit.path).timestamp()
                return datetime.fromtimestamp(seconds, UTC)
        return None


def _download(file: Location, copy: Path) -> Path:
    with file.fs.open(file.path, "rb") as original:
        copy.parent.mkdir(parents=True, exist_ok=True)
        with copy.open("wb") as out:
            shutil.copyfileobj(original, out)
    return copy


def _lines(log: bytes) -> Iterator[Any]:
    return (json.loads(line) for line in log.splitlines() if line.strip())


def _actions(log: Path, kind: str, key: str) -> Iterator[Any]:
    """One key of each action of a kind, where it has a value."""
    if log.suffix == ".json":
        actions = _lines(log.read_bytes())
    else:
        batches = pq.ParquetFile(log).iter_batches(columns=[f"{kind}.{key}"])
        actions = (action for batch in batches for action in batch.to_pylist())
    return filter(None, ((action.get(kind) or {}).get(key) for action in actions))


def _file_of(vector: str) -> str:
    """A deletion vector is named by an optional folder, and then a UUID in Z85."""
    folder = vector[:-20]
    if not re.fullmatch(r"[\w-]*", folder):
        raise ValueError("a deletion vector lies outside its folder")
    number = uuid.UUID(bytes=base64.b85decode(vector[-20:].translate(_Z85_TO_BASE85)))
    return f"{folder}/deletion_vector_{number}.bin".lstrip("/")
