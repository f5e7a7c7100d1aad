"""Where things are in a store, and how its reports are found."""

import errno
import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

import tenacity

from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import FORMAT, Report

REPORT = "report.json"
COMMITTED = "committed"
GX_RESULT = "gx_result.json"
PROFILE = "profile.json"
CONTRACT = "contract.yaml"
ACCEPTED = "accepted"
QUARANTINE = "quarantine.jsonl"
QUARANTINE_INDEX = "quarantine.index.json"
HELD_SOURCE = "source"
SOURCES = "sources.json"
RELATIONS = "relations.json"
POSITION = "position.json"
REPAIRS = "repairs.json"
CHANGES = "changes.jsonl"
DISCARDED = "discarded.jsonl"
SKIPPED = "skipped.jsonl"
SKIPPED_ROWS = "skipped"
PENDING = "pending.json"
REPLAYS = "replays"
PURGED = "purged.json"
TYPED_ROWS = "quarantine.typed"
HANDED = "handed"
LATE_ROWS = "late"
MAPPED = "mapped"
DELIVERIES = "deliveries"
UNDELIVERED = "undelivered"
HISTORY = "history"
BATCHES = "batches"
KEYS = "keys"
COPIED_BY = "copied-by"
SECRET = "secret.json"  # noqa: S105 - a file's name
TOPICS = "topics"
TURNS = "turns"
RUNS = "_runs"
"""No contract's folder starts with an underscore."""

_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,79}")
_UNSUPPORTED = (errno.EPERM, errno.EACCES, errno.ENOTSUP, errno.ENOSYS, errno.EXDEV, errno.EINVAL, errno.EMFILE)
"""The errors by which mounts report that they cannot link or rename."""
_PATH_FIELDS = ("accepted", "quarantine", "held_source", "gx_result")


def folder_name(name: str) -> str:
    """One safe path segment for each name, also where the file system ignores letter case."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", name)[-80:].strip("-_") or "x"
    return f"{readable}.{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:16]}"


def new_attempt_id() -> str:
    """Later attempts sort later."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{secrets.token_hex(4)}"


def started_at(attempt_id: str) -> datetime | None:
    named = re.fullmatch(r"([0-9]{8}T[0-9]{12})-[0-9a-f]{8}", attempt_id)
    return datetime.strptime(named[1], "%Y%m%dT%H%M%S%f").replace(tzinfo=UTC) if named else None


def resolved(report: Report, attempt: Location) -> Report:
    """Stored paths are relative to the attempt, so that a store can be moved."""
    paths = {name: str(attempt / path) for name in _PATH_FIELDS if (path := getattr(report, name))}
    return replace(report, **paths)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Store:
    root: Location

    def contract_folder(self, contract: str) -> Location:
        return self.root / folder_name(contract)

    def contract_folders(self) -> list[Location]:
        return [folder for folder in children(self.root) if folder.name != RUNS]

    def batch_folder(self, contract: str, batch: str) -> Location:
        return self.contract_folder(contract) / BATCHES / folder_name(batch)

    def reports(self, contract: str, batch: str) -> Iterator[Report]:
        """The committed attempts at a batch, newest first. The first is the current one."""
        return filter(None, map(read_report, reversed(children(self.batch_folder(contract, batch)))))


def read_report(attempt: Location) -> Report | None:
    stored = read_json(attempt / REPORT)
    return resolved(Report.from_dict(stored), attempt) if stored else None


def children(folder: Location) -> list[Location]:
    return [folder / name for name in names_in(folder)]


def names_in(folder: Location) -> list[str]:
    with faults_as(StoreError, f"list {folder}"):
        folder.fs.invalidate_cache()
        try:
            if folder.is_local:
                return sorted(os.listdir(folder.path))  # fsspec would look up each file's size and times
            paths = [path.rstrip("/") for path in folder.fs.ls(folder.path, detail=False)]
        except (FileNotFoundError, NotADirectoryError):
            return []
    return sorted(path.rpartition("/")[2] for path in paths if path != folder.path.rstrip("/"))


def read_json(file: Location) -> dict[str, Any] | None:
    """None for a file that is absent, or that a killed writer left unfinished."""
    with faults_as(StoreError, f"read {file}"):
        try:
            stored: dict[str, Any] = json.loads(file.fs.cat_file(file.path))
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
    if stored["format"] > FORMAT:
        raise StoreError(f"{file} was written by a newer airflow-contracts. Upgrade this one.")
    return stored


def write_bytes(file: Location, data: bytes) -> None:
    with faults_as(StoreError, f"write {file}"), create(file) as out:
        out.write(data)


def write_new(file: Location, data: bytes) -> bool:
    """Write a file whole or not at all. False if it exists, so that of two writers only one succeeds.

    Two writers must never have equal data, since on object storage the winner is found by comparing it.
    """
    if not file.is_local:
        with faults_as(StoreError, f"write {file}"):
            return _create_object(file, data)
    with faults_as(StoreError, f"write {file}"), suppress(FileExistsError):
        draft = Location(file.fs, f"{os.path.dirname(file.path)}/.{new_attempt_id()}")
        try:
            write_bytes(draft, data)
            _sync(draft.path)
            _link_exclusively(Path(draft.path), Path(file.path))
            _sync(os.path.dirname(file.path))
        finally:
            with suppress(OSError):
                os.remove(draft.path)
        return True
    return False


@tenacity.retry(stop=tenacity.stop_after_attempt(5), wait=tenacity.wait_random_exponential(0.1), reraise=True)
def _create_object(file: Location, data: bytes) -> bool:
    """Create an object unless it exists, and return whether this writer won.

    After an error, compare the stored data: our write may have succeeded before a retry, or lost to one that then
    failed.
    """
    try:
        _write_creating_folder(file, lambda: file.fs.pipe_file(file.path, data, mode="create"))
    except Exception:
        file.fs.invalidate_cache()
        with suppress(FileNotFoundError):
            return bool(file.fs.cat_file(file.path) == data)
        raise
    return True


def _link_exclusively(draft: Path, file: Path) -> None:
    """Raises FileExistsError if the name is taken."""
    try:
        os.link(draft, file)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        _claim_by_renaming(draft, file)


def _claim_by_renaming(draft: Path, file: Path) -> None:
    """Create a file exclusively on a mount with no hard links.

    Renaming a folder onto one that is not empty fails, so only one writer gets the claim. Losers also copy the winner's
    data into place, in case the winner was killed.
    """
    claim = file.with_name(claim_name(file.name))
    candidate = draft.with_name(f".{new_attempt_id()}")
    candidate.mkdir()
    try:
        try:
            draft.rename(candidate / "data")
            candidate.rename(claim)
        except OSError as error:
            if not claim.exists() and error.errno in _UNSUPPORTED:
                raise UsageError(
                    f"{file.parent} is on a mount that can neither link a file nor rename a folder, so it cannot be a "
                    "store. If it shows a bucket, set the store to that bucket's URL."
                ) from None
            if not claim.exists():
                raise
        has_won = not candidate.exists()
        shutil.copyfile(claim / "data", draft)
        _sync(draft)
        draft.replace(file)
    finally:
        shutil.rmtree(candidate, ignore_errors=True)
    if not has_won:
        raise FileExistsError(file)


def require_supported_mount(store: Store) -> None:
    """Raise if the store's mount cannot create a file exclusively.

    For tasks that otherwise do that only while alerting, where errors are not raised.
    """
    if store.root.is_local:
        probe = store.root / RUNS / f".{new_attempt_id()}"
        with suppress(StoreError, OSError):
            write_new(probe, b"")
            delete(probe)
            delete(probe.parent / claim_name(probe.name))


def claim_name(name: str) -> str:
    return f".{name}.claim"


def flush(store: Store, *places: Location) -> None:
    """Sync files, or whole folders, and their parent folders to disk, so that they survive a power cut."""
    if not store.root.is_local:
        return  # object storage answers only once it has kept the data
    root = Path(store.root.path)
    tops = [Path(place.path) for place in places]
    within = [path for top in tops for path in (*top.rglob("*"), top)]
    above = {folder for top in tops for folder in top.parents if folder.is_relative_to(root)}
    with faults_as(StoreError, f"flush {places[0]} to the disk"):
        for path in (*within, *above):
            _sync(path)


def flush_early(file: Location) -> None:
    """Sync a large file while other work goes on, so that the commit need not wait for it."""
    if file.is_local:
        _sync(file.path)


def _sync(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some mounts cannot flush a folder
            raise
    finally:
        os.close(descriptor)


def create(file: Location) -> IO[bytes]:
    opened: IO[bytes] = _write_creating_folder(file, lambda: file.fs.open(file.path, "wb"))
    return opened


def delete(place: Location) -> None:
    """Delete exactly this path. fsspec's ``rm`` would read brackets in the store's path as a glob."""
    place.fs.invalidate_cache()
    if place.is_local and os.path.isdir(place.path):
        while os.path.isdir(place.path):
            with suppress(FileNotFoundError):  # another task is deleting it too
                shutil.rmtree(place.path)
        return
    for path in place.fs.find(place.path):
        with suppress(FileNotFoundError):
            place.fs.rm_file(path)


def _write_creating_folder(file: Location, write: Callable[[], Any]) -> Any:
    """Create the parent folder only if the write fails.

    Never on S3 or GCS, where that would try to create the bucket.
    """
    try:
        return write()
    except FileNotFoundError:
        if "s3" in file.fs.protocol or "gs" in file.fs.protocol:
            raise
        file.fs.makedirs(file.path.rpartition("/")[0], exist_ok=True)
        return write()
