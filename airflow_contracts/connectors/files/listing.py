"""Finds the files that a source names, and tells whether all of them have arrived."""

import glob
import os
import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from airflow_contracts.base.errors import MissingSourceError, SourceError, UsageError
from airflow_contracts.base.locations import Location, Locator, faults_as
from airflow_contracts.base.specs import File, Files, as_files
from airflow_contracts.base.wording import listed
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.links import local_files, once_each

_MARKER = re.compile(
    r"(?i)(?:^|[/._-])(?:success|done|ready|ok|crc|md5|sha1|sha256)$|\$folder\$$|/(?:~\$[^/]*|thumbs\.db)$"
)
_UNFINISHED = re.compile(r"(?i)\.(?:tmp|part|partial|filepart|crdownload|_copying_)$")
# A partition's column may start with an underscore.
_HIDDEN = re.compile(r"/(?:\.|_(?![^/=]*=[^/]*/))")
_POLL_SECONDS = 0.5


def find_files(source: Files, locate: Locator) -> list[SourceFile]:
    """Every file that the source names, once, in a stable order."""
    found: dict[str, SourceFile] = {}
    for spec in as_files(source):
        place = locate(spec.path, spec.conn_id)
        with faults_as(SourceError, f"look for {place}"):
            place.fs.invalidate_cache()
            for path in _paths(place, spec, locate):
                file = SourceFile(Location(place.fs, path), spec, place.fs.info(path))
                identity = os.path.realpath(path) if place.is_local else place.fs.unstrip_protocol(path)
                if found.setdefault(identity, file).spec.sheet != spec.sheet:
                    raise UsageError(f"{file.name} is listed with two sheets. Check each sheet as a batch of its own.")
    if not found:
        raise UsageError("The source is an empty list. Give it at least one file or row.")
    return list(found.values())


def confirm_none_landed(files: Sequence[SourceFile], source: Files, locate: Locator) -> None:
    known = {file.address for file in files}
    if landed := [file.name for file in find_files(source, locate) if file.address not in known]:
        raise SourceError(
            f"{listed(landed, 3)} landed in the source while it was being checked. Try again when it is complete, "
            "or name a marker that comes last with File(path, ready=...)."
        )


def confirm_settled(files: Sequence[SourceFile], source: Files, locate: Locator, seconds: float) -> None:
    """Watch the source until it has been still for some seconds. One with a ready marker needs no watching."""
    now = datetime.now(UTC)
    ages = [(now - (file.arrived() or now)).total_seconds() for file in files if not file.spec.ready]
    deadline = time.monotonic() + seconds - max(0, min(ages, default=seconds))
    while True:
        if [(f.address, f.stamp) for f in find_files(source, locate)] != [(f.address, f.stamp) for f in files]:
            raise MissingSourceError("The source's files are still appearing or growing.")
        remaining = deadline - time.monotonic()
        if remaining <= 0:
            return
        time.sleep(min(remaining, _POLL_SECONDS))


def _paths(place: Location, spec: File, locate: Locator) -> list[str]:
    fs = place.fs
    path = place.path
    try:
        kind = fs.info(path)["type"]
    except FileNotFoundError:
        if not glob.has_magic(path) or path.startswith(("http:", "https:")):
            raise MissingSourceError(f"The source {place} does not exist. Check the path, or wait for it.") from None
        kind = "glob"
    if kind == "glob":
        root = _glob_root(place)
    elif kind == "directory":
        root = path
    else:
        root = path.rpartition("/")[0]
    marker = _ready_marker(Location(fs, root), spec, locate)
    if kind not in ("glob", "directory"):
        return [path]
    matches = [file for file in _matches(place, root) if file != marker]
    finished = marker or any(match.endswith("/_SUCCESS") for match in matches)
    # A pattern that spells out a leading dot or underscore asks for such files.
    shows_hidden = bool(_HIDDEN.search(path.removeprefix(root)))
    data_files = []
    for match in matches:
        relative = "/" + match.removeprefix(root).lstrip("/")
        visible = (shows_hidden or not _HIDDEN.search(relative)) and not relative.endswith("/")
        if not finished and ("/_temporary/" in relative or (visible and _UNFINISHED.search(relative))):
            raise MissingSourceError(f"The source {place} is still being written: it holds .{relative}.")
        if visible and not _MARKER.search(relative) and not _UNFINISHED.search(relative):
            data_files.append(match)
    if not data_files:
        problem = "matches no file" if kind == "glob" else "holds no data file"
        raise MissingSourceError(f"The source {place} {problem}. Check the path, or wait for it.")
    return sorted(once_each(data_files) if place.is_local else data_files, key=_natural_sort_key)


def _matches(place: Location, root: str) -> list[str]:
    """All files in or below what a folder or a glob names."""
    pattern = place.path.removeprefix(root)
    if place.is_local:
        return list(local_files(root, [name for name in pattern.split("/") if name]))
    fs = place.fs
    tops = fs.glob(glob.escape(root) + pattern) if pattern else [root]
    return [file for top in tops for file in (fs.find(top) if fs.isdir(top) else [top])]


def _glob_root(pattern: Location) -> str:
    """The folder before a glob's first wildcard.

    A folder that exists is taken literally, even with brackets in its name.
    """
    first, *others = pattern.path.split("/")[:-1] or [""]
    root = first
    for name in others:
        if glob.has_magic(name) and not pattern.fs.isdir(f"{root}/{name}"):
            break
        root += f"/{name}"
    return root


def _ready_marker(folder: Location, spec: File, locate: Locator) -> str | None:
    if not spec.ready:
        return None
    name = str(spec.ready)
    marker = locate(spec.ready, spec.conn_id) if name.startswith("/") or "://" in name else folder / name
    if not marker.fs.exists(marker.path):
        raise MissingSourceError(f"The source is not ready: {marker} does not exist yet.")
    return marker.path


def _natural_sort_key(path: str) -> tuple[list[Any], str]:
    """Sorts part-2 before part-10."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"([0-9]+)", path))], path
