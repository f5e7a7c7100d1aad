"""A table's files are never read as plain files, and its current version is never guessed."""

import gzip
import shutil
import sys
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from airflow_contracts import File, UsageError
from airflow_contracts.base.locations import Location, locate
from tests.connectors.lakehouse.tables import Iceberg
from tests.kit import write

N = "columns: {n: {type: integer}}"
ROWS = pa.table({"n": [1, 2], "shop": ["us", "us"]})


def test_no_way_of_naming_a_tables_files_reads_them(gate, make, tmp_path):
    table = make(ROWS, "shop")
    file = next(table.path.rglob("*.parquet"))
    other = write(tmp_path / "other.parquet", ROWS)
    (tmp_path / "link").symlink_to(file.parent)
    globs = [f"{table.path}/{end}" for end in ("**", "*", "**/*.parquet")]
    globs.append(next(table.path.rglob("*.json")).with_name("*.json"))
    folders = [file.parent, table.path.parent, tmp_path / "link"]
    for source in (*globs, *folders, file, File(file, format="parquet"), [other, table.path], [table.path] * 2):
        with pytest.raises(UsageError, match=f"part of the {table.format} table {table.path},"):
            gate(N, source)
    with pytest.raises(UsageError, match="Take it out of the list"):
        gate(N, [other, File(table.path, where="n = 1")])


@pytest.mark.parametrize(
    ("name", "marker", "data"),
    [
        ("Hudi", ".hoodie/hoodie.properties", "us/a.parquet"),
        ("Paimon", "schema/schema-0", "bucket-0/data-a.parquet"),
        ("Hive ACID", "_orc_acid_version", "delta_0000001_0000001_0000/000000_0.parquet"),
        ("Hive ACID", "_orc_acid_version", "base_0000005/000000_0.csv"),
        ("DuckLake", "_none", f"main/ducklake-{uuid.UUID(int=1)}.parquet"),
    ],
)
def test_other_formats_are_refused_by_name(gate, tmp_path, name, marker, data):
    write(tmp_path / "lake/t" / marker, "")
    file = write(tmp_path / "lake/t" / data, ROWS)
    for source in (tmp_path / "lake/t", tmp_path / "lake", file.parent, f"{tmp_path}/lake/t/*/*", [file]):
        with pytest.raises(UsageError, match=f"is a {name} table"):
            gate(N, source)


class OneFolder(MemoryFileSystem):
    """A connection that may look at nothing outside the folder that it is meant for."""

    def info(self, path, **options):
        if "/meant" not in path:
            raise PermissionError(path)
        return super().info(path, **options)


@pytest.fixture
def unseen(gate, tmp_path):
    """Checks a file in a folder above which the connection may not look."""

    def check(file):
        folder = Location(OneFolder(), f"/{tmp_path.name}/meant")
        MemoryFileSystem().pipe_file((folder / file.name).path, file.read_bytes())
        return gate(N, "folder", locate=lambda *place: folder if place[0] == "folder" else locate(*place))

    return check


def test_a_data_file_shows_a_table_that_cannot_be_seen(gate, unseen, make, tmp_path):
    table = make(ROWS)
    file = next(table.path.rglob("*.parquet"))
    with pytest.raises(UsageError, match=f"written for a {table.format} table"):
        unseen(file)
    assert gate(N, write(tmp_path / "copy" / file.name, file.read_bytes())).values("n") == [1, 2]


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("Iceberg", ROWS.replace_schema_metadata({"iceberg.schema": "{}"})),
        ("Delta", ROWS.rename_columns(["n", f"col-{uuid.UUID(int=1)}"])),
        ("Hudi", ROWS.replace_schema_metadata({"hoodie_min_record_key": "1"})),
    ],
)
def test_what_java_writers_leave_shows_a_table_too(unseen, tmp_path, name, rows):
    pq.write_table(rows, tmp_path / "a.parquet")
    with pytest.raises(UsageError, match=f"written for a {name} table"):
        unseen(tmp_path / "a.parquet")


def test_a_plain_file_is_read_though_nothing_above_it_can_be_seen(unseen, tmp_path):
    file = write(tmp_path / f"00000-0-{uuid.UUID(int=1)}.parquet", ROWS)
    assert unseen(file).values("n") == [1, 2]
    assert unseen(write(file, b"PAR1")).failed == {"readable": 1}


def test_folders_that_only_look_like_a_tables_are_files(gate, tmp_path):
    for name in ("metadata", "schema", "data", "delta_20261019_20261020", "base_1"):
        write(tmp_path / "in" / name / "a.parquet", ROWS)
    write(tmp_path / "in/metadata/a.metadata.json", '{"n": 3}')
    assert gate(N, tmp_path / "in").report.rows.total == 11


def test_a_missing_extra_is_named_with_its_command(gate, make, monkeypatch):
    table = make(ROWS)
    extra = table.format.lower()
    monkeypatch.delitem(sys.modules, f"airflow_contracts.connectors.lakehouse.{extra}", raising=False)
    for library in ("deltalake", "pyiceberg"):
        monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(UsageError, match=rf'pip install "airflow-contracts\[{extra}\]"'):
        gate(N, table.path)


@pytest.mark.parametrize("option", [{"format": "csv"}, {"sheet": "May"}, {"ready": "_SUCCESS"}])
def test_a_table_refuses_the_options_of_files(gate, make, option):
    with pytest.raises(UsageError, match=f"takes no {next(iter(option))}"):
        gate(N, File(make(ROWS).path, **option))


def test_a_table_whose_first_commit_is_under_way_has_not_arrived(gate, tmp_path):
    write(tmp_path / "t/a.parquet", ROWS)
    with pytest.raises(FileNotFoundError, match="no Delta table"):
        gate(N, File(tmp_path / "t", format="delta"))
    (tmp_path / "t/_delta_log").mkdir()
    with pytest.raises(FileNotFoundError, match="no commit yet"):
        gate(N, tmp_path / "t")


def metadata_of(table):
    return Path(table.table.metadata_location.removeprefix("file://"))


def test_an_iceberg_table_is_read_as_its_metadata_file_has_it(gate, tmp_path):
    table = Iceberg(tmp_path, ROWS)
    earlier = metadata_of(table)
    table.delete("n = 1")
    result = gate(N, earlier)
    assert result.values("n") == [1, 2]
    assert result.report.sources == (str(table.path),)


def test_a_read_from_an_iceberg_folder_names_its_metadata_file(gate, tmp_path):
    table = Iceberg(tmp_path, ROWS)
    assert metadata_of(table).name in gate(N, table.path).report.notices[0]
    assert gate(N, metadata_of(table)).report.notices == ()


def test_a_hadoop_tables_hint_may_lag_behind_its_commit(gate, tmp_path):
    table = Iceberg(tmp_path, ROWS)
    table.delete("n = 1")
    for number, file in enumerate(sorted(table.path.glob("metadata/*.json")), 8):
        write(file.with_name(f"v{number}.gz.metadata.json"), gzip.compress(file.read_bytes()))
        file.unlink()
    write(table.path / "metadata/version-hint.text", "9\n")
    assert gate(N, table.path).values("n") == [2]


def rival_commit(table):
    file = metadata_of(table)
    shutil.copy(file, file.with_name(f"{file.name[:5]}-{uuid.uuid4()}.metadata.json"))


def hint_at_another(table):
    write(table.path / "metadata/version-hint.text", min(table.path.glob("metadata/*.json")).name)


def made_again(table):
    table.catalog.drop_table("shop.orders")
    table.table = table.catalog.create_table("shop.orders", ROWS.schema)
    table.table.append(ROWS[1:])


def made_again_after_tidying(table):
    for file in sorted(table.path.glob("metadata/*.json"))[:2]:
        file.unlink()
    made_again(table)


def failed_commit(table):
    file = metadata_of(table)
    text = file.read_text().replace(table.table.current_snapshot().manifest_list, f"file://{file.parent}/snap-1.avro")
    write(file.with_name(f"00009-{uuid.uuid4()}.metadata.json"), text)


@pytest.mark.parametrize(
    "confuse", [rival_commit, failed_commit, hint_at_another, made_again, made_again_after_tidying]
)
def test_an_ambiguous_iceberg_folder_is_refused(gate, tmp_path, confuse):
    table = Iceberg(tmp_path, ROWS)
    table.delete("n = 1")
    confuse(table)
    with pytest.raises(UsageError, match="is current cannot be told"):
        gate(N, table.path)
    assert gate(N, metadata_of(table)).values("n") == [2]


def test_a_commit_that_lost_long_ago_is_no_ambiguity(gate, tmp_path):
    table = Iceberg(tmp_path, ROWS)
    rival_commit(table)
    table.delete("n = 1")
    assert gate(N, table.path).values("n") == [2]
