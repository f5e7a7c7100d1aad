"""A mapped task's batch is known by its source."""

import pytest

from airflow_contracts import File, Query, StoreError, UsageError, check
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.store.layout import Store
from airflow_contracts.store.mapped import default_batch
from tests.kit import contract, write
from tests.store.flat_history import flatten_history

WHEN = "asset_triggered__2026-10-20T09:00:00.123456+00:00_AbCdEfGh"


@pytest.fixture
def batch_of(tmp_path):
    def name(source, index=0):
        origin = Origin("dag", "gate", "run", index)
        return default_batch(Store(locate(tmp_path / "store")), "sample", origin, WHEN, source, lambda p, _: locate(p))

    return name


@pytest.fixture
def run(tmp_path, batch_of):
    def checked(source, index, batch=None):
        loaded = contract("columns: {n: {type: integer}}")
        origin = Origin("dag", "gate", "run", index)
        return check(
            loaded,
            source,
            store=tmp_path / "store",
            batch=batch or batch_of(source, index),
            runtime=Runtime(origin=origin),
        ).batch

    return checked


@pytest.fixture
def files(tmp_path):
    return [write(tmp_path / name, "n\n1\n") for name in ("a/x.csv", "b/x.csv", "c/x.csv")]


def test_sources_that_differ_in_anything_that_chooses_rows_are_different_batches(batch_of):
    sources = [
        "/in/a.xlsx",
        "/other/a.xlsx",
        File("/in/a.xlsx", sheet="May"),
        File("/in/a.xlsx", conn_id="tenant"),
        "https://127.0.0.1/a.csv?region=eu",
        "https://127.0.0.1/a.csv?region=us",
        *(f"https://127.0.0.1/a.csv?{name}={n}" for name in ("skip", "sku", "st", "pageToken", "policy") for n in "12"),
        Query("SELECT :day", "warehouse", {"day": 1}),
        Query("SELECT :day", "warehouse", {"day": 2}),
    ]
    assert len(set(map(batch_of, sources))) == len(sources)


def test_neither_the_index_nor_a_signature_is_part_of_it(batch_of):
    assert batch_of("https://127.0.0.1/a.csv?X-Amz-Signature=1", 0) == batch_of("https://127.0.0.1/a.csv?sig=2", 5)


def test_a_folder_may_change_its_index_and_its_files(run, files):
    first = run(files[0].parent, 1)
    files[0].rename(files[0].with_name("y.csv"))
    assert run(files[0].parent, 0) == first


def test_a_batch_with_an_index_in_its_id_goes_on_with_its_source(run, files, tmp_path):
    first, second = (run(files[index], index, f"dag/gate[{index}]/{WHEN}") for index in range(2))
    flatten_history(tmp_path / "store/sample")
    assert run(files[1], 0) == second  # which also migrates the history
    assert run(files[2], 1) not in (first, second)
    assert run(files[0].parent / "*.csv", 2) == first


def test_sources_that_only_look_alike_never_take_each_others_batch(run, files, tmp_path):
    write(tmp_path / "top.csv", "n\n1\n")
    sources = [tmp_path / "a/*.csv", tmp_path / "*.csv", tmp_path / "[bc]/x.csv"]
    assert len({run(source, index) for index, source in enumerate(sources)}) == 3


def test_a_glob_does_not_take_the_indexed_batch_of_a_folder_below_it(run, files, tmp_path):
    write(tmp_path / "top.csv", "n\n1\n")
    stored = run(files[0], 0, f"dag/gate[0]/{WHEN}")
    flatten_history(tmp_path / "store/sample")
    assert run(tmp_path / "*.csv", 0) != stored


def test_two_indexed_batches_of_one_file_are_not_guessed_at(run, files, tmp_path):
    for index in range(2):
        run(files[0], index, f"dag/gate[{index}]/{WHEN}")
    flatten_history(tmp_path / "store/sample")
    with pytest.raises(UsageError, match="lose or double rows"):
        run(files[0], 0)


def test_a_held_list_may_lose_its_bad_file(run, files):
    write(files[1], "n\nx\n")
    held = run(files[:2], 0)
    assert run(files[:1], 0) == held
    assert run(files[1:2], 1) != held


def test_a_list_may_grow_but_not_trade_files_that_were_published(run, files):
    first = run(files[:1], 0)
    assert run(files[:2], 0) == run(files, 1) == first
    for regrouped in (files[1:], files[0]):
        with pytest.raises(UsageError, match="lose or double rows"):
            run(regrouped, 0)


def test_a_held_list_that_grew_and_is_split_gives_two_batches(run, files):
    write(files[0], "n\nx\n")
    run(files[:1], 0), run(files[:2], 0)
    assert run(files[1], 0) != run(files[0], 1)


def test_a_file_that_is_named_another_way_stays_in_its_batch(run, files, tmp_path):
    names = [files[0], tmp_path / "a/*.csv", tmp_path / "a", tmp_path / "[a]/x.c?v", [files[0]], tmp_path / "*/x.csv"]
    assert len({run(name, index) for index, name in enumerate(names)}) == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [(["a/x.csv", "b/x.csv"], "*/x.csv"), (["*/x.csv"], "b"), (["[ab]/x.csv"], "[bc]/x.csv"), (["a", "b"], ".")],
)
def test_a_source_that_has_some_of_a_published_batch_or_all_of_two_is_refused(run, files, tmp_path, before, after):
    for index, name in enumerate(before):
        run(tmp_path / name, index)
    with pytest.raises(UsageError, match="lose or double rows"):
        run(tmp_path / after, 0)


def test_a_held_folder_may_be_split_into_its_files(run, files, tmp_path):
    write(files[1], "n\nx\n")
    held = run(tmp_path / "*/x.csv", 0)
    batches = [run(file, index) for index, file in enumerate(files)]
    assert batches[0] == held
    assert len(set(batches)) == 3


def test_a_task_does_not_read_the_notes_of_files_beside_its_own(run, batch_of, tmp_path):
    for number in range(3):
        run(write(tmp_path / f"in/shop{number}_a.csv", "n\n1\n").with_name(f"shop{number}_*.csv"), number)
    for note in (tmp_path / "store/sample/mapped").glob("*/*"):
        note.write_text('{"format": 999}')
    assert "shop3" in batch_of(tmp_path / "in/shop3_*.csv", 3)
    with pytest.raises(StoreError, match="newer"):
        batch_of(tmp_path / "in/shop*.csv", 3)


def test_a_pattern_does_not_take_over_the_batch_of_a_file_that_is_gone(run, files, tmp_path):
    first = run(files[0], 0)
    files[0].unlink()
    assert run(tmp_path / "*/x.csv", 0) != first


def test_nor_a_batch_of_which_only_some_files_are_left(run, files, tmp_path):
    run(files[:2], 0)
    files[0].unlink()
    with pytest.raises(UsageError, match="lose or double rows"):
        run(tmp_path / "*/x.csv", 0)


@pytest.mark.parametrize(
    ("files", "names", "batches"),
    [
        (["in/r1.csv", "in/r[1].csv"], ["in/r1.csv", "in/r[1].csv"], 2),
        (["in/_late/a.csv", "in/b.csv"], ["in/_late", "in"], 2),
        (["in[eu]/a.csv"], ["in[eu]/a.csv", "in[eu]/*.csv"], 1),
        (["in/a.csv"], ["in/a.csv", "in//a.csv", "in/./a.csv"], 1),
    ],
)
def test_sources_are_compared_by_the_files_that_they_really_have(run, tmp_path, files, names, batches):
    for file in files:
        write(tmp_path / file, "n\n1\n")
    assert len({run(f"file://{tmp_path}/{name}", index) for index, name in enumerate(names)}) == batches
