"""A table is read at one version, with exactly the rows that it has."""

import json
import shutil
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFileContent, FileFormat
from pyiceberg.types import LongType, StringType

from airflow_contracts import File, SourceError, UsageError, release, replay
from tests.connectors.lakehouse.tables import Delta, Iceberg
from tests.kit import HEAD, Checked, contract, write

N = "columns: {n: {type: integer}}"


def numbers(*values, **others):
    return pa.table({"n": pa.array(values, pa.int64()), **others})


def rows_of(result):
    return sorted(result.accepted.to_pylist(), key=lambda row: row["n"])


def test_only_the_rows_of_one_version_are_read_and_the_report_names_it(gate, make):
    table = make(numbers(1, 2, 3, 4, state=["new"] * 4))
    first = table.version
    table.delete("n = 2")
    table.update(numbers(3, state=["paid"]), "n")
    for source in (table.path, f"{table.path}/", [File(table.path, format=table.format.lower())]):
        result = gate(N, source)
        assert rows_of(result) == [{"n": 1, "state": "new"}, {"n": 3, "state": "paid"}, {"n": 4, "state": "new"}]
        assert result.report.position == table.version
        assert result.report.sources == (str(table.path),)
    for version in (first, int(first)):
        earlier = gate(N, File(table.path, version=version))
        assert earlier.values("n") == [1, 2, 3, 4]
        assert earlier.report.position == first


def test_a_commit_during_a_check_changes_nothing(gate, make):
    table = make(numbers(*range(100)))
    version = table.version

    def commit_once(_done, _total):
        if table.version == version:
            table.delete("n > 50")

    result = gate(N, table.path, chunk_bytes=200, progress=commit_once)
    assert table.version != version
    assert result.values("n") == list(range(100))
    assert result.report.position == version


def test_files_are_read_oldest_first(gate, make):
    table = make(numbers(0))
    for n in range(1, 5):
        table.append(numbers(n))
    assert gate(N, table.path).values("n") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("chunk_bytes", [100, 10**6])
def test_rows_that_are_only_marked_as_deleted_are_left_out(gate, make, chunk_bytes):
    table = make(numbers(-1, place=["a b%20/é"]), "place")
    table.append(numbers(*range(100), place=["a b%20/é"] * 100))
    gone = [0, 7, 8, 63, 64, 98]
    table.mark_deleted(gone)
    assert gate(N, table.path, chunk_bytes=chunk_bytes).values("n") == [n for n in range(-1, 100) if n not in gone]
    assert gate(N, File(table.path, where="n BETWEEN 6 AND 9"), chunk_bytes=chunk_bytes).values("n") == [6, 9]


@pytest.mark.parametrize(
    "value",
    ["a b%/é=:+", 7, True, date(2026, 10, 20), datetime(2026, 10, 20, 1, 2, 3, 456789, UTC), Decimal("1.50")],
    ids=lambda value: type(value).__name__,
)
def test_a_partition_is_a_column(gate, make, value):
    rows = numbers(1, 2, part=[value, None])
    assert rows_of(gate(N, make(rows, "part").path)) == rows.to_pylist()


def test_nested_values_and_added_columns_are_read_and_kept(gate, make, store):
    old = numbers(
        1,
        2,
        buyer=[{"name": "Ani"}, None],
        lines=[[{"sku": "a"}, None], []],
        codes=[None, [1, None]],
        tags=pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int64())),
    )
    table = make(old)
    table.append(numbers(3, buyer=[{"name": "Budi", "age": 30}], lines=[[{"sku": "b", "count": 2}]], note=["x"]))
    expected = [
        {
            "n": 1,
            "buyer": {"name": "Ani", "age": None},
            "lines": [{"sku": "a", "count": None}, None],
            "codes": None,
            "tags": [("k", 1)],
            "note": None,
        },
        {"n": 2, "buyer": None, "lines": [], "codes": [1, None], "tags": None, "note": None},
        {
            "n": 3,
            "buyer": {"name": "Budi", "age": 30},
            "lines": [{"sku": "b", "count": 2}],
            "codes": None,
            "tags": None,
            "note": "x",
        },
    ]
    assert rows_of(gate(N, table.path, chunk_bytes=1)) == expected
    assert gate(N + "\nrow_count: {min: 9}", table.path).report.verdict == "failed"
    assert rows_of(Checked.of(replay(contract(N), store=store, batch="b"))) == expected


def test_iceberg_columns_are_followed_through_renames_drops_and_widening(gate, tmp_path):
    key = uuid.uuid4()
    old = {"id": pa.array([1], pa.int32()), "n": ["old"], "gone": ["secret"], "buyer": [{"a": 1, "b": 2}]}
    table = Iceberg(tmp_path, pa.table(old | {"key": pa.array([key.bytes], pa.uuid())}))
    with table.table.update_schema() as schema:
        schema.rename_column("n", "label").delete_column("gone").rename_column("buyer.a", "c")
    with table.table.update_schema() as schema:
        schema.rename_column("id", "n").add_column("gone", StringType())
    with table.table.update_schema() as schema:
        schema.update_column("n", LongType())
    result = gate("columns: {n: {type: integer}, key: {type: string}}", File(table.path, where="n = 1"))
    assert rows_of(result) == [{"n": 1, "label": "old", "buyer": {"c": 1, "b": 2}, "gone": None, "key": str(key)}]
    assert gate("columns: {id: {type: integer}}", File(table.path, version=table.version)).values("gone") == ["secret"]


def test_iceberg_files_that_were_added_without_ids_are_read_by_the_name_mapping(gate, tmp_path):
    rows = numbers(1, name=["Ani"], buyer=[{"a": 1}])
    table = Iceberg(tmp_path / "lake", rows[:0])
    table.table.add_files([str(write(tmp_path / "elsewhere.parquet", rows))])
    with table.table.update_schema() as schema:
        schema.rename_column("name", "called")
    assert rows_of(gate(N, table.path)) == [{"n": 1, "called": "Ani", "buyer": {"a": 1}}]
    table.table.transaction().remove_properties("schema.name-mapping.default").commit_transaction()
    with pytest.raises(SourceError, match="no name mapping"):
        gate(N, table.path)


@pytest.mark.parametrize("mode", ["name", "id"])
def test_delta_columns_are_followed_through_column_mapping(gate, tmp_path, mode):
    def stored(name, kind, number):
        return pa.field(name if mode == "name" else f"other-{name}", kind, metadata={"PARQUET:field_id": str(number)})

    def mapped(name, kind, physical, number):
        metadata = {"delta.columnMapping.physicalName": physical, "delta.columnMapping.id": number}
        return {"name": name, "type": kind, "nullable": True, "metadata": metadata}

    table = Delta(tmp_path, numbers(0, day=["x"])[:0], "day")
    buyer = pa.struct([stored("a", pa.int64(), 4)])
    schema = pa.schema([stored("n", pa.string(), 1), stored("id", pa.int32(), 2), stored("buyer", buyer, 3)])
    file = write(table.path / "ab/1.parquet", pa.table([["old"], [1], [(5,)]], schema=schema))
    fields = [
        mapped("label", "string", "n", 1),
        mapped("n", "long", "id", 2),
        mapped("client", {"type": "struct", "fields": [mapped("age", "long", "a", 4)]}, "buyer", 3),
        mapped("date", "date", "day", 5),
        mapped("buyer", "string", "col-new", 6),
    ]
    changed = {
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": ["date"],
        "configuration": {"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": "6"},
    }
    added = {"path": "ab/1.parquet", "size": file.stat().st_size, "modificationTime": 1, "dataChange": True}
    statistics = json.dumps({"numRecords": 1, "minValues": {"id": 1}, "maxValues": {"id": 1}})
    table.require("columnMapping", "typeWidening")
    table.commit(
        {"metaData": table.actions("metaData")[-1] | changed},
        {"add": added | {"partitionValues": {"day": "2026-10-20"}, "stats": statistics}},
    )
    expected = [{"n": 1, "label": "old", "client": {"age": 5}, "date": date(2026, 10, 20), "buyer": None}]
    assert rows_of(gate(N, File(table.path, where="n = 1 AND date = '2026-10-20'"))) == expected


def test_times_that_spark_writes_as_int96_are_exact(gate, tmp_path):
    rows = numbers(1, 2, at=[datetime(1500, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 1, 2, 3, 4, UTC)])
    table = Delta(tmp_path, rows)
    pq.write_table(rows, next(table.path.glob("*.parquet")), use_deprecated_int96_timestamps=True, store_schema=False)
    assert rows_of(gate(N, table.path)) == rows.to_pylist()


def test_what_cannot_be_read_is_refused_by_name(gate, tmp_path):
    equality = Iceberg(tmp_path / "a", numbers(1))
    equality.mark_deleted([0], DataFileContent.EQUALITY_DELETES)
    vectors = Iceberg(tmp_path / "b", numbers(1))
    vectors.mark_deleted([0], file_format=FileFormat.PUFFIN)
    variant = Delta(tmp_path / "c", numbers(1))
    variant.require("variantType")
    metadata = variant.actions("metaData")[-1]
    variant.commit({"metaData": metadata | {"schemaString": metadata["schemaString"].replace("long", "variant")}})
    unknown = Delta(tmp_path / "d", numbers(1))
    unknown.require("teleporting")
    for table, name in [(equality, "equality deletes"), (vectors, "deletion vectors"), (variant, "variant")]:
        with pytest.raises(UsageError, match=f"{name}, which cannot be read"):
            gate(N, table.path)
    with pytest.raises(UsageError, match="teleporting"):
        gate(N, unknown.path)


def test_an_empty_table_is_judged_as_an_empty_parquet_file_is(gate, make, tmp_path, store):
    table = make(numbers())
    file = write(tmp_path / "empty.parquet", numbers())
    for body in (N + "\nrow_count: {min: 0}", "columns: {m: {type: integer, required: true}}", N):
        expected = gate(body, file, "file")
        result = gate(body, table.path)
        assert result.report.verdict == expected.report.verdict
        assert result.failed == expected.failed
    assert replay(contract(N + "\nrow_count: {min: 0}"), store=store, batch="b").verdict == "passed"


def test_a_held_batch_outlives_its_table(gate, make, store):
    table = make(numbers(1, -2, 3, 4, day=[date(2026, 10, 20)] * 3 + [date(2026, 10, 21)]), "day")
    table.delete("n = 3")
    version = table.version
    source = File(table.path, where="day = '2026-10-20'")
    for batch in ("released", "replayed"):
        assert gate("columns: {n: {type: integer, min: 0}}", source, batch).report.verdict == "failed"
    shutil.rmtree(table.path)
    released = release(contract(N), store=store, batch="released", by="Ani", reason="known")
    assert rows_of(Checked.of(released)) == [{"n": 1, "day": date(2026, 10, 20)}]
    replayed = replay(contract(N), store=store, batch="replayed")
    assert Checked.of(replayed).values("n") == [1, -2]
    assert replayed.position == version


def test_aliases_and_the_folders_above_a_table_are_the_same_in_a_check_and_a_replay(gate, tmp_path, store):
    table = Delta(tmp_path / "tenant=acme", pa.table({"number": [1, -2]}))
    body = "tolerance: %s\ncolumns: {n: {type: integer, min: %d, aliases: [number]}, tenant: {type: string}}"
    expected = [{"n": -2, "tenant": "acme"}, {"n": 1, "tenant": "acme"}]
    mended = contract(body % ("0%", -2))
    assert rows_of(gate(mended, table.path)) == expected
    for tolerance, replayed in (("0%", expected), ("50%", expected[:1])):
        gate(body % (tolerance, 0), table.path)
        assert rows_of(Checked.of(replay(mended, store=store, batch="b"))) == replayed


def test_checking_a_held_batch_again_reads_the_mended_table(gate, make):
    table = make(numbers(1, -2))
    body = "columns: {n: {type: integer, min: 0}}"
    assert gate(body, table.path).report.verdict == "failed"
    table.delete("n < 0")
    assert gate(body, table.path).values("n") == [1]


def test_a_quarantined_row_is_replayed_with_its_types(gate, make, store):
    rows = numbers(1, -2, at=[datetime(2026, 10, 20, 1, 2, 3, 4, UTC)] * 2, price=[Decimal("1.50")] * 2)
    table = make(rows)
    body = """
tolerance: 50%%
columns: {n: {type: integer, min: %d}, at: {type: timestamp}, price: {type: decimal, precision: 3, scale: 2}}
"""
    assert gate(body % 0, table.path).bad == {2: ["n.range"]}
    shutil.rmtree(table.path)
    assert rows_of(Checked.of(replay(contract(body % -2), store=store, batch="b"))) == rows.to_pylist()[1:]


@pytest.mark.parametrize("harm", [lambda file: file.unlink(), lambda file: file.write_bytes(b"PAR1")])
def test_a_lost_or_damaged_data_file_is_a_fault(gate, make, harm):
    table = make(numbers(1, buyer=["budi"]), "buyer")
    file = next(table.path.rglob("*.parquet"))
    harm(file)
    with pytest.raises(SourceError, match=file.name) as fault:
        gate(N, table.path)
    assert "budi" not in str(fault.value)


def test_a_copy_of_a_table_reads_its_own_files(gate, make, tmp_path):
    table = make(numbers(1, 2))
    table.mark_deleted([0])
    moved = shutil.move(table.path, tmp_path / "a copy%20[é]#")
    (tmp_path / "link").symlink_to(moved)
    assert gate(N, moved).values("n") == [2]
    assert gate(N, tmp_path / "link").values("n") == [2]


def test_versions_that_do_not_exist_are_named(gate, tmp_path):
    delta = Delta(tmp_path / "a", numbers(1))
    delta.append(numbers(2))
    delta.table.create_checkpoint()
    (delta.path / f"_delta_log/{0:020}.json").unlink()
    iceberg = Iceberg(tmp_path / "b", numbers(1))
    iceberg.table.manage_snapshots().create_tag(int(iceberg.version), "audited").commit()
    iceberg.append(numbers(2))
    assert gate(N, delta.path).values("n") == [1, 2]
    assert gate(N, File(iceberg.path, version="audited")).values("n") == [1]
    for table, version, error, words in [
        (delta, 2, SourceError, "no version 2 yet"),
        (delta, 0, UsageError, "no longer goes back to version 0"),
        (delta, "", UsageError, "a whole number"),
        (delta, -1, UsageError, "a whole number"),
        (iceberg, 12, UsageError, 'no snapshot, branch or tag "12"'),
    ]:
        with pytest.raises(error, match=words):
            gate(N, File(table.path, version=version))


def test_references_to_a_table_leave_out_its_deleted_rows(gate, make):
    table = make(numbers(1, 2))
    table.delete("n = 2")
    body = f"tolerance: 50%\ncolumns: {{n: {{type: integer, references: {{file: '{table.path}'}}}}}}"
    assert gate(body, [{"n": 1}, {"n": 2}]).bad == {2: ["n.references"]}


def test_the_commands_take_a_table_and_show_its_version(run_cli, make, tmp_path):
    table = make(numbers(1, 2, 3))
    first = table.version
    table.delete("n = 1")
    drafted = run_cli("init", table.path, "--owner", "checkout")
    assert "name: orders" in drafted
    assert run_cli("check", write(tmp_path / "drafted.yaml", drafted), table.path, "--json")["rows"]["total"] == 2
    file = write(tmp_path / "sample.yaml", HEAD + N)
    page = tmp_path / "page.html"
    said = run_cli("check", file, table.path, "--table-version", first, "--where", "n < 2", "--html", page)
    assert "Of 1 row," in said
    assert f"at version {first}" in said
    assert f"version</dt><dd><code>{first}</code>" in page.read_text()
