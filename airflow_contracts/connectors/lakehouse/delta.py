"""A version of a Delta table, from deltalake."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from airflow_contracts.base.errors import SourceError, UsageError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.connectors.lakehouse.delta_log import DeltaLog
from airflow_contracts.connectors.lakehouse.fields import Stored, TableField
from airflow_contracts.connectors.lakehouse.version import DataFile, beside
from airflow_contracts.connectors.lakehouse.where import Condition, Range, as_integer

_READABLE_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    # These matter only if there is such a column, which is refused.
    "variantType",
    "variantType-preview",
    "variantShredding",
    "variantShredding-preview",
}
_VARIANT = re.compile(r'"(?:type|elementType|keyType|valueType)":\s*"variant"')
_UNKNOWN_FEATURE = re.compile(r"Unsupported.*[Ff]eature '([^']+)'")
_MILLISECOND = {"us": 1_000, "ns": 1_000_000}


class DeltaVersion:
    notices: tuple[str, ...] = ()

    def __init__(self, folder: Location, version: int | str | None) -> None:
        self._folder = folder
        with faults_as(SourceError, f"read the Delta table {folder}"), TemporaryDirectory() as copy:
            self._log = DeltaLog(folder, version)
            self._log.copy_to(Path(copy))
            self._load(Path(copy))
        self.number: str | None = str(self._log.version)

    def _load(self, root: Path) -> None:
        try:
            table = DeltaTable(root, version=self._log.version)
        except DeltaError as error:
            if feature := _UNKNOWN_FEATURE.search(str(error)):
                raise self._refusal(f"the feature {feature[1]}") from None
            raise
        features = set(map(str, table.protocol().reader_features or ()))
        if unknown := sorted(features - _READABLE_FEATURES):
            raise self._refusal(f"the feature {unknown[0]}")
        if _VARIANT.search(table.schema().to_json()):
            raise self._refusal("a column of the type variant")
        metadata = table.metadata()
        stored = partial(_stored, metadata.configuration.get("delta.columnMapping.mode", "none"))
        self.fields: Sequence[TableField] = [TableField.of(f, stored) for f in pa.schema(table.schema().to_arrow())]
        self._partition_columns = metadata.partition_columns
        self._added = pa.table(table.get_add_actions())
        self._kept_rows: dict[Location, pa.Array] = {}
        if "deletionVectors" in features:
            self._load_deletion_vectors(table, root)

    def _load_deletion_vectors(self, table: DeltaTable, root: Path) -> None:
        self._log.copy_deletion_vectors_to(root)
        start = f"file://{root.resolve()}/"
        for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
            for uri, kept in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
                self._kept_rows[self._locate(unquote(uri).removeprefix(start))] = kept.values

    def files(self, conditions: Sequence[Condition]) -> list[DataFile]:
        if not self._added.num_rows:
            return []
        added = self._added.sort_by([("modification_time", "ascending"), ("path", "ascending")])
        # "min.a" is one column's statistic, whatever dots its name has.
        columns = dict(zip(added.flatten().column_names, added.flatten().columns, strict=True))
        partitions = {
            field.name: columns[f"partition.{field.name}"].cast(field.type)
            for field in self.fields
            if field.name in self._partition_columns
        }
        files = []
        for row, path in enumerate(added["path"].to_pylist()):
            location = self._locate(unquote(path))
            kept = self._kept_rows.get(location)
            files.append(
                DataFile(
                    location,
                    added["size_bytes"][row].as_py(),
                    {name: values[row] for name, values in partitions.items()},
                    partial(_range, columns, row),
                    None if kept is None else partial(_deleted, kept),
                )
            )
        if self._kept_rows.keys() - {file.location for file in files}:
            raise self._refusal("a deletion vector whose file cannot be told")
        return files

    def changed_at(self) -> datetime | None:
        with faults_as(SourceError, f"read the history of {self._folder}"):
            return self._log.changed_at()

    def _locate(self, path: str) -> Location:
        is_whole = path.startswith(("/", "file:/")) or "://" in path
        return beside(self._folder, path) if is_whole else self._folder / path

    def _refusal(self, what: str) -> UsageError:
        return UsageError(f"The Delta table {self._folder} has {what}, which cannot be read. Check it through Spark.")


def _stored(mapping: str, field: pa.Field) -> Stored:
    metadata = field.metadata or {}
    name = metadata.get(b"delta.columnMapping.physicalName") if mapping != "none" else None
    number = metadata.get(b"delta.columnMapping.id") if mapping == "id" else None
    return Stored(None if number is None else int(number), [name.decode() if name else field.name])


def _range(columns: dict[str, pa.ChunkedArray], row: int, field: TableField) -> Range | None:
    names = [f"{limit}.{field.stored.names[0]}" for limit in ("min", "max")]
    limits = [columns[name][row] for name in names if name in columns and columns[name].type == field.type]
    if len(limits) < 2 or not all(limit.is_valid for limit in limits):
        return None
    # Writers cut times to the millisecond.
    slack = _MILLISECOND[field.type.unit] if pa.types.is_timestamp(field.type) else 0
    return as_integer(limits[0]) - slack, as_integer(limits[1]) + slack


def _deleted(kept: pa.Array) -> pa.Array:
    return pc.indices_nonzero(pc.invert(kept)).cast(pa.int64())
