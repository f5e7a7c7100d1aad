"""A mapped task's batch is known by its source."""

import pytest

from airflow_contracts import File, Query, UsageError, check
from airflow_contracts.locations import locate
from airflow_contracts.report import Origin
from airflow_contracts.store.layout import Store
from airflow_contracts.store.ownership import default_batch
from tests.kit import contract, write

WHEN = "2026-10-20T09:00:00+00:00"


@pytest.fixture
def batch_of(tmp_path):
    def name(source, index=0):
        origin = Origin("dag", "gate", "run", index)
        return default_batch(Store(locate(tmp_path / "store")), "sample", origin, WHEN, source, lambda p, _: locate(p))

    return name


@pytest.fixture
def run(tmp_path, batch_of):
    def checked(source, index, batch=None):
        loaded, origin = contract("columns: {n: {type: integer}}"), Origin("dag", "gate", "run", index)
        return check(
            loaded, source, store=tmp_path / "store", batch=batch or batch_of(source, index), origin=origin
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


def test_a_batch_with_an_index_in_its_id_goes_on_with_its_source(run, files):
    first, second = (run(files[index], index, f"dag/gate[{index}]/{WHEN}") for index in range(2))
    assert run(files[1], 0) == second
    assert run(files[2], 1) not in (first, second)
    assert run(files[0].parent / "*.csv", 2) == first


def test_a_list_may_grow_but_not_trade_files_that_were_published(run, files):
    first = run(files[:2], 0)
    assert run(files, 1) == first
    for regrouped in (files[1:], files[0]):
        with pytest.raises(UsageError, match="lose or double rows"):
            run(regrouped, 0)
