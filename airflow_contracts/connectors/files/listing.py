"""Finds the files that a source names, and tells whether all of them have arrived."""

import glob
import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from airflow_contracts.base.errors import MissingSourceError, SourceError, UsageError
from airflow_contracts.base.locations import Location, Locator, faults_as
from airflow_contracts.base.specs import File, Files, as_files
from airflow_contracts.connectors.files.file import SourceFile

_MARKER = re.compile(
    r"(?i)(?:^|[/._-])(?:success|done|ready|ok|crc|md5|sha1|sha256)$|\$folder\$$|/(?:~\$[^/]*|thumbs\.db)$"
)
_UNFINISHED = re.compile(r"(?i)\.(?:tmp|part|partial|filepart|crdownload|_copying_)$")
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
                found.setdefault(place.fs.unstrip_protocol(path), file)
    if not found:
        raise UsageError("The source is an empty list. Give it at least one file or row.")
    return list(found.values())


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
    tops = fs.glob(glob.escape(root) + path.removeprefix(root)) if kind == "glob" else [path]
    matches = [file for top in tops for file in (fs.find(top) if fs.isdir(top) else [top]) if file != marker]
    finished = marker or any(match.endswith("/_SUCCESS") for match in matches)
    # A pattern that spells out a leading dot or underscore asks for such files.
    hidden = () if re.search(r"/[._]", path.removeprefix(root)) else ("/_", "/.")
    data_files = []
    for match in matches:
        relative = "/" + match.removeprefix(root).lstrip("/")
        visible = not any(start in relative for start in hidden) and not relative.endswith("/")
        if not finished and ("/_temporary/" in relative or (visible and _UNFINISHED.search(relative))):
            raise MissingSourceError(f"The source {place} is still being written: it holds {relative[1:]}.")
        if visible and not _MARKER.search(relative) and not _UNFINISHED.search(relative):
            data_files.append(match)
    if not data_files:
        problem = "matches no file" if kind == "glob" else "holds no data file"
        raise MissingSourceError(f"The source {place} {problem}. Check the path, or wait for it.")
    return sorted(data_files, key=_natural_sort_key)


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
