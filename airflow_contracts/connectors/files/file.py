"""A file of a batch, on any storage."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import IO, Any

from airflow_contracts.base.errors import SourceError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.specs import File
from airflow_contracts.connectors.part import Part, Provenance
from airflow_contracts.connectors.records import Opener

_TIMES = ("mtime", "generation", "LastModified", "last_modified")


class SourceFile(Part):
    is_file = True
    has_places = True

    def __init__(self, location: Location, spec: File, info: dict[str, Any]) -> None:
        self.location = location
        self.spec = spec
        self.name = location.name
        self.address = str(location)
        self.size = info.get("size") or 0
        self.stamp = _stamp(info)
        """Differs once the file has been written to."""

    def opener(self) -> Opener:
        from airflow_contracts.connectors.files.formats import opener_of  # noqa: PLC0415 - its readers import this module

        return opener_of(self)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with faults_as(SourceError, f"open {self.location}"):
            raw = self.location.fs.open(self.location.path, "rb")
        with raw:
            yield _SourceReader(raw, self)  # type: ignore[misc]

    def modified(self) -> datetime:
        with faults_as(SourceError, f"find when {self.location} was modified"):
            time: datetime = self.location.fs.modified(self.location.path)
        return time.astimezone(UTC)

    def provenance(self) -> Provenance:
        modified = None
        with suppress(SourceError):
            modified = self.modified().isoformat()
        return Provenance(self.address, self.spec.format, self.spec.sheet, modified, has_places=self.has_places)

    def arrived(self) -> datetime | None:
        """When the file arrived. Locally that is its ctime, since a copy can keep the original's mtime."""
        if self.location.is_local:
            return datetime.fromtimestamp(os.stat(self.location.path).st_ctime, UTC)
        with suppress(SourceError):
            return self.modified()
        return None

    def confirm_unchanged(self) -> None:
        with faults_as(SourceError, f"look at {self.location} again"):
            self.location.fs.invalidate_cache()
            stamp = _stamp(self.location.fs.info(self.location.path))
        if stamp != self.stamp:
            raise SourceError(f"{self.location} changed while it was being checked. Try again when it is complete.")


class _SourceReader(io.RawIOBase):
    """Counts bytes, and raises storage errors as SourceError, so they are retried and not taken for bad data."""

    def __init__(self, raw: IO[bytes], file: SourceFile) -> None:
        self._raw = raw
        self._file = file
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


def _stamp(info: dict[str, Any]) -> tuple[Any, ...]:
    """A value that changes when the file does.

    An ETag is preferred, since a listing and a lookup may give one time with different precision.
    """
    tag = info.get("ETag") or info.get("etag")
    return (info.get("size"), tag.strip('"')) if tag else (info.get("size"), *map(info.get, _TIMES))
