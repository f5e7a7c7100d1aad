"""Globs, folders and lists; compression; and files that are still arriving."""

import gzip
import time
from pathlib import Path

import pyarrow as pa
import pytest

from airflow_contracts import File, SourceError, check
from airflow_contracts.gate.freshness import look
from tests.kit import AS_OF, Checked, checked, contract, write

CONTRACT = contract("tolerance: 1\ncolumns: {id: {type: integer, unique: true}, note: {type: string}}")
ONE = "id,note\n1,a\n"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "landing [new]"


@pytest.mark.parametrize("way", ["folder", "glob", "list"])
def test_files_are_one_batch_in_a_stable_order(folder, tmp_path, way):
    files = [
        write(folder / "part-1.CSV", "id,note,more\n1,a,x\n"),
        write(folder / "part-2.tsv.gz", gzip.compress(b"Title\nNOTE\tID\nb\t2\nagain\t1\n")),
        write(folder / "part-10.ndjson.zst", pa.compress(b'{"id": 3}', "zstd", asbytes=True)),
        write(folder / "part-11" / "0.parquet", pa.table({"id": [4], "MORE": [7], "note": ["d"]})),
    ]
    for marker in ("_SUCCESS", ".part-1.CSV.crc", "part-1.CSV.md5", "part.done", "_logs/a.csv", "~$open.xlsx"):
        write(folder / marker, "x")
    source = {"folder": folder, "glob": f"{folder}/*", "list": [*files, files[0]]}[way]
    result = Checked.of(check(CONTRACT, source, store=tmp_path / "store"))
    assert result.accepted.to_pydict() == {
        "id": [1, 2, 3, 4],
        "note": ["a", "b", None, "d"],
        "more": ["x", None, None, "7"],
    }
    assert [(record["row"], record["file"]) for record in result.quarantined] == [(3, str(files[1]))]
    assert result.report.title_lines == 1


def test_one_bad_file_holds_the_batch_and_all_are_kept(folder, tmp_path):
    write(folder / "a/in.csv", ONE), write(folder / "b/in.csv", "id,remark\n2,b\n")
    report = check(CONTRACT, folder, store=tmp_path / "store")
    assert report.verdict == "failed"
    assert [path.read_text() for path in sorted(Path(report.held_source).iterdir())] == [ONE, "id,remark\n2,b\n"]


def test_a_path_that_exists_is_no_pattern(folder):
    write(folder / "a1.csv", ONE + "2,b\n")
    assert check(CONTRACT, write(folder / "a[1].csv", ONE)).rows.total == 1


def test_the_format_can_be_named_and_compression_is_seen():
    assert checked(CONTRACT, gzip.compress(ONE.encode()), "export", {"format": "CSV"}).values("id") == [1]


def test_gzip_members_that_were_joined_are_all_read():
    assert checked(CONTRACT, gzip.compress(ONE.encode()) + gzip.compress(b"2,b\n"), "in.csv.gz").values("id") == [1, 2]


@pytest.mark.parametrize("lost", [1, 8, 500])
@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_compressed_data_that_is_cut_short_fails_readable(codec, lost):
    whole = pa.compress(("id,note\n" + "".join(f"{n},a\n" for n in range(9000))).encode(), codec, asbytes=True)
    assert "cut short" in checked(CONTRACT, whole[:-lost], "in.csv.gz").rule("readable").message


BY_TIME = contract("freshness: {max_age: 1h}\ncolumns: {id: {type: integer}, note: {type: string}}")


def test_nothing_is_released_before_the_ready_marker(folder):
    write(folder / "a.csv", ONE)
    source = File(f"{folder}/*", ready="finished.txt")
    assert "not ready" in look(BY_TIME, source, AS_OF).message
    with pytest.raises(SourceError, match=r"finished\.txt does not exist"):
        check(BY_TIME, source)
    write(folder / "finished.txt", "")
    assert look(BY_TIME, source, AS_OF, settle=10**6).fresh
    assert check(BY_TIME, source).rows.total == 1


@pytest.mark.parametrize("name", ["b.csv.part", "_temporary/0/b.csv"])
def test_a_file_that_is_being_written_holds_the_folder_back(folder, name):
    write(folder / "a.csv", ONE), write(folder / name, ONE)
    assert "still being written" in look(BY_TIME, folder, AS_OF).message


@pytest.mark.parametrize("name", ["a.csv", "b.csv"], ids=["growing", "appearing"])
def test_files_that_are_still_changing_are_not_released(folder, monkeypatch, name):
    write(folder / "a.csv", ONE)
    with monkeypatch.context() as patch:
        patch.setattr(time, "sleep", lambda _: write(folder / name, ONE + "2,b\n"))
        assert "still appearing or growing" in look(BY_TIME, folder, AS_OF, settle=10**6).message
    assert look(BY_TIME, folder, AS_OF, settle=0.1).fresh
