"""The steps of a batch's life, from plain arguments. As a program, it runs each in a child that it kills midway."""

import json
import os
import signal
import sys
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from airflow_contracts import check, discard, load, release, replay
from airflow_contracts.base.locations import locate
from airflow_contracts.store.batches import find_batch
from airflow_contracts.store.layout import Store
from airflow_contracts.store.purge import removals, remove
from tests.kit import AS_OF, contract, write

HOURS = {"early": 0, "as early": 0, "late": 1}
TABLES = {
    "appended": {},
    "upserted": {"upsert": True},
    "replaced": {"replace_where": "id > :least", "parameters": {"least": 0}},
}


def terms(lowest=0, tolerance=9):
    columns = f"{{id: {{type: integer}}, n: {{type: integer, min: {lowest}}}, batch: {{type: string}}}}"
    return contract(f"tolerance: {tolerance}\nprimary_key: [id]\ncolumns: {columns}")


def stored(store, batch):
    return find_batch(Store(locate(store)), "sample", batch)


def run(kind, store, batch, url, **given):
    place = {"store": store, "batch": batch}
    if kind in ("enforce", "observe"):
        lines = "".join(f"{key},{n},{batch}\n" for key, n in given["rows"])
        source = write(Path(store).with_name("in.csv"), "id,n,batch\n" + lines)
        as_of = AS_OF + timedelta(hours=HOURS[batch])
        check(terms(given["lowest"], given["tolerance"]), source, mode=kind, as_of=as_of, **place)
    elif kind == "replay":
        replay(terms(given["lowest"], given["tolerance"]), **place)
    elif kind == "repair":
        replay(terms(given["lowest"]), where=f"n = {given['n']}", set="n = 3", **place)
    elif kind == "discard":
        discard(terms(), where=f"n = {given['n']}", by="on-call", reason="known", **place)
    elif kind == "release":
        release(terms(), by="on-call", reason="known", **place)
    elif kind == "purge":
        now = datetime.now(UTC) + timedelta(days=99)
        remove(removals(Store(locate(store)), terms(), now, unresolved=given["unresolved"], batch=batch), now)
    else:
        published = stored(store, batch).published
        report = published[given["report"] % len(published)]
        load(report, store=store, conn_id=url, table=kind, manage_schema=given["marks"], **TABLES[kind])


def serve():
    """This process imports GX once. It never runs Polars, whose threads a fork would lose."""
    import psycopg  # noqa: F401

    import airflow_contracts.engine.gx.examiner  # noqa: F401

    for line in sys.stdin:
        kill_at, step = json.loads(line)
        if not (child := os.fork()):
            _run_until_killed(kill_at, step)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)  # noqa: T201


def _run_until_killed(kill_at, step):
    calls = count()
    # Those that change something, or lead up to that.
    points = ("write_bytes", "write_new", "flush", "delete", "record", "send", "merge", "add", "do_commit")

    def trace(frame, event, _argument):
        if event in ("call", "return") and frame.f_code.co_name in points and next(calls) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.setprofile(trace)
        run(**step)
    except BaseException:  # noqa: BLE001
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    serve()
