"""Marks the columns of a Parquet file whose bytes have a meaning that we do not know, so that none is read as text."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq

from airflow_contracts.contract.types.arrow_types import is_bytes, leaves_of, mapped, opaque, unpacked

_KNOWN = "None String Enum JSON UUID Int Float16 Decimal Date Time Timestamp Null".split()


def marked_schema(parquet: pq.ParquetFile) -> pa.Schema:
    unknown = _unknown_types(parquet)
    geometries = _geometries(parquet.schema_arrow)

    def marked(field: pa.Field) -> pa.Field:
        extension = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode(errors="replace")
        of_field = "geometry" if field.name in geometries else extension

        def marked_leaf(leaf: pa.DataType) -> pa.DataType:
            kind = unpacked(leaf)
            names = [*islice(unknown, len(leaves_of(kind))), of_field if is_bytes(kind) else None]
            name = next(filter(None, names), None)
            return opaque(kind, name) if name and not isinstance(kind, pa.BaseExtensionType) else kind

        return field.with_type(mapped(field.type, marked_leaf))

    return pa.schema(map(marked, parquet.schema_arrow))


def _unknown_types(parquet: pq.ParquetFile) -> Iterator[str | None]:
    """One for each stored column, which is a leaf of the Arrow schema."""
    # A variant is a group, and pyarrow shows a group's logical type only in the schema's text.
    paths = [column.path for column in parquet.schema] if "(Variant" in str(parquet.schema) else []
    variants = {path.removesuffix(".metadata") for path in paths if path.endswith(".metadata")}
    for column in parquet.schema:
        name = json.loads(column.logical_type.to_json())["Type"]
        if name == "None" and column.path.rpartition(".")[0] in variants:
            name = "Variant"
        yield None if name in _KNOWN else name.lower().replace("undefined", "an unknown type")


def _geometries(schema: pa.Schema) -> list[str]:
    """GeoParquet 1 has plain bytes, and names its columns in the file's metadata."""
    with suppress(ValueError, KeyError, TypeError):
        return list(json.loads(schema.metadata[b"geo"])["columns"])
    return []
