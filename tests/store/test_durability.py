"""Power cuts, full disks, mounts with no hard links, and what other releases have stored."""

import errno
import json
import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from airflow_contracts import Report, StoreError, UsageError, check, load, release, replay
from airflow_contracts.base.locations import locate
from airflow_contracts.store import versioned
from airflow_contracts.store.layout import delete
from tests.kit import HEAD, PROJECT, Checked, contract, write

BODY = "tolerance: %d\ncolumns:\n  n: {type: integer, min: %d}\n  note: {type: string, pattern: '[a-z]*'}\n"
DATA = "n,note\n1,a\n-1,b\n"


@pytest.fixture
def place(tmp_path):
    return {"store": tmp_path / "store", "batch": "b"}


@pytest.fixture
def gate(tmp_path, place):
    return lambda tolerance=1: check(contract(BODY % (tolerance, 0)), write(tmp_path / "in.csv", DATA), **place)


@pytest.mark.parametrize("step", ["check", "held", "replay"])
def test_rows_and_their_folders_are_on_the_disk_before_their_report_exists(gate, place, monkeypatch, step):
    store = place["store"]
    flushed = []
    real = os.fsync
    if step == "replay":
        gate()
    before = set(store.rglob("*"))

    def reports():
        return {*store.rglob("report.json"), *store.rglob("replays/*.json")} - before

    def noting(descriptor):
        flushed.append((os.fstat(descriptor).st_ino, bool(reports())))
        real(descriptor)

    monkeypatch.setattr(os, "fsync", noting)
    replay(contract(BODY % (1, -1)), **place) if step == "replay" else gate(int(step == "check"))
    (report,) = reports()
    written = set(store.rglob("*")) - before - {report, report.with_name("committed")}
    data = {path for path in written if {"timeline", "undelivered"}.isdisjoint(path.parts)}
    assert {".csv" if step == "held" else ".parquet"} < {path.suffix for path in data}
    assert [path for path in {*data, report.parent} if (path.stat().st_ino, False) not in flushed] == []
    assert report.stat().st_ino in dict(flushed)
    assert (report.parent.stat().st_ino, True) in flushed


def test_two_tasks_may_delete_one_folder(tmp_path, monkeypatch):
    files = [write(tmp_path / "folder" / name, "") for name in "abc"]
    unlink = os.unlink

    def after_the_other_task(*arguments, **options):
        monkeypatch.undo()
        unlink(*arguments, **options)
        unlink(*arguments, **options)

    monkeypatch.setattr(os, "unlink", after_the_other_task)
    delete(locate(files[0].parent))
    assert not files[0].parent.exists()


def test_without_hard_links_no_change_is_lost(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    folder = locate(tmp_path / "counter")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: versioned.change(folder, lambda old: ({"n": old.get("n", 0) + 1}, None)), range(120)))
    assert versioned.latest(folder) == {"n": 120}
    assert len(os.listdir(folder.path)) < 210


def with_a_new_key(value):
    if isinstance(value, dict):
        return {key: with_a_new_key(member) for key, member in value.items()} | {"new": 1}
    return list(map(with_a_new_key, value)) if isinstance(value, list) else value


def test_keys_that_a_later_release_adds_are_passed_over(gate, place, sqlite):
    report = gate()
    assert Report.from_dict(with_a_new_key(report.to_dict())) == report
    for file in place["store"].rglob("*.json"):
        file.write_text(json.dumps(with_a_new_key(json.loads(file.read_text()))))
    assert load(replay(contract(BODY % (1, -1)), **place), store=place["store"], conn_id=sqlite.url, table="t") == 2


def stored_as(place, old, new):
    (file,) = place["store"].rglob("contract.yaml")
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [("tolerance", "retired_key: 1\ntolerance"), ("'[a-z]*'", "'(?=a)('"), ("owner", "runbook: ftp://x\nowner")],
)
def test_a_stored_contract_that_is_refused_today_still_serves_its_batch(gate, place, sqlite, old, new):
    gate(0)
    stored_as(place, old, new)
    report = release(contract(BODY % (0, 0)), by="a", reason="b", **place)
    assert Checked.of(report).values("n") == [1]
    assert load(report, store=place["store"], conn_id=sqlite.url, table="t") == 1


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("min: 0", "min: zero", UsageError),
        ("type: string", "type: text", StoreError),
        ("n: {", "n: {pii: a, ", StoreError),
    ],
)
def test_but_not_at_the_price_of_a_bad_row_a_column_or_a_mask(gate, place, old, new, error):
    gate(0)
    stored_as(place, old, new)
    with pytest.raises(error):
        release(contract(BODY % (0, 0)), by="a", reason="b", **place)


def with_little_room(*arguments, **options):
    """No file can grow beyond 20 kB."""
    return subprocess.run(
        [sys.executable, "-m", "airflow_contracts", *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        stderr=subprocess.PIPE,
        text=True,
        cwd=PROJECT,
        check=False,
        **options,
    )


@pytest.mark.parametrize("case", ["unique keys", "the table's rows"])
def test_a_full_temporary_folder_is_named(tmp_path, sqlite, case):
    file = write(tmp_path / "c.yaml", HEAD + "columns: {id: {type: string, unique: true}}")
    sources = [write(tmp_path / f"{part}.csv", "id\n" + "".join(f"{part}{n}\n" for n in range(9000))) for part in "ab"]
    numbers = "WITH r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 9000)"
    sqlite.run(f"CREATE TABLE t AS {numbers} SELECT hex(randomblob(16)) AS id FROM r")
    arguments = {
        "unique keys": ["check", file, *sources],
        "the table's rows": ["check", file, "--table=t", f"--conn-id={sqlite.url}", f"--store={tmp_path}/store"],
    }
    done = with_little_room(*arguments[case])
    assert done.returncode == 2
    assert done.stderr.startswith(f"Could not keep {case} in")
    assert "TMPDIR" in done.stderr
    assert [path for path in Path(tmp_path, "store").rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl", None])
def test_an_export_that_does_not_fit_says_so_and_leaves_nothing(tmp_path, place, name):
    check(contract(BODY % (9000, 0)), write(tmp_path / "in.csv", DATA + "-1,b\n" * 3000), **place)
    (out := tmp_path / "out").mkdir()
    with (tmp_path / "redirected").open("wb") as stdout:
        arguments = ["quarantine", "export", "sample", f"--store={place['store']}", "--batch=b"]
        done = with_little_room(*arguments, *([f"--output={out / name}"] if name else []), stdout=stdout)
    assert done.returncode == 2
    assert list(out.iterdir()) == []
    assert done.stderr.startswith(f"Could not write {out / name if name else 'the output'}")
    assert len(done.stderr.splitlines()) == 1


def test_a_page_is_written_through_a_link_and_keeps_the_files_mode(tmp_path, run_cli):
    (target := write(tmp_path / "target.html", "old")).chmod(0o600)
    (link := tmp_path / "link.html").symlink_to(target)
    run_cli(
        "check", write(tmp_path / "c.yaml", HEAD + BODY % (1, 0)), write(tmp_path / "in.csv", DATA), f"--html={link}"
    )
    assert link.is_symlink() is True
    assert target.stat().st_mode & 0o777 == 0o600
    assert "sample" in target.read_text()
