"""Tables that are written by their own libraries. What those cannot write yet is added as the specifications say."""

import json
import struct
import warnings
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestWriterV2,
    write_manifest_list,
)
from pyiceberg.typedef import Record
from pyroaring import BitMap64

from tests.kit import write


class Delta:
    format = "Delta"

    def __init__(self, folder, rows, partition=None, **options):
        self.path = Path(folder, "orders")
        write_deltalake(self.path, rows, partition_by=partition, **options)

    @property
    def table(self):
        return DeltaTable(self.path)

    @property
    def version(self):
        return str(self.table.version())

    def append(self, rows):
        write_deltalake(self.path, rows, mode="append", schema_mode="merge")

    def delete(self, condition):
        self.table.delete(condition)

    def overwrite(self, rows, condition):
        write_deltalake(self.path, rows, mode="overwrite", predicate=condition)

    def update(self, rows, key):
        merge = self.table.merge(rows, f"old.{key} = new.{key}", source_alias="new", target_alias="old")
        merge.when_matched_update_all().execute()

    def actions(self, kind):
        lines = (line for file in sorted(self.path.glob("_delta_log/*.json")) for line in file.read_text().splitlines())
        return [action[kind] for action in map(json.loads, lines) if kind in action]

    def commit(self, *actions):
        file = self.path / f"_delta_log/{int(self.version) + 1:020}.json"
        file.write_text("\n".join(map(json.dumps, actions)))

    def require(self, *features):
        versions = {"minReaderVersion": 3, "minWriterVersion": 7}
        self.commit({"protocol": versions | {"readerFeatures": features, "writerFeatures": features}})

    def mark_deleted(self, positions):
        """In the newest file, by a deletion vector."""
        self.require("deletionVectors")
        added = self.actions("add")[-1]
        bitmap = struct.pack("<I", 1681511377) + BitMap64(positions).serialize()
        framed = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
        # The name and its short form are the specification's own example.
        write(self.path / "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin", framed)
        vector = {"storageType": "u", "pathOrInlineDv": "ab^-aqEH.-t@S}K{vb[*k^", "offset": 1}
        vector |= {"sizeInBytes": len(bitmap), "cardinality": len(positions)}
        self.commit(
            {"remove": {"path": added["path"], "dataChange": True}}, {"add": added | {"deletionVector": vector}}
        )


class _DeleteManifest(ManifestWriterV2):
    def content(self):
        return ManifestContent.DELETES

    @property
    def _meta(self):
        return super()._meta | {"content": "deletes"}


class Iceberg:
    format = "Iceberg"

    def __init__(self, folder, rows, partition=None, **properties):
        Path(folder).mkdir(exist_ok=True)
        self.settings = {"uri": f"sqlite:///{folder}/catalog.db", "warehouse": f"file://{folder}"} | properties
        self.catalog = SqlCatalog("lake", **self.settings)
        self.catalog.create_namespace_if_not_exists("shop")
        self.table = self.catalog.create_table("shop.orders", rows.schema)
        self.path = Path(self.table.location().removeprefix("file://"))
        if partition:
            with self.table.update_spec() as spec:
                spec.add_identity(partition)
        if len(rows):
            self.table.append(rows)

    @property
    def version(self):
        return str(self.table.current_snapshot().snapshot_id)

    def append(self, rows):
        with self.table.update_schema() as schema:
            schema.union_by_name(rows.schema)
        self.table.append(rows)

    def delete(self, condition):
        self.table.delete(condition)

    def overwrite(self, rows, condition):
        self.table.overwrite(rows, condition)

    def update(self, rows, key):
        with warnings.catch_warnings(action="ignore"):
            self.table.upsert(rows, [key])

    def mark_deleted(self, positions, content=DataFileContent.POSITION_DELETES, file_format=FileFormat.PARQUET):
        """In the newest file, by a file of deletes that joins the current snapshot."""
        table = self.table
        snapshot = table.current_snapshot()
        target = next(iter(table.scan().plan_files())).file
        path = self.path / "data/deletes.parquet"
        files = [target.file_path] * len(positions) + ["file:///another.parquet"]
        pq.write_table(pa.table({"file_path": files, "pos": [*positions, 0]}), path)
        deletes = DataFile.from_args(
            content=content,
            file_path=f"file://{path}",
            file_format=file_format,
            partition=target.partition or Record(),
            record_count=len(files),
            file_size_in_bytes=path.stat().st_size,
        )
        output = table.io.new_output(f"{table.location()}/metadata/deletes.avro")
        with _DeleteManifest(table.spec(), table.schema(), output, snapshot.snapshot_id, "null") as manifest:
            manifest.add_entry(
                ManifestEntry.from_args(
                    status=ManifestEntryStatus.ADDED, snapshot_id=snapshot.snapshot_id, data_file=deletes
                )
            )
        # Under a new name, since pyiceberg remembers what a list of manifests held.
        listing = snapshot.manifest_list.replace(".avro", "-deletes.avro")
        numbers = (snapshot.snapshot_id, snapshot.parent_snapshot_id, snapshot.sequence_number)
        with write_manifest_list(2, table.io.new_output(listing), *numbers, "null") as writer:
            writer.add_manifests([manifest.to_manifest_file(), *snapshot.manifests(table.io)])
        metadata = Path(table.metadata_location.removeprefix("file://"))
        metadata.write_text(metadata.read_text().replace(snapshot.manifest_list, listing))
        table.refresh()
