"""Knows a table by its folder. Its data files hold deleted and superseded rows, so they are never read as files."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from airflow_contracts.base.errors import MissingSourceError, SourceError, UsageError
from airflow_contracts.base.locations import Location, Locator, faults_as
from airflow_contracts.base.specs import File
from airflow_contracts.connectors.lakehouse.marks import table_format_in

DELTA_LOG = "_delta_log"
ICEBERG_METADATA = "metadata"
METADATA_FILE = re.compile(r"(?:v[0-9]+|(?:[0-9]+-)?[0-9a-f-]{36})(?:\.gz)?\.metadata\.json(?:\.gz)?")

_READABLE = ("Delta", "Iceberg")
_UNSEEN = ""
"""Where the connection may not look, as is usual above the folder that it is meant for."""
_BY_NAME = {
    "Hive ACID": re.compile(r"/(?:base_[0-9]{7}|(?:delete_)?delta_[0-9]{7}_[0-9]{7}(?:_[0-9]{4})?)(?:_v[0-9]+)?/"),
    "DuckLake": re.compile(r"/ducklake-[0-9a-f-]{36}(?:-delete)?\.parquet$"),
}
_TEXT = re.compile(r"(?i)\.(?:csv|tsv|txt|jsonl?|ndjson|xlsx)(?:\.(?:gz|gzip|zst|zstd))?$")
_OWN_FOLDER = re.compile(rf"/(?:{DELTA_LOG}|{ICEBERG_METADATA}|\.hoodie|bucket-[0-9]+)/")
_DENIED = re.compile(r"(?i)forbidden|denied|not authorized|\b403\b")


@dataclass(frozen=True)
class FoundTable:
    format: str
    place: Location
    """Its folder, or an Iceberg table's metadata file."""

    @property
    def address(self) -> str:
        """Of its folder, which stays the same from version to version."""
        is_file = METADATA_FILE.fullmatch(self.place.name) and self.place.parent.name == ICEBERG_METADATA
        return str(self.place.parent.parent if is_file else self.place)


def table_of(spec: File, locate: Locator) -> FoundTable | None:
    """The table that a path names, if it names one."""
    located = locate(spec.path, spec.conn_id)
    if _is_web(located):
        return None
    place = Location(located.fs, located.path.rstrip("/") or "/")
    wanted = next((name for name in _READABLE if name.lower() == (spec.format or "").lower()), None)
    with faults_as(SourceError, f"look for {place}"):
        place.fs.invalidate_cache()
        kind = _kind(place)
        formats = list(filter(None, _formats(place))) if kind == "directory" else []
    is_metadata = METADATA_FILE.fullmatch(place.name) and place.parent.name == ICEBERG_METADATA
    if kind == "file" and (is_metadata or (wanted == "Iceberg" and ".metadata.json" in place.name)):
        formats = ["Iceberg"]
    if wanted and wanted not in formats:
        raise MissingSourceError(f"There is no {wanted} table at {place}. Check the path, or wait for it.")
    if formats and formats[0] not in _READABLE:
        raise _unreadable(str(place), formats[0])
    return FoundTable(wanted or formats[0], place) if formats else None


def refuse_files_of_tables(files: Sequence[Location]) -> None:
    """However they were named: by a glob, a partition's folder, a folder above, or one by one."""
    seen: dict[tuple[int, str], bool] = {}
    opened: set[tuple[int, str]] = set()
    for listed in files:
        file = Location(listed.fs, os.path.realpath(listed.path)) if listed.is_local else listed
        for name, pattern in _BY_NAME.items():
            if not _is_web(file) and (found := pattern.search(file.path)):
                raise _unreadable(str(Location(file.fs, file.path[: found.start()])), name)
        # No table keeps its rows as text, so most sources need no further requests.
        if _TEXT.search(file.path) and not _OWN_FOLDER.search(file.path):
            continue
        folder = (id(file.fs), file.parent.path)
        # One file speaks for its folder.
        if (_is_web(file) or _may_be_in_unseen_table(file.parent, file, seen)) and folder not in opened:
            opened.add(folder)
            _refuse_if_marked(file)


def _may_be_in_unseen_table(folder: Location, file: Location, seen: dict[tuple[int, str], bool]) -> bool:
    """Refuses a table that can be seen, in this folder or above it."""
    key = (id(folder.fs), folder.path)
    if folder.path and key not in seen:
        with faults_as(SourceError, f"look at {folder}"):
            found = next(_formats(folder), None)
        _refuse_if_table(found, folder, file)
        seen[key] = _may_be_in_unseen_table(folder.parent, file, seen) or found == _UNSEEN
    return seen.get(key, False)


def _refuse_if_marked(file: Location) -> None:
    if found := table_format_in(file):
        raise UsageError(
            f"{file.name} was written for a {found} table, whose files may hold deleted rows, and the folders above it "
            "cannot be looked into. Check the table itself, through a connection that may list its folder. "
            "If the file is no longer part of a table, let the connection list those folders, or check a local copy."
        )


def _refuse_if_table(found: str | None, folder: Location, file: Location) -> None:
    if found in _READABLE:
        raise UsageError(
            f"{file.name} is part of the {found} table {folder}, whose files may hold deleted rows. "
            "Give the table's own folder as the whole source, and choose rows with File(path, where=...) or --where."
        )
    if found:
        raise _unreadable(str(folder), found)


def _formats(folder: Location) -> Iterator[str]:
    """A table may publish itself in a second format, which can lag. So the order matters."""
    if log := _kind(folder / DELTA_LOG):
        yield "Delta"
    metadata = folder / ICEBERG_METADATA
    if _kind(metadata) == "directory" and any(map(METADATA_FILE.fullmatch, names_in(metadata))):
        yield "Iceberg"
    if _kind(folder / ".hoodie"):
        yield "Hudi"
    if _kind(folder / "schema") == "directory" and _kind(folder / "schema/schema-0"):
        yield "Paimon"
    if log == _UNSEEN:
        yield _UNSEEN


def names_in(folder: Location) -> list[str]:
    return [path.rstrip("/").rpartition("/")[2] for path in folder.fs.ls(folder.path, detail=False)]


def _kind(place: Location) -> str | None:
    try:
        return str(place.fs.info(place.path)["type"])
    except (FileNotFoundError, NotADirectoryError):
        return None
    except Exception as error:
        if isinstance(error, PermissionError) or _DENIED.search(str(error)):
            return _UNSEEN
        raise


def _is_web(place: Location) -> bool:
    """A web server has no folders to look into."""
    return place.path.startswith(("http:", "https:"))


def _unreadable(table: str, table_format: str) -> UsageError:
    return UsageError(
        f"{table} is a {table_format} table, which cannot be read: its files hold deleted and superseded rows. "
        "Check it through Spark or SQL, with Table(name, conn_id), or export it as Parquet."
    )
