"""A snapshot of an Iceberg table, from pyiceberg."""

import operator
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial, reduce
from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg import expressions
from pyiceberg.io import FileIO, InputFile
from pyiceberg.io.fsspec import FsspecInputFile
from pyiceberg.manifest import FileFormat
from pyiceberg.table import ALWAYS_TRUE, DataScan, FileScanTask
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.name_mapping import MappedField
from pyiceberg.table.snapshots import Operation, Snapshot, ancestors_of
from pyiceberg.transforms import IdentityTransform

from airflow_contracts.base.errors import SourceError, UsageError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.connectors.lakehouse.fields import Stored, TableField, field_id
from airflow_contracts.connectors.lakehouse.folders import ICEBERG_METADATA
from airflow_contracts.connectors.lakehouse.iceberg_metadata import current_metadata, read_metadata
from airflow_contracts.connectors.lakehouse.version import DataFile, beside
from airflow_contracts.connectors.lakehouse.where import Condition, Range, as_integer, is_counted

_PREDICATES: dict[str, Callable[..., Any]] = {
    "equal": expressions.EqualTo,
    "less": expressions.LessThan,
    "less_equal": expressions.LessThanOrEqual,
    "greater": expressions.GreaterThan,
    "greater_equal": expressions.GreaterThanOrEqual,
}


def version_at(place: Location, version: int | str | None) -> "IcebergVersion":
    """From the table's folder, or one of its metadata files."""
    with faults_as(SourceError, f"read the Iceberg table {place}"):
        if place.fs.isdir(place.path):
            name, metadata = current_metadata(place)
            found = IcebergVersion(metadata, place, version)
            found.notices = (f"No catalog was asked: the table is read as its newest metadata file, {name}, has it.",)
            return found
        metadata = read_metadata(place)
        is_in_table = place.parent.name == ICEBERG_METADATA and "write.metadata.path" not in metadata.properties
        return IcebergVersion(
            metadata, place.parent.parent if is_in_table else beside(place, metadata.location), version
        )


class ReadOnlyFiles(FileIO):
    """Lets pyiceberg read through our connections."""

    @abstractmethod
    def locate(self, uri: str) -> Location: ...

    def new_input(self, location: str) -> InputFile:
        file = self.locate(location)
        return FsspecInputFile(file.path, file.fs)

    def new_output(self, location: str) -> NoReturn:
        raise NotImplementedError

    def delete(self, location: object) -> NoReturn:
        raise NotImplementedError


class _TableFiles(ReadOnlyFiles):
    """Opens every file through the table's own connection. A table that was copied or moved reads its own files."""

    def __init__(self, folder: Location, written_at: str) -> None:
        super().__init__()
        self._folder = folder
        self._written_at = _plain(written_at).rstrip("/") + "/"

    def locate(self, uri: str) -> Location:
        if _plain(uri).startswith(self._written_at):
            return self._folder / _plain(uri).removeprefix(self._written_at)
        return beside(self._folder, uri)


class IcebergVersion:
    notices: tuple[str, ...] = ()

    def __init__(self, metadata: TableMetadata, folder: Location, version: int | str | None) -> None:
        self._metadata = metadata
        self._folder = folder
        self._io = _TableFiles(folder, metadata.location)
        self._snapshot = metadata.current_snapshot() if version is None else self._named(str(version))
        self.number = str(self._snapshot.snapshot_id) if self._snapshot else None
        # A change of schema makes no snapshot. An earlier snapshot is read with the columns that it had.
        self._pinned_id = self._snapshot.snapshot_id if self._snapshot and version is not None else None
        self._schema = DataScan(metadata, self._io, snapshot_id=self._pinned_id).projection()
        for number in self._schema.field_ids:
            if shape := re.match("geometry|geography", str(self._schema.find_type(number))):
                raise self._refusal(f"a column of the type {shape[0]}", "Check it through Spark")
        mapping = metadata.name_mapping()
        self._mapped_names = dict(_mapped_names(mapping.root if mapping else []))
        self.fields: Sequence[TableField] = [TableField.of(field, self._stored) for field in self._schema.as_arrow()]

    def _named(self, version: str) -> Snapshot:
        by_id = self._metadata.snapshot_by_id(int(version)) if re.fullmatch("-?[0-9]+", version) else None
        if snapshot := by_id or self._metadata.snapshot_by_name(version):
            return snapshot
        raise UsageError(
            f'The Iceberg table {self._folder} has no snapshot, branch or tag "{version}". It may have expired. '
            f"The current snapshot's id is {self._metadata.current_snapshot_id}."
        )

    def _stored(self, field: pa.Field) -> Stored:
        number = field_id(field)
        default = None if number is None else self._schema.find_field(number).initial_default
        return Stored(number, self._mapped_names.get(number, ()), default)

    def files(self, conditions: Sequence[Condition]) -> list[DataFile]:
        chosen: Any = reduce(operator.and_, self._on_partitions(conditions), ALWAYS_TRUE)
        with faults_as(SourceError, f"read the Iceberg table {self._folder}"):
            try:
                tasks = list(DataScan(self._metadata, self._io, chosen, snapshot_id=self._pinned_id).plan_files())
            except ValueError as error:
                if "equality deletes" in str(error):
                    raise self._refusal("equality deletes") from None
                raise
            return [self._data_file(task) for task in reversed(tasks)]

    def _on_partitions(self, conditions: Sequence[Condition]) -> Iterator[Any]:
        """What spares reading the manifests of other partitions. pyiceberg takes the columns' current names."""
        sources = {field.source_id for spec in self._metadata.partition_specs for field in spec.fields}
        names = {field.field_id: field.name for field in self._metadata.schema().fields if field.field_id in sources}
        for condition in conditions:
            kind = condition.field.type
            name = names.get(condition.field.stored.id or 0)
            if name and condition.test in _PREDICATES and (is_counted(kind) or pa.types.is_large_string(kind)):
                values = [as_integer(value) if is_counted(kind) else value.as_py() for value in condition.values]
                yield reduce(operator.or_, (_PREDICATES[condition.test](name, value) for value in values))

    def _data_file(self, task: FileScanTask) -> DataFile:
        file = task.file
        for one in (file, *task.delete_files):
            if one.file_format == FileFormat.PUFFIN:
                raise self._refusal("deletion vectors")
            if one.file_format != FileFormat.PARQUET:
                raise self._refusal(
                    f"{one.file_format.name} files", "Rewrite them as Parquet, or check it through Spark"
                )
        spec = self._metadata.specs()[file.spec_id]
        same = {f.source_id: i for i, f in enumerate(spec.fields) if isinstance(f.transform, IdentityTransform)}
        partition = {
            field.name: pa.scalar(file.partition[same[field.stored.id]], field.type)
            for field in self.fields
            if field.stored.id in same and field.type != pa.uuid()
        }
        deletes = [self._io.locate(one.file_path) for one in task.delete_files]
        return DataFile(
            self._io.locate(file.file_path),
            file.file_size_in_bytes,
            partition,
            partial(_range, file.lower_bounds or {}, file.upper_bounds or {}),
            partial(_deleted, deletes, file.file_path) if deletes else None,
        )

    def changed_at(self) -> datetime | None:
        if self._snapshot is None:
            return datetime.fromtimestamp(self._metadata.last_updated_ms / 1000, UTC)
        for snapshot in ancestors_of(self._snapshot, self._metadata):
            if not snapshot.summary or snapshot.summary.operation != Operation.REPLACE:
                return datetime.fromtimestamp(snapshot.timestamp_ms / 1000, UTC)
        return None

    def _refusal(
        self, what: str, fix: str = "Compact it with rewrite_data_files, or check it through Spark"
    ) -> UsageError:
        return UsageError(f"The Iceberg table {self._folder} has {what}, which cannot be read. {fix}.")


def _plain(uri: str) -> str:
    """Writers differ in how they spell one place."""
    return re.sub(r"^s3[an]:", "s3:", re.sub(r"^file:/+", "/", uri))


def _mapped_names(fields: Sequence[MappedField]) -> Iterator[tuple[int | None, Sequence[str]]]:
    for field in fields:
        yield field.field_id, field.names
        yield from _mapped_names(field.fields)


def _range(lower: Any, upper: Any, field: TableField) -> Range | None:
    limits = [lower.get(field.stored.id), upper.get(field.stored.id)]
    # A file from before the column was widened may count in another unit.
    if any(limit is None or len(limit) != field.type.byte_width for limit in limits):
        return None
    low, high = (int.from_bytes(limit, "little", signed=True) for limit in limits)
    return low, high


def _deleted(deletes: Sequence[Location], data_file: str) -> pa.ChunkedArray:
    positions = []
    for file in deletes:
        with faults_as(SourceError, f"read {file}"), file.fs.open(file.path, "rb") as raw:
            for batch in pq.ParquetFile(raw).iter_batches(columns=["file_path", "pos"], use_threads=False):
                positions.append(batch["pos"].filter(pc.equal(batch["file_path"], data_file)))  # noqa: PERF401
    return pa.chunked_array(positions, pa.int64())
