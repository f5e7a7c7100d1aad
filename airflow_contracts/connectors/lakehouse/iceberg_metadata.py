"""Finds an Iceberg table's current metadata where there is no catalog to ask."""

import gzip
import re
from collections import defaultdict
from itertools import chain

from pyiceberg.table.metadata import TableMetadata, TableMetadataUtil

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.locations import Location
from airflow_contracts.connectors.lakehouse.folders import ICEBERG_METADATA, METADATA_FILE, names_in

_NUMBERED = re.compile(r"v([0-9]+)\.|([0-9]+)-[0-9a-f]{8}-")
_HINT = "version-hint.text"
_GZIP = b"\x1f\x8b"


def read_metadata(file: Location) -> TableMetadata:
    data = file.fs.cat_file(file.path)
    return TableMetadataUtil.parse_raw((gzip.decompress(data) if data.startswith(_GZIP) else data).decode())


def current_metadata(table: Location) -> tuple[str, TableMetadata]:
    """The file with the highest number, unless anything in the folder speaks against it."""
    folder = table / ICEBERG_METADATA
    names = names_in(folder)
    by_number: defaultdict[int, list[str]] = defaultdict(list)
    for name in sorted(filter(METADATA_FILE.fullmatch, names)):
        numbered = _NUMBERED.match(name)
        if numbered is None:
            raise _ambiguous(table, f"{name} has no number")
        by_number[int(numbered[1] or numbered[2])].append(name)
    newest, *rivals = by_number[max(by_number)]
    if rivals:
        raise _ambiguous(table, f"{newest} and {rivals[0]} have the same number")
    # A file such as v3 is itself the commit, and the hint follows it. Any other is written before its commit.
    if _HINT in names and not newest.startswith("v"):
        hint = folder.fs.cat_file((folder / _HINT).path).decode().strip()
        if hint.partition(".")[0] not in (newest.partition(".")[0], str(max(by_number))):
            raise _ambiguous(table, f"{_HINT} does not name the newest file, {newest}")
    metadata = read_metadata(folder / newest)
    known = {newest, *(entry.metadata_file.rpartition("/")[2] for entry in metadata.metadata_log)}
    # A table that was dropped and made again starts from 0, beside the old one's files.
    starts = (files for number, files in by_number.items() if len(files) > 1 or number - 1 not in by_number)
    for name in sorted(set(chain(*starts)) - known):
        other = read_metadata(folder / name)
        if other.table_uuid != metadata.table_uuid:
            raise _ambiguous(table, f"{newest} and {name} belong to different tables")
        if other.last_updated_ms > metadata.last_updated_ms:
            raise _ambiguous(table, f"{name} was written after {newest}")
    # A writer whose commit fails takes its list of manifests away, and leaves its metadata file.
    snapshot = metadata.current_snapshot()
    home, _, manifests = (snapshot.manifest_list if snapshot else "").rpartition("/")
    if home == f"{metadata.location.rstrip('/')}/{ICEBERG_METADATA}" and manifests not in names:
        raise _ambiguous(table, f"{newest} names a list of manifests that is not there, as after a failed commit")
    return newest, metadata


def _ambiguous(table: Location, why: str) -> UsageError:
    return UsageError(
        f"Which metadata of the Iceberg table {table} is current cannot be told: {why}. "
        "Name the table by its catalog, with Table(name, conn_id), or give the path of its metadata file."
    )
