"""Finds the files of a batch, and opens them."""

import glob
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import IO, Any

from airflow_contracts.errors import MissingSourceError, SourceError, UsageError
from airflow_contracts.locations import Location, Locator, faults_as
from airflow_contracts.source import File, Source, as_files

_CHANGE_MARKS = ("size", "mtime", "ETag", "etag", "generation", "LastModified", "last_modified")


@dataclass
class SourceFile:
    location: Location
    spec: File
    size: int
    stamp: tuple[Any, ...]
    """Differs once the file has been written to."""
    bytes_read: int = field(default=0, compare=False)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with faults_as(SourceError, f"open {self.location}"):
            raw = self.location.fs.open(self.location.path, "rb")
        with raw:
            yield _Watched(raw, self)  # type: ignore[misc]

    def modified(self) -> datetime:
        with faults_as(SourceError, f"find when {self.location} was modified"):
            time: datetime = self.location.fs.modified(self.location.path)
        return time.astimezone(UTC)

    def confirm_unchanged(self) -> None:
        with faults_as(SourceError, f"look at {self.location} again"):
            self.location.fs.invalidate_cache()
            stamp = _stamp(self.location.fs.info(self.location.path))
        if stamp != self.stamp:
            raise SourceError(f"{self.location} changed while it was being checked. Try again when it is complete.")


class _Watched(io.RawIOBase):
    """Tells a fault of the storage, which is retried, from a fault in the bytes, which is a verdict."""

    def __init__(self, raw: IO[bytes], file: SourceFile) -> None:
        self._raw, self._file = raw, file
        file.bytes_read = 0

    def read(self, size: int = -1) -> bytes:
        with faults_as(SourceError, f"read {self._file.location}"):
            data = self._raw.read(size)
        self._file.bytes_read += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._raw.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def find_files(source: Source, locate: Locator) -> list[SourceFile]:
    """Every file that the source names, once, in a stable order."""
    found: dict[str, SourceFile] = {}
    for spec in as_files(source):
        place = locate(spec.path, spec.conn_id)
        with faults_as(SourceError, f"look for {place}"):
            place.fs.invalidate_cache()
            for path in _paths(place):
                info = place.fs.info(path)
                file = SourceFile(Location(place.fs, path), spec, info.get("size") or 0, _stamp(info))
                found.setdefault(place.fs.unstrip_protocol(path), file)
    if not found:
        raise UsageError("The source is an empty list. Name at least one file.")
    return list(found.values())


def _paths(place: Location) -> list[str]:
    fs, path = place.fs, place.path
    try:
        if fs.info(path)["type"] != "directory":
            return [path]
        root, matches, lack = path, fs.find(path), "holds no data file"
    except FileNotFoundError:
        if not glob.has_magic(path) or path.startswith(("http:", "https:")):
            raise MissingSourceError(f"The source {place} does not exist. Check the path, or wait for it.") from None
        root, lack = re.split(r"[*?\[]", path)[0].rpartition("/")[0], "matches no file"
        matches = [file for match in fs.glob(path) for file in (fs.find(match) if fs.isdir(match) else [match])]
    # A pattern that spells out a leading dot or underscore asks for such files.
    marked = () if re.search(r"/[._]", path.removeprefix(root)) else ("_", ".")
    data = [m for m in matches if not any(part.startswith(marked) for part in m.removeprefix(root).split("/"))]
    if not data:
        raise MissingSourceError(f"The source {place} {lack}. Check the path, or wait for it.")
    return sorted(data, key=_natural)


def _natural(path: str) -> tuple[list[Any], str]:
    """Sorts part-2 before part-10."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"([0-9]+)", path))], path


def _stamp(info: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(info.get(mark) for mark in _CHANGE_MARKS)
