"""A path on any fsspec file system."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from airflow_contracts.base.errors import GateError, UsageError
from airflow_contracts.base.secrets import without_secrets
from airflow_contracts.base.specs import PathOrUrl, StoragePath

AZURE_URL = re.compile(
    r"(?:abfss?|az|wasbs?)://(?:(?P<container>[^/@:\s]+)@)?(?P<account>[^/@.\s]+)\.[^/@\s]+(?![^/\s])"
)
"""In an Azure URL, the part before the @ is a container, not a user or a connection."""


@dataclass(frozen=True)
class Location:
    fs: AbstractFileSystem
    path: str

    def __truediv__(self, name: str) -> "Location":
        return Location(self.fs, f"{self.path.rstrip('/')}/{name}")

    def __str__(self) -> str:
        return self.path if self.is_local else without_secrets(self.fs.unstrip_protocol(self.path))

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def parent(self) -> "Location":
        return Location(self.fs, self.path.rstrip("/").rpartition("/")[0])

    @property
    def name(self) -> str:
        return str(self).rstrip("/").rpartition("/")[2]


Locator: TypeAlias = Callable[[PathOrUrl, str | None], Location]
"""Opens a place, through the named connection if there is one."""


def locate(place: PathOrUrl, conn_id: str | None = None) -> Location:
    """Open a place without Airflow: remote storage uses the credentials of the environment."""
    if conn_id:
        raise UsageError(f'The connection "{conn_id}" is known only to Airflow. Use an operator, or drop conn_id.')
    if isinstance(place, StoragePath):
        return Location(place.fs, place.path)
    if not isinstance(place, str | os.PathLike) or not os.fspath(place):
        raise UsageError(f"Expected a path or URL, but got {'nothing' if place == '' else type(place).__name__}.")
    url = os.fspath(place)
    if "://" not in url:
        return Location(LocalFileSystem(), os.path.abspath(os.path.expanduser(url)))
    try:
        return Location(*url_to_fs(url))
    except (ImportError, ValueError) as error:
        raise UsageError(f"Cannot open {without_secrets(url)}: {error}") from None


@contextmanager
def faults_as(kind: type[GateError], doing: str) -> Iterator[None]:
    """Re-raise whatever a storage library raises as ``kind``, with a clear message that holds no secret."""
    try:
        yield
    except GateError:
        raise
    except Exception as error:  # noqa: BLE001 - each storage library has classes of its own
        raise kind(f"Could not {doing}: {without_secrets(str(error)) or type(error).__name__}") from None
