"""What is written, where, and in which order."""

import json
import shutil
from pathlib import Path

import fsspec
import pandas as pd
import pyarrow as pa
import pytest
from fsspec.implementations.local import LocalFileSystem

from airflow_contracts import SourceError, StoreError, UsageError, check
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.base.secrets import without_secrets
from airflow_contracts.store import accepted
from airflow_contracts.store.layout import Store
from tests.kit import Checked, arguments, checked, contract, write

CONTRACT = contract("tolerance: 1\ncolumns: {id: {type: string}, n: {type: integer, min: 0}}")
GOOD = "id,n\na,1\n"
PARTIAL = "id,n\na,1\nb,-1\n"
BAD = "id,n\r\na,1\r\nb,-1\r\nc,-2"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def run(tmp_path, store):
    return lambda data, name="in.csv", **options: check(
        CONTRACT, write(tmp_path / name, data), store=store, **arguments(options)
    )


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file() and "~" not in path.name)


def test_without_a_store_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = check(CONTRACT, write(tmp_path / "in.csv", PARTIAL))
    assert report.verdict == "partial"
    assert report.accepted is None
    assert report.quarantine is None
    assert files_in(tmp_path) == ["in.csv"]


def test_the_report_is_written_last(run, monkeypatch):
    written = []
    real = LocalFileSystem._open

    def noting(self, path, mode="rb", **options):
        file = real(self, path, mode, **options)
        written.extend([Path(path).name] * ("w" in mode))
        return file

    monkeypatch.setattr(LocalFileSystem, "_open", noting)
    run(PARTIAL)
    history = [name for name in written[:-2] if "~" in name]
    assert [name for name in written if name not in history] == [
        "contract.yaml",
        "quarantine.jsonl",
        "profile.json",
        "part-000000.parquet",
        "gx_result.json",
        "sources.json",
        "report.json",
        "committed",
    ]
    assert len(history) == 3


def test_a_failed_batch_keeps_its_source_and_no_accepted_rows(run, store, monkeypatch):
    monkeypatch.setattr(accepted, "_PART_BYTES", 1)
    report = run(BAD, chunk_bytes=6)
    assert Path(report.held_source, "in.csv").read_bytes() == BAD.encode()
    assert files_in(store) == [
        "committed",
        "contract.yaml",
        "gx_result.json",
        "in.csv",
        "profile.json",
        "quarantine.jsonl",
        "report.json",
        "sources.json",
    ]


def test_a_file_that_breaks_late_leaves_only_its_copy(run, store):
    report = run(PARTIAL.encode() * 100_000 + b"\xff", chunk_bytes=2**19)
    assert report.verdict == "failed"
    assert report.rows is None
    assert "not in the encoding utf-8" in report.summary
    assert files_in(store) == ["committed", "contract.yaml", "gx_result.json", "in.csv", "report.json", "sources.json"]


def test_observing_keeps_the_bad_rows_and_publishes_nothing(run, store):
    report = run(PARTIAL, mode="observe")
    assert report.verdict == "partial"
    assert report.accepted is None
    assert files_in(store) == [
        "committed",
        "contract.yaml",
        "gx_result.json",
        "profile.json",
        "quarantine.jsonl",
        "report.json",
        "sources.json",
    ]


def test_checking_again_supersedes_and_deletes_nothing(run, store):
    first = run(PARTIAL, batch="b")
    second = run(BAD, batch="b")
    assert list(Store(locate(store)).reports("sample", "b")) == [second, first]
    assert Checked.of(first).values("id") == ["a"]


def test_a_moved_store_opens_and_a_torn_report_does_not_count(run, store, tmp_path):
    run(PARTIAL, batch="b")
    torn = Path(run(GOOD, batch="b").accepted).with_name("report.json")
    torn.write_text(torn.read_text()[:50])
    moved = shutil.move(store, tmp_path / "moved")
    (current,) = Store(locate(moved)).reports("sample", "b")
    assert Checked.of(current).bad == {2: ["n.range"]}


def test_no_batch_id_leaves_the_store_or_shares_a_folder(run, store):
    ids = [
        "../x",
        "a/b",
        "a-b",
        "a_b",
        "A-B",
        ".",
        "..",
        "x=1",
        "_x",
        "manual__2026-10-20T09:00:00+00:00",
        "é" * 300,
        "[*]",
    ]
    reports = [run(GOOD, batch=batch) for batch in ids]
    folders = [Path(report.accepted).resolve().parent.parent for report in reports]
    assert {folder.parent for folder in folders} == {store / "sample" / "batches"}
    assert len({folder.name.lower() for folder in folders}) == len(ids)
    assert all(pd.read_parquet(report.accepted).to_dict("list") == {"id": ["a"], "n": [1]} for report in reports)


def test_one_task_may_not_supersede_anothers_batch(run):
    run(GOOD, batch="b", origin=Origin("dag", "gate", "run 1", 0))
    run(GOOD, batch="b", origin=Origin("dag", "gate", "run 2", 1))
    run(GOOD, batch="b")
    for other in (
        Origin("dag", "other", "run 2", 1),
        Origin("other", "gate", "run 2", 1),
        Origin("dag", "gate", "run 2", 0),
    ):
        with pytest.raises(UsageError, match=r"belongs to the task dag\.gate\[1\]"):
            run(GOOD, "other.csv", batch="b", origin=other)


def test_pandas_reads_large_integers_beside_a_null(run):
    assert pd.read_parquet(run("id,n\na,\nb,9007199254740993\n").accepted)["n"].tolist() == [pd.NA, 9007199254740993]


def test_pandas_reads_undeclared_large_integers_too(run):
    table = pa.table({"id": ["a", "b"], "n": [1, 2], "more": [None, 9007199254740993]})
    assert pd.read_parquet(run(table, "in.parquet").accepted)["more"].tolist() == [pd.NA, 9007199254740993]


def test_parts_share_one_schema_when_a_json_key_comes_late(monkeypatch):
    monkeypatch.setattr(accepted, "_PART_BYTES", 1)
    lines = [{"n": n} for n in range(11)] + [{"n": 11, "late": "x"}]
    result = checked("columns: {n: {type: integer}}", "\n".join(map(json.dumps, lines)), "in.jsonl", chunk_bytes=36)
    assert result.accepted.to_pydict() == {"n": list(range(12)), "late": [None] * 11 + ["x"]}


def test_a_store_that_cannot_be_written_is_a_clear_fault(run, store):
    store.write_text("a file")
    with pytest.raises(StoreError, match="Could not write"):
        run(GOOD)


def test_a_source_that_changes_meanwhile_is_a_fault_and_leaves_nothing(run, store, tmp_path):
    with pytest.raises(SourceError, match="changed while"):
        run(PARTIAL, progress=lambda *_: write(tmp_path / "in.csv", GOOD))
    assert files_in(store) == []


def test_source_and_store_may_be_on_any_fsspec_file_system(tmp_path):
    root = f"memory://{tmp_path.name}"
    fsspec.filesystem("memory").pipe(f"{root}/in.csv", PARTIAL.encode())
    report = check(CONTRACT, f"{root}/in.csv", store=f"{root}/store")
    assert pd.read_parquet(report.accepted)["id"].tolist() == ["a"]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        *((f"x://me:{password}@host:1/a", "x://host:1/a") for password in ("a/b", "a b", "a@b", "123")),
        *((url, url) for url in ("x://host:1/a@b", "x://[::1]:1/a@b", "abfss://lake@acct.dfs.core.windows.net/a")),
    ],
)
def test_an_address_is_shown_without_its_password(url, shown):
    assert without_secrets(url) == shown
