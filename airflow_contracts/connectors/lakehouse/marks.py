"""Knows a table's data file by what its writer left in it, for when the table's own folder cannot be seen."""

import re

import pyarrow as pa
import pyarrow.parquet as pq

from airflow_contracts.base.errors import SourceError
from airflow_contracts.base.locations import Location, faults_as

_UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ICEBERG_NAME = re.compile(rf"[0-9]{{5}}-[0-9]+-{_UUID}.*")
_SPARK_NAME = re.compile(rf"part-[0-9]{{5}}-{_UUID}-c000\..*")
_MAPPED_COLUMN = re.compile(f"col-{_UUID}")
_AVRO_HEAD_BYTES = 1024 * 1024


def table_format_in(file: Location) -> str | None:
    """Spark writes a plain Delta table's files just as it writes any others."""
    name = file.name.partition("?")[0].lower()
    if not name.endswith((".parquet", ".avro")):
        return None
    with faults_as(SourceError, f"open {file}"), file.fs.open(file.path, "rb") as raw:
        if name.endswith(".avro"):
            return "Iceberg" if b"iceberg.schema" in raw.read(_AVRO_HEAD_BYTES) else None
        try:
            metadata = pq.read_metadata(raw)
            schema = metadata.schema.to_arrow_schema()
        except (pa.ArrowException, OSError, ValueError):
            return None  # its reader says what is wrong with it
    has_ids = all(b"PARQUET:field_id" in (field.metadata or {}) for field in schema)
    if b"iceberg.schema" in (metadata.metadata or {}) or (has_ids and _ICEBERG_NAME.fullmatch(name)):
        return "Iceberg"
    writer = metadata.created_by or ""
    # Earlier releases of delta-rs do not sign their files, but no other writer in Rust names them as Spark does.
    is_in_rust = writer.startswith(("parquet-rs", "datafusion")) and _SPARK_NAME.fullmatch(name)
    if writer.startswith("delta-rs") or is_in_rust or any(map(_MAPPED_COLUMN.fullmatch, schema.names)):
        return "Delta"
    return "Hudi" if b"hoodie_min_record_key" in (metadata.metadata or {}) else None
