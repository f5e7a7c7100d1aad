"""An alert is sent once, and resolved, through a busy channel and an unsteady store."""

import errno
import json
import os
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import cycle
from uuid import uuid4

import pytest

from airflow_contracts import File, SourceError, UsageError, check
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.store import versioned
from airflow_contracts.store.layout import require_supported_mount, write_bytes
from tests.servers import s3_behind_a_proxy

PATHS = ("/slack", "/v2/enqueue", "/hook")


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": taken.append}))
    return taken


def test_each_channel_is_tried_again_after_the_pause_that_it_asks_for(pipeline, pauses):
    pipeline.http.statuses = {path: [429, 503] for path in PATHS}
    pipeline.http.retry_after = "3"
    pipeline.inbox.busy_for = 7  # more than the hook's own tries
    assert pipeline.run("failed").failed == []
    assert [len(pipeline.posted(path)) for path in PATHS] == [1, 1, 1]
    assert pipeline.told() == pipeline.told("finance") == ["failed batch"]
    assert pauses.count(3) == 6


@pytest.mark.parametrize(
    ("status", "retry_after", "tries"),
    [(429, "1", 3), (429, "3600", 1), (429, format_datetime(datetime.now(UTC) + timedelta(days=1)), 1), (403, "1", 1)],
    ids=["busy", "for an hour", "until tomorrow", "refused"],
)
def test_tries_are_few_and_the_watchdog_delivers_the_rest_once(pipeline, pauses, status, retry_after, tries):
    pipeline.http.statuses = dict.fromkeys(PATHS, status)
    pipeline.http.retry_after = retry_after
    assert len(pipeline.run("failed").failed) == 3
    assert [pipeline.http.tries.count(path) for path in PATHS] == [tries] * 3
    assert sum(pauses) == 3 * (tries - 1)

    pipeline.http.statuses = {}
    assert len(pipeline.watch().sent) == 3
    assert pipeline.watch().sent == []
    pipeline.run("failed", "passed")
    assert pipeline.pages == ["trigger", "resolve"]
    assert len({event["dedup_key"] for event in pipeline.posted("/v2/enqueue")}) == 1


@pytest.fixture(scope="module")
def proxy():
    with s3_behind_a_proxy() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AIRFLOW_CONN_UNSTEADY_S3", json.dumps(server.connection))
        yield server


def on_s3(path=""):
    from airflow_contracts.provider.connections import locate

    return locate(f"s3://data/{uuid4().hex}{path}", "unsteady_s3")


@pytest.mark.parametrize("faults", [[500, None], [409, None], [409, 409, 500, None]], ids=str)
def test_a_write_that_lands_and_fails_or_meets_a_conflict_loses_no_alert(pipeline, proxy, faults):
    pipeline.root = on_s3()
    proxy.faults = cycle(faults)
    assert pipeline.run("failed").notes == []
    pipeline.run("failed", "passed")
    assert pipeline.told() == ["failed batch", "recovered"]
    assert pipeline.pages == ["trigger", "resolve"]


def test_a_folder_or_a_glob_passes_where_listings_are_finer_than_a_files_own_time(pipeline, proxy):
    from airflow_contracts.provider.connections import locate

    folder = on_s3()
    write_bytes(folder / "a.csv", b"n,status,note\n1,new,\n")
    for source in (File(f"{folder}", "unsteady_s3"), File(f"{folder}/*.csv", "unsteady_s3")):
        assert check(pipeline.contract, source, runtime=Runtime(locate=locate)).verdict == "passed"
    with pytest.raises(SourceError, match="changed while"):
        check(
            pipeline.contract,
            source,
            runtime=Runtime(
                locate=locate, progress=lambda *_: write_bytes(folder / "a.csv", b"n,status,note\n2,new,\n")
            ),
        )


def refusing(number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    return refuse


def test_a_mount_with_no_hard_links_alerts_once_and_recovers(pipeline, monkeypatch):
    monkeypatch.setattr(os, "link", refusing(errno.ENOTSUP))
    pipeline.run("failed", "failed", "passed")
    assert pipeline.told() == ["failed batch", "recovered"]


def test_one_that_cannot_rename_either_is_refused_by_name_and_still_alerts(pipeline, monkeypatch):
    for name in ("link", "rename"):
        monkeypatch.setattr(os, name, refusing(errno.ENOSYS))
    with pytest.raises(UsageError, match="cannot be a store"):
        versioned.change(pipeline.store.root / "any", lambda _: ({"n": 1}, None))
    with pytest.raises(UsageError, match="cannot be a store"):
        require_supported_mount(pipeline.store)
    assert "cannot be a store" in str(pipeline.run("failed"))
    assert pipeline.told() == ["failed batch"]
