"""What a gate, the pages and the commands cost as a history grows, in CPU seconds and in calls to the storage."""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

from airflow_contracts import check, load, load_contract
from airflow_contracts.alerts.dispatch import dispatch
from airflow_contracts.alerts.events import Event, Subject
from airflow_contracts.alerts.watchdog import watch
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.cli.app import main as command_line
from airflow_contracts.store.attempt import as_stored
from airflow_contracts.store.history import check_entry, checks_between, earlier_reports
from airflow_contracts.store.layout import Store, write_bytes
from airflow_contracts.store.mapped import default_batch
from airflow_contracts.store.timeline import tally_days, write_entry
from airflow_contracts.web.batch import batch_page, find
from airflow_contracts.web.contract import contract_page
from airflow_contracts.web.overview import overview_page
from airflow_contracts.web.site import Site
from airflow_contracts.web.viewer import Viewer

SIZES = (1000, 100_000)
AS_OF = datetime(2026, 10, 20, 23, 59, tzinfo=UTC)
CONTRACT = """
name: feed
version: 1.0.0
owner: checkout
tolerance: 50%
freshness: {max_age: 1h}
columns: {n: {type: integer, min: 0}}
"""
ROWS = {"passed": "n\n1\n2\n", "partial": "n\n1\n-1\n", "failed": "n\n-1\n-2\n"}
_WITH_REPORTS = 2000
"""Earlier batches have only their names, to spare the disk. A try at reading one would still be counted."""


class Feed:
    """A store in which every batch has one verdict. ``home`` is for its local files."""

    def __init__(self, home: Path, store: Store, verdict: str) -> None:
        home.mkdir(parents=True, exist_ok=True)
        (home / "feed.yaml").write_text(CONTRACT)
        (home / "teams.yaml").write_text("checkout: {email: [checkout@example.com]}")
        (home / "in.csv").write_text(ROWS[verdict])
        self.home = home
        self.store = store
        self.contract = load_contract(home / "feed.yaml")

    def fill(self, batches: int, apart: timedelta) -> None:
        """One batch is really checked, and its report is filed again under each name and time."""
        report = check(self.contract, self.home / "in.csv", store=self.home / "one", as_of=AS_OF)
        folder = self.store.contract_folder("feed")
        days = set()
        for number in range(batches):
            as_of = AS_OF - (number + 1) * apart
            iso = as_of.isoformat()
            attempt = f"{as_of:%Y%m%dT%H%M%S%f}-00000000"
            own = replace(report, batch=f"b{number}", as_of=iso, checked_at=iso, newest=iso, attempt=attempt)
            paths = {name: Path(path).name for name in ("accepted", "quarantine") if (path := getattr(report, name))}
            own = replace(own, origin=Origin("feed", "gate", iso), **paths)
            days.add(write_entry(folder, check_entry(own)).parent.name)
            place = self.store.batch_folder("feed", own.batch)
            if number < _WITH_REPORTS:
                write_bytes(place / attempt / "contract.yaml", self.contract.text.encode())
                write_bytes(place / attempt / "report.json", as_stored(own))
                if report.quarantine:
                    write_bytes(place / attempt / "quarantine.jsonl", Path(report.quarantine).read_bytes())
            else:
                write_bytes(place, b"")
        tally_days(folder, days)

    def gate(self) -> None:
        """A mapped one, with its load, its alert and its recovery."""
        origin = Origin("feed", "gate", "run", 0)
        source = self.home / "in.csv"
        batch = default_batch(self.store, "feed", origin, str(time.time_ns()), source, locate)
        place: dict[str, Any] = {"store": self.store.root}
        report = check(self.contract, source, batch=batch, as_of=AS_OF, runtime=Runtime(origin=origin), **place)
        if report.is_published:
            load(report, conn_id=f"sqlite:///{self.home}/table.db", table="feed", **place)
        self.alerts(origin, "failed", report=report)

    def alerts(self, origin: Origin, kind: Any, **found: Any) -> None:
        event = Event(subject=Subject.of(self.contract), origin=origin, kind=kind, as_of=AS_OF, **found)
        for one in (event, replace(event, kind="good")):
            dispatch(one, self.store, lambda *_: None, AS_OF)

    def command(self, *arguments: str) -> None:
        with redirect_stdout(StringIO()), redirect_stderr(said := StringIO()):
            try:
                command_line([*arguments, f"--store={self.store.root}"])
            except SystemExit as ending:
                if ending.code:
                    raise RuntimeError(said.getvalue()) from None

    def jobs(self, limit: int = 100) -> dict[str, Callable[[], object]]:
        site = Site(self.store, Viewer(reads_any_dag=True, edits_any_dag=True), AS_OF)
        folder = self.store.contract_folder("feed")
        return {
            "overview": lambda: overview_page(site),
            "a contract's page": lambda: contract_page(site, "feed"),
            "a batch's page": lambda: batch_page(site, find(site, "feed", "b0", None), None, 1),
            "quarantine list": lambda: self.command("quarantine", "list", f"--limit={limit}"),
            "status": lambda: self.command("status", "feed", "--batch=b0"),
            "watchdog": lambda: watch(self.contract, self.store, AS_OF, None),
            "a sensor's alerts": lambda: self.alerts(Origin("feed", "fresh", "run"), "stale", finding="None came"),
            "earlier reports": lambda: list(islice(earlier_reports(self.store, "feed", "", AS_OF), limit)),
            "an hour's checks": lambda: checks_between(folder, AS_OF - timedelta(hours=1), AS_OF),
            "gate, load and alerts": self.gate,
        }


@contextmanager
def counting_calls(store: Store) -> Iterator[Counter[str]]:
    calls: Counter[str] = Counter()
    file_system = type(store.root.fs)

    def counted(owner: Any, name: str, kind: str) -> Any:
        real = getattr(owner, name)

        def call(*arguments: Any, **options: Any) -> Any:
            is_ours = any(store.root.path in str(argument) for argument in arguments)
            calls[kind] += is_ours
            result = real(*arguments, **options)
            if is_ours and kind == "listings":
                calls["names"] += len(result)
            return result

        return patch.object(owner, name, call)

    with ExitStack() as stack:
        lister = (os, "listdir") if store.root.is_local else (file_system, "ls")
        stack.enter_context(counted(*lister, "listings"))
        stack.enter_context(counted(file_system, "cat_file", "reads"))
        yield calls


def main() -> None:
    print(f"{'':<32}{'batches':>8}{'CPU s':>8}{'listings':>10}{'names':>8}{'reads':>8}")
    for verdict in ("passed", "partial"):
        for batches in SIZES:
            with tempfile.TemporaryDirectory() as home:
                feed = Feed(Path(home), Store(locate(Path(home, "store"))), verdict)
                feed.fill(batches, timedelta(minutes=1))
                for name, job in feed.jobs().items():
                    with counting_calls(feed.store) as calls:
                        job()
                    start = time.process_time()
                    job()
                    spent = time.process_time() - start
                    counts = f"{calls['listings']:>10,}{calls['names']:>8,}{calls['reads']:>8,}"
                    print(f"{verdict:<9}{name:<23}{batches:>8,}{spent:>8.3f}{counts}", flush=True)


if __name__ == "__main__":
    main()
