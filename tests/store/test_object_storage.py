"""The whole loop on S3, through an Airflow connection, and on another fsspec store."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import polars as pl
import pyarrow.parquet as pq
import pytest

from airflow_contracts import File, SourceError, UsageError, check, mark_delivered, replay
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.gate.freshness import look
from airflow_contracts.store import versioned
from airflow_contracts.store.layout import Store, write_bytes
from airflow_contracts.store.purge import removals, remove
from airflow_contracts.store.unfinished import Unfinished
from airflow_contracts.web.batch import batch_page, find
from airflow_contracts.web.overview import overview_page
from airflow_contracts.web.site import Site
from airflow_contracts.web.viewer import Viewer
from tests.kit import contract
from tests.servers import s3_server
from tests.web.conftest import Page


def numbers(lowest, tolerance="100%"):
    return contract(
        f"tolerance: {tolerance}\nfreshness: {{max_age: 1h}}\n"
        f"columns: {{n: {{type: integer, unique: true, min: {lowest}}}}}"
    )


@pytest.fixture(scope="module")
def s3():
    with s3_server() as connection, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AIRFLOW_CONN_LOCAL_S3", json.dumps(connection))
        yield


@pytest.mark.usefixtures("s3")
@pytest.mark.parametrize(("root", "conn_id"), [("s3://data", "local_s3"), ("memory://loop", None)])
def test_check_replay_and_purge(root, conn_id):
    from airflow_contracts.provider.connections import locate

    now = datetime.now(UTC)
    source = File(f"{root}/landing/part-?.csv", conn_id=conn_id)
    store = Store(locate(f"{root}/store", conn_id))
    place = {"store": store.root, "batch": "a/b:c+d", "runtime": Runtime(locate)}
    assert not look(numbers(0), source, now, Runtime(locate)).fresh
    for name, data in (("part-1.csv", b"n\n1\n-1\n"), ("part-2.csv", b"n\n-2\n1\n")):
        write_bytes(locate(f"{root}/landing/{name}", conn_id), data)
    assert look(numbers(0), source, now, Runtime(locate)).fresh

    def rows(report):
        return pq.read_table(store.root.fs._strip_protocol(report.accepted), filesystem=store.root.fs)["n"].to_pylist()

    assert check(numbers(0, 0), source, **place).verdict == "failed"
    assert rows(replay(numbers(0), **place)) == [1]
    # The memory file system gives all readers one file object, so it cannot have two at once.
    with ThreadPoolExecutor(2 if conn_id else 1) as pool:
        reports = list(pool.map(lambda _: replay(numbers(-2), **place), range(2)))
    assert [rows(report) for report in reports if report.accepted] == [[-1, -2]]
    assert [life.waiting for life in Unfinished(store.contract_folder("sample")).lives()] == [1]

    for _ in range(3):
        versioned.change(store.root / "counter", lambda stored: ({"n": stored.get("n", 0) + 1}, None))
    assert versioned.latest(store.root / "counter") == {"n": 3}

    mark_delivered(reports[0], store=store.root, by="a script")
    remove(removals(store, numbers(0), now + timedelta(days=31), unresolved=True), now)
    assert not [path for path in store.root.fs.find(store.root.path) if path.endswith((".csv", ".jsonl", ".parquet"))]

    changed = locate(f"{root}/landing/part-1.csv", conn_id)
    with pytest.raises(SourceError, match="changed"):
        check(
            numbers(0),
            source,
            **place | {"runtime": Runtime(locate, progress=lambda *_: write_bytes(changed, b"n\n777\n"))},
        )


@pytest.mark.usefixtures("s3")
def test_a_connection_that_does_not_exist_is_refused_before_anything_is_sent():
    from airflow_contracts.provider.connections import locate

    with pytest.raises(UsageError, match='no connection "typo"'):
        locate("s3://data/in.csv", "typo")


@pytest.mark.usefixtures("s3")
def test_the_pages_read_from_s3():
    from airflow_contracts.provider.connections import locate

    store = Store(locate("s3://data/pages", "local_s3"))
    check(
        contract("tolerance: 100%\ncolumns: {n: {type: integer, min: 0}}"),
        pl.DataFrame({"n": range(0, -700, -1)}),
        store=store.root,
        batch="b",
    )
    site = Site(store, Viewer(reads_any_dag=True), datetime.now(UTC))
    for page, first in ((1, "-1"), (28, "-676")):
        assert Page(batch_page(site, find(site, "sample", "b", None), "n.range", page)).marked[0] == first
    assert "699" in Page(overview_page(site)).all("td")
