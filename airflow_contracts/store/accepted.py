"""The accepted rows, as a folder of Parquet files with one schema."""

import base64
import json
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.contract.types.arrow_types import stored_type
from airflow_contracts.store.layout import children, create, flush_early

_PART_BYTES = 8 * 1024 * 1024
_SAMPLE_ROWS = 2000
_DISTINCT_SHARE = 0.95
"""Of the sample. A column of 20,000 different values has about that, and with more a dictionary saves no time."""
_CELLS_AT_ONCE = 1_000_000
_NULLABLE_IN_PANDAS = {"int64": "Int64", "uint64": "UInt64", "bool": "boolean"}


class AcceptedWriter:
    def __init__(self, folder: Location, never_null: set[str]) -> None:
        self._folder = folder
        self._never_null = never_null
        self._buffered: list[pa.Table] = []
        self._buffered_bytes = 0
        self._schemas: list[pa.Schema] = []

    def write(self, rows: pa.Table) -> None:
        self._buffered.append(rows)
        self._buffered_bytes += rows.get_total_buffer_size()
        if self._buffered_bytes >= _PART_BYTES:
            self._flush(_without_views(rows.schema))
            flush_early(self._part(len(self._schemas) - 1))

    def finish(self, schema: pa.Schema) -> None:
        if self._buffered or not self._schemas:
            self._flush(schema)
        # JSON can bring a new key late. Readers take the first part's schema, and would drop that column.
        for number, written in enumerate(self._schemas):
            if written != schema:
                with self._folder.fs.open(self._part(number).path, "rb") as old_part:
                    rows = pq.ParquetFile(old_part).read()
                self._write_part(number, [rows], schema)

    def _flush(self, schema: pa.Schema) -> None:
        self._write_part(len(self._schemas), self._buffered, schema)
        self._schemas.append(schema)
        self._buffered = []
        self._buffered_bytes = 0

    def _part(self, number: int) -> Location:
        return self._folder / f"part-{number:06}.parquet"

    def _write_part(self, number: int, tables: list[pa.Table], schema: pa.Schema) -> None:
        data = parquet_of(tables, schema, self._never_null)
        with create(self._part(number)) as out:
            out.write(memoryview(data))


def parts_in(folder: Location) -> list[Location]:
    return [file for file in children(folder) if file.name.endswith(".parquet")]


def read_part(part: Location) -> Iterator[pa.RecordBatch]:
    with faults_as(StoreError, f"read {part}"), part.fs.open(part.path, "rb") as raw:
        file = pq.ParquetFile(raw)
        yield from file.iter_batches(max(1, _CELLS_AT_ONCE // len(file.schema_arrow)))


def parquet_of(tables: list[pa.Table], schema: pa.Schema, never_null: set[str]) -> pa.Buffer:
    if len(tables) == 1 and _without_views(tables[0].schema) == schema:
        (rows,) = tables
    else:
        plain = (table.cast(_without_views(table.schema)) for table in tables)
        rows = pa.concat_tables([schema.empty_table(), *plain], promote_options="default")
    metadata = _pandas_metadata(schema, never_null)
    # Declare plain strings in the stored schema, since much of Arrow cannot work with string views.
    metadata["ARROW:schema"] = base64.b64encode(schema.with_metadata(metadata).serialize()).decode()
    # By default every column first tries a dictionary, and keeps statistics, which doubles the time.
    options = {
        "use_dictionary": _low_cardinality_columns(rows),
        "write_statistics": [field.name for field in schema if pa.types.is_primitive(field.type)],
    }
    file = pa.BufferOutputStream()
    with pq.ParquetWriter(file, rows.schema, compression="snappy", store_schema=False, **options) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata(metadata)
    return file.getvalue()


def _without_views(schema: pa.Schema) -> pa.Schema:
    return pa.schema(field.with_type(stored_type(field.type)) for field in schema)


def _low_cardinality_columns(rows: pa.Table) -> list[str]:
    sample = rows.slice(0, _SAMPLE_ROWS)
    flat = (f.name for f in rows.schema if stored_type(f.type) == pa.large_string() or _is_whole(f.type))
    return [name for name in flat if len(sample[name].unique()) < len(sample) * _DISTINCT_SHARE]


def _is_whole(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_temporal(kind))


def _pandas_metadata(schema: pa.Schema, never_null: set[str]) -> dict[str, str]:
    """Without it, pandas reads integers beside a null as floats, and rounds the large ones."""
    columns = [
        {"name": f.name, "field_name": f.name, "pandas_type": str(f.type), "numpy_type": nullable, "metadata": None}
        for f in schema
        if f.name not in never_null and (nullable := _NULLABLE_IN_PANDAS.get(str(f.type)))
    ]
    return {"pandas": json.dumps({"index_columns": [], "column_indexes": [], "columns": columns})}
